//! Google's Gemini CLI.

mod command;
mod log;
mod stream;

use super::Mode;
use super::cli::Cli;

pub(super) static CLI: Cli = Cli {
    name: "gemini",
    program: "gemini",
    install_hint: "install it with `npm install -g @google/gemini-cli`",
    // Gemini has no login command. It asks for a login when it starts.
    login_command: "gemini",
    // Gemini's terminal interface sends the prompt before it has loaded the conversation.
    resumes_in: &[Mode::Headless],
    reports_tokens: true,
    before_prompt: Some(&["--prompt-interactive"]),
    before_session: &["--resume"],
    read_only: true,
    takes_secret_in: |_| true,
    skill_folders: &[".agents", ".gemini"],
    log: Some(log::open),
    command: command::build,
    event: stream::event,
    diagnostic: stream::diagnostic,
    ..Cli::CUSTOM
};
