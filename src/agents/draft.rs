//! Builds an agent's command line. The user's arguments come first, and their flags win over ours.
//! The prompt is passed so that the CLI reads all of it as plain text.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use fs_err as fs;
use serde_json::Value;

use super::additions::AddedServers;
use super::cli::Cli;
use super::mcp::Fields;
use super::request::variable;
use super::{Env, Launch, Request, Result};
use crate::model::plan::{McpServer, Permissions};
use crate::platform;
use crate::util::term;

/// The names under which a worker in an Orca tab may call Orca to report.
const ORCA_PROGRAMS: [&str; 3] = ["orca", "orca-dev", "orca-ide"];

/// The commands that a read-only agent may run, for CLIs that allow commands by their prefix.
const READING_GIT_COMMANDS: [&str; 6] = ["diff", "log", "show", "status", "blame", "ls-files"];
const READING_PROGRAMS: [&str; 4] = ["cat", "ls", "grep", "wc"];

pub(super) struct LaunchDraft<'a> {
    pub request: &'a Request,
    pub env: &'a Env,
    pub launch: Launch,
    pub prompt: String,
    /// The conversation to continue, if the CLI can do that in this mode.
    pub resume: Option<&'a str>,
    /// The conversation's id, if orca-flow chooses or continues the conversation.
    pub session: Option<String>,
    /// Unique text in the prompt, by which the conversation is found in the logs.
    pub marker: Option<String>,
    /// The MCP servers that had to be written into a file of the worktree.
    pub added_servers: Option<AddedServers>,
}

impl<'a> LaunchDraft<'a> {
    pub(crate) fn new(request: &'a Request, env: &'a Env, cli: &Cli, program: PathBuf) -> Self {
        let args = request.choice.command.iter().skip(1).cloned().collect();
        let can_resume = cli.resumes_in.contains(&request.mode);
        Self {
            request,
            env,
            launch: Launch { program, args, ..Launch::default() },
            prompt: request.prompt.clone(),
            resume: if can_resume { request.resume.as_deref() } else { None },
            session: None,
            marker: None,
            added_servers: None,
        }
    }

    /// Returns the arguments that the user wrote after the program.
    pub(crate) fn user_arguments(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.request.choice.command.iter().skip(1).map(String::as_str)
    }

    /// Returns whether the user wrote one of these flags.
    pub(crate) fn has(&self, flags: &[&str]) -> bool {
        self.user_arguments().any(|word| flags.contains(&word.split('=').next().unwrap_or(word)))
    }

    /// Returns the permission level to grant, or `None` if the user wrote one of these flags.
    pub(crate) fn level_unless(&self, flags: &[&str]) -> Option<Permissions> {
        if self.has(flags) { None } else { self.request.level() }
    }

    pub(crate) fn push<S: Into<String>>(&mut self, words: impl IntoIterator<Item = S>) {
        self.launch.args.extend(words.into_iter().map(Into::into));
    }

    /// Adds a flag under its first spelling, unless the user wrote any of them.
    pub(crate) fn flag(&mut self, spellings: &[&str]) {
        if !self.has(spellings) {
            self.push([spellings[0]]);
        }
    }

