//! OpenCode.

mod command;
mod config;
mod log;
mod stream;

use super::Mode;
use super::cli::Cli;

pub(super) static CLI: Cli = Cli {
    name: "opencode",
    program: "opencode",
    install_hint: "install it with `npm install -g opencode-ai`",
    login_command: "opencode auth login",
    // OpenCode's terminal interface drops the prompt when it is given a session.
    resumes_in: &[Mode::Headless],
    reports_tokens: true,
    reports_usd: true,
    before_prompt: Some(&["--prompt"]),
    before_session: &["--session"],
    read_only: true,
    takes_effort: true,
    takes_secret_in: |_| true,
    skill_folders: &[".agents", ".claude", ".opencode"],
    log: Some(log::open),
    command: command::build,
    event: stream::event,
    diagnostic: stream::diagnostic,
    ..Cli::CUSTOM
};
