//! OpenAI's Codex CLI: its command line and its output.

mod log;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::cli::{Cli, text, usage_under};
use super::draft::{LaunchDraft, path_text};
use super::failure::Failure;
use super::mcp::{self, Fields};
use super::request::variable;
use super::stream_state::StreamState;
use super::{Mode, Result};
use crate::model::Usage;
use crate::model::plan::{Permissions, Transport};
use crate::util::error::UserError;

pub(super) static CLI: Cli = Cli {
    name: "codex",
    program: "codex",
    install_hint: "install it with `npm install -g @openai/codex`",
    login_command: "codex login",
    resumes_in: &[Mode::Headless, Mode::Interactive],
    reports_tokens: true,
    before_prompt: Some(&["--"]),
    before_session: &["resume"],
    sandbox: true,
    read_only: true,
    takes_effort: true,
    takes_secret_in: |field| matches!(field, "env" | "headers"),
    skill_folders: &[".agents", ".codex"],
    log: Some(log::open),
    command,
    event,
    ..Cli::CUSTOM
};

const BYPASS_FLAGS: [&str; 3] =
    ["--dangerously-bypass-approvals-and-sandbox", "--yolo", "--approve-for-me"];
const APPROVAL_FLAGS: [&str; 2] = ["-a", "--ask-for-approval"];

fn command(draft: &mut LaunchDraft) -> Result<()> {
    let request = draft.request;
    if request.is_headless() {
        // Codex accepts these flags before `exec`, and rejects them after `exec`.
        let early_flags = ["--search", "--no-alt-screen", "--no-daemon"];
        if (draft.has(&APPROVAL_FLAGS) || draft.has(&early_flags)) && !draft.has(&["exec"]) {
            draft.push(["exec"]);
        } else {
            draft.subcommand("exec");
        }
        draft.flag(&["--json"]);
        draft.flag(&["--skip-git-repo-check"]);
    } else {
        // The shared daemon outlives the tab, and gives this worker's environment to later ones.
        draft.flag(&["--no-daemon"]);
        if request.unattended {
            let trusted = json!({ path_text(&request.cwd): {"trust_level": "trusted"} });
            configure(draft, "projects", trusted);
            configure(draft, "check_for_update_on_startup", json!(false));
        }
    }
    draft.model();
    if let Some(effort) = &request.choice.effort {
        configure(draft, "model_reasoning_effort", json!(effort));
    }
    if !request.is_attended() && !draft.has(&BYPASS_FLAGS) && !draft.has(&APPROVAL_FLAGS) {
        configure(draft, "approval_policy", json!("never"));
    }
    grant(draft);
    add_servers(draft)?;

    draft.continue_or_mark();
    if let Some(id) = draft.resume {
        draft.push(["resume", id]);
    }
    if request.is_headless() {
        draft.push(["-"]);
    }
    draft.add_prompt("--")
}

fn grant(draft: &mut LaunchDraft) {
    let request = draft.request;
    let user_chose = draft.has(&BYPASS_FLAGS)
        || draft.has(&["-s", "--sandbox"])
        || ["sandbox_mode", "default_permissions"].iter().any(|key| is_configured(draft, key));
    let mut writable: Vec<String> = draft.outside_artifacts().into_iter().collect();
    let level = if user_chose { None } else { request.level() };
    match level {
        // With `-s read-only`, codex could not write the artifact. A profile can allow one folder.
        Some(Permissions::ReadOnly) => {
            let filesystem = json!({ ":root": "read", path_text(&request.artifacts): "write" });
            // Reporting to Orca goes over a socket.
            let network = json!({ "enabled": !request.is_headless() });
            let profile = json!({ "filesystem": filesystem, "network": network });
            configure(draft, "permissions.orca-flow", profile);
            configure(draft, "default_permissions", json!("orca-flow"));
            return;
        }
        Some(Permissions::Workspace) => {
            draft.push(["-s", "workspace-write"]);
            // Tests fetch packages and open ports, and a commit writes to the git folders.
            configure(draft, "sandbox_workspace_write.network_access", json!(true));
            writable.extend(request.git_dirs.iter().map(|folder| path_text(folder)));
        }
        Some(Permissions::Full) => return draft.push(["-s", "danger-full-access"]),
        None => {}
    }
    for folder in writable {
        draft.push(["--add-dir", &folder]);
    }
}

/// Overrides one key of `config.toml` for this turn, unless the user's arguments set the key.
fn configure(draft: &mut LaunchDraft, key: &str, value: Value) {
    if !is_configured(draft, key) {
        draft.push(["-c", &format!("{key}={}", to_toml(&value))]);
    }
}

fn is_configured(draft: &LaunchDraft, key: &str) -> bool {
    let settings = draft.user_arguments().map(|word| word.trim_start_matches("--config="));
    settings.filter_map(|setting| setting.split_once('=')).any(|(name, _)| name.trim() == key)
}

/// Returns a value as inline TOML. Strings and numbers are spelled as in JSON.
fn to_toml(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(to_toml)).join(",")),
        Value::Object(fields) => {
            let fields = fields.iter().filter(|(_, value)| !value.is_null());
            let fields = fields.map(|(key, value)| format!("{}={}", json!(key), to_toml(value)));
            format!("{{{}}}", Vec::from_iter(fields).join(","))
        }
        scalar => scalar.to_string(),
    }
}

/// Adds the MCP servers. Codex expands no references, but passes on the variables that we name.
fn add_servers(draft: &mut LaunchDraft) -> Result<()> {
    let request = draft.request;
    let mut secrets = BTreeMap::new();
    let mut servers = Fields::new();
    for (name, server) in &request.mcp {
        let mut fields = match &server.transport {
            Transport::Stdio { command, args, env } => {
                let (plain, secret) = split_off_secrets(draft, env);
                for (key, value) in &secret {
                    let present = variable(draft.env, key).map(|v| v.to_string_lossy().into());
                    let other = secrets.insert(key.clone(), value.clone()).or(present);
                    if other.is_some_and(|other| other != *value) {
                        let hint = format!("unset {key}, or use another agent");
                        let error = UserError::new(format!(
                            "MCP server `{name}` needs a value of its own in {key}, but codex can \
                             only pass on its environment, where {key} has another"
                        ));
                        return Err(error.hint(hint).into());
                    }
                }
                let names: Vec<_> = secret.keys().collect();
                json!({"command": command, "args": args, "env": plain, "env_vars": names})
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
    if request.mcp.values().any(|server| !mcp::variables_of(server).is_empty()) {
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

/// Reads an event of `codex exec --json`.
fn event(event: &Value, state: &mut StreamState) -> Option<String> {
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
        ("turn.failed", _) => state.failure = Some(Failure::new(0, text(event, "/error/message"))),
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
fn usage(tokens: &Value) -> Usage {
    let keys = ["input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens"];
    let usage = usage_under(tokens, keys);
    let cached = usage.cache_read.saturating_add(usage.cache_write);
    Usage { input: usage.input.saturating_sub(cached), ..usage }
}
