//! A command line in the making. The user's own words come first, and their flags win over ours.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use fs_err as fs;
use serde_json::Value;

use super::additions::Addition;
use super::cli::Cli;
use super::request::variable;
use super::{Env, Launch, Request, Result};
use crate::model::plan::McpServer;

/// The names under which a worker in an Orca tab may call Orca to report.
const ORCA_PROGRAMS: [&str; 3] = ["orca", "orca-dev", "orca-ide"];

/// Commands that a read-only agent may run where only a list of prefixes can say so.
const READING_COMMANDS: [&str; 10] = [
    "git diff",
    "git log",
    "git show",
    "git status",
    "git blame",
    "git ls-files",
    "cat",
    "ls",
    "grep",
    "wc",
];

pub(super) struct Draft<'a> {
    pub request: &'a Request,
    pub env: &'a Env,
    pub launch: Launch,
    pub prompt: String,
    /// The conversation to continue, if the CLI can do that in this mode.
    pub resume: Option<&'a str>,
    /// The conversation, where we choose or continue it.
    pub session: Option<String>,
    /// Words of ours in the prompt, by which the logs give the conversation away.
    pub marker: Option<String>,
    /// What had to go into a file of the worktree.
    pub addition: Option<Addition>,
}

impl<'a> Draft<'a> {
    pub fn new(request: &'a Request, env: &'a Env, cli: &Cli, program: PathBuf) -> Self {
        let args = request.choice.command.iter().skip(1).cloned().collect();
        let launch = Launch { program, args, ..Launch::default() };
        Self {
            request,
            env,
            launch,
            prompt: request.prompt.clone(),
            resume: request.resume.as_deref().filter(|_| cli.resumes_in.contains(&request.mode)),
            session: None,
            marker: None,
            addition: None,
        }
    }

    /// The words that the user wrote after the program.
    pub fn own_words(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.request.choice.command.iter().skip(1).map(String::as_str)
    }

    /// Whether the user wrote one of these flags.
    pub fn has(&self, flags: &[&str]) -> bool {
        self.own_words().any(|word| flags.contains(&word.split('=').next().unwrap_or(word)))
    }

    pub fn push<S: Into<String>>(&mut self, words: impl IntoIterator<Item = S>) {
        self.launch.args.extend(words.into_iter().map(Into::into));
    }

    /// Adds a flag under its first spelling, unless the user wrote any of them.
    pub fn flag(&mut self, spellings: &[&str]) {
        if !self.has(spellings) {
            self.push([spellings[0]]);
        }
    }

    /// [`Self::flag`] with a value; nothing for `None`.
    pub fn option<'v>(&mut self, spellings: &[&str], value: impl Into<Option<&'v str>>) {
        match value.into().filter(|_| !self.has(spellings)) {
            // Joined, so that it is not read as another flag.
            Some(value) if value.starts_with('-') => {
                self.push([format!("{}={value}", spellings[0])]);
            }
            Some(value) => self.push([spellings[0], value]),
            None => {}
        }
    }

    /// The step's model, under the spelling that every CLI shares.
    pub fn model(&mut self) {
        self.option(&["--model", "-m"], self.request.choice.model.as_deref());
    }

    /// Puts a subcommand before the user's words, unless they wrote it.
    pub fn subcommand(&mut self, name: &str) {
        if !self.has(&[name]) {
            self.launch.args.insert(0, name.to_owned());
        }
    }

    /// Continues the requested conversation, or starts one under an id of our choosing.
    pub fn choose_session(&mut self, own_flags: &[&str]) {
        if self.has(own_flags) {
            return;
        }
        let (flag, id) = match self.resume {
            Some(id) => ("--resume", id.to_owned()),
            None => ("--session-id", uuid::Uuid::new_v4().to_string()),
        };
        self.push([flag, &id]);
        self.session = Some(id);
    }

    /// For a CLI that picks its own id, which its terminal interface does not tell.
    pub fn continue_or_mark(&mut self) {
        self.session = self.resume.map(String::from);
        if self.session.is_none() && !self.request.is_headless() {
            self.marker = Some(format!("[orca-flow turn {}]", uuid::Uuid::new_v4().simple()));
        }
    }

    pub fn set_env(&mut self, name: &str, value: impl Into<OsString>) {
        self.launch.env.push((name.into(), value.into()));
    }

    /// Sets a variable that the user has not set.
    pub fn default_env(&mut self, name: &str, value: &str) {
        if variable(self.env, name).is_none() {
            self.set_env(name, value);
        }
    }

    /// Writes a file of this launch outside the tree, and gives its path.
    pub fn scratch_file(&self, name: &str, content: &str) -> Result<String> {
        let path = self.request.scratch.join(name);
        fs::create_dir_all(path.parent().unwrap_or(&self.request.scratch))?;
        fs::write(&path, content)?;
        Ok(word(&path))
    }

    /// Gives the request's MCP servers to a CLI that reads them only from `file` in the worktree.
    pub fn add_servers(&mut self, file: &str, shape: fn(&McpServer) -> Value) -> Result<()> {
        if !self.request.mcp.is_empty() {
            let servers =
                self.request.mcp.iter().map(|(name, server)| (name.clone(), shape(server)));
            self.addition = Some(Addition::new(self.request, file, servers.collect())?);
        }
        Ok(())
    }

    /// The working folder as the agent's logs name it.
    pub fn real_cwd(&self) -> PathBuf {
        dunce::canonicalize(&self.request.cwd).unwrap_or_else(|_| self.request.cwd.clone())
    }

    /// The artifacts folder, if the agent's own workspace does not hold it.
    pub fn outside_artifacts(&self) -> Option<String> {
        let Request { artifacts, cwd, .. } = self.request;
        (!artifacts.starts_with(cwd)).then(|| word(artifacts))
    }

    /// How the commands begin that a read-only agent needs: to look, and to report to Orca.
    pub fn read_only_commands(&self) -> Vec<String> {
        let reports = ORCA_PROGRAMS.iter().filter(|_| !self.request.is_headless());
        let reports = reports.map(|orca| format!("{orca} orchestration"));
        READING_COMMANDS.iter().map(|&command| command.to_owned()).chain(reports).collect()
    }
}

/// A path as an argument.
pub(super) fn word(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
