//! Skills and MCP servers for OpenCode, as a config that lives only in its environment.

use serde_json::{Value, json};

use crate::agents::draft::Draft;
use crate::agents::request::variable;
use crate::agents::{Result, mcp, skills};
use crate::model::plan::Transport;
use crate::util::error::UserError;

const CONTENT: &str = "OPENCODE_CONFIG_CONTENT";

pub(super) fn deliver(draft: &mut Draft) -> Result<()> {
    let request = draft.request;
    if request.skills.is_empty() && request.mcp.is_empty() {
        return Ok(());
    }
    let mut config = json!({ "mcp": {}, "skills": { "paths": [] } });
    if !request.skills.is_empty() {
        config["skills"]["paths"] = json!([skills::folder(request).to_string_lossy()]);
    }
    for (name, server) in &request.mcp {
        let mut fields = match &server.transport {
            Transport::Stdio { command, args, env } => {
                let words: Vec<_> = std::iter::once(command).chain(args).collect();
                json!({ "type": "local", "command": words, "environment": env })
            }
            Transport::Http { url, headers } => {
                json!({ "type": "remote", "url": url, "headers": headers })
            }
        };
        // It refuses to start over a key that it does not know.
        for key in ["enabled", "timeout", "oauth", "cwd"] {
            if let Some(value) = server.extra.get(key) {
                fields[key] = value.clone();
            }
        }
        // Its own references are pasted into the JSON text, which a quote in a value would break.
        mcp::replace_within(&mut fields, &mut mcp::value_in(draft.env));
        config["mcp"][name] = fields;
    }
    if let Some(own) = variable(draft.env, CONTENT) {
        let own = json5::from_str(&own.to_string_lossy()).map_err(|_| {
            UserError::new(format!("{CONTENT} is not JSON")).hint("correct it or unset it")
        })?;
        overlay(&mut config, own);
    }
    draft.set_env(CONTENT, config.to_string());
    Ok(())
}

/// Lays the user's settings over ours, keeping both sides' entries.
fn overlay(ours: &mut Value, own: Value) {
    match (ours, own) {
        (Value::Object(ours), Value::Object(own)) => {
            for (key, value) in own {
                match (ours.entry(&key).or_insert(Value::Null), value) {
                    (Value::Array(ours), Value::Array(own)) if key == "paths" => ours.extend(own),
                    (ours, own) => overlay(ours, own),
                }
            }
        }
        (ours, own) => *ours = own,
    }
}
