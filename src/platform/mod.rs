//! Everything that differs between operating systems, and all listing of processes.

pub(crate) mod input;
mod processes;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::io;
use std::iter::repeat_n;
use std::path::Path;
use std::process::{Command, Stdio};

pub(crate) use processes::{Process, ProcessInfo, end_descendants, live_processes, own_ancestry};
#[cfg(unix)]
pub(crate) use unix::*;
#[cfg(windows)]
pub(crate) use windows::*;

/// The longest text that is passed as one argument. A `.cmd` shim allows 8,191 characters a line,
/// and Linux allows 128 KiB.
pub(crate) const MAX_ARGUMENT: usize = if cfg!(windows) { 7_000 } else { 100_000 };

/// Returns a command for another orca-flow process, which outlives this one and prints to `log`.
pub(crate) fn detached_orca_flow(log: &Path) -> io::Result<Command> {
    let log = fs_err::OpenOptions::new().create(true).append(true).open(log)?.into_file();
    let mut command = Command::new(std::env::current_exe()?);
    command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
    detach(&mut command);
    Ok(command)
}

/// Creates `path` and its missing parents, so that only their owner can open them.
/// On Windows they inherit the access list of their parent.
pub(crate) fn create_private_dir(path: &Path) -> io::Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Creates a symbolic link to `target`. Windows has one kind for folders and another for files.
pub(crate) fn link(target: &Path, link: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, link);
    #[cfg(windows)]
    if target.is_dir() {
        std::os::windows::fs::symlink_dir(target, link)
    } else {
        std::os::windows::fs::symlink_file(target, link)
    }
}

/// Removes a link, and never its target.
pub(crate) fn unlink(link: &Path) -> io::Result<()> {
    if cfg!(windows) && link.is_dir() {
        std::fs::remove_dir(link)
    } else {
        std::fs::remove_file(link)
    }
}

/// Returns the program and arguments that make the shell run `line`.
pub(crate) fn shell(line: &str) -> Vec<String> {
    let shell = if cfg!(windows) { "cmd.exe /d /s /c" } else { "/bin/sh -c" };
    shell.split(' ').chain([line]).map(String::from).collect()
}

/// Splits a command line from a config into words. Returns `None` if a quote is left open.
pub(crate) fn split_command(line: &str) -> Option<Vec<String>> {
    if cfg!(unix) {
        return shlex::split(line);
    }
    // On Windows, a backslash is a path separator and not an escape.
    let words = shlex::split(&line.replace('\\', "\u{1}"))?;
    Some(words.iter().map(|word| word.replace('\u{1}', "\\")).collect())
}

/// Quotes `word`, so that the user's shell (PowerShell on Windows) reads it back unchanged.
pub(crate) fn quote(word: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./:=+".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.to_owned();
    }
    if cfg!(unix) {
        return shlex::try_quote(&word.replace('\0', "")).unwrap_or_default().into_owned();
    }
    // PowerShell treats typographic single quotes like plain single quotes.
    let doubled = word.chars().flat_map(|c| repeat_n(c, 1 + usize::from("'‘’‚‛".contains(c))));
    format!("'{}'", String::from_iter(doubled))
}

/// Joins words into a line that the user's shell reads back as the same words.
pub fn command_line<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> String {
    let words: Vec<String> = words.into_iter().map(|word| quote(word.as_ref())).collect();
    // To PowerShell, a line that begins with a quote is a string and not a command.
    let needs_call_operator =
        cfg!(windows) && words.first().is_some_and(|program| program.starts_with('\''));
    format!("{}{}", if needs_call_operator { "& " } else { "" }, words.join(" "))
}

/// Returns the line that makes a terminal's shell run `words` and then end with their status.
pub(crate) fn last_command(words: &[String]) -> String {
    // On Unix, a bare `exit` keeps the status. Unlike `exit $?`, it also works in fish.
    let exit = if cfg!(windows) { "exit $LASTEXITCODE" } else { "exit" };
    format!("{}; {exit}", command_line(words))
}

/// Returns a line that runs `command` in `folder`, wherever the line is typed.
pub(crate) fn in_folder(folder: &Path, command: &str) -> String {
    format!("{} && {command}", command_line(["cd", &folder.to_string_lossy()]))
}

/// Shows a page in the user's browser, and does not wait for the browser.
pub(crate) fn open_in_browser(target: impl AsRef<std::ffi::OsStr>) -> io::Result<()> {
    open::that_detached(target)
}
