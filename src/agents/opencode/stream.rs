//! The events of `opencode run --format json`.

use serde_json::Value;

use crate::agents::cli::{count, text, tool_call};
use crate::agents::failure::Failure;
use crate::agents::stream_state::StreamState;
use crate::model::Usage;

pub(super) fn event(event: &Value, state: &mut StreamState) -> Option<String> {
    state.saw_session(text(event, "/sessionID"));
    let part = &event["part"];
    match text(event, "/type") {
        "step_start" => state.answered(),
        "text" | "tool_use" => return Some(activity(part)),
        "step_finish" => {
            state.answered();
            state.spend(Usage {
                input: count(part, "/tokens/input"),
                output: count(part, "/tokens/output")
                    .saturating_add(count(part, "/tokens/reasoning")),
                cache_read: count(part, "/tokens/cache/read"),
                cache_write: count(part, "/tokens/cache/write"),
                // OpenCode reports 0 for a model whose price it does not know.
                usd: part["cost"].as_f64().filter(|cost| *cost > 0.0),
            });
        }
        "error" => state.failure = Some(read_error(&event["error"])),
        _ => {}
    }
    None
}

/// Describes a part of a message that is text or a tool call.
pub(super) fn activity(part: &Value) -> String {
    match part["tool"].as_str() {
        Some(tool) => tool_call(tool, &part["state"]["input"]),
        None => text(part, "/text").to_owned(),
    }
}

/// At a limit, OpenCode sleeps for as long as the provider asks, and only its stderr says so.
pub(super) fn diagnostic(line: &str, state: &mut StreamState) {
    if line.contains("message=\"stream error\"")
        && let Some((_, error)) = line.split_once("error.error=")
    {
        if line.contains("mode=primary")
            && let Some((_, rest)) = line.split_once("session.id=")
        {
            state.saw_session(rest.split(' ').next().unwrap_or_default());
        }
        let error = error.trim_matches('"').trim_start_matches("AI_APICallError: ");
        state.waiting(Failure::new(0, error));
    }
}

fn read_error(error: &Value) -> Failure {
    let name = text(error, "/name");
    let status = if name == "ProviderAuthError" { 401 } else { count(error, "/data/statusCode") };
    let failure = Failure::new(status, error["data"]["message"].as_str().unwrap_or(name));
    match text(error, "/data/responseHeaders/retry-after").parse::<u64>() {
        Ok(seconds) => failure.lasting(seconds.saturating_mul(1000)),
        Err(_) => failure,
    }
}
