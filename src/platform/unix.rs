//! The shell and its quoting rules on Linux and macOS.

/// The longest text that is passed as one argument. Linux allows 128 KiB.
pub(crate) const MAX_ARGUMENT: usize = 100_000;

/// Returns the program and arguments that make the shell run `line`.
pub(crate) fn shell(line: &str) -> Vec<String> {
    vec!["/bin/sh".into(), "-c".into(), line.into()]
}

/// Quotes `word`, so that the user's shell reads it back unchanged.
pub(crate) fn quote(word: &str) -> String {
    if super::needs_no_quotes(word) {
        return word.to_owned();
    }
    shlex::try_quote(&word.replace('\0', "")).unwrap_or_default().into_owned()
}

/// Splits a command line from a config into words. Returns `None` if a quote is left open.
pub(crate) fn split_command(line: &str) -> Option<Vec<String>> {
    shlex::split(line)
}

pub(crate) fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}
