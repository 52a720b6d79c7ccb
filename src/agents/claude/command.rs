//! Claude's command line.

use std::path::Path;

use serde_json::json;

use crate::agents::Result;
use crate::agents::draft::{LaunchDraft, path_text};
use crate::agents::mcp::{self, Fields};
use crate::agents::prompt::names_a_file;
use crate::model::plan::Permissions;
use crate::platform;

const PERMISSION_FLAGS: [&str; 2] = ["--permission-mode", "--dangerously-skip-permissions"];
const READING_TOOLS: [&str; 4] = ["Read", "Glob", "Grep", "Skill"];
const WORKING_TOOLS: [&str; 4] = ["Bash", "PowerShell", "WebFetch", "WebSearch"];

pub(super) fn build(draft: &mut LaunchDraft) -> Result<()> {
    let request = draft.request;
    if request.is_headless() {
        draft.flag(&["-p", "--print"]);
        draft.option(&["--output-format"], "stream-json");
        draft.flag(&["--verbose"]);
    } else if request.unattended {
        // With this setting, Claude continues by itself when nobody answers its question.
        draft.default_env("CLAUDE_AFK_TIMEOUT_MS", "60000");
    }
    draft.model();
    draft.option(&["--effort"], request.choice.effort.as_deref());
    draft.choose_session(&["--session-id", "--resume", "-r", "--continue", "-c"]);
    draft.escape_mentions(names_a_file);

    let mut allowed = vec![edits_under(&request.artifacts)];
    if let Some(level) = draft.level_unless(&PERMISSION_FLAGS) {
        allowed.extend(grant(draft, level)?);
    }
    if !request.mcp.is_empty() {
        let servers = request.mcp.iter();
        let servers: Fields = servers
            .map(|(name, server)| (name.clone(), mcp::with_shell_references(server)))
            .collect();
        let config = json!({ "mcpServers": servers }).to_string();
        draft.push(["--mcp-config", &draft.scratch_file("claude-mcp.json", &config)?]);
        allowed.extend(servers.keys().map(|name| format!("mcp__{}", mcp::identifier(name))));
    }
    draft.push(["--allowedTools"]);
    draft.push(allowed);
    for folder in draft.outside_artifacts().into_iter().chain(draft.readable_folder()?) {
        draft.push(["--add-dir", &folder]);
    }

    // Without `--`, the prompt would be read as one more value of the list flags above.
    draft.add_prompt("--")
}

/// Sets the permission mode, and returns the rules that belong to the mode.
fn grant(draft: &mut LaunchDraft, level: Permissions) -> Result<Vec<String>> {
    let request = draft.request;
    let mut rules: Vec<String> = READING_TOOLS.map(String::from).into();
    let mode = match level {
        Permissions::ReadOnly => {
            rules.extend(draft.read_only_commands().iter().map(|start| format!("Bash({start} *)")));
            if request.is_attended() { "default" } else { "dontAsk" }
        }
        Permissions::Workspace => {
            rules.extend(WORKING_TOOLS.map(String::from));
            rules.push(edits_under(&request.cwd));
            // Headless, a request for permission is denied. In a terminal, Claude would wait.
            if request.is_headless() || request.is_attended() { "acceptEdits" } else { "dontAsk" }
        }
        // Claude refuses its bypass mode to root, so root gets each tool by name.
        Permissions::Full if platform::is_root() => {
            rules.extend(WORKING_TOOLS.into_iter().chain(["Edit", "Write"]).map(String::from));
            "acceptEdits"
        }
        Permissions::Full => {
            if !request.is_headless() {
                let settings = r#"{"skipDangerousModePermissionPrompt":true}"#;
                draft.option(&["--settings"], &*draft.scratch_file("claude.json", settings)?);
            }
            "bypassPermissions"
        }
    };
    draft.push(["--permission-mode", mode]);
    Ok(rules)
}

/// Returns the rule that allows edits in a folder. `//` starts an absolute path, so `C:\x` is
/// `//c/x`.
fn edits_under(folder: &Path) -> String {
    let path = path_text(folder);
    let path = match path.split_once(":\\") {
        Some((drive, rest)) => format!("/{}/{}", drive.to_lowercase(), rest.replace('\\', "/")),
        None => path,
    };
    // These characters would end the rule or open a character class.
    format!("Edit(/{}/**)", path.replace(['(', ')', '[', ']', '\\'], "*"))
}
