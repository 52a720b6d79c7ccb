//! Cursor's `cursor-agent`. This follows its documentation, and has never been run.

use serde_json::Value;

use super::cli::{Cli, text, tool_call, usage_under};
use super::draft::LaunchDraft;
use super::stream_state::StreamState;
use super::{Mode, Result, claude, mcp};
use crate::model::plan::Permissions;

pub(super) static CLI: Cli = Cli {
    name: "cursor",
    program: "cursor-agent",
    install_hint: "install cursor-agent from https://cursor.com/cli",
    login_command: "cursor-agent login",
    resumes_in: &[Mode::Headless, Mode::Interactive],
    reports_tokens: true,
    before_prompt: Some(&[]),
    before_session: &["--resume"],
    sandbox: true,
    takes_secret_in: |_| true,
    skill_folders: &[".cursor", ".claude"],
    command,
    event,
    ..Cli::CUSTOM
};

fn command(draft: &mut LaunchDraft) -> Result<()> {
    let request = draft.request;
    if request.is_headless() {
        draft.flag(&["--print", "-p"]);
        draft.option(&["--output-format"], "stream-json");
        draft.flag(&["--trust"]);
    }
    draft.model();
    draft.session = request.resume.clone();
    draft.option(&["--resume", "--continue"], request.resume.as_deref());
    // Cursor's read-only modes cannot write the artifact, so `read-only` is treated as `workspace`.
    if let Some(level) = request.level() {
        draft.flag(&["--force", "-f", "--yolo", "--mode"]);
        draft.option(&["--sandbox"], (level != Permissions::Full).then_some("enabled"));
    }
    draft.add_servers(".cursor/mcp.json", mcp::common_fields)?;
    if !request.mcp.is_empty() {
        draft.flag(&["--approve-mcps"]);
    }
    draft.add_prompt("--")
}

/// Reads an event. Cursor's events are the same as Claude's, except for tool calls and usage.
fn event(event: &Value, state: &mut StreamState) -> Option<String> {
    match (text(event, "/type"), text(event, "/subtype")) {
        ("tool_call", "started") => {
            let (name, call) = event["tool_call"].as_object()?.iter().next()?;
            return Some(tool_call(name.trim_end_matches("ToolCall"), &call["args"]));
        }
        ("result", _) if event["usage"].is_object() => {
            let keys = ["inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens"];
            state.spend(usage_under(&event["usage"], keys));
        }
        _ => {}
    }
    claude::event(event, state)
}
