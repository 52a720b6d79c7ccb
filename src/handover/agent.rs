//! An agent as a person uses it: opened with a prompt, reopened, or stopped at a dialog.

use crate::agents::Agent;
use crate::agents::screen::{self, Sight};
use crate::model::plan::AgentChoice;

type Words = &'static [&'static str];

/// The words before a first prompt, and before the id of a conversation to continue.
const WORDS: [(&str, Option<Words>, Words); 7] = [
    ("claude", Some(&["--"]), &["claude", "--resume"]),
    ("codex", Some(&["--"]), &["codex", "resume"]),
    ("gemini", Some(&["--prompt-interactive"]), &["gemini", "--resume"]),
    ("opencode", Some(&["--prompt"]), &["opencode", "--session"]),
    ("cursor", Some(&[]), &["cursor-agent", "--resume"]),
    ("grok", Some(&["--"]), &["grok", "--resume"]),
    ("kiro-cli", None, &["kiro-cli", "chat", "--resume-id"]),
];

pub fn named(program: &str) -> Agent {
    Agent::of(&AgentChoice { command: vec![program.to_owned()], ..AgentChoice::default() })
}

/// `command` with `prompt` as its first prompt; `None` if the prompt has to be typed.
pub fn with_prompt<'a>(command: &'a [String], prompt: &'a str) -> Option<Vec<&'a str>> {
    let agent = named(command.first()?);
    let before = WORDS.iter().find(|(name, ..)| *name == agent.name())?.1?;
    Some(command.iter().map(String::as_str).chain(before.iter().copied()).chain([prompt]).collect())
}

/// The command that continues a conversation; `None` for an agent that cannot.
pub fn resuming<'a>(agent: &Agent, conversation: &'a str) -> Option<Vec<&'a str>> {
    let (.., before) = WORDS.iter().find(|(name, ..)| *name == agent.name())?;
    Some(before.iter().copied().chain([conversation]).collect())
}

/// What an agent with this screen waits for a person to deal with.
pub fn dialog_on(shown: &str) -> Option<String> {
    let lines: Vec<String> = shown.lines().map(str::to_owned).collect();
    screen::read(&lines).map(|sight| match sight {
        Sight::Dialog(what) => what,
        Sight::Trouble(_) => "a login or a usage limit".into(),
    })
}
