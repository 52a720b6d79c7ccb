//! The table entry that describes an agent CLI, and helpers for reading a CLI's JSON.

use serde_json::Value;

use super::draft::LaunchDraft;
use super::logs::SessionLog;
use super::stream_state::StreamState;
use super::{Mode, Result};

type OpenLog = fn(&LaunchDraft) -> Box<dyn SessionLog>;

/// The facts about one agent CLI. An entry leaves out the fields that equal [`Cli::CUSTOM`].
pub(super) struct Cli {
    pub name: &'static str,
    /// Other names for the CLI in a config.
    pub aliases: &'static [&'static str],
    /// The program that runs when a config says `name`.
    pub program: &'static str,
    pub install_hint: &'static str,
    pub login_command: &'static str,
    /// The modes in which the CLI can add a prompt to an earlier conversation.
    pub resumes_in: &'static [Mode],
    pub reports_tokens: bool,
    pub reports_usd: bool,
    /// The arguments before a first prompt for the terminal interface, or `None` if the prompt
    /// must be typed.
    pub before_prompt: Option<&'static [&'static str]>,
    /// The arguments before the id of a conversation that a person wants to reopen.
    pub before_session: &'static [&'static str],
    /// Whether the operating system confines the CLI's shell at permission levels below `full`.
    pub sandbox: bool,
    /// Whether the CLI can be kept from editing anything but its artifact.
    pub read_only: bool,
    pub takes_effort: bool,
    /// Returns whether this field of an MCP server can get a secret that is not written down.
    pub takes_secret_in: fn(&str) -> bool,
    /// The project folders whose `skills` subfolder the CLI loads by itself.
    pub skill_folders: &'static [&'static str],
    /// Opens the CLI's session logs, if they hold usage.
    pub log: Option<OpenLog>,
    /// Adds the CLI's flags, environment and prompt.
    pub command: fn(&mut LaunchDraft) -> Result<()>,
    /// Reads one JSON line of stdout, and returns the activity that the line shows.
    pub event: fn(&Value, &mut StreamState) -> Option<String>,
    /// Reads one line of stderr.
    pub diagnostic: fn(&str, &mut StreamState),
}

impl Cli {
    /// Any other command line. It gets the prompt on stdin, and only its exit status counts.
    pub(crate) const CUSTOM: Self = Self {
        name: "",
        aliases: &[],
        program: "",
        install_hint: "install it, or correct the step's `agent`",
        login_command: "",
        resumes_in: &[],
        reports_tokens: false,
        reports_usd: false,
        before_prompt: None,
        before_session: &[],
        sandbox: false,
        read_only: false,
        takes_effort: false,
        takes_secret_in: |_| false,
        skill_folders: &[],
        log: None,
        command: |draft| {
            draft.model();
            draft.launch.stdin = draft.request.is_headless().then(|| draft.prompt.clone());
            Ok(())
        },
        event: |_, _| None,
        diagnostic: |_, _| {},
    };
}

/// Returns the text at a JSON pointer, or an empty string.
pub(super) fn text<'a>(value: &'a Value, pointer: &str) -> &'a str {
    value.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

/// Returns the count at a JSON pointer, or 0.
pub(super) fn count(value: &Value, pointer: &str) -> u64 {
    value.pointer(pointer).and_then(Value::as_u64).unwrap_or_default()
}

/// Describes a tool call by its name and its most informative argument.
pub(super) fn tool_call(name: &str, input: &Value) -> String {
    const ARGUMENTS_TO_SHOW: [&str; 9] = [
        "command",
        "file_path",
        "filePath",
        "pattern",
        "path",
        "url",
        "query",
        "skill",
        "description",
    ];
    let argument = ARGUMENTS_TO_SHOW.iter().find_map(|key| input[key].as_str());
    format!("{name} {}", argument.unwrap_or_default())
}
