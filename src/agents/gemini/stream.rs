//! Gemini's `stream-json` events, and the retries that only its stderr shows.

use serde_json::Value;

use crate::agents::cli::{count, text, tool_call};
use crate::agents::failure::Failure;
use crate::agents::reset;
use crate::agents::stream_state::StreamState;
use crate::model::Usage;

pub(super) fn event(event: &Value, state: &mut StreamState) -> Option<String> {
    match text(event, "/type") {
        "init" => state.saw_session(text(event, "/session_id")),
        "message" if event["role"] == "assistant" => {
            state.answered();
            return Some(text(event, "/content").to_owned());
        }
        "tool_use" => {
            state.answered();
            return Some(tool_call(text(event, "/tool_name"), &event["parameters"]));
        }
        "error" => return Some(text(event, "/message").to_owned()),
        "result" => {
            if let Some(stats) = event.get("stats") {
                let [input, cached, total] =
                    ["/input_tokens", "/cached", "/total_tokens"].map(|field| count(stats, field));
                state.usage = Some(usage(input, cached, total));
            }
            state.failure = (event["status"] == "error")
                .then(|| Failure::new(0, text(event, "/error/message")));
        }
        _ => {}
    }
    None
}

/// Gemini counts cache reads inside its input, and thoughts only in the total.
pub(super) fn usage(input: u64, cached: u64, total: u64) -> Usage {
    Usage {
        input: input.saturating_sub(cached),
        output: total.saturating_sub(input),
        cache_read: cached,
        ..Usage::default()
    }
}

/// Looks for "Attempt N failed: <why>. Retrying after Nms...". Gemini prints this only for a quota,
/// on one line or on two.
pub(super) fn diagnostic(line: &str, state: &mut StreamState) {
    if let Some(at) = line.find("Retrying after ") {
        let delay = reset::delay_ms(&line[at..].to_lowercase()).unwrap_or_default();
        state.retrying(Failure::new(429, "its quota is used up"), delay.unsigned_abs());
    }
}
