//! Google's Gemini CLI: its command line, its output and its session logs.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::cli::{Cli, count, text, tool_call};
use super::draft::{LaunchDraft, path_text};
use super::failure::{Failure, delay_ms};
use super::logs::{LogReader, SessionLog, UsageByResponse, data_folder, files_below};
use super::request::variable;
use super::stream_state::StreamState;
use super::{Mode, Result, mcp};
use crate::model::Usage;
use crate::model::plan::Permissions;

pub(super) static CLI: Cli = Cli {
    name: "gemini",
    program: "gemini",
    install_hint: "install it with `npm install -g @google/gemini-cli`",
    // Gemini has no login command. It asks for a login when it starts.
    login_command: "gemini",
    // Gemini's terminal interface sends the prompt before it has loaded the conversation.
    resumes_in: &[Mode::Headless],
    reports_tokens: true,
    before_prompt: Some(&["--prompt-interactive"]),
    before_session: &["--resume"],
    read_only: true,
    takes_secret_in: |_| true,
    skill_folders: &[".agents", ".gemini"],
    log: Some(open_log),
    command,
    event,
    diagnostic,
    ..Cli::CUSTOM
};

const PERMISSION_FLAGS: [&str; 3] = ["--approval-mode", "--yolo", "-y"];
const EDIT_TOOLS: [&str; 2] = ["write_file", "replace"];
const SHELL_TOOL: &str = "run_shell_command";

const HOW_TO_READ_ARTIFACTS: &str = "\n\nYour read_file tool refuses files that git ignores, such as the \
    artifacts named above. Read those with `cat` in the shell.";

fn command(draft: &mut LaunchDraft) -> Result<()> {
    if draft.request.is_headless() {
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
    for folder in draft.outside_folders()? {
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
    let folders: Vec<_> = [&*request.artifacts].into_iter().chain(relative).map(pattern).collect();
    // These patterns match the arguments as JSON, with a NUL before each top-level key.
    let artifact = format!(r#"\x00"file_path":"(?:{})[/\\]"#, folders.join("|"));
    let parent_folder = r#"\x00"file_path":"[^"]*[/\\]\.\.[/\\]"#;
    let mut policy = rule(&EDIT_TOOLS, "argsPattern", json!(parent_folder), "deny", 110)
        + &rule(&EDIT_TOOLS, "argsPattern", json!(artifact), "allow", 100)
        + &rule(&[SHELL_TOOL], "commandPrefix", json!(draft.read_only_commands()), "allow", 100);
    if !request.is_attended() {
        // The rule has a pattern, because a tool that is always denied is hidden from the model.
        let tools = [EDIT_TOOLS[0], EDIT_TOOLS[1], SHELL_TOOL];
        policy += &rule(&tools, "argsPattern", json!("."), "deny", 50);
    }
    let policy = draft.scratch_file("gemini-policy.toml", &policy)?;
    draft.push(["--approval-mode", "default", &format!("--policy={policy}")]);
    // The flag replaces the user's own policies unless they are named too.
    let homes = ["GEMINI_CLI_HOME", "HOME", "USERPROFILE"];
    let Some(home) = homes.iter().find_map(|name| variable(draft.env, name)) else { return Ok(()) };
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

/// Reads an event of `stream-json`.
fn event(event: &Value, state: &mut StreamState) -> Option<String> {
    match text(event, "/type") {
        "init" => state.saw_session(text(event, "/session_id")),
        "message" if event["role"] == "assistant" => {
            state.answered();
            return Some(text(event, "/content").to_owned());
        }
        "tool_use" => {
            state.answered();
            return Some(tool_call(text(event, "/tool_name"), &event["parameters"]));
        }
        "error" => return Some(text(event, "/message").to_owned()),
        "result" => {
            if let Some(stats) = event.get("stats") {
                state.usage = Some(usage(stats, "/input_tokens", "/cached", "/total_tokens"));
            }
            let failure = Failure::new(0, text(event, "/error/message"));
            state.failure = if event["status"] == "error" { Some(failure) } else { None };
        }
        _ => {}
    }
    None
}

/// Gemini counts cache reads inside its input, and thoughts only in the total.
fn usage(tokens: &Value, input_at: &str, cached_at: &str, total_at: &str) -> Usage {
    let (input, cache_read) = (count(tokens, input_at), count(tokens, cached_at));
    let output = count(tokens, total_at).saturating_sub(input);
    Usage { input: input.saturating_sub(cache_read), output, cache_read, ..Usage::default() }
}

/// Looks for "Attempt N failed: <why>. Retrying after Nms...". Gemini prints this only on stderr
/// and only for a quota, on one line or on two.
fn diagnostic(line: &str, state: &mut StreamState) {
    if let Some(at) = line.find("Retrying after ") {
        let delay = delay_ms(&line[at..].to_lowercase()).unwrap_or_default();
        state.retrying(Failure::new(429, "its quota is used up"), delay.unsigned_abs());
    }
}

/// The files `tmp/<project>/chats/session-<time>-<8 of id>.jsonl`, and subagents' files in `<id>/`.
#[derive(Default)]
struct Chats {
    home: PathBuf,
    cwd: String,
    folder: Option<PathBuf>,
    reader: LogReader,
    responses: UsageByResponse,
    latest: Option<String>,
}

fn open_log(draft: &LaunchDraft) -> Box<dyn SessionLog> {
    let home = data_folder(draft.env, ".gemini", "GEMINI_CLI_HOME", ".gemini");
    Box::new(Chats { home, cwd: draft.real_cwd(), ..Chats::default() })
}

impl Chats {
    fn find_folder(&self) -> Option<PathBuf> {
        let index = fs::read(self.home.join("projects.json")).ok()?;
        let index: Value = serde_json::from_slice(&index).ok()?;
        // On Windows, Gemini stores paths in lower case.
        let spellings = [self.cwd.clone(), self.cwd.to_lowercase()];
        let name = spellings.iter().find_map(|cwd| index["projects"][cwd].as_str())?;
        Some(self.home.join("tmp").join(name).join("chats"))
    }
}

fn activity(response: &Value) -> Option<String> {
    match response["toolCalls"].as_array().and_then(|calls| calls.last()) {
        Some(call) => Some(tool_call(text(call, "/name"), &call["args"])),
        None => Some(text(response, "/content").to_owned()).filter(|content| !content.is_empty()),
    }
}

impl SessionLog for Chats {
    fn total(&mut self, session: &mut Option<String>) -> Option<Usage> {
        let id = session.as_deref()?;
        self.folder = self.folder.take().or_else(|| self.find_folder());
        let folder = self.folder.as_ref()?;
        let suffix = format!("-{}.jsonl", id.get(..8)?);
        let chats = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path());
        let own = chats.filter(|path| path_text(path).ends_with(&suffix));
        let mut found = false;
        for path in own.chain(files_below(&folder.join(id))) {
            found |= self.reader.read(&path, &["\"tokens\""], |line| {
                let usage = usage(&line["tokens"], "/input", "/cached", "/total");
                self.responses.record(text(&line, "/id"), usage);
                self.latest = activity(&line).or(self.latest.take());
            });
        }
        if found { Some(self.responses.sum()) } else { None }
    }

    fn latest(&self, _: &str) -> Option<String> {
        self.latest.clone()
    }
}
