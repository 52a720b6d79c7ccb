//! Reads an interactive agent's screen for a dialog, a limit or a login failure.
//!
//! Words alone prove nothing, because a prompt or an answer may quote them. A dialog also needs its
//! menu, and an error needs the mark that its CLI puts before errors. Both must be the last thing
//! on the screen.

use super::failure::{Cause, Failure, delay_ms};
use super::stream_state::MAX_WAIT_MS;
use super::{claude, codex, gemini, opencode};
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
pub(crate) fn read(screen: &str) -> Option<Obstacle> {
    let shown = screen.lines().rev().map(without_frame).filter(|line| !line.is_empty());
    let mut lines: Vec<String> = shown.take(30).collect();
    lines.reverse();
    let failure = error_after_mark(&lines).or_else(|| error_of_opencode(screen, &lines));
    failure.map(Obstacle::Failure).or_else(|| read_dialog(&lines))
}

/// Describes what a person must deal with before the agent with this screen can continue.
pub(crate) fn dialog_on(screen: &str) -> Option<String> {
    match read(screen)? {
        Obstacle::Dialog(description) => Some(description),
        Obstacle::Failure(_) => Some("a login or a usage limit".into()),
    }
}

fn without_frame(line: &str) -> String {
    let is_frame = |c: char| c.is_whitespace() || ('\u{2500}'..='\u{259f}').contains(&c);
    term::plain(line).trim_matches(is_frame).to_owned()
}

/// Text that a dialog shows, and the description of that dialog.
const DIALOGS: [(&str, &str); 16] = [
    ("requires confirmation for this command", "a permission rule"),
    ("Do you want to proceed?", "a permission prompt"),
    ("Do you want to make this edit", "a permission prompt"),
    ("Do you want to create", "a permission prompt"),
    ("Would you like to run the following command?", "a permission prompt"),
    ("Allow execution of", "a permission prompt"),
    ("Allow always", "a permission prompt"),
    ("Quick safety check", "a folder trust dialog"),
    ("Yes, I trust this folder", "a folder trust dialog"),
    ("Trust this repository?", "a folder trust dialog"),
    ("Trust this folder?", "a folder trust dialog"),
    ("Do you trust the", "a folder trust dialog"),
    ("Detected a custom API key", "a question about an API key"),
    ("running in Bypass Permissions mode", "a warning about bypassing permissions"),
    ("New MCP server found", "a question about an MCP server"),
    ("Update available", "an update prompt"),
];

/// Text that a login menu shows, and the command that logs in.
static LOGINS: [(&str, &str); 3] = [
    ("Select login method", claude::CLI.login_command),
    ("Sign in with ChatGPT", codex::CLI.login_command),
    ("How would you like to authenticate", gemini::CLI.login_command),
];

/// What gemini and opencode show while they take input. The other CLIs show a cursor.
const INPUT_HINTS: [&str; 2] = ["Type your message", "ctrl+p commands"];

/// Recognises the menus that wait for a person.
fn read_dialog(lines: &[String]) -> Option<Obstacle> {
    if let Some(menu) = open_dialog(lines, "Usage limit reached for") {
        let notice = menu.iter().filter(|line| line.contains("limit") || line.contains("resets"));
        let notice: Vec<&str> = notice.map(String::as_str).collect();
        return Some(Obstacle::Failure(Failure::new(429, &notice.join(" ")).ending("")));
    }
    if let Some((_, fix)) = LOGINS.iter().find(|(words, _)| open_dialog(lines, words).is_some()) {
        let message = "it shows its login screen".to_owned();
        return Some(Obstacle::Failure(Ending::LoggedOut { message, fix: (*fix).to_owned() }));
    }
    match DIALOGS.iter().find(|(words, _)| open_dialog(lines, words).is_some()) {
        Some(&(_, description)) => Some(Obstacle::Dialog(description.to_owned())),
        None if has_menu(lines) => Some(Obstacle::Dialog("a menu".to_owned())),
        None => None,
    }
}

