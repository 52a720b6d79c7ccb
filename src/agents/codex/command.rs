//! Codex's command line.

use serde_json::{Value, json};

use crate::agents::Result;
use crate::agents::draft::{LaunchDraft, path_text};
use crate::model::plan::Permissions;

const BYPASS_FLAGS: [&str; 3] =
    ["--dangerously-bypass-approvals-and-sandbox", "--yolo", "--approve-for-me"];
const APPROVAL_FLAGS: [&str; 2] = ["-a", "--ask-for-approval"];

pub(super) fn build(draft: &mut LaunchDraft) -> Result<()> {
    let request = draft.request;
    if request.is_headless() {
        // Codex accepts these flags before `exec`, and rejects them after `exec`.
        if (draft.has(&APPROVAL_FLAGS)
            || draft.has(&["--search", "--no-alt-screen", "--no-daemon"]))
            && !draft.has(&["exec"])
        {
            draft.push(["exec"]);
        } else {
            draft.subcommand("exec");
        }
        draft.flag(&["--json"]);
        draft.flag(&["--skip-git-repo-check"]);
    } else {
        // The shared daemon outlives the tab, and gives a later worker this one's environment.
        draft.flag(&["--no-daemon"]);
        if request.unattended {
            configure(
                draft,
                "projects",
                json!({ path_text(&request.cwd): {"trust_level": "trusted"} }),
            );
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
    super::mcp::deliver(draft)?;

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

/// Overrides one key of `config.to_toml` for this turn, unless the user's arguments set the key.
pub(super) fn configure(draft: &mut LaunchDraft, key: &str, value: Value) {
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
        Value::Array(items) => {
            format!("[{}]", items.iter().map(to_toml).collect::<Vec<_>>().join(","))
        }
        Value::Object(fields) => {
            let fields = fields.iter().filter(|(_, value)| !value.is_null());
            let fields = fields.map(|(key, value)| format!("{}={}", json!(key), to_toml(value)));
            format!("{{{}}}", fields.collect::<Vec<_>>().join(","))
        }
        scalar => scalar.to_string(),
    }
}
