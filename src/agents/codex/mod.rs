//! OpenAI's Codex CLI.

mod command;
mod log;
mod mcp;
mod stream;

use super::Mode;
use super::cli::Cli;

pub(super) static CLI: Cli = Cli {
    name: "codex",
    program: "codex",
    install_hint: "install it with `npm install -g @openai/codex`",
    login_command: "codex login",
    resumes_in: &[Mode::Headless, Mode::Interactive],
    reports_tokens: true,
    before_prompt: Some(&["--"]),
    before_session: &["resume"],
    sandbox: true,
    read_only: true,
    takes_effort: true,
    takes_secret_in: |field| matches!(field, "env" | "headers"),
    skill_folders: &[".agents", ".codex"],
    log: Some(log::open),
    command: command::build,
    event: stream::event,
    ..Cli::CUSTOM
};
