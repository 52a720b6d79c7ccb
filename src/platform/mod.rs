//! Everything that differs between operating systems, and all listing of processes.

mod files;
mod processes;
#[cfg(unix)]
mod unix;
#[cfg(unix)]
mod unix_process;
#[cfg(windows)]
mod windows;
#[cfg(windows)]
mod windows_process;

pub(crate) use files::{create_private_dir, link, unlink};
pub(crate) use processes::{Process, ProcessInfo, end_descendants, live_processes, own_ancestry};
#[cfg(unix)]
pub(crate) use unix::*;
#[cfg(unix)]
pub(crate) use unix_process::*;
#[cfg(windows)]
pub(crate) use windows::*;
#[cfg(windows)]
pub(crate) use windows_process::*;

/// Joins words into a line that the user's shell reads back as the same words.
pub fn command_line<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> String {
    let words: Vec<String> = words.into_iter().map(|word| quote(word.as_ref())).collect();
    // To PowerShell, a line that begins with a quote is a string and not a command.
    let needs_call_operator =
        cfg!(windows) && words.first().is_some_and(|program| program.starts_with('\''));
    format!("{}{}", if needs_call_operator { "& " } else { "" }, words.join(" "))
}

/// Returns a line that runs `command` in `folder`, wherever the line is typed.
pub(crate) fn in_folder(folder: &std::path::Path, command: &str) -> String {
    format!("{} && {command}", command_line(["cd", &folder.to_string_lossy()]))
}

/// Shows a page in the user's browser, and does not wait for the browser.
pub(crate) fn open_in_browser(target: impl AsRef<std::ffi::OsStr>) -> std::io::Result<()> {
    open::that_detached(target)
}

/// Returns whether no shell gives a special meaning to any character of `word`.
fn needs_no_quotes(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:=+".contains(c))
}
