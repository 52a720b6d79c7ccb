//! Recognises the limits and login failures that a CLI shows in its conversation.

use super::dialogs::is_choice;
use super::{SPEECH_MARKS, without_frame};
use crate::agents::failure::{Cause, Failure};
use crate::agents::stream_state::MAX_WAIT_MS;
use crate::agents::{claude, codex, gemini, opencode, reset};
use crate::model::Ending;

/// The mark before a CLI's own errors, and the command that logs in.
static MARKS: [(char, &str); 3] = [
    ('⎿', claude::CLI.login_command),
    ('■', codex::CLI.login_command),
    ('✕', gemini::CLI.login_command),
];

/// How those errors begin. Claude puts the same mark before the output of tools.
const ERROR_PREFIXES: [&str; 11] = [
    "you've hit your",
    "you’ve hit your",
    "api error",
    "[api error",
    "not logged in ·",
    "invalid api key ·",
    "please run /login",
    "credit balance is too low",
    "quota exceeded",
    "unexpected status 401",
    "exceeded retry limit",
];

pub(super) fn after_error_mark(lines: &[String]) -> Option<Ending> {
    let (at, words, login) = lines.iter().enumerate().rev().find_map(|(at, line)| {
        let mark = MARKS.iter().find(|(mark, _)| line.starts_with(*mark));
        let words = line.trim_start_matches(|c: char| !c.is_ascii_graphic());
        // An unmarked last line is the last thing that a CLI printed before it stopped.
        let is_from_cli = mark.is_some() || (at + 1 == lines.len() && words.len() == line.len());
        let known = is_from_cli
            && ERROR_PREFIXES.iter().any(|start| words.to_lowercase().starts_with(start));
        known.then(|| (at, words, mark.unwrap_or(&MARKS[0]).1))
    })?;
    let later = &lines[at + 1..];
    if is_busy(later) || later.iter().any(|line| line.starts_with(SPEECH_MARKS) && !is_choice(line))
    {
        return None;
    }
    let is_continuation = |line: &&String| line.starts_with(|c: char| c.is_ascii_alphanumeric());
    let wrapped = later.iter().take(2).take_while(is_continuation);
    ending(&wrapped.fold(words.to_owned(), |message, line| message + " " + line), login)
}

/// OpenCode counts down a retry in its last lines, and shows a failure in a box above the `▣` line.
pub(super) fn of_opencode(screen: &[String], lines: &[String]) -> Option<Ending> {
    let footer = &lines[lines.len().saturating_sub(3)..];
    if is_busy(footer) {
        let status = footer.iter().find(|line| line.contains("[retrying in "))?;
        let wait = reset::delay_ms(status)?.unsigned_abs();
        let message =
            status.trim_start_matches(|c: char| !c.is_ascii_graphic()).split('[').next()?;
        let failure = Failure::new(0, message).lasting(wait);
        return (wait > MAX_WAIT_MS && failure.cause == Cause::Limit).then(|| failure.ending(""));
    }
    let end = screen.iter().rposition(|line| line.trim_start().starts_with('▣'))?;
    let last = screen[..end].iter().rfind(|line| !without_frame(line).is_empty())?;
    // A turn that was not cut short is followed by the time that it took.
    let cut_short = screen[end].matches('·').count() == 1;
    if !cut_short {
        return None;
    }
    ending(last.trim_start().strip_prefix('┃')?, opencode::CLI.login_command)
}

fn is_busy(lines: &[String]) -> bool {
    lines.iter().any(|line| line.contains("interrupt"))
}

fn ending(message: &str, login: &str) -> Option<Ending> {
    let failure = Failure::new(0, message);
    (failure.cause != Cause::Other).then(|| failure.ending(login))
}