/// Returns the lines from `words` on, if they are last or above a menu, with no input line below.
fn open_dialog<'a>(lines: &'a [String], words: &str) -> Option<&'a [String]> {
    let rest = &lines[lines.iter().rposition(|line| line.contains(words))?..];
    // Codex repeats the prompt below its input line.
    let under_input = lines.iter().rev().take(4).any(|line| line.starts_with('›'));
    let is_last = rest.len() <= 4 && !under_input;
    let waits = last_marked(rest).map_or(is_last, |at| is_choice(&rest[at]));
    if waits { Some(rest) } else { None }
}

/// Recognises an unknown menu, which a typed nudge would answer by accident.
fn has_menu(lines: &[String]) -> bool {
    let Some(at) = last_marked(lines) else { return false };
    let menu = lines[at..].join("\n").to_lowercase();
    let names_a_key = menu.contains("enter") || menu.contains("esc");
    !menu.starts_with('>') && is_choice(&lines[at]) && names_a_key
}

fn last_marked(lines: &[String]) -> Option<usize> {
    lines.iter().rposition(|line| {
        line.starts_with(CURSORS)
            || line.starts_with(SPEECH_MARKS)
            || INPUT_HINTS.iter().any(|words| line.contains(words))
    })
}

/// Returns whether this is the selected line of a menu: a cursor, then a number, a yes or a no.
fn is_choice(line: &str) -> bool {
    let Some(choice) = line.strip_prefix(CURSORS).map(str::trim_start) else { return false };
    let numbered = choice.split_once(". ").is_some_and(|(number, _)| number.parse::<u8>().is_ok());
    let first = choice.split([' ', ',']).next().unwrap_or_default();
    numbered || ["Yes", "No", "Continue"].contains(&first)
}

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

/// Recognises the limits and login failures that a CLI shows in its conversation.
fn error_after_mark(lines: &[String]) -> Option<Ending> {
    let (at, words, login) = lines.iter().enumerate().rev().find_map(|(at, line)| {
        let mark = MARKS.iter().find(|(mark, _)| line.starts_with(*mark));
        let words = line.trim_start_matches(|c: char| !c.is_ascii_graphic());
        // An unmarked last line is the last thing that a CLI printed before it stopped.
        let is_from_cli = mark.is_some() || (at + 1 == lines.len() && words.len() == line.len());
        let known = is_from_cli
            && ERROR_PREFIXES.iter().any(|start| words.to_lowercase().starts_with(start));
        if known { Some((at, words, mark.unwrap_or(&MARKS[0]).1)) } else { None }
    })?;
    let later = &lines[at + 1..];
    let has_answered = later.iter().any(|line| line.starts_with(SPEECH_MARKS) && !is_choice(line));
    if has_answered || is_busy(later) {
        return None;
    }
    let is_continuation = |line: &&String| line.starts_with(|c: char| c.is_ascii_alphanumeric());
    let wrapped = later.iter().take(2).take_while(is_continuation);
    ending(&wrapped.fold(words.to_owned(), |message, line| message + " " + line), login)
}

/// OpenCode counts down a retry in its last lines, and shows a failure in a box above the `▣` line.
fn error_of_opencode(screen: &str, lines: &[String]) -> Option<Ending> {
    let footer = &lines[lines.len().saturating_sub(3)..];
    if is_busy(footer) {
        let status = footer.iter().find(|line| line.contains("[retrying in "))?;
        let wait = delay_ms(status)?.unsigned_abs();
        let words = status.trim_start_matches(|c: char| !c.is_ascii_graphic());
        let failure = Failure::new(0, words.split('[').next()?).lasting(wait);
        let is_long_limit = wait > MAX_WAIT_MS && failure.cause == Cause::Limit;
        return if is_long_limit { Some(failure.ending("")) } else { None };
    }
    let mut upwards = screen.lines().rev();
    let end = upwards.find(|line| line.trim_start().starts_with('▣'))?;
    let last = upwards.find(|line| !without_frame(line).is_empty())?;
    // A turn that was not interrupted is followed by the time that it took.
    if end.matches('·').count() != 1 {
        return None;
    }
    ending(last.trim_start().strip_prefix('┃')?, opencode::CLI.login_command)
}

fn is_busy(lines: &[String]) -> bool {
    lines.iter().any(|line| line.contains("interrupt"))
}

fn ending(message: &str, login: &str) -> Option<Ending> {
    let failure = Failure::new(0, message);
    if failure.cause == Cause::Other { None } else { Some(failure.ending(login)) }
}
