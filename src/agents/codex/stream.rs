//! The events of `codex exec --json`.

use serde_json::Value;

use crate::agents::cli::{count, text};
use crate::agents::failure::Failure;
use crate::agents::stream_state::StreamState;
use crate::model::Usage;

pub(super) fn event(event: &Value, state: &mut StreamState) -> Option<String> {
    let item = &event["item"];
    match (text(event, "/type"), text(item, "/type")) {
        ("thread.started", _) => state.saw_session(text(event, "/thread_id")),
        ("turn.completed", _) => {
            state.answered();
            // This figure covers the whole conversation, so a resumed turn must use the log.
            if !state.resumed && event["usage"].is_object() {
                state.usage = Some(usage(&event["usage"]));
            }
        }
        ("turn.failed", _) => {
            state.failure = Some(Failure::new(0, text(event, "/error/message")));
        }
        // Codex's retries are over within seconds, so they are only shown.
        ("error", _) => return Some(text(event, "/message").to_owned()),
        ("item.completed", "agent_message") => return Some(text(item, "/text").to_owned()),
        ("item.completed", "file_change") => {
            return Some(format!("edit {}", text(item, "/changes/0/path")));
        }
        ("item.started", "command_execution") => return Some(text(item, "/command").to_owned()),
        ("item.started", "mcp_tool_call" | "collab_tool_call") => {
            return Some(format!("{} {}", text(item, "/server"), text(item, "/tool")));
        }
        ("item.started", "web_search") => return Some(format!("search {}", text(item, "/query"))),
        _ => {}
    }
    None
}

/// Codex counts cache reads and writes inside its input.
pub(super) fn usage(tokens: &Value) -> Usage {
    let cache_read = count(tokens, "/cached_input_tokens");
    let cache_write = count(tokens, "/cache_write_input_tokens");
    Usage {
        input: count(tokens, "/input_tokens")
            .saturating_sub(cache_read.saturating_add(cache_write)),
        output: count(tokens, "/output_tokens"),
        cache_read,
        cache_write,
        usd: None,
    }
}
