//! Processes, signals, sockets and stdin on Linux and macOS.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;
use rustix::process::WaitOptions;
use tokio::signal::unix::{Signal, SignalKind, signal};

/// Signals, caught from the moment that this is made.
pub struct Signals(Vec<Signal>);

impl Signals {
    /// Ctrl-C and a request to terminate.
    pub fn interrupts() -> io::Result<Self> {
        Self::of(&[SignalKind::interrupt(), SignalKind::terminate()])
    }

    /// Ctrl-C alone.
    pub fn keyboard() -> io::Result<Self> {
        Self::of(&[SignalKind::interrupt(), SignalKind::quit()])
    }

    /// A closed terminal and a request to terminate.
    pub fn hang_ups() -> io::Result<Self> {
        Self::of(&[SignalKind::hangup(), SignalKind::terminate()])
    }

    fn of(kinds: &[SignalKind]) -> io::Result<Self> {
        kinds.iter().map(|&kind| signal(kind)).collect::<Result<_, _>>().map(Self)
    }

    pub async fn next(&mut self) {
        let waits = self.0.iter_mut().map(|signal| Box::pin(signal.recv()));
        futures_util::future::select_all(waits).await;
    }
}

/// Makes a child outlive this process and its terminal, once the child calls [`leave_terminal`].
pub fn detach(_: &mut Command) {}

/// Takes this process out of the reach of its terminal's signals.
pub fn leave_terminal() {
    let _ = rustix::process::setsid();
}

/// Gives a child its own process group, so that Ctrl-C at the terminal does not reach the child,
/// and the child's `kill 0` does not reach this process. The system suspends such a child if it
/// reads from the terminal, so do not use this for a child that may ask for a password.
pub fn own_group(command: &mut Command) {
    command.process_group(0);
}

/// Keeps this process's descendants in its tree when their parents end, where the system can.
pub fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
}

/// Waits for `child`, and reaps adopted orphans meanwhile. `None` if a signal ended it.
pub fn wait_reaping(child: Child) -> Option<i32> {
    loop {
        match rustix::process::wait(WaitOptions::empty()) {
            Ok(Some((pid, status))) if pid.as_raw_pid() as u32 == child.id() => {
                return status.exit_status();
            }
            Ok(_) | Err(Errno::INTR) => {}
            Err(_) => return None,
        }
    }
}

/// Whether something that this process started may be alive. It saves a walk over all processes.
pub fn may_have_descendants() -> bool {
    loop {
        match rustix::process::wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            Err(Errno::CHILD) => return !cfg!(target_os = "linux"),
            _ => return true,
        }
    }
}

/// Adds the arguments that follow the program in a list from [`shell`](super::shell).
pub fn shell_arguments(command: &mut Command, arguments: &[String]) {
    command.args(arguments);
}

/// The line that makes a terminal's shell run `words` and then end with their status.
pub fn last_command(words: &[String]) -> String {
    // A bare `exit` keeps the status, and unlike `exit $?` it is also fish.
    format!("{}; exit", super::command_line(words))
}

/// A folder in which `orca-flow` is the program at `exe`. It may be made in `scratch`.
pub fn folder_with(exe: &Path, scratch: &Path) -> io::Result<PathBuf> {
    // The program's own folder would put all its neighbours ahead of the user's PATH.
    fs::create_dir_all(scratch)?;
    let draft = scratch.join(format!(".{}", std::process::id()));
    let _ = fs::remove_file(&draft);
    std::os::unix::fs::symlink(exe, &draft)?;
    fs::rename(draft, scratch.join("orca-flow"))?;
    Ok(scratch.to_owned())
}

/// The address of a socket that only this user can reach.
pub fn socket_address(name: &str) -> io::Result<PathBuf> {
    // An address holds about 100 bytes.
    let base =
        Some(std::env::temp_dir()).filter(|dir| dir.is_absolute() && dir.as_os_str().len() < 60);
    let user = rustix::process::geteuid().as_raw();
    let folder = base.unwrap_or("/tmp".into()).join(format!("orca-flow-{user}"));
    DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    let found = folder.symlink_metadata()?;
    if !found.is_dir() || found.uid() != user || found.mode() & 0o077 != 0 {
        let message =
            format!("{} is open to other users; remove it, or set TMPDIR", folder.display());
        return Err(io::Error::other(message));
    }
    Ok(folder.join(name))
}

/// Reads from stdin into `line`, and never past the line's end, which another reader may need.
/// False if nothing came for `patience`; true at the end of the line or of the input.
pub fn read_line_within(line: &mut Vec<u8>, patience: Duration) -> io::Result<bool> {
    let mut stdin = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let patience = Timespec::try_from(patience).map_err(io::Error::other)?;
    while !line.ends_with(b"\n") {
        match rustix::event::poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&patience)) {
            Ok(0) | Err(Errno::INTR) => return Ok(false),
            ready => ready?,
        };
        if stdin.by_ref().take(1).read_to_end(line)? == 0 {
            break;
        }
    }
    Ok(true)
}

/// Ends this process as a crash would: at once, with no clean-up.
pub fn crash() -> ! {
    let _ = rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL);
    std::process::abort()
}
