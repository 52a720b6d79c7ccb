//! Reads an interactive agent's screen for a dialog, a limit or a login failure.
//!
//! Words alone prove nothing, because a prompt or an answer may quote them. A dialog also needs its
//! menu, and an error needs the mark that its CLI puts before errors. Both must be the last thing
//! on the screen.

mod dialogs;
mod errors;

use crate::model::Ending;
use crate::util::term;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Obstacle {
    /// The agent waits for a person. The text describes the dialog.
    Dialog(String),
    Failure(Ending),
}

/// What the CLIs put before the selected line of a menu, and before their input line.
const CURSORS: [char; 4] = ['❯', '›', '●', '>'];
/// What the CLIs put before the model's words.
const SPEECH_MARKS: [char; 4] = ['⏺', '●', '•', '✦'];

/// Returns what keeps the agent from working, if its screen shows anything.
pub(crate) fn read(screen: &[String]) -> Option<Obstacle> {
    let shown = screen.iter().rev().map(|line| without_frame(line)).filter(|line| !line.is_empty());
    let mut lines: Vec<String> = shown.take(30).collect();
    lines.reverse();
    let failure = errors::after_error_mark(&lines).or_else(|| errors::of_opencode(screen, &lines));
    failure.map(Obstacle::Failure).or_else(|| dialogs::read(&lines))
}

/// Describes what a person must deal with before the agent with this screen can continue.
pub(crate) fn dialog_on(screen: &str) -> Option<String> {
    match read(&screen.lines().map(str::to_owned).collect::<Vec<_>>())? {
        Obstacle::Dialog(description) => Some(description),
        Obstacle::Failure(_) => Some("a login or a usage limit".into()),
    }
}

fn without_frame(line: &str) -> String {
    let is_frame = |c: char| c.is_whitespace() || ('\u{2500}'..='\u{259f}').contains(&c);
    term::plain(line).trim_matches(is_frame).to_owned()
}
