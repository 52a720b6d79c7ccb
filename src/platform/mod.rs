//! Everything that differs between operating systems, and all listing of processes.

pub(crate) mod input;
mod processes;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::io;
use std::path::Path;

pub(crate) use processes::{Process, ProcessInfo, end_descendants, live_processes, own_ancestry};
#[cfg(unix)]
pub(crate) use unix::*;
#[cfg(windows)]
pub(crate) use windows::*;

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

/// Joins words into a line that the user's shell reads back as the same words.
pub fn command_line<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> String {
    let words: Vec<String> = words.into_iter().map(|word| quote(word.as_ref())).collect();
    // To PowerShell, a line that begins with a quote is a string and not a command.
    let needs_call_operator =
        cfg!(windows) && words.first().is_some_and(|program| program.starts_with('\''));
    format!("{}{}", if needs_call_operator { "& " } else { "" }, words.join(" "))
}

/// Returns a line that runs `command` in `folder`, wherever the line is typed.
pub(crate) fn in_folder(folder: &Path, command: &str) -> String {
    format!("{} && {command}", command_line(["cd", &folder.to_string_lossy()]))
}

/// Shows a page in the user's browser, and does not wait for the browser.
pub(crate) fn open_in_browser(target: impl AsRef<std::ffi::OsStr>) -> io::Result<()> {
    open::that_detached(target)
}

/// Returns whether no shell gives a special meaning to any character of `word`.
fn needs_no_quotes(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:=+".contains(c))
}
