//! OpenCode: its command line, its output and its session logs.

use std::path::PathBuf;

use rusqlite::{Connection, OpenFlags};
use serde_json::{Map, Value, json};

use super::cli::{Cli, count, text, tool_call, usage_under};
use super::draft::{LaunchDraft, path_text};
use super::failure::Failure;
use super::logs::{SessionLog, data_folder};
use super::request::variable;
use super::stream_state::StreamState;
use super::{Mode, Result, mcp, skills};
use crate::model::Usage;
use crate::model::plan::{Permissions, Transport};
use crate::util::error::{OkOrLog, UserError};

pub(super) static CLI: Cli = Cli {
    name: "opencode",
    program: "opencode",
    install_hint: "install it with `npm install -g opencode-ai`",
    login_command: "opencode auth login",
    // OpenCode's terminal interface drops the prompt when it is given a session.
    resumes_in: &[Mode::Headless],
    reports_tokens: true,
    reports_usd: true,
    before_prompt: Some(&["--prompt"]),
    before_session: &["--session"],
    read_only: true,
    takes_effort: true,
    takes_secret_in: |_| true,
    skill_folders: &[".agents", ".claude", ".opencode"],
    log: Some(open_log),
    command,
    event,
    diagnostic,
    ..Cli::CUSTOM
};

fn command(draft: &mut LaunchDraft) -> Result<()> {
    let request = draft.request;
    if request.is_headless() {
        draft.subcommand("run");
        draft.option(&["--format"], "json");
        // Without a title, OpenCode asks the model for one, and does not report that usage.
        draft.option(&["--title"], "orca-flow");
        draft.flag(&["--print-logs"]);
        draft.option(&["--log-level"], "ERROR");
        draft.option(&["--variant"], request.choice.effort.as_deref());
    }
    draft.model();
    draft.continue_or_mark();
    draft.option(&["--session", "-s", "--continue", "-c"], draft.resume);

    if let Some(level) = draft.level_unless(&["--auto"]) {
        // A question would end a headless turn, so everything that no rule denies is approved.
        if !request.is_attended() || level == Permissions::Full {
            draft.push(["--auto"]);
        }
        if level != Permissions::Full {
            let rules = rules(draft, level)?;
            draft.default_env("OPENCODE_PERMISSION", &rules.to_string());
        }
    }
    add_config(draft)?;
    draft.add_prompt("--prompt")
}

fn rules(draft: &LaunchDraft, level: Permissions) -> Result<Value> {
    let request = draft.request;
    let otherwise = if request.is_attended() { "ask" } else { "deny" };
    // The last rule that matches decides.
    let allow_only = |patterns: Vec<String>| {
        let allowed = patterns.into_iter().map(|pattern| (pattern, json!("allow")));
        [("*".to_owned(), json!(otherwise))].into_iter().chain(allowed).collect::<Map<_, _>>()
    };
    let outside = draft.outside_folders()?.into_iter().map(|folder| folder + "/*");
    let mut rules = json!({ "external_directory": allow_only(outside.collect()) });
    if level == Permissions::ReadOnly {
        rules["edit"] = allow_only(vec![format!("{}/*", relative_artifacts(draft))]).into();
        let commands = draft.read_only_commands().into_iter().map(|start| start + " *");
        let mut bash = allow_only(commands.collect());
        if request.is_headless() {
            bash.insert("*>*".to_owned(), json!(otherwise));
        }
        rules["bash"] = bash.into();
    }
    Ok(rules)
}

/// Returns the artifacts folder relative to the worktree, because OpenCode matches edits that way.
fn relative_artifacts(draft: &LaunchDraft) -> String {
    let (cwd, artifacts) = (&draft.request.cwd, &draft.request.artifacts);
    let mut shared = cwd.ancestors().enumerate();
    let found = shared.find_map(|(up, base)| Some((up, artifacts.strip_prefix(base).ok()?)));
    found.map_or_else(|| path_text(artifacts), |(up, rest)| "../".repeat(up) + &path_text(rest))
}

