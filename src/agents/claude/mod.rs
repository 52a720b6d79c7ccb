//! Claude Code.

mod command;
mod log;
mod stream;

use serde_json::Value;

use super::Mode;
use super::cli::{Cli, count};
use crate::model::Usage;

pub(super) use stream::event;

pub(super) static CLI: Cli = Cli {
    name: "claude",
    program: "claude",
    install_hint: "install it with `npm install -g @anthropic-ai/claude-code`",
    login_command: "claude auth login",
    resumes_in: &[Mode::Headless, Mode::Interactive],
    reports_tokens: true,
    reports_usd: true,
    before_prompt: Some(&["--"]),
    before_session: &["--resume"],
    read_only: true,
    takes_effort: true,
    takes_secret_in: |field| matches!(field, "env" | "url" | "headers"),
    skill_folders: &[".claude"],
    log: Some(log::open),
    command: command::build,
    event,
    ..Cli::CUSTOM
};

/// Reads a `usage` object of Anthropic's API.
pub(super) fn usage(tokens: &Value) -> Usage {
    Usage {
        input: count(tokens, "/input_tokens"),
        output: count(tokens, "/output_tokens"),
        cache_read: count(tokens, "/cache_read_input_tokens"),
        cache_write: count(tokens, "/cache_creation_input_tokens"),
        usd: None,
    }
}
