//! Processes, signals, sockets and stdin on Linux and macOS.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;
use rustix::process::WaitOptions;
use signal_hook::flag::register_conditional_default;
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::util::error::OkOrLog;

pub(crate) fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// Catches some signals from the moment that this value is created.
pub(crate) struct Signals(Vec<Signal>);

/// Tokio never removes a signal handler. While this flag is set, Ctrl-C ends the process anyway,
/// as it must when a command goes on after a run has ended.
static DEFAULT_ACTION: OnceLock<Arc<AtomicBool>> = OnceLock::new();

impl Drop for Signals {
    fn drop(&mut self) {
        if let Some(flag) = DEFAULT_ACTION.get() {
            flag.store(true, Ordering::SeqCst);
        }
    }
}

impl Signals {
    /// Catches Ctrl-C and a request to terminate, until this value is dropped.
    pub(crate) fn interrupts() -> io::Result<Self> {
        let kinds = [SignalKind::interrupt(), SignalKind::terminate()];
        let flag = DEFAULT_ACTION.get_or_init(|| {
            let flag = Arc::<AtomicBool>::default();
            for kind in kinds {
                register_conditional_default(kind.as_raw_value(), flag.clone()).ok_or_log();
            }
            flag
        });
        flag.store(false, Ordering::SeqCst);
        Self::of(&kinds)
    }

    /// Catches only the signals that come from the keyboard.
    pub(crate) fn keyboard() -> io::Result<Self> {
        Self::of(&[SignalKind::interrupt(), SignalKind::quit()])
    }

    /// Catches the closing of the terminal and a request to terminate.
    pub(crate) fn hang_ups() -> io::Result<Self> {
        Self::of(&[SignalKind::hangup(), SignalKind::terminate()])
    }

    fn of(kinds: &[SignalKind]) -> io::Result<Self> {
        kinds.iter().map(|&kind| signal(kind)).collect::<Result<_, _>>().map(Self)
    }

    pub(crate) async fn next(&mut self) {
        let waits = self.0.iter_mut().map(|signal| Box::pin(signal.recv()));
        futures_util::future::select_all(waits).await;
    }
}

/// Makes a child outlive this process and its terminal, once the child calls [`leave_terminal`].
pub(crate) fn detach(_: &mut Command) {}

/// Starts a new session, so that the terminal's signals do not reach this process.
pub(crate) fn leave_terminal() {
    rustix::process::setsid().ok_or_log();
}

/// Gives a child its own process group, so that Ctrl-C at the terminal does not reach the child,
/// and the child's `kill 0` does not reach this process. The system suspends such a child if it
/// reads from the terminal, so do not use this for a child that may ask for a password.
pub(crate) fn own_group(command: &mut Command) {
    command.process_group(0);
}

/// Runs `command` where Ctrl-C at the terminal does not reach it, and collects its output. The
/// command and its children are killed when this future ends or is dropped, or this process ends.
pub(crate) async fn output_in_own_group(
    command: &mut tokio::process::Command,
) -> io::Result<Output> {
    // This shell leads the group, and kills the group when its stdin closes. The system closes
    // that pipe even if this process is killed.
    let mut shell = tokio::process::Command::new("/bin/sh");
    shell.args(["-c", "read line; kill -s KILL 0"]).env_clear().process_group(0);
    let leader = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let group = leader.id().ok_or(io::ErrorKind::NotFound)?.cast_signed();
    command.process_group(group).stdin(Stdio::null()).kill_on_drop(true).output().await
}

/// On Linux, makes this process the parent of each descendant whose own parent has ended.
pub(crate) fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid())).ok_or_log();
}

/// Waits for `child`, and reaps adopted orphans meanwhile. Returns the child's exit status, or
/// `None` if a signal ended the child.
pub(crate) fn wait_reaping(child: Child) -> Option<i32> {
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

/// Returns whether a descendant may be alive, without listing all processes. On Linux, after
/// [`adopt_orphans`], a process that has no children has no descendants.
pub(crate) fn may_have_descendants() -> bool {
    loop {
        match rustix::process::wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            Err(Errno::CHILD) => return !cfg!(target_os = "linux"),
            _ => return true,
        }
    }
}

/// Adds the arguments that follow the program in a list from [`super::shell`].
pub(crate) fn shell_arguments(command: &mut Command, arguments: &[String]) {
    command.args(arguments);
}

/// Returns a folder in which `orca-flow` is the program at `exe`. Creates `scratch` for that.
pub(crate) fn folder_with(exe: &Path, scratch: &Path) -> io::Result<PathBuf> {
    // The program's own folder would put all the other programs in it ahead of the user's PATH.
    fs::create_dir_all(scratch)?;
    let temporary = scratch.join(format!(".{}", std::process::id()));
    // A crashed process with the same id may have left this link. Usually there is none.
    let _ = fs::remove_file(&temporary);
    std::os::unix::fs::symlink(exe, &temporary)?;
    fs::rename(temporary, scratch.join("orca-flow"))?;
    Ok(scratch.to_owned())
}

/// Returns the address of a socket that only this user can reach.
pub(crate) fn socket_address(name: &str) -> io::Result<PathBuf> {
    // An address holds about 100 bytes.
    let temp = std::env::temp_dir();
    let base = if temp.is_absolute() && temp.as_os_str().len() < 60 { temp } else { "/tmp".into() };
    let user = rustix::process::geteuid().as_raw();
    let folder = base.join(format!("orca-flow-{user}"));
    super::create_private_dir(&folder)?;
    let metadata = folder.symlink_metadata()?;
    if !metadata.is_dir() || metadata.uid() != user || metadata.mode() & 0o077 != 0 {
        let message =
            format!("{} is open to other users; remove it, or set TMPDIR", folder.display());
        return Err(io::Error::other(message));
    }
    Ok(folder.join(name))
}

/// Reads from stdin into `line`, and never past the end of the line, because another reader may
/// need the rest. Returns true at the end of the line or the input, and false after `timeout`.
pub(crate) fn read_line_within(line: &mut Vec<u8>, timeout: Duration) -> io::Result<bool> {
    let mut stdin = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let timeout = Timespec::try_from(timeout).map_err(io::Error::other)?;
    while !line.ends_with(b"\n") {
        match rustix::event::poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&timeout)) {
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
pub(crate) fn crash() -> ! {
    let _ = rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL);
    std::process::abort()
}
