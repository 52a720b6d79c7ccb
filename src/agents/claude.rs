//! Claude Code: its command line, its output and its session logs.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::cli::{Cli, count, text, tool_call, usage_under};
use super::draft::{LaunchDraft, names_a_file, path_text};
use super::failure::Failure;
use super::logs::{LogReader, SessionLog, UsageByResponse, data_folder, files_below};
use super::stream_state::StreamState;
use super::{Mode, Result, mcp};
use crate::model::Usage;
use crate::model::plan::Permissions;
use crate::platform;

pub(super) static CLI: Cli = Cli {
    name: "claude",
    program: "claude",
    install_hint: "install it with `npm install -g @anthropic-ai/claude-code`",
    login_command: "claude auth login",
    resumes_in: &[Mode::Headless, Mode::Interactive],
    reports_tokens: true,
    reports_usd: true,
    before_prompt: Some(&["--"]),
    before_session: &["--resume"],
    read_only: true,
    takes_effort: true,
    takes_secret_in: |field| matches!(field, "env" | "url" | "headers"),
    skill_folders: &[".claude"],
    log: Some(open_log),
    command,
    event,
    ..Cli::CUSTOM
};

/// Reads a `usage` object of Anthropic's API.
pub(super) fn usage(tokens: &Value) -> Usage {
    let (read, write) = ("cache_read_input_tokens", "cache_creation_input_tokens");
    usage_under(tokens, ["input_tokens", "output_tokens", read, write])
}

const PERMISSION_FLAGS: [&str; 2] = ["--permission-mode", "--dangerously-skip-permissions"];
const READING_TOOLS: [&str; 4] = ["Read", "Glob", "Grep", "Skill"];
const WORKING_TOOLS: [&str; 4] = ["Bash", "PowerShell", "WebFetch", "WebSearch"];

fn command(draft: &mut LaunchDraft) -> Result<()> {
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
        let servers = draft.servers_as(mcp::with_shell_references);
        let config = json!({ "mcpServers": servers }).to_string();
        draft.push(["--mcp-config", &draft.scratch_file("claude-mcp.json", &config)?]);
        allowed.extend(servers.keys().map(|name| format!("mcp__{}", mcp::identifier(name))));
    }
    draft.push(["--allowedTools"]);
    draft.push(allowed);
    for folder in draft.outside_folders()? {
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

/// Returns the rule that allows edits in a folder. An absolute path starts with `//`: `//c/x`.
fn edits_under(folder: &Path) -> String {
    let path = path_text(folder);
    let path = match path.split_once(":\\") {
        Some((drive, rest)) => format!("/{}/{}", drive.to_lowercase(), rest.replace('\\', "/")),
        None => path,
    };
    // These characters would end the rule or open a character class.
    format!("Edit(/{}/**)", path.replace(['(', ')', '[', ']', '\\'], "*"))
}

/// Reads an event of `stream-json`.
pub(super) fn event(event: &Value, state: &mut StreamState) -> Option<String> {
    state.saw_session(text(event, "/session_id"));
    match (text(event, "/type"), text(event, "/subtype")) {
        ("assistant", _) => {
            if event["error"].is_null() {
                state.answered();
            }
            return activity(&event["message"]);
        }
        ("system", "api_retry") => {
            let status = count(event, "/error_status");
            let message = format!("{} (HTTP {status})", text(event, "/error").replace('_', " "));
            state.retrying(Failure::new(status, &message), count(event, "/retry_delay_ms"));
            return Some(format!("retrying: {message}"));
        }
        ("rate_limit_event", _) => {
            let info = &event["rate_limit_info"];
            let resets =
                if info["status"] == "rejected" { info["resetsAt"].as_i64() } else { None };
            state.resets_at = resets.map(|seconds| seconds.saturating_mul(1000));
        }
        ("result", subtype) => read_result(event, subtype, state),
        _ => {}
    }
    None
}

fn activity(message: &Value) -> Option<String> {
    message["content"].as_array()?.iter().rev().find_map(|block| match text(block, "/type") {
        "text" => Some(text(block, "/text").to_owned()),
        "tool_use" => Some(tool_call(text(block, "/name"), &block["input"])),
        _ => None,
    })
}

/// Reads a `result` event. A background subagent causes several, and the last one decides.
fn read_result(event: &Value, subtype: &str, state: &mut StreamState) {
    if let Some(usage) = sum_over_models(&event["model_usage_since_last_result"]) {
        state.spend(usage);
    } else if !state.resumed {
        // This figure covers the whole conversation, so a resumed turn must use the log.
        state.usage = sum_over_models(&event["modelUsage"]).or(state.usage);
    }
    state.failure = None;
    if event["is_error"] == true {
        let words = [text(event, "/result"), text(event, "/errors/0"), subtype];
        let message = words.into_iter().find(|w| !w.is_empty()).unwrap_or("it reported an error");
        state.failure = Some(Failure::new(count(event, "/api_error_status"), message));
    }
}

fn sum_over_models(models: &Value) -> Option<Usage> {
    let keys = ["inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"];
    let mut usage = Usage::default();
    for model in models.as_object()?.values() {
        usage += Usage { usd: model["costUSD"].as_f64(), ..usage_under(model, keys) };
    }
    Some(usage)
}

/// Claude cuts a longer folder name to this length, and adds a hash.
const LONGEST_NAME: usize = 200;

/// The files `projects/<folder>/<id>.jsonl`, and the files of subagents below `<id>/`.
#[derive(Default)]
struct Transcripts {
    projects: PathBuf,
    name: String,
    reader: LogReader,
    responses: UsageByResponse,
    usd: Option<f64>,
    latest: Option<String>,
}

fn open_log(draft: &LaunchDraft) -> Box<dyn SessionLog> {
    let letter = |unit: u16| char::from_u32(unit.into()).filter(char::is_ascii_alphanumeric);
    let cwd = draft.real_cwd();
    Box::new(Transcripts {
        projects: data_folder(draft.env, ".claude", "CLAUDE_CONFIG_DIR", "").join("projects"),
        name: cwd.encode_utf16().map(|unit| letter(unit).unwrap_or('-')).collect(),
        ..Transcripts::default()
    })
}

impl Transcripts {
    fn folder(&self, file: &str) -> Option<PathBuf> {
        if self.name.len() <= LONGEST_NAME {
            return Some(self.projects.join(&self.name));
        }
        let start = path_text(&self.projects.join(&self.name[..LONGEST_NAME]));
        let mut folders = fs::read_dir(&self.projects).ok()?.flatten().map(|entry| entry.path());
        folders.find(|folder| path_text(folder).starts_with(&start) && folder.join(file).exists())
    }
}

impl SessionLog for Transcripts {
    fn total(&mut self, session: &mut Option<String>) -> Option<Usage> {
        let id = session.as_deref()?;
        let file = format!("{id}.jsonl");
        let folder = self.folder(&file)?;
        let mut found = false;
        for path in files_below(&folder.join(id)).chain([folder.join(file)]) {
            found |= self.reader.read(&path, &["\"usage\"", "\"cost-state\""], |line| {
                match text(&line, "/type") {
                    "assistant" => {
                        let usage = usage(&line["message"]["usage"]);
                        self.responses.record(text(&line, "/message/id"), usage);
                        self.latest = activity(&line["message"]).or(self.latest.take());
                    }
                    "cost-state" => self.usd = line["totalCostUSD"].as_f64(),
                    _ => {}
                }
            });
        }
        if found { Some(Usage { usd: self.usd, ..self.responses.sum() }) } else { None }
    }

    fn latest(&self, _: &str) -> Option<String> {
        self.latest.clone()
    }
}