    /// Works like [`Self::flag`] for a flag with a value. Adds nothing for `None`.
    pub(crate) fn option<'v>(&mut self, spellings: &[&str], value: impl Into<Option<&'v str>>) {
        let Some(value) = value.into() else { return };
        if self.has(spellings) {
            return;
        }
        if value.starts_with('-') {
            // As a separate argument, the value would be read as another flag.
            self.push([format!("{}={value}", spellings[0])]);
        } else {
            self.push([spellings[0], value]);
        }
    }

    /// Adds the step's model. Every CLI spells this flag in the same way.
    pub(crate) fn model(&mut self) {
        self.option(&["--model", "-m"], self.request.choice.model.as_deref());
    }

    /// Puts a subcommand before the user's arguments, unless the user wrote the subcommand.
    pub(crate) fn subcommand(&mut self, name: &str) {
        if !self.has(&[name]) {
            self.launch.args.insert(0, name.to_owned());
        }
    }

    /// Continues the requested conversation, or starts one under an id of our choosing.
    pub(crate) fn choose_session(&mut self, session_flags: &[&str]) {
        if self.has(session_flags) {
            return;
        }
        let (flag, id) = match self.resume {
            Some(id) => ("--resume", id.to_owned()),
            None => ("--session-id", uuid::Uuid::new_v4().to_string()),
        };
        self.push([flag, &id]);
        self.session = Some(id);
    }

    /// Continues the requested conversation, or marks the prompt so that a new conversation can be
    /// found. This is for a CLI that picks its own id and does not show it in a terminal.
    pub(crate) fn continue_or_mark(&mut self) {
        self.session = self.resume.map(String::from);
        if self.session.is_none() && !self.request.is_headless() {
            self.marker = Some(format!("[orca-flow turn {}]", uuid::Uuid::new_v4().simple()));
        }
    }

    pub(crate) fn set_env(&mut self, name: &str, value: impl Into<OsString>) {
        self.launch.env.push((name.into(), value.into()));
    }

    /// Sets a variable that the user has not set.
    pub(crate) fn default_env(&mut self, name: &str, value: &str) {
        if variable(self.env, name).is_none() {
            self.set_env(name, value);
        }
    }

    /// Writes a file in this turn's private folder, and returns its path.
    pub(crate) fn scratch_file(&self, name: &str, content: &str) -> Result<String> {
        let path = self.request.scratch.join(name);
        fs::create_dir_all(path.parent().unwrap_or(&self.request.scratch))?;
        fs::write(&path, content)?;
        Ok(path_text(&path))
    }

    /// Gives the request's MCP servers to a CLI that reads them only from `file` in the worktree.
    pub(crate) fn add_servers(&mut self, file: &str, shape: fn(&McpServer) -> Value) -> Result<()> {
        let servers = self.servers_as(shape);
        if !servers.is_empty() {
            self.added_servers = Some(AddedServers::new(self.request, file, servers)?);
        }
        Ok(())
    }

    pub(crate) fn servers_as(&self, shape: fn(&McpServer) -> Value) -> Fields {
        self.request.mcp.iter().map(|(name, server)| (name.clone(), shape(server))).collect()
    }

    /// Returns the working folder as the agent's logs name it.
    pub(crate) fn real_cwd(&self) -> String {
        path_text(dunce::canonicalize(&self.request.cwd).as_ref().unwrap_or(&self.request.cwd))
    }

    /// Returns the artifacts folder if it lies outside the agent's working folder.
    pub(crate) fn outside_artifacts(&self) -> Option<String> {
        let Request { artifacts, cwd, .. } = self.request;
        if artifacts.starts_with(cwd) { None } else { Some(path_text(artifacts)) }
    }

    /// Returns the prefixes of the commands with which a read-only agent reads and reports to Orca.
    pub(crate) fn read_only_commands(&self) -> Vec<String> {
        let mut commands = READING_GIT_COMMANDS.map(|name| format!("git {name}")).to_vec();
        commands.extend(READING_PROGRAMS.map(String::from));
        if !self.request.is_headless() {
            commands.extend(ORCA_PROGRAMS.map(|orca| format!("{orca} orchestration")));
        }
        commands
    }

    /// Escapes each `@file`, because the CLI would insert that file, and the text may come from an
    /// issue or a report. `is_mention` gets the text after each `@`, and the working folder.
    pub(crate) fn escape_mentions(&mut self, is_mention: fn(&str, &Path) -> bool) {
        let escaped = escape(&self.prompt, |after| is_mention(after, &self.request.cwd));
        if escaped != self.prompt {
            self.prompt = escaped + "\n\nAbove, a backslash before an at sign is only an escape.";
        }
    }

    /// Returns the prompt in a form that does not begin with a slash command or a shell escape.
    pub(crate) fn prompt_text(&self) -> String {
        let looks_like_command = self.prompt.trim_start().starts_with(['/', '!']);
        let heading = if looks_like_command { "Your task:\n\n" } else { "" };
        let marker = self.marker.as_ref().map(|marker| format!("\n\n{marker}"));
        format!("{heading}{}{}", self.prompt, marker.unwrap_or_default())
    }

    /// Adds the prompt: on stdin if headless, and otherwise as the value of `flag` or after `--`.
    pub(crate) fn add_prompt(&mut self, flag: &str) -> Result<()> {
        if self.request.is_headless() {
            self.launch.stdin = Some(self.prompt_text());
        } else if flag == "--" {
            self.push([flag, &self.prompt_argument()?]);
        } else {
            self.push([format!("{flag}={}", self.prompt_argument()?)]);
        }
        Ok(())
    }

    /// Returns whether the prompt can be an argument. A `.cmd` shim drops all after a line break.
    fn prompt_fits(&self) -> bool {
        let text = self.prompt_text();
        let extension = self.launch.program.extension().unwrap_or_default();
        let shim = ["cmd", "bat"].iter().any(|shim| extension.eq_ignore_ascii_case(shim));
        let would_be_cut = text.contains('\0') || (shim && text.contains(['\n', '\r']));
        text.len() <= platform::MAX_ARGUMENT && !would_be_cut
    }

    /// Returns the prompt as one argument. A prompt that does not fit is written to a file, and the
    /// argument holds the path of that file and the beginning of the prompt.
    fn prompt_argument(&self) -> Result<String> {
        if self.prompt_fits() {
            return Ok(self.prompt_text());
        }
        let path = self.scratch_file("readable/task.md", &self.prompt)?;
        let summary = term::one_line(&self.prompt, 200).replace('@', " ");
        Ok(format!(
            "Your task is in the file {path} - read all of it first, then do what it says. \
             It begins: {summary} {}",
            self.marker.as_deref().unwrap_or_default()
        ))
    }

    /// Returns the folders outside the working folder that the agent needs in this turn.
    pub(crate) fn outside_folders(&self) -> Result<Vec<String>> {
        let mut folders = Vec::from_iter(self.outside_artifacts());
        let has_prompt_file = !self.request.is_headless() && !self.prompt_fits();
        if has_prompt_file || !self.request.skills.is_empty() {
            let readable = self.request.scratch.join("readable");
            fs::create_dir_all(&readable)?;
            folders.push(path_text(&readable));
        }
        Ok(folders)
    }
}

