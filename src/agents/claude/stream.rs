//! Claude's `stream-json` events.

use serde_json::Value;

use crate::agents::cli::{count, text, tool_call};
use crate::agents::failure::Failure;
use crate::agents::stream_state::StreamState;
use crate::model::Usage;

pub(crate) fn event(event: &Value, state: &mut StreamState) -> Option<String> {
    state.saw_session(text(event, "/session_id"));
    match (text(event, "/type"), text(event, "/subtype")) {
        ("assistant", _) => {
            if event["error"].is_null() {
                state.answered();
            }
            activity(&event["message"])
        }
        ("system", "api_retry") => {
            let status = count(event, "/error_status");
            let message = format!("{} (HTTP {status})", text(event, "/error").replace('_', " "));
            state.retrying(Failure::new(status, &message), count(event, "/retry_delay_ms"));
            Some(format!("retrying: {message}"))
        }
        ("rate_limit_event", _) => {
            let info = &event["rate_limit_info"];
            let resets =
                if info["status"] == "rejected" { info["resetsAt"].as_i64() } else { None };
            state.resets_at = resets.map(|seconds| seconds.saturating_mul(1000));
            None
        }
        ("result", subtype) => {
            read_result(event, subtype, state);
            None
        }
        _ => None,
    }
}

pub(super) fn activity(message: &Value) -> Option<String> {
    message["content"].as_array()?.iter().rev().find_map(|block| match text(block, "/type") {
        "text" => Some(text(block, "/text").to_owned()),
        "tool_use" => Some(tool_call(text(block, "/name"), &block["input"])),
        _ => None,
    })
}

/// Reads a `read_result` event. A background subagent causes several, and the last one decides.
fn read_result(event: &Value, subtype: &str, state: &mut StreamState) {
    if let Some(usage) = sum_over_models(&event["model_usage_since_last_result"]) {
        state.spend(usage);
    } else if !state.resumed {
        // This figure covers the whole conversation, so a resumed turn must use the log.
        state.usage = sum_over_models(&event["modelUsage"]).or(state.usage);
    }
    state.failure = (event["is_error"] == true).then(|| {
        let words = [text(event, "/result"), text(event, "/errors/0"), subtype];
        let message = words.into_iter().find(|words| !words.is_empty());
        Failure::new(count(event, "/api_error_status"), message.unwrap_or("it reported an error"))
    });
}

fn sum_over_models(models: &Value) -> Option<Usage> {
    let mut usage = Usage::default();
    for model in models.as_object()?.values() {
        usage += Usage {
            input: count(model, "/inputTokens"),
            output: count(model, "/outputTokens"),
            cache_read: count(model, "/cacheReadInputTokens"),
            cache_write: count(model, "/cacheCreationInputTokens"),
            usd: model["costUSD"].as_f64(),
        };
    }
    Some(usage)
}
