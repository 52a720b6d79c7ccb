//! Processes, signals, sockets and stdin on Windows.
//!
//! `unix.rs` describes each function. The comments here say only what is different.

use std::io::{self, BufRead};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use tokio::signal::windows::{CtrlC, CtrlClose, ctrl_c, ctrl_close};

use crate::util::error::OkOrLog;

pub(crate) fn is_root() -> bool {
    false
}

const CREATE_NEW_PROCESS_GROUP: u32 = 0x0000_0200;
const CREATE_NO_WINDOW: u32 = 0x0800_0000;

pub(crate) enum Signals {
    Keyboard(CtrlC),
    Close(CtrlClose),
}

impl Signals {
    /// Catches Ctrl-C. Windows has no request to terminate.
    pub(crate) fn interrupts() -> io::Result<Self> {
        Self::keyboard()
    }

    pub(crate) fn keyboard() -> io::Result<Self> {
        ctrl_c().map(Self::Keyboard)
    }

    /// Catches the closing of the console.
    pub(crate) fn hang_ups() -> io::Result<Self> {
        ctrl_close().map(Self::Close)
    }

    pub(crate) async fn next(&mut self) {
        match self {
            Self::Keyboard(events) => events.recv().await,
            Self::Close(events) => events.recv().await,
        };
    }
}

pub(crate) fn detach(command: &mut Command) {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW);
}

/// Does nothing, because [`detach`] has already separated this process from the console.
pub(crate) fn leave_terminal() {}

pub(crate) fn own_group(command: &mut Command) {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP);
}

pub(crate) async fn output_in_own_group(
    command: &mut tokio::process::Command,
) -> io::Result<Output> {
    let job = job_that_kills_on_close().map_err(io::Error::other)?;
    own_group(command.as_std_mut());
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let child = command.kill_on_drop(true).spawn()?;
    if let Some(handle) = child.raw_handle() {
        // This fails if the child has already ended.
        job.assign_process(handle as isize).ok_or_log();
    }
    child.wait_with_output().await
}

/// Puts this process in a job object, so that all its descendants end when this process ends.
pub(crate) fn adopt_orphans() {
    if let Some(job) = job_that_kills_on_close().ok_or_log()
        && job.assign_current_process().ok_or_log().is_some()
    {
        // The handle closes when the process ends.
        job.into_handle();
    }
}

fn job_that_kills_on_close() -> Result<win32job::Job, win32job::JobError> {
    let mut limits = win32job::ExtendedLimitInfo::new();
    win32job::Job::create_with_limit_info(limits.limit_kill_on_job_close())
}

pub(crate) fn wait_reaping(mut child: Child) -> Option<i32> {
    child.wait().ok()?.code()
}

/// Returns whether a descendant may be alive. Only a list of all processes could rule that out.
pub(crate) fn may_have_descendants() -> bool {
    true
}

pub(crate) fn shell_arguments(command: &mut Command, arguments: &[String]) {
    // cmd.exe does not undo the usual quoting. With /s it only drops the outer pair of quotes.
    if let Some((line, switches)) = arguments.split_last() {
        command.args(switches).raw_arg(format!("\"{line}\""));
    }
}

pub(crate) fn folder_with(exe: &Path, _scratch: &Path) -> io::Result<PathBuf> {
    Ok(exe.parent().unwrap_or(exe).to_owned())
}

/// Returns the address of a named pipe, which only this user can write to.
pub(crate) fn socket_address(name: &str) -> io::Result<PathBuf> {
    Ok(format!(r"\\.\pipe\orca-flow-{name}").into())
}

pub(crate) fn read_line_within(line: &mut Vec<u8>, timeout: Duration) -> io::Result<bool> {
    // A read from the console cannot be cancelled, so the next call continues the same read.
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
    let Ok(read) = read.recv_timeout(timeout) else { return Ok(false) };
    *reading = None;
    line.extend(read?);
    Ok(true)
}

pub(crate) fn crash() -> ! {
    std::process::abort()
}
