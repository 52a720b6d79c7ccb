//! Amazon's `kiro-cli`. This follows its documentation, and has never been run.

use serde_json::Value;

use super::cli::{Cli, text};
use super::draft::LaunchDraft;
use super::failure::Failure;
use super::stream_state::StreamState;
use super::{Mode, Result, mcp};

pub(super) static CLI: Cli = Cli {
    name: "kiro-cli",
    program: "kiro-cli",
    install_hint: "install it from https://kiro.dev/cli",
    login_command: "kiro-cli login",
    resumes_in: &[Mode::Headless, Mode::Interactive],
    before_session: &["chat", "--resume-id"],
    takes_effort: true,
    takes_secret_in: |field| field == "env",
    skill_folders: &[".kiro"],
    command,
    event,
    ..Cli::CUSTOM
};

fn command(draft: &mut LaunchDraft) -> Result<()> {
    let request = draft.request;
    draft.subcommand("chat");
    draft.model();
    draft.option(&["--effort"], request.choice.effort.as_deref());
    draft.session = request.resume.clone();
    draft.option(&["--resume-id", "--resume", "-r"], request.resume.as_deref());
    // Kiro trusts whole tools and never paths, so every level needs the tool that writes.
    if request.level().is_some() {
        draft.flag(&["--trust-all-tools", "-a", "--trust-tools"]);
    }
    draft.add_servers(".kiro/settings/mcp.json", mcp::with_shell_references)?;
    if request.is_headless() {
        draft.flag(&["--no-interactive"]);
        draft.option(&["--output-format"], "stream-json");
        draft.launch.stdin = Some(draft.prompt_text());
    }
    Ok(())
}

fn event(event: &Value, state: &mut StreamState) -> Option<String> {
    state.saw_session(text(event, "/data/sessionId"));
    match text(event, "/type") {
        "sessionUpdate" => return event["data"]["update"]["title"].as_str().map(String::from),
        "runFinished" => return Some(text(event, "/data/finalText").to_owned()),
        "runError" => state.failure = Some(Failure::new(0, text(event, "/data/message"))),
        _ => {}
    }
    None
}
