//! What is known of an agent before it starts.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::cli::Cli;
use super::{Mode, claude, codex, cursor, gemini, grok, kiro, opencode};
use crate::model::plan::{AgentChoice, Permissions};

static KNOWN: [&Cli; 7] =
    [&claude::CLI, &codex::CLI, &gemini::CLI, &opencode::CLI, &cursor::CLI, &grok::CLI, &kiro::CLI];

/// The CLI that an entry of a step's agent list names.
#[derive(Clone)]
pub(crate) struct Agent {
    pub(super) cli: &'static Cli,
    program: String,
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
        let known = KNOWN.iter().find(|cli| cli.name == stem || cli.aliases.contains(&stem));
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
        self.locate_in(std::env::var_os("PATH").as_deref(), cwd)
    }

    pub(super) fn locate_in(&self, path: Option<&OsStr>, cwd: &Path) -> Option<PathBuf> {
        which::which_in(&self.program, path, cwd).ok()
    }

    /// Returns what to do when the program is missing, as a clause: "install it with …".
    pub(crate) fn install_hint(&self) -> &'static str {
        self.cli.install_hint
    }

    /// Returns whether the CLI can continue a conversation. Gemini and opencode can only headless.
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
