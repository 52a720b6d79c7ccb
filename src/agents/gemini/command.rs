//! Gemini's command line.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::agents::draft::{Draft, word};
use crate::agents::request::variable;
use crate::agents::{Result, mcp};
use crate::model::plan::Permissions;

const OWN_MODE: [&str; 3] = ["--approval-mode", "--yolo", "-y"];
const EDITS: [&str; 2] = ["write_file", "replace"];
const SHELL: &str = "run_shell_command";

const READING_ARTIFACTS: &str = "\n\nYour read_file tool refuses files that git ignores, such as the \
    artifacts named above. Read those with `cat` in the shell.";

pub(super) fn build(draft: &mut Draft) -> Result<()> {
    let request = draft.request;
    if request.is_headless() {
        draft.option(&["--output-format", "-o"], "stream-json");
    }
    // In a terminal too: it works behind its trust dialog, and runs the prompt again after it.
    draft.default_env("GEMINI_CLI_TRUST_WORKSPACE", "true");
    draft.model();
    draft.choose_session(&["--session-id", "--resume", "-r"]);
    // It inlines any file whose name merely contains the word.
    draft.disarm_mentions(|after, _| after.starts_with(|c: char| !c.is_whitespace()));
    draft.prompt += READING_ARTIFACTS;

    let level = request.level().filter(|_| !draft.has(&OWN_MODE));
    match level {
        Some(Permissions::ReadOnly) => read_only(draft)?,
        // Its file tools stay inside the workspace even so.
        Some(Permissions::Workspace | Permissions::Full) => draft.push(["--approval-mode", "yolo"]),
        None => {}
    }
    for folder in draft.outside_artifacts().into_iter().chain(draft.readable_folder()?) {
        draft.push([format!("--include-directories={folder}")]);
    }
    // No flag or variable gives it a server.
    draft.add_servers(".gemini/settings.json", |server| {
        let mut fields = mcp::with_shell_references(server);
        fields["trust"] = server.extra.get("trust").cloned().unwrap_or(json!(true));
        fields
    })?;

    if request.is_headless() {
        draft.prompt_on_stdin();
    } else {
        draft.push([format!("--prompt-interactive={}", draft.prompt_argument()?)]);
    }
    Ok(())
}

fn read_only(draft: &mut Draft) -> Result<()> {
    let request = draft.request;
    let relative = request.artifacts.strip_prefix(&request.cwd).ok();
    let folders: Vec<String> =
        [Some(&*request.artifacts), relative].into_iter().flatten().map(pattern).collect();
    // Matched against the arguments as JSON, in which a NUL sets off each top-level key.
    let artifact = format!(r#"\x00"file_path":"(?:{})[/\\]"#, folders.join("|"));
    let climbing = r#"\x00"file_path":"[^"]*[/\\]\.\.[/\\]"#;
    let mut policy = rule(&EDITS, "argsPattern", json!(climbing), "deny", 110)
        + &rule(&EDITS, "argsPattern", json!(artifact), "allow", 100)
        + &rule(&[SHELL], "commandPrefix", json!(draft.read_only_commands()), "allow", 100);
    if !request.is_attended() {
        // With a pattern, because a tool that is denied outright is hidden from the model.
        policy += &rule(&[EDITS[0], EDITS[1], SHELL], "argsPattern", json!("."), "deny", 50);
    }
    let policy = draft.scratch_file("gemini-policy.toml", &policy)?;
    draft.push(["--approval-mode", "default", &format!("--policy={policy}")]);
    // The flag replaces the user's own policies unless they are named too.
    let home =
        ["GEMINI_CLI_HOME", "HOME", "USERPROFILE"].iter().find_map(|n| variable(draft.env, n));
    let own = home.map(|home| PathBuf::from(home).join(".gemini").join("policies"));
    if let Some(own) = own.filter(|own| own.is_dir() && !draft.has(&["--policy"])) {
        draft.push([format!("--policy={}", word(&own))]);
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

/// A regular expression for a path as it stands inside a JSON string.
fn pattern(path: &Path) -> String {
    let quoted = json!(word(path)).to_string();
    regex::escape(&quoted[1..quoted.len() - 1])
}
