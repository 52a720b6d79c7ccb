//! A shell in a pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::BorrowedFd;
use std::path::Path;
use std::sync::mpsc::{Sender, channel};
use std::thread;
use std::time::{Duration, Instant};

use portable_pty::{CommandBuilder, ExitStatus, MasterPty, PtySize, native_pty_system};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

use crate::screen::{COLUMNS, ROWS};

pub enum Event<'a> {
    Output(&'a [u8]),
    Exit(ExitStatus),
}

/// A pseudo-terminal. Dropping it closes the terminal, even if programs still run there.
pub struct Pty {
    master: Box<dyn MasterPty + Send>,
    shell: Pid,
    keys: Sender<Vec<u8>>,
}

impl Pty {
    /// Starts a shell. Another thread calls `on` with the shell's output, and at last with its exit.
    pub fn open(dir: &Path, env: &[(&str, &str)], on: impl Fn(Event) + Send + 'static) -> Self {
        let size = PtySize { rows: ROWS, cols: COLUMNS, ..PtySize::default() };
        let pair = native_pty_system().openpty(size).unwrap();
        let mut command = CommandBuilder::new("/bin/sh");
        command.arg("-i");
        command.cwd(dir);
        for (name, value) in [("TERM", "xterm-256color"), ("PS1", "$ ")].iter().chain(env) {
            command.env(name, value);
        }
        let mut child = pair.slave.spawn_command(command).unwrap();
        let shell = Pid::from_raw(child.process_id().unwrap() as i32).unwrap();

        // The crate's own reader cannot be polled, and its writer presses Enter when dropped.
        #[allow(unsafe_code)]
        // SAFETY: `pair.master` owns this descriptor and outlives the borrow.
        let master = unsafe { BorrowedFd::borrow_raw(pair.master.as_raw_fd().unwrap()) };
        let [output, mut input] =
            [(); 2].map(|()| File::from(master.try_clone_to_owned().unwrap()));

        let (keys, typed) = channel::<Vec<u8>>();
        thread::spawn(move || typed.iter().try_for_each(|keys| input.write_all(&keys)));
        let (ended, ending) = std::io::pipe().unwrap();
        let exit = thread::spawn(move || (child.wait().unwrap(), drop(ending)).0);
        thread::spawn(move || {
            let mut buffer = [0; 16 * 1024];
            loop {
                let mut ready =
                    [PollFd::new(&output, PollFlags::IN), PollFd::new(&ended, PollFlags::IN)];
                if poll(&mut ready, None).is_err() {
                    continue;
                }
                let readable = !ready[0].revents().is_empty();
                match readable.then(|| (&output).read(&mut buffer)) {
                    Some(Ok(length @ 1..)) => on(Event::Output(&buffer[..length])),
                    _ => break,
                }
            }
            on(Event::Exit(exit.join().unwrap()));
        });
        Self { master: pair.master, shell, keys }
    }

    pub fn write(&self, keys: &[u8]) {
        let _ = self.keys.send(keys.to_vec());
    }

    /// Returns the process group of the program that the shell is running.
    pub fn program(&self) -> Option<Pid> {
        self.master.process_group_leader().and_then(Pid::from_raw).filter(|pid| *pid != self.shell)
    }

    /// Sends SIGHUP as a closing terminal does, and returns the process groups that got the signal.
    pub fn hang_up(&self) -> Vec<Pid> {
        let groups: Vec<Pid> = [self.shell].into_iter().chain(self.program()).collect();
        for group in &groups {
            let _ = kill_process_group(*group, Signal::HUP);
        }
        groups
    }
}

/// Waits up to a second for process groups that got SIGHUP to end their children. Then kills them.
pub fn end_all(mut groups: Vec<Pid>) {
    let start = Instant::now();
    while !groups.is_empty() && start.elapsed() < Duration::from_secs(1) {
        thread::sleep(Duration::from_millis(5));
        groups.retain(|group| test_kill_process_group(*group).is_ok());
    }
    for group in groups {
        let _ = kill_process_group(group, Signal::KILL);
    }
}
