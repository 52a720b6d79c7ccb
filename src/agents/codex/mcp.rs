//! MCP servers for Codex, which expands no references but passes on the variables that we name.

use std::collections::BTreeMap;

use serde_json::json;

use super::command::configure;
use crate::agents::Result;
use crate::agents::draft::LaunchDraft;
use crate::agents::mcp::{self, Fields};
use crate::agents::request::variable;
use crate::model::plan::Transport;
use crate::util::error::UserError;

pub(super) fn deliver(draft: &mut LaunchDraft) -> Result<()> {
    let request = draft.request;
    let mut secrets = BTreeMap::new();
    let mut servers = Fields::new();
    for (name, server) in &request.mcp {
        let mut fields = match &server.transport {
            Transport::Stdio { command, args, env } => {
                let (plain, secret) = split_off_secrets(draft, env);
                let names: Vec<_> = secret.keys().collect();
                let fields =
                    json!({"command": command, "args": args, "env": plain, "env_vars": names});
                for (key, value) in secret {
                    let present =
                        variable(draft.env, &key).map(|v| v.to_string_lossy().into_owned());
                    let other = secrets.insert(key.clone(), value.clone()).or(present);
                    if other.is_some_and(|other| other != value) {
                        let error = UserError::new(format!(
                            "MCP server `{name}` needs a value of its own in {key}, but codex can \
                             only pass on its environment, where {key} has another"
                        ));
                        return Err(error
                            .hint(format!("unset {key}, or use another agent"))
                            .into());
                    }
                }
                fields
            }
            Transport::Http { url, headers } => {
                let (plain, mut secret) = split_off_secrets(draft, headers);
                for value in secret.values_mut() {
                    let variable_name = format!("ORCA_FLOW_MCP_SECRET_{}", secrets.len());
                    secrets.insert(variable_name.clone(), std::mem::replace(value, variable_name));
                }
                json!({ "url": url, "http_headers": plain, "env_http_headers": secret })
            }
        };
        fields["default_tools_approval_mode"] = json!("approve");
        // Without this, nobody would notice a server that does not start.
        fields["required"] = json!(true);
        for (key, value) in server.extra.iter().filter(|(key, _)| *key != "type") {
            fields[key] = value.clone();
        }
        servers.insert(mcp::identifier(name), fields);
    }
    if request.mcp.values().any(mcp::has_secrets) {
        // The shell snapshot is a file that holds the whole environment, including secrets.
        configure(draft, "features.shell_snapshot", json!(false));
    }
    for (name, fields) in servers {
        configure(draft, &format!("mcp_servers.{name}"), fields);
    }
    secrets.into_iter().for_each(|(name, value)| draft.set_env(&name, value));
    Ok(())
}

type Pairs = BTreeMap<String, String>;

/// Returns the pairs that hold no reference, and the other pairs with their references replaced.
fn split_off_secrets(draft: &LaunchDraft, pairs: &Pairs) -> (Pairs, Pairs) {
    let (mut secret, plain): (Pairs, Pairs) =
        pairs.clone().into_iter().partition(|(_, value)| value.contains("${env:"));
    for value in secret.values_mut() {
        *value = crate::util::redact::replace_references(value, &mut mcp::value_in(draft.env));
    }
    (plain, secret)
}
