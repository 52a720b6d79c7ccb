//! Recognises the menus that wait for a person.

use super::{CURSORS, Obstacle, SPEECH_MARKS};
use crate::agents::failure::Failure;
use crate::agents::{claude, codex, gemini};
use crate::model::Ending;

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

pub(super) fn read(lines: &[String]) -> Option<Obstacle> {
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
    let waits =
        last_marked(rest).map_or(rest.len() <= 4 && !under_input, |at| is_choice(&rest[at]));
    waits.then_some(rest)
}

/// Recognises an unknown menu, which a typed nudge would answer by accident.
fn has_menu(lines: &[String]) -> bool {
    let Some(at) = last_marked(lines).filter(|at| !lines[*at].starts_with('>')) else {
        return false;
    };
    let menu = lines[at..].join("\n").to_lowercase();
    is_choice(&lines[at]) && (menu.contains("enter") || menu.contains("esc"))
}

fn last_marked(lines: &[String]) -> Option<usize> {
    lines.iter().rposition(|line| {
        line.starts_with(CURSORS)
            || line.starts_with(SPEECH_MARKS)
            || INPUT_HINTS.iter().any(|words| line.contains(words))
    })
}

/// Returns whether this is the selected line of a menu: a cursor, then a number, a yes or a no.
pub(super) fn is_choice(line: &str) -> bool {
    let Some(choice) = line.strip_prefix(CURSORS).map(str::trim_start) else { return false };
    let numbered = choice.split_once(". ").is_some_and(|(number, _)| number.parse::<u8>().is_ok());
    let first = choice.split([' ', ',']).next().unwrap_or_default();
    numbered || ["Yes", "No", "Continue"].contains(&first)
}
