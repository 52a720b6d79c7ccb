//! xAI's `grok`. This follows its documentation, and has never been run.

use serde_json::Value;

use super::cli::{Cli, text};
use super::draft::LaunchDraft;
use super::failure::Failure;
use super::stream_state::StreamState;
use super::{Mode, Result, claude, mcp};
use crate::model::Usage;

pub(super) static CLI: Cli = Cli {
    name: "grok",
    program: "grok",
    install_hint: "install it from https://x.ai/cli",
    login_command: "grok login",
    resumes_in: &[Mode::Headless, Mode::Interactive],
    reports_tokens: true,
    before_prompt: Some(&["--"]),
    before_session: &["--resume"],
    takes_effort: true,
    takes_secret_in: |field| matches!(field, "env" | "url" | "headers"),
    skill_folders: &[".grok", ".agents", ".claude", ".cursor"],
    command,
    event,
    ..Cli::CUSTOM
};

fn command(draft: &mut LaunchDraft) -> Result<()> {
    let request = draft.request;
    draft.flag(&["--no-auto-update"]);
    draft.model();
    draft.option(&["--effort"], request.choice.effort.as_deref());
    draft.choose_session(&["--session-id", "--resume", "-r", "--continue", "-c"]);
    // Grok's sandboxes cannot write an artifact or a worktree's git folder, so no level uses them.
    if request.level().is_some() {
        draft.flag(&["--always-approve", "--yolo", "--permission-mode"]);
    }
    draft.add_servers(".mcp.json", mcp::with_shell_references)?;
    if request.is_headless() {
        draft.option(&["--output-format"], "streaming-json");
        // Grok does not read stdin.
        draft.push(["--prompt-file", &draft.scratch_file("grok-task.md", &draft.prompt_text())?]);
        return Ok(());
    }
    draft.add_prompt("--")
}

fn event(event: &Value, state: &mut StreamState) -> Option<String> {
    match text(event, "/type") {
        "tool_call" => return event["title"].as_str().map(String::from),
        "error" => state.failure = Some(Failure::new(0, text(event, "/message"))),
        "end" => {
            state.saw_session(text(event, "/sessionId"));
            let usd = event["total_cost_usd"].as_f64();
            state.spend(Usage { usd, ..claude::usage(event.get("usage")?) });
        }
        _ => {}
    }
    None
}
