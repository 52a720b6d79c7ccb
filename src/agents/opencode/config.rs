//! Gives skills and MCP servers to OpenCode, as a config in an environment variable.

use serde_json::{Value, json};

use crate::agents::draft::LaunchDraft;
use crate::agents::request::variable;
use crate::agents::{Result, mcp, skills};
use crate::model::plan::Transport;
use crate::util::error::UserError;

const CONFIG_VARIABLE: &str = "OPENCODE_CONFIG_CONTENT";

pub(super) fn deliver(draft: &mut LaunchDraft) -> Result<()> {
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
        // OpenCode refuses to start if the config has a key that it does not know.
        for key in ["enabled", "timeout", "oauth", "cwd"] {
            if let Some(value) = server.extra.get(key) {
                fields[key] = value.clone();
            }
        }
        // OpenCode's own references are pasted into JSON text, which a quote in a value would
        // break.
        mcp::replace_within(&mut fields, &mut mcp::value_in(draft.env));
        config["mcp"][name] = fields;
    }
    if let Some(users) = variable(draft.env, CONFIG_VARIABLE) {
        let users = json5::from_str(&users.to_string_lossy()).map_err(|_| {
            UserError::new(format!("{CONFIG_VARIABLE} is not JSON")).hint("correct it or unset it")
        })?;
        merge(&mut config, users);
    }
    draft.set_env(CONFIG_VARIABLE, config.to_string());
    Ok(())
}

/// Merges the user's settings into ours. Where both have a value, the user's value wins.
fn merge(ours: &mut Value, users: Value) {
    match (ours, users) {
        (Value::Object(ours), Value::Object(users)) => {
            for (key, value) in users {
                match (ours.entry(&key).or_insert(Value::Null), value) {
                    (Value::Array(ours), Value::Array(users)) if key == "paths" => {
                        ours.extend(users)
                    }
                    (ours, users) => merge(ours, users),
                }
            }
        }
        (ours, users) => *ours = users,
    }
}
