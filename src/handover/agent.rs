//! Forwards to `agents`. Delete this file when nothing calls it.

use crate::agents::{Agent, screen};

// REMOVE: use Agent::named
pub fn named(program: &str) -> Agent {
    Agent::named(program)
}

// REMOVE: use Agent::command_with_prompt
pub fn with_prompt<'a>(command: &'a [String], prompt: &'a str) -> Option<Vec<&'a str>> {
    Agent::command_with_prompt(command, prompt)
}

// REMOVE: use agent.resume_command(conversation)
pub fn resuming<'a>(agent: &Agent, conversation: &'a str) -> Option<Vec<&'a str>> {
    agent.resume_command(conversation)
}

// REMOVE: use agents::screen::dialog_on
pub fn dialog_on(shown: &str) -> Option<String> {
    screen::dialog_on(shown)
}
