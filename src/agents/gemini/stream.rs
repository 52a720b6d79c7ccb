//! Gemini's `stream-json` events, and the retries that only its stderr shows.

use serde_json::Value;

use crate::agents::cli::{count, text, tool_call};
use crate::agents::progress::Progress;
use crate::agents::reset;
use crate::agents::trouble::Trouble;
use crate::model::Usage;

pub(super) fn event(event: &Value, progress: &mut Progress) -> Option<String> {
    match text(event, "/type") {
        "init" => progress.saw_session(text(event, "/session_id")),
        "message" if event["role"] == "assistant" => {
            progress.answered();
            return Some(text(event, "/content").to_owned());
        }
        "tool_use" => {
            progress.answered();
            return Some(tool_call(text(event, "/tool_name"), &event["parameters"]));
        }
        "error" => return Some(text(event, "/message").to_owned()),
        "result" => {
            if let Some(stats) = event.get("stats") {
                let [input, cached, total] =
                    ["/input_tokens", "/cached", "/total_tokens"].map(|field| count(stats, field));
                progress.usage = Some(usage(input, cached, total));
            }
            progress.failure = (event["status"] == "error")
                .then(|| Trouble::new(0, text(event, "/error/message")));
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

/// It prints "Attempt N failed: <why>. Retrying after Nms..." only for a quota, over one line or two.
pub(super) fn diagnostic(line: &str, progress: &mut Progress) {
    if let Some(at) = line.find("Retrying after ") {
        let delay = reset::span_ms(&line[at..].to_lowercase()).unwrap_or_default();
        progress.retrying(Trouble::new(429, "its quota is used up"), delay.unsigned_abs());
    }
}
