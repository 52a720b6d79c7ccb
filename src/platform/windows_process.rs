//! Processes, signals, sockets and stdin on Windows.

use std::io::{self, BufRead};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use tokio::signal::windows::{CtrlC, CtrlClose, ctrl_c, ctrl_close};

const CREATE_NEW_PROCESS_GROUP: u32 = 0x0000_0200;
const CREATE_NO_WINDOW: u32 = 0x0800_0000;

/// Console events, caught from the moment that this is made.
pub enum Signals {
    Keyboard(CtrlC),
    Close(CtrlClose),
}

impl Signals {
    /// Ctrl-C; Windows has no request to terminate.
    pub fn interrupts() -> io::Result<Self> {
        Self::keyboard()
    }

    /// Ctrl-C alone.
    pub fn keyboard() -> io::Result<Self> {
        ctrl_c().map(Self::Keyboard)
    }

    /// A closed console.
    pub fn hang_ups() -> io::Result<Self> {
        ctrl_close().map(Self::Close)
    }

    pub async fn next(&mut self) {
        match self {
            Self::Keyboard(events) => events.recv().await,
            Self::Close(events) => events.recv().await,
        };
    }
}

/// Makes a child outlive this process and its console.
pub fn detach(command: &mut Command) {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW);
}

/// [`detach`] has done this already.
pub fn leave_terminal() {}

/// Gives a child its own process group, so that Ctrl-C at the console does not reach the child.
pub fn own_group(command: &mut Command) {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP);
}

/// Puts this process in a job that takes all its descendants along when it ends.
pub fn adopt_orphans() {
    let mut limits = win32job::ExtendedLimitInfo::new();
    if let Ok(job) = win32job::Job::create_with_limit_info(limits.limit_kill_on_job_close())
        && job.assign_current_process().is_ok()
    {
        // The handle closes when the process ends.
        job.into_handle();
    }
}

/// Waits for `child`.
pub fn wait_reaping(mut child: Child) -> Option<i32> {
    child.wait().ok()?.code()
}

/// Whether something that this process started may be alive.
pub fn may_have_descendants() -> bool {
    true
}

/// Adds the arguments that follow the program in a list from [`shell`](super::shell).
pub fn shell_arguments(command: &mut Command, arguments: &[String]) {
    // cmd.exe does not undo the usual quoting: with /s it only drops the outer pair.
    if let Some((line, switches)) = arguments.split_last() {
        command.args(switches).raw_arg(format!("\"{line}\""));
    }
}

/// The line that makes a terminal's PowerShell run `words` and then end with their status.
pub fn last_command(words: &[String]) -> String {
    format!("{}; exit $LASTEXITCODE", super::command_line(words))
}

/// A folder in which `orca-flow` is the program at `exe`.
pub fn folder_with(exe: &Path, _scratch: &Path) -> io::Result<PathBuf> {
    Ok(exe.parent().unwrap_or(exe).to_owned())
}

/// The address of a named pipe, which only this user can write to.
pub fn socket_address(name: &str) -> io::Result<PathBuf> {
    Ok(format!(r"\\.\pipe\orca-flow-{name}").into())
}

/// Reads a line from stdin into `line`. False if nothing came for `patience`; true at the end of
/// the line or of the input.
pub fn read_line_within(line: &mut Vec<u8>, patience: Duration) -> io::Result<bool> {
    // A console read cannot be given up, so the next call takes it over.
    static READING: Mutex<Option<Receiver<io::Result<Vec<u8>>>>> = Mutex::new(None);
    let mut reading = READING.lock().map_err(|_| io::Error::other("stdin is unusable"))?;
    let read = reading.get_or_insert_with(|| {
        let (sender, receiver) = channel();
        std::thread::spawn(move || {
            let mut line = Vec::new();
            let _ = sender.send(io::stdin().lock().read_until(b'\n', &mut line).map(|_| line));
        });
        receiver
    });
    let Ok(read) = read.recv_timeout(patience) else { return Ok(false) };
    *reading = None;
    line.extend(read?);
    Ok(true)
}

/// Ends this process as a crash would: at once, with no clean-up.
pub fn crash() -> ! {
    std::process::abort()
}
