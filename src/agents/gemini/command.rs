//! Gemini's command line.

use std::path::Path;

use serde_json::{Value, json};

use crate::agents::draft::{LaunchDraft, path_text};
use crate::agents::request::variable;
use crate::agents::{Result, mcp};
use crate::model::plan::Permissions;

const PERMISSION_FLAGS: [&str; 3] = ["--approval-mode", "--yolo", "-y"];
const EDIT_TOOLS: [&str; 2] = ["write_file", "replace"];
const SHELL_TOOL: &str = "run_shell_command";

const HOW_TO_READ_ARTIFACTS: &str = "\n\nYour read_file tool refuses files that git ignores, such as the \
    artifacts named above. Read those with `cat` in the shell.";

pub(super) fn build(draft: &mut LaunchDraft) -> Result<()> {
    let request = draft.request;
    if request.is_headless() {
        draft.option(&["--output-format", "-o"], "stream-json");
    }
    // A terminal needs this too. Gemini starts work behind its trust dialog, and runs the prompt
    // again after the dialog.
    draft.default_env("GEMINI_CLI_TRUST_WORKSPACE", "true");
    draft.model();
    draft.choose_session(&["--session-id", "--resume", "-r"]);
    // Gemini inserts any file whose name only contains the word after an `@`.
    draft.escape_mentions(|after, _| after.starts_with(|c: char| !c.is_whitespace()));
    draft.prompt += HOW_TO_READ_ARTIFACTS;

    match draft.level_unless(&PERMISSION_FLAGS) {
        Some(Permissions::ReadOnly) => read_only(draft)?,
        // Gemini's file tools stay inside the workspace even in this mode.
        Some(Permissions::Workspace | Permissions::Full) => draft.push(["--approval-mode", "yolo"]),
        None => {}
    }
    for folder in draft.outside_artifacts().into_iter().chain(draft.readable_folder()?) {
        draft.push([format!("--include-directories={folder}")]);
    }
    // Gemini takes no server from a flag or a variable.
    draft.add_servers(".gemini/settings.json", |server| {
        let mut fields = mcp::with_shell_references(server);
        fields["trust"] = server.extra.get("trust").cloned().unwrap_or(json!(true));
        fields
    })?;

    draft.add_prompt("--prompt-interactive")
}

fn read_only(draft: &mut LaunchDraft) -> Result<()> {
    let request = draft.request;
    let relative = request.artifacts.strip_prefix(&request.cwd).ok();
    let folders: Vec<String> =
        [Some(&*request.artifacts), relative].into_iter().flatten().map(pattern).collect();
    // These patterns match the arguments as JSON, with a NUL before each top-level key.
    let artifact = format!(r#"\x00"file_path":"(?:{})[/\\]"#, folders.join("|"));
    let parent_folder = r#"\x00"file_path":"[^"]*[/\\]\.\.[/\\]"#;
    let mut policy = rule(&EDIT_TOOLS, "argsPattern", json!(parent_folder), "deny", 110)
        + &rule(&EDIT_TOOLS, "argsPattern", json!(artifact), "allow", 100)
        + &rule(&[SHELL_TOOL], "commandPrefix", json!(draft.read_only_commands()), "allow", 100);
    if !request.is_attended() {
        // The rule has a pattern, because a tool that is always denied is hidden from the model.
        policy += &rule(
            &[EDIT_TOOLS[0], EDIT_TOOLS[1], SHELL_TOOL],
            "argsPattern",
            json!("."),
            "deny",
            50,
        );
    }
    let policy = draft.scratch_file("gemini-policy.toml", &policy)?;
    draft.push(["--approval-mode", "default", &format!("--policy={policy}")]);
    // The flag replaces the user's own policies unless they are named too.
    let home =
        ["GEMINI_CLI_HOME", "HOME", "USERPROFILE"].iter().find_map(|n| variable(draft.env, n));
    let Some(home) = home else { return Ok(()) };
    let user_policies = Path::new(home).join(".gemini").join("policies");
    if user_policies.is_dir() && !draft.has(&["--policy"]) {
        draft.push([format!("--policy={}", path_text(&user_policies))]);
    }
    Ok(())
}

fn rule(tools: &[&str], matcher: &str, value: Value, decision: &str, priority: u8) -> String {
    let tools = if let [only] = tools { json!(only) } else { json!(tools) };
    format!(
        "[[rule]]\ntoolName = {tools}\n{matcher} = {value}\n\
         decision = \"{decision}\"\npriority = {priority}\n\n"
    )
}

/// Returns a regular expression that matches a path inside a JSON string.
fn pattern(path: &Path) -> String {
    let quoted = json!(path_text(path)).to_string();
    regex::escape(&quoted[1..quoted.len() - 1])
}
