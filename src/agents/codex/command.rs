//! Codex's command line.

use serde_json::{Value, json};

use crate::agents::Result;
use crate::agents::draft::{Draft, word};
use crate::model::plan::Permissions;

const BYPASS: [&str; 3] =
    ["--dangerously-bypass-approvals-and-sandbox", "--yolo", "--approve-for-me"];
const APPROVAL: [&str; 2] = ["-a", "--ask-for-approval"];

pub(super) fn build(draft: &mut Draft) -> Result<()> {
    let request = draft.request;
    if request.is_headless() {
        // `exec` rejects these after it, and accepts them before.
        if (draft.has(&APPROVAL) || draft.has(&["--search", "--no-alt-screen", "--no-daemon"]))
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
            configure(draft, "projects", json!({ word(&request.cwd): {"trust_level": "trusted"} }));
            configure(draft, "check_for_update_on_startup", json!(false));
        }
    }
    draft.model();
    if let Some(effort) = &request.choice.effort {
        configure(draft, "model_reasoning_effort", json!(effort));
    }
    if !request.is_attended() && !draft.has(&BYPASS) && !draft.has(&APPROVAL) {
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
        draft.prompt_on_stdin();
    } else {
        draft.push(["--", &draft.prompt_argument()?]);
    }
    Ok(())
}

fn grant(draft: &mut Draft) {
    let request = draft.request;
    let own = draft.has(&BYPASS)
        || draft.has(&["-s", "--sandbox"])
        || ["sandbox_mode", "default_permissions"].iter().any(|key| is_configured(draft, key));
    let mut writable: Vec<String> = draft.outside_artifacts().into_iter().collect();
    match request.level().filter(|_| !own) {
        // `-s read-only` could not write the artifact; a profile can name the one folder.
        Some(Permissions::ReadOnly) => {
            let filesystem = json!({ ":root": "read", word(&request.artifacts): "write" });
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
            writable.extend(request.git_dirs.iter().map(|folder| word(folder)));
        }
        Some(Permissions::Full) => return draft.push(["-s", "danger-full-access"]),
        None => {}
    }
    for folder in writable {
        draft.push(["--add-dir", &folder]);
    }
}

/// Overrides one key of `config.toml` for this run, unless the user's words do.
pub(super) fn configure(draft: &mut Draft, key: &str, value: Value) {
    if !is_configured(draft, key) {
        draft.push(["-c", &format!("{key}={}", toml(&value))]);
    }
}

fn is_configured(draft: &Draft, key: &str) -> bool {
    let settings = draft.own_words().map(|word| word.trim_start_matches("--config="));
    settings.filter_map(|setting| setting.split_once('=')).any(|(own, _)| own.trim() == key)
}

/// A value as inline TOML, whose strings and numbers are spelt as in JSON.
fn toml(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            format!("[{}]", items.iter().map(toml).collect::<Vec<_>>().join(","))
        }
        Value::Object(fields) => {
            let fields = fields.iter().filter(|(_, value)| !value.is_null());
            let fields = fields.map(|(key, value)| format!("{}={}", json!(key), toml(value)));
            format!("{{{}}}", fields.collect::<Vec<_>>().join(","))
        }
        scalar => scalar.to_string(),
    }
}
