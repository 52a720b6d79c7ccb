//! Reads the user's answers from stdin, which may be a pipe. A silent pipe never blocks.

use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;
use std::time::Duration;

use super::read_line_within;
use crate::util::blocking::lock;
use crate::util::error::OkOrLog;

/// How long to wait for an answer from an open pipe.
const PIPE_TIMEOUT: Duration = Duration::from_millis(1500);
/// How often a wait at a terminal checks that the answer is still wanted.
const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// Input that was read from stdin but not yet returned to a caller.
static UNREAD: Mutex<Vec<u8>> = Mutex::new(Vec::new());

/// Returns whether the user can be asked.
pub(crate) fn is_terminal() -> bool {
    io::stdin().is_terminal()
}

/// Shows `prompt` and returns the trimmed answer, or `None` if nobody can answer.
pub(crate) fn ask(prompt: &str) -> Option<String> {
    ask_while(prompt, || true)
}

/// Like [`ask`], but gives up when `wanted` returns false.
pub(crate) fn ask_while(prompt: &str, wanted: impl Fn() -> bool) -> Option<String> {
    if !is_terminal() {
        return piped(PIPE_TIMEOUT, |_| true);
    }
    let _ = write!(io::stderr(), "{prompt} ");
    let mut unread = lock(&UNREAD);
    while wanted() && !read_line_within(&mut unread, POLL_INTERVAL).ok_or_log()? {}
    if !unread.ends_with(b"\n") {
        errln!();
        return None;
    }
    Some(text(&std::mem::take(&mut *unread)))
}

/// Returns the next piped line if it arrives within `timeout` and `accepts` returns true for it. A
/// line that is not accepted stays for the next question.
pub(crate) fn piped(timeout: Duration, accepts: impl Fn(&str) -> bool) -> Option<String> {
    let mut unread = lock(&UNREAD);
    let whole = read_line_within(&mut unread, timeout).ok_or_log()?;
    let line = text(&unread);
    if !whole || unread.is_empty() || !accepts(&line) {
        return None;
    }
    unread.clear();
    Some(line)
}

pub(crate) fn is_yes(answer: &str) -> bool {
    ["y", "yes"].iter().any(|yes| answer.eq_ignore_ascii_case(yes))
}

/// Returns the words after the "no", if `answer` starts with a no.
pub(crate) fn no_with(answer: &str) -> Option<&str> {
    let is_break = |c: char| c.is_whitespace() || ",:;.".contains(c);
    let (word, rest) = answer.split_once(is_break).unwrap_or((answer, ""));
    let is_no = word.eq_ignore_ascii_case("n") || word.eq_ignore_ascii_case("no");
    if is_no { Some(rest.trim_start_matches(is_break)) } else { None }
}

fn text(line: &[u8]) -> String {
    encoding_rs::UTF_8.decode(line).0.trim().to_owned()
}
