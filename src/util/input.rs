//! A person's answers on stdin. Without a terminal, piped answers work and nothing blocks.

use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::platform;

/// How long a pipe that is open gets to come up with an answer.
const PIPE_PATIENCE: Duration = Duration::from_millis(1500);
/// How soon a wait at a terminal notices that its question has gone.
const SLICE: Duration = Duration::from_millis(250);

/// What has been read and not yet given out.
static UNREAD: Mutex<Vec<u8>> = Mutex::new(Vec::new());

/// Whether a person can be asked.
pub fn is_terminal() -> bool {
    io::stdin().is_terminal()
}

/// Shows `prompt` and gives the trimmed answer; `None` if there is nobody to give one.
pub fn ask(prompt: &str) -> Option<String> {
    ask_while(prompt, || true)
}

/// Like [`ask`], but gives up once the answer is no longer `wanted`.
pub fn ask_while(prompt: &str, wanted: impl Fn() -> bool) -> Option<String> {
    if !is_terminal() {
        return piped(PIPE_PATIENCE, |_| true);
    }
    let _ = write!(io::stderr(), "{prompt} ");
    let mut unread = unread();
    while wanted() && !platform::read_line_within(&mut unread, SLICE).ok()? {}
    if !unread.ends_with(b"\n") {
        errln!();
        return None;
    }
    Some(text(&std::mem::take(&mut *unread)))
}

/// The next piped line, if it comes in time and `is_for_us`. Otherwise it waits for the next question.
pub fn piped(patience: Duration, is_for_us: impl Fn(&str) -> bool) -> Option<String> {
    let mut unread = unread();
    let whole = platform::read_line_within(&mut unread, patience).ok()?;
    let line = Some(text(&unread)).filter(|line| whole && !unread.is_empty() && is_for_us(line))?;
    unread.clear();
    Some(line)
}

/// Whether `answer` is an explicit yes.
pub fn is_yes(answer: &str) -> bool {
    ["y", "yes"].iter().any(|yes| answer.eq_ignore_ascii_case(yes))
}

/// If `answer` is a no: the words after it.
pub fn no_with(answer: &str) -> Option<&str> {
    let is_break = |c: char| c.is_whitespace() || ",:;.".contains(c);
    let (word, rest) = answer.split_once(is_break).unwrap_or((answer, ""));
    ["n", "no"]
        .iter()
        .any(|no| word.eq_ignore_ascii_case(no))
        .then(|| rest.trim_start_matches(is_break))
}

fn unread() -> MutexGuard<'static, Vec<u8>> {
    UNREAD.lock().unwrap_or_else(PoisonError::into_inner)
}

fn text(line: &[u8]) -> String {
    encoding_rs::UTF_8.decode(line).0.trim().to_owned()
}
