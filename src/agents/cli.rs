//! What is known of an agent CLI before it starts, and helpers for reading a CLI's JSON.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::draft::LaunchDraft;
use super::logs::SessionLog;
use super::stream_state::StreamState;
use super::{Mode, Result, claude, codex, cursor, gemini, grok, kiro, opencode};
use crate::model::Usage;
use crate::model::plan::{AgentChoice, Permissions};

type OpenLog = fn(&LaunchDraft) -> Box<dyn SessionLog>;

/// The facts about one agent CLI. An entry leaves out the fields that equal [`Cli::CUSTOM`].
pub(super) struct Cli {
    pub name: &'static str,
    /// The program that runs when a config says `name`. A config may also name the program.
    pub program: &'static str,
    pub install_hint: &'static str,
    pub login_command: &'static str,
    /// The modes in which the CLI can add a prompt to an earlier conversation.
    pub resumes_in: &'static [Mode],
    pub reports_tokens: bool,
    pub reports_usd: bool,
    /// The arguments before an interactive first prompt, or `None` if the prompt must be typed.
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

/// Reads the tokens under these keys: input, output, cache reads and cache writes.
pub(super) fn usage_under(tokens: &Value, keys: [&str; 4]) -> Usage {
    let [input, output, cache_read, cache_write] =
        keys.map(|key| count(tokens, &format!("/{key}")));
    Usage { input, output, cache_read, cache_write, usd: None }
}

/// Describes a tool call by its name and its most informative argument.
pub(super) fn tool_call(name: &str, input: &Value) -> String {
    let keys = ["command", "file_path", "filePath", "pattern", "path", "url", "query", "skill"];
    let argument = keys.iter().find_map(|key| input[key].as_str());
    let argument = argument.or(input["description"].as_str());
    format!("{name} {}", argument.unwrap_or_default())
}

static KNOWN: [&Cli; 7] =
    [&claude::CLI, &codex::CLI, &gemini::CLI, &opencode::CLI, &cursor::CLI, &grok::CLI, &kiro::CLI];

/// The CLI that an entry of a step's agent list names.
#[derive(Clone)]
pub(crate) struct Agent {
    pub(super) cli: &'static Cli,
    pub(super) program: String,
}

impl Agent {
    pub(crate) fn of(choice: &AgentChoice) -> Self {
        Self::named(choice.program())
    }

    /// Chooses the CLI by the file name, so `/opt/bin/claude` and `claude.cmd` are both claude.
    pub(crate) fn named(written: &str) -> Self {
        let file = written.rsplit(['/', '\\']).next().unwrap_or(written).to_ascii_lowercase();
        let stem = [".exe", ".cmd", ".bat"].iter().find_map(|suffix| file.strip_suffix(suffix));
        let stem = stem.unwrap_or(&file);
        let known = KNOWN.iter().find(|cli| cli.name == stem || cli.program == stem);
        let program = match known {
            Some(cli) if written == cli.name => cli.program,
            _ => written,
        };
        Self { cli: known.copied().unwrap_or(&Cli::CUSTOM), program: program.to_owned() }
    }

    /// Returns the name of a known CLI, or else the program.
    pub(crate) fn name(&self) -> &str {
        if self.is_custom() { &self.program } else { self.cli.name }
    }

    pub(crate) fn is_custom(&self) -> bool {
        self.cli.name.is_empty()
    }

    /// Looks for the program on this process's PATH. Nothing is started.
    pub(crate) fn locate(&self, cwd: &Path) -> Option<PathBuf> {
        which::which_in(&self.program, std::env::var_os("PATH"), cwd).ok()
    }

    /// Returns what to do when the program is missing, as a clause: "install it with …".
    pub(crate) fn install_hint(&self) -> &'static str {
        self.cli.install_hint
    }

    /// Returns whether the CLI can continue a conversation. Some CLIs can do that only headless.
    pub(crate) fn can_resume(&self) -> bool {
        !self.cli.resumes_in.is_empty()
    }

    pub(crate) fn reports_tokens(&self) -> bool {
        self.cli.reports_tokens
    }

    pub(crate) fn reports_usd(&self) -> bool {
        self.cli.reports_usd
    }

    /// Returns false if an interactive prompt must be typed into the terminal.
    pub(crate) fn takes_prompt_at_launch(&self) -> bool {
        self.cli.before_prompt.is_some()
    }

    /// Returns `command` with `prompt` as its first prompt, or `None` if the prompt must be typed.
    pub(crate) fn command_with_prompt<'a>(
        command: &'a [String],
        prompt: &'a str,
    ) -> Option<Vec<&'a str>> {
        let before = Self::named(command.first()?).cli.before_prompt?.iter().copied();
        Some(command.iter().map(String::as_str).chain(before).chain([prompt]).collect())
    }

    /// Returns the command with which a person reopens a conversation of a known CLI.
    pub(crate) fn resume_command<'a>(&self, session: &'a str) -> Option<Vec<&'a str>> {
        if self.is_custom() {
            return None;
        }
        Some([&[self.cli.program], self.cli.before_session, &[session]].concat())
    }

    /// Returns whether the agent's shell commands are kept from writing outside the worktree.
    pub(crate) fn sandboxed(&self, mode: Mode, permissions: Option<Permissions>) -> bool {
        match permissions {
            Some(Permissions::ReadOnly) => self.cli.read_only || self.cli.sandbox,
            Some(Permissions::Workspace) => self.cli.sandbox,
            Some(Permissions::Full) => false,
            None => mode == Mode::Headless && self.cli.sandbox,
        }
    }
}
