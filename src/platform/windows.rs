//! The shell, processes, signals, sockets and stdin on Windows.

use std::io::{self, BufRead};
use std::iter::repeat_n;
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use tokio::signal::windows::{CtrlC, CtrlClose, ctrl_c, ctrl_close};

use crate::util::error::OkOrLog;

/// The longest text that is passed as one argument. A `.cmd` shim allows 8,191 characters a line.
pub(crate) const MAX_ARGUMENT: usize = 7_000;

/// Returns the program and arguments that make the shell run `line`.
pub(crate) fn shell(line: &str) -> Vec<String> {
    ["cmd.exe", "/d", "/s", "/c", line].map(String::from).into()
}

/// Quotes `word`, so that PowerShell reads it back unchanged.
pub(crate) fn quote(word: &str) -> String {
    if super::needs_no_quotes(word) {
        return word.to_owned();
    }
    // PowerShell treats typographic single quotes like plain single quotes.
    let doubled = word.chars().flat_map(|c| repeat_n(c, 1 + usize::from("'‘’‚‛".contains(c))));
    format!("'{}'", String::from_iter(doubled))
}

/// Splits a command line from a config into words. Returns `None` if a quote is left open.
pub(crate) fn split_command(line: &str) -> Option<Vec<String>> {
    // A backslash is a path separator here, not an escape.
    shlex::split(&line.replace('\\', "\u{1}"))
        .map(|words| words.iter().map(|word| word.replace('\u{1}', "\\")).collect())
}

pub(crate) fn is_root() -> bool {
    false
}

const CREATE_NEW_PROCESS_GROUP: u32 = 0x0000_0200;
const CREATE_NO_WINDOW: u32 = 0x0800_0000;

/// Catches a console event from the moment that this value is created.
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

/// Makes a child outlive this process and its console.
pub(crate) fn detach(command: &mut Command) {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW);
}

/// Does nothing, because [`detach`] has already separated this process from the console.
pub(crate) fn leave_terminal() {}

/// Gives a child its own process group, so that Ctrl-C at the console does not reach the child.
pub(crate) fn own_group(command: &mut Command) {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP);
}

/// Runs `command` where Ctrl-C at the console does not reach it, and collects its output. The
/// command and its children are killed when this future ends or is dropped, or this process ends.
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

/// Waits for `child`, and returns its exit status.
pub(crate) fn wait_reaping(mut child: Child) -> Option<i32> {
    child.wait().ok()?.code()
}

/// Returns whether a descendant may be alive. Only a list of all processes could rule that out.
pub(crate) fn may_have_descendants() -> bool {
    true
}

/// Adds the arguments that follow the program in a list from [`shell`].
pub(crate) fn shell_arguments(command: &mut Command, arguments: &[String]) {
    // cmd.exe does not undo the usual quoting. With /s it only drops the outer pair of quotes.
    if let Some((line, switches)) = arguments.split_last() {
        command.args(switches).raw_arg(format!("\"{line}\""));
    }
}

/// Returns the line that makes a terminal's PowerShell run `words` and then end with their status.
pub(crate) fn last_command(words: &[String]) -> String {
    format!("{}; exit $LASTEXITCODE", super::command_line(words))
}

/// Returns a folder in which `orca-flow` is the program at `exe`.
pub(crate) fn folder_with(exe: &Path, _scratch: &Path) -> io::Result<PathBuf> {
    Ok(exe.parent().unwrap_or(exe).to_owned())
}

/// Returns the address of a named pipe, which only this user can write to.
pub(crate) fn socket_address(name: &str) -> io::Result<PathBuf> {
    Ok(format!(r"\\.\pipe\orca-flow-{name}").into())
}

/// Reads a line from stdin into `line`. Returns true at the end of the line or the input, and false
/// after `timeout`.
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

/// Ends this process as a crash would: at once, with no clean-up.
pub(crate) fn crash() -> ! {
    std::process::abort()
}
