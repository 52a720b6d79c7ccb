//! Limits and login failures that a CLI shows in its conversation.

use super::dialogs::is_choice;
use super::{SPEECH_MARKS, unframed};
use crate::agents::progress::PATIENCE_MS;
use crate::agents::trouble::{Cause, Trouble};
use crate::agents::{claude, codex, gemini, opencode, reset};
use crate::model::Ending;

/// The mark before a CLI's own errors, and the command that logs in.
static MARKS: [(char, &str); 3] = [
    ('⎿', claude::CLI.login_command),
    ('■', codex::CLI.login_command),
    ('✕', gemini::CLI.login_command),
];

/// How those errors begin. Claude puts the same mark before the output of tools.
const STARTS: [&str; 11] = [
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

pub(super) fn marked(lines: &[String]) -> Option<Ending> {
    let (at, words, login) = lines.iter().enumerate().rev().find_map(|(at, line)| {
        let mark = MARKS.iter().find(|(mark, _)| line.starts_with(*mark));
        let words = line.trim_start_matches(|c: char| !c.is_ascii_graphic());
        // With nothing below it, it is the last thing that a CLI printed before it stopped.
        let own = mark.is_some() || (at + 1 == lines.len() && words.len() == line.len());
        let known = own && STARTS.iter().any(|start| words.to_lowercase().starts_with(start));
        known.then(|| (at, words, mark.unwrap_or(&MARKS[0]).1))
    })?;
    let later = &lines[at + 1..];
    if is_busy(later) || later.iter().any(|line| line.starts_with(SPEECH_MARKS) && !is_choice(line))
    {
        return None;
    }
    let goes_on = |line: &&String| line.starts_with(|c: char| c.is_ascii_alphanumeric());
    let wrapped = later.iter().take(2).take_while(goes_on);
    ending(&wrapped.fold(words.to_owned(), |message, line| message + " " + line), login)
}

/// It counts down a retry in its last lines, and ends a failed turn on a box above the `▣` line.
pub(super) fn of_opencode(screen: &[String], lines: &[String]) -> Option<Ending> {
    let footer = &lines[lines.len().saturating_sub(3)..];
    if is_busy(footer) {
        let status = footer.iter().find(|line| line.contains("[retrying in "))?;
        let wait = reset::span_ms(status)?.unsigned_abs();
        let message =
            status.trim_start_matches(|c: char| !c.is_ascii_graphic()).split('[').next()?;
        let trouble = Trouble::new(0, message).lasting(wait);
        return (wait > PATIENCE_MS && trouble.cause == Cause::Limit).then(|| trouble.ending(""));
    }
    let end = screen.iter().rposition(|line| line.trim_start().starts_with('▣'))?;
    let last = screen[..end].iter().rfind(|line| !unframed(line).is_empty())?;
    // A turn that was not cut short is followed by the time that it took.
    let cut_short = screen[end].matches('·').count() == 1;
    ending(last.trim_start().strip_prefix('┃').filter(|_| cut_short)?, opencode::CLI.login_command)
}

fn is_busy(lines: &[String]) -> bool {
    lines.iter().any(|line| line.contains("interrupt"))
}

fn ending(message: &str, login: &str) -> Option<Ending> {
    let trouble = Trouble::new(0, message);
    (trouble.cause != Cause::Other).then(|| trouble.ending(login))
}
