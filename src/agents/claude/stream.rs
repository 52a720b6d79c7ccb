//! Claude's `stream-json` events.

use serde_json::Value;

use crate::agents::cli::{count, text, tool_call};
use crate::agents::progress::Progress;
use crate::agents::trouble::Trouble;
use crate::model::Usage;

pub fn event(event: &Value, progress: &mut Progress) -> Option<String> {
    progress.saw_session(text(event, "/session_id"));
    match (text(event, "/type"), text(event, "/subtype")) {
        ("assistant", _) => {
            if event["error"].is_null() {
                progress.answered();
            }
            activity(&event["message"])
        }
        ("system", "api_retry") => {
            let status = count(event, "/error_status");
            let message = format!("{} (HTTP {status})", text(event, "/error").replace('_', " "));
            progress.retrying(Trouble::new(status, &message), count(event, "/retry_delay_ms"));
            Some(format!("retrying: {message}"))
        }
        ("rate_limit_event", _) => {
            let info = &event["rate_limit_info"];
            let resets = info["resetsAt"].as_i64().filter(|_| info["status"] == "rejected");
            progress.resets_at = resets.map(|seconds| seconds.saturating_mul(1000));
            None
        }
        ("result", subtype) => {
            result(event, subtype, progress);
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

/// There are several when a subagent ran in the background; the last one decides.
fn result(event: &Value, subtype: &str, progress: &mut Progress) {
    if let Some(usage) = over_models(&event["model_usage_since_last_result"]) {
        progress.spend(usage);
    } else if !progress.resumed {
        // Cumulative over the conversation, so on a resume only the log can tell.
        progress.usage = over_models(&event["modelUsage"]).or(progress.usage);
    }
    progress.failure = (event["is_error"] == true).then(|| {
        let words = [text(event, "/result"), text(event, "/errors/0"), subtype];
        let message = words.into_iter().find(|words| !words.is_empty());
        Trouble::new(count(event, "/api_error_status"), message.unwrap_or("it reported an error"))
    });
}

fn over_models(models: &Value) -> Option<Usage> {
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