const CONFIG_VARIABLE: &str = "OPENCODE_CONFIG_CONTENT";

/// Gives skills and MCP servers to OpenCode, as a config in an environment variable.
fn add_config(draft: &mut LaunchDraft) -> Result<()> {
    let request = draft.request;
    if request.skills.is_empty() && request.mcp.is_empty() {
        return Ok(());
    }
    let mut config = json!({ "mcp": {}, "skills": { "paths": [] } });
    if !request.skills.is_empty() {
        config["skills"]["paths"] = json!([skills::folder(request).to_string_lossy()]);
    }
    for (name, server) in &request.mcp {
        let mut fields = match &server.transport {
            Transport::Stdio { command, args, env } => {
                let words: Vec<_> = std::iter::once(command).chain(args).collect();
                json!({ "type": "local", "command": words, "environment": env })
            }
            Transport::Http { url, headers } => {
                json!({ "type": "remote", "url": url, "headers": headers })
            }
        };
        // OpenCode refuses to start if the config has a key that it does not know.
        for key in ["enabled", "timeout", "oauth", "cwd"] {
            if let Some(value) = server.extra.get(key) {
                fields[key] = value.clone();
            }
        }
        // OpenCode pastes its own references into JSON text, so a quote in a value would break it.
        mcp::replace_within(&mut fields, &mut mcp::value_in(draft.env));
        config["mcp"][name] = fields;
    }
    if let Some(users) = variable(draft.env, CONFIG_VARIABLE) {
        let users = json5::from_str(&users.to_string_lossy()).map_err(|_| {
            UserError::new(format!("{CONFIG_VARIABLE} is not JSON")).hint("correct it or unset it")
        })?;
        merge(&mut config, users);
    }
    draft.set_env(CONFIG_VARIABLE, config.to_string());
    Ok(())
}

/// Merges the user's settings into ours. Where both have a value, the user's value wins.
fn merge(ours: &mut Value, users: Value) {
    match (ours, users) {
        (Value::Object(ours), Value::Object(users)) => {
            for (key, value) in users {
                match (ours.entry(&key).or_insert(Value::Null), value) {
                    (Value::Array(ours), Value::Array(more)) if key == "paths" => ours.extend(more),
                    (ours, users) => merge(ours, users),
                }
            }
        }
        (ours, users) => *ours = users,
    }
}

/// Reads an event of `opencode run --format json`.
fn event(event: &Value, state: &mut StreamState) -> Option<String> {
    state.saw_session(text(event, "/sessionID"));
    let part = &event["part"];
    match text(event, "/type") {
        "step_start" => state.answered(),
        "text" | "tool_use" => return Some(activity(part)),
        "step_finish" => {
            state.answered();
            let keys = ["input", "output", "cache/read", "cache/write"];
            let usage = usage_under(&part["tokens"], keys);
            let output = usage.output.saturating_add(count(part, "/tokens/reasoning"));
            // OpenCode reports 0 for a model whose price it does not know.
            let usd = part["cost"].as_f64().filter(|cost| *cost > 0.0);
            state.spend(Usage { output, usd, ..usage });
        }
        "error" => state.failure = Some(read_error(&event["error"])),
        _ => {}
    }
    None
}

/// Describes a part of a message that is text or a tool call.
fn activity(part: &Value) -> String {
    match part["tool"].as_str() {
        Some(tool) => tool_call(tool, &part["state"]["input"]),
        None => text(part, "/text").to_owned(),
    }
}

/// At a limit, OpenCode sleeps for as long as the provider asks, and only its stderr says so.
fn diagnostic(line: &str, state: &mut StreamState) {
    if line.contains("message=\"stream error\"")
        && let Some((_, error)) = line.split_once("error.error=")
    {
        if line.contains("mode=primary")
            && let Some((_, rest)) = line.split_once("session.id=")
        {
            state.saw_session(rest.split(' ').next().unwrap_or_default());
        }
        let error = error.trim_matches('"').trim_start_matches("AI_APICallError: ");
        state.waiting(Failure::new(0, error));
    }
}

