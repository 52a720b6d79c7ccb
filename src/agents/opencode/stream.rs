//! The events of `opencode run --format json`.

use serde_json::Value;

use crate::agents::cli::{count, text, tool_call};
use crate::agents::progress::Progress;
use crate::agents::trouble::Trouble;
use crate::model::Usage;

pub(super) fn event(event: &Value, progress: &mut Progress) -> Option<String> {
    progress.saw_session(text(event, "/sessionID"));
    let part = &event["part"];
    match text(event, "/type") {
        "step_start" => progress.answered(),
        "text" | "tool_use" => return Some(activity(part)),
        "step_finish" => {
            progress.answered();
            progress.spend(Usage {
                input: count(part, "/tokens/input"),
                output: count(part, "/tokens/output")
                    .saturating_add(count(part, "/tokens/reasoning")),
                cache_read: count(part, "/tokens/cache/read"),
                cache_write: count(part, "/tokens/cache/write"),
                // It says 0 for a model whose price it does not know.
                usd: part["cost"].as_f64().filter(|cost| *cost > 0.0),
            });
        }
        "error" => progress.failure = Some(failure(&event["error"])),
        _ => {}
    }
    None
}

/// A part of a message that is text or a tool's call.
pub(super) fn activity(part: &Value) -> String {
    match part["tool"].as_str() {
        Some(tool) => tool_call(tool, &part["state"]["input"]),
        None => text(part, "/text").to_owned(),
    }
}

/// On a limit it sleeps for as long as the provider asks, and only its log says so.
pub(super) fn diagnostic(line: &str, progress: &mut Progress) {
    if line.contains("message=\"stream error\"")
        && let Some((_, error)) = line.split_once("error.error=")
    {
        if let Some((_, rest)) =
            line.split_once("session.id=").filter(|_| line.contains("mode=primary"))
        {
            progress.saw_session(rest.split(' ').next().unwrap_or_default());
        }
        let error = error.trim_matches('"').trim_start_matches("AI_APICallError: ");
        progress.waiting(Trouble::new(0, error));
    }
}

fn failure(error: &Value) -> Trouble {
    let name = text(error, "/name");
    let status = if name == "ProviderAuthError" { 401 } else { count(error, "/data/statusCode") };
    let trouble = Trouble::new(status, error["data"]["message"].as_str().unwrap_or(name));
    match text(error, "/data/responseHeaders/retry-after").parse::<u64>() {
        Ok(seconds) => trouble.lasting(seconds.saturating_mul(1000)),
        Err(_) => trouble,
    }
}
