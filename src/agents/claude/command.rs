//! Claude's command line.

use std::path::Path;

use serde_json::json;

use crate::agents::Result;
use crate::agents::draft::{Draft, word};
use crate::agents::mcp::{self, Fields};
use crate::agents::prompt::names_a_file;
use crate::model::plan::Permissions;
use crate::platform;

const OWN_MODE: [&str; 2] = ["--permission-mode", "--dangerously-skip-permissions"];
const READING: [&str; 4] = ["Read", "Glob", "Grep", "Skill"];
const WORKING: [&str; 4] = ["Bash", "PowerShell", "WebFetch", "WebSearch"];

pub(super) fn build(draft: &mut Draft) -> Result<()> {
    let request = draft.request;
    if request.is_headless() {
        draft.flag(&["-p", "--print"]);
        draft.option(&["--output-format"], "stream-json");
        draft.flag(&["--verbose"]);
    } else if request.unattended {
        // It then goes on by itself when nobody answers its question.
        draft.default_env("CLAUDE_AFK_TIMEOUT_MS", "60000");
    }
    draft.model();
    draft.option(&["--effort"], request.choice.effort.as_deref());
    draft.choose_session(&["--session-id", "--resume", "-r", "--continue", "-c"]);
    draft.disarm_mentions(names_a_file);

    let mut allowed = vec![edits_under(&request.artifacts)];
    if let Some(level) = request.level().filter(|_| !draft.has(&OWN_MODE)) {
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

    if request.is_headless() {
        draft.prompt_on_stdin();
    } else {
        // Without `--`, the list flags above would swallow the prompt.
        draft.push(["--", &draft.prompt_argument()?]);
    }
    Ok(())
}

/// Sets the permission mode, and gives the rules that go with it.
fn grant(draft: &mut Draft, level: Permissions) -> Result<Vec<String>> {
    let request = draft.request;
    let mut rules: Vec<String> = READING.map(String::from).into();
    let mode = match level {
        Permissions::ReadOnly => {
            rules.extend(draft.read_only_commands().iter().map(|start| format!("Bash({start} *)")));
            if request.is_attended() { "default" } else { "dontAsk" }
        }
        Permissions::Workspace => {
            rules.extend(WORKING.map(String::from));
            rules.push(edits_under(&request.cwd));
            // Headless, what would ask is denied; in a terminal it would wait for an answer.
            if request.is_headless() || request.is_attended() { "acceptEdits" } else { "dontAsk" }
        }
        // Claude refuses its bypass mode to root, which gets each tool by name instead.
        Permissions::Full if platform::is_root() => {
            rules.extend(WORKING.into_iter().chain(["Edit", "Write"]).map(String::from));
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

/// The rule for editing below a folder. `//` starts an absolute path, and `C:\x` is `//c/x`.
fn edits_under(folder: &Path) -> String {
    let path = word(folder);
    let path = match path.split_once(":\\") {
        Some((drive, rest)) => format!("/{}/{}", drive.to_lowercase(), rest.replace('\\', "/")),
        None => path,
    };
    // These would end the rule or open a character class.
    format!("Edit(/{}/**)", path.replace(['(', ')', '[', ']', '\\'], "*"))
}