fn read_error(error: &Value) -> Failure {
    let name = text(error, "/name");
    let status = if name == "ProviderAuthError" { 401 } else { count(error, "/data/statusCode") };
    let failure = Failure::new(status, error["data"]["message"].as_str().unwrap_or(name));
    match text(error, "/data/responseHeaders/retry-after").parse::<u64>() {
        Ok(seconds) => failure.lasting(seconds.saturating_mul(1000)),
        Err(_) => failure,
    }
}

const TOTAL_USAGE: &str = "
    WITH RECURSIVE family(id) AS (
        SELECT ?1 UNION SELECT session.id FROM session JOIN family ON session.parent_id = family.id
    )
    SELECT sum(tokens_input), sum(tokens_output + tokens_reasoning), sum(tokens_cache_read),
           sum(tokens_cache_write), total(cost)
    FROM session WHERE id IN family";

const SESSION_WITH_MARKER: &str = "
    SELECT session_id FROM part
    WHERE rowid > ?1 AND instr(data, ?2) AND data ->> 'type' = 'text' ORDER BY rowid LIMIT 1";

/// Among the text parts, only those that the model wrote have a time.
const LATEST_PART: &str = "
    SELECT data FROM part WHERE rowid > ?1 AND session_id = ?2
      AND (data ->> 'type' = 'tool' OR data ->> 'type' = 'text' AND data -> 'time' NOT NULL)
    ORDER BY rowid DESC LIMIT 1";

/// OpenCode's SQLite database, in which each session's row holds its running totals.
struct Database {
    path: PathBuf,
    marker: Option<String>,
    /// The last message part that was there before this turn.
    newest_part: i64,
}

fn open_log(draft: &LaunchDraft) -> Box<dyn SessionLog> {
    let folder = data_folder(draft.env, ".local/share/opencode", "XDG_DATA_HOME", "opencode");
    let path = folder.join(variable(draft.env, "OPENCODE_DB").unwrap_or(&"opencode.db".into()));
    let mut database = Database { path, marker: draft.marker.clone(), newest_part: 0 };
    if database.marker.is_some()
        && let Some(connection) = database.connect()
    {
        let newest = connection.query_row("SELECT max(rowid) FROM part", [], |row| row.get(0));
        database.newest_part = newest.unwrap_or_default();
    }
    Box::new(database)
}

impl Database {
    fn connect(&self) -> Option<Connection> {
        Connection::open_with_flags(&self.path, OpenFlags::SQLITE_OPEN_READ_ONLY).ok_or_log()
    }
}

impl SessionLog for Database {
    fn total(&mut self, session: &mut Option<String>) -> Option<Usage> {
        // Do not open the database without need, because OpenCode may still be creating its tables.
        if session.is_none() && self.marker.is_none() {
            return None;
        }
        let connection = self.connect()?;
        if session.is_none() {
            let parameters = (self.newest_part, self.marker.as_ref()?);
            *session = connection.query_row(SESSION_WITH_MARKER, parameters, |row| row.get(0)).ok();
        }
        let total = connection.query_row(TOTAL_USAGE, [session.as_ref()?], |row| {
            let count = |column| row.get::<_, i64>(column).map(i64::unsigned_abs);
            let (input, output) = (count(0)?, count(1)?);
            let (cache_read, cache_write) = (count(2)?, count(3)?);
            Ok(Usage { input, output, cache_read, cache_write, usd: Some(row.get(4)?) })
        });
        total.ok_or_log()
    }

    fn latest(&self, session: &str) -> Option<String> {
        let (connection, parameters) = (self.connect()?, (self.newest_part, session));
        let part: String = connection.query_row(LATEST_PART, parameters, |row| row.get(0)).ok()?;
        Some(activity(&serde_json::from_str(&part).ok()?))
    }
}
