//! The shell and its quoting rules on Windows.

use std::iter::repeat_n;

/// The longest text that is passed as one argument. A `.cmd` shim allows 8,191 characters a line.
pub(crate) const MAX_ARGUMENT: usize = 7_000;

/// Returns the program and arguments that make the shell run `line`.
pub fn shell(line: &str) -> Vec<String> {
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