pub(super) fn path_text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// Returns `text` with a backslash before each `@` that starts a mention.
fn escape(text: &str, is_mention: impl Fn(&str) -> bool) -> String {
    let mut pieces = text.split('@');
    let mut escaped = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        if !escaped.ends_with('\\') && is_mention(piece) {
            escaped.push('\\');
        }
        escaped.push('@');
        escaped.push_str(piece);
    }
    escaped
}

/// Returns whether the text after an `@` begins with the path of something on disk.
pub(super) fn names_a_file(after: &str, cwd: &Path) -> bool {
    let word = match after.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => after.split(char::is_whitespace).next(),
    };
    let word = word.unwrap_or_default();
    let bare = word.split(|c| "#,;:!?()[]{}'`".contains(c)).next().unwrap_or_default();
    let is_symbol = |c: char| !c.is_alphanumeric();
    let names = [word, word.trim_end_matches(is_symbol), bare.trim_end_matches(is_symbol)];
    word.starts_with('~') || names.iter().any(|name| !name.is_empty() && cwd.join(name).exists())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_mentions_of_real_files_are_escaped() {
        let cwd = Path::new(env!("CARGO_MANIFEST_DIR"));
        let is_file = |after: &str| names_a_file(after, cwd);
        assert_eq!(
            escape("See @Cargo.toml, @\"src\" and @~/.netrc or @Cargo.toml#L2.", is_file),
            "See \\@Cargo.toml, \\@\"src\" and \\@~/.netrc or \\@Cargo.toml#L2."
        );
        let harmless = "Mail me@example.com about @types/node, @ noon, \\@Cargo.toml @@";
        assert_eq!(escape(harmless, is_file), harmless);
    }
}
