//! Menus that wait for a person.

use super::{CURSORS, SPEECH_MARKS, Sight};
use crate::agents::trouble::Trouble;
use crate::agents::{claude, codex, gemini};
use crate::model::Ending;

/// Words of a dialog, and what it is.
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

/// Words of a login menu, and the command that logs in.
static LOGINS: [(&str, &str); 3] = [
    ("Select login method", claude::CLI.login_command),
    ("Sign in with ChatGPT", codex::CLI.login_command),
    ("How would you like to authenticate", gemini::CLI.login_command),
];

/// What gemini and opencode show while they take input. The others show a cursor.
const READY: [&str; 2] = ["Type your message", "ctrl+p commands"];

pub(super) fn read(lines: &[String]) -> Option<Sight> {
    if let Some(menu) = asking(lines, "Usage limit reached for") {
        let notice = menu.iter().filter(|line| line.contains("limit") || line.contains("resets"));
        let notice: Vec<&str> = notice.map(String::as_str).collect();
        return Some(Sight::Trouble(Trouble::new(429, &notice.join(" ")).ending("")));
    }
    if let Some((_, fix)) = LOGINS.iter().find(|(words, _)| asking(lines, words).is_some()) {
        let message = "it shows its login screen".to_owned();
        return Some(Sight::Trouble(Ending::LoggedOut { message, fix: (*fix).to_owned() }));
    }
    let known = DIALOGS.iter().find(|(words, _)| asking(lines, words).is_some());
    let what = known.map(|(_, what)| *what).or_else(|| has_menu(lines).then_some("a menu"))?;
    Some(Sight::Dialog(what.to_owned()))
}

/// The lines from `words` on, if they stand at the end or over a menu, with no input line below.
fn asking<'a>(lines: &'a [String], words: &str) -> Option<&'a [String]> {
    let rest = &lines[lines.iter().rposition(|line| line.contains(words))?..];
    // Codex repeats the prompt below its input line.
    let under_input = lines.iter().rev().take(4).any(|line| line.starts_with('›'));
    let waits =
        last_marked(rest).map_or(rest.len() <= 4 && !under_input, |at| is_choice(&rest[at]));
    waits.then_some(rest)
}

/// A menu that we have no words for would still be answered by a nudge.
fn has_menu(lines: &[String]) -> bool {
    let Some(at) = last_marked(lines).filter(|at| !lines[*at].starts_with('>')) else {
        return false;
    };
    let keys =
        ["enter", "esc"].map(|key| lines[at..].iter().any(|l| l.to_lowercase().contains(key)));
    is_choice(&lines[at]) && keys.contains(&true)
}

fn last_marked(lines: &[String]) -> Option<usize> {
    lines.iter().rposition(|line| {
        line.starts_with(CURSORS)
            || line.starts_with(SPEECH_MARKS)
            || READY.iter().any(|words| line.contains(words))
    })
}

/// The selected line of a menu: a cursor, then a number or a yes or no.
pub(super) fn is_choice(line: &str) -> bool {
    let Some(choice) = line.strip_prefix(CURSORS).map(str::trim_start) else { return false };
    let numbered = choice.split_once(". ").is_some_and(|(number, _)| number.parse::<u8>().is_ok());
    let first = choice.split([' ', ',']).next().unwrap_or_default();
    numbered || ["Yes", "No", "Continue"].contains(&first)
}
