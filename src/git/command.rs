//! Runs the user's git in one folder.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::{Arc, LazyLock, OnceLock};

use super::{Error, Result};
use crate::platform;

/// Git sets these variables for a hook or an alias. If orca-flow is started from there, they would
/// point its git commands at another repository or index.
pub(crate) const INHERITED_VARIABLES: [&str; 13] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
    "GIT_DIFF_OPTS",
    "GIT_LITERAL_PATHSPECS",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
];

/// Call this for every program that may run git.
pub(crate) fn remove_inherited_variables(command: &mut Command) {
    for name in INHERITED_VARIABLES {
        command.env_remove(name);
    }
}

/// These settings keep the user's preferences out of checkpoints.
const BOOKKEEPING_SETTINGS: [&str; 7] = [
    "core.safecrlf=false",
    "core.splitIndex=false",
    "core.ignoreStat=false",
    "core.quotePath=false",
    "submodule.recurse=false",
    "merge.directoryRenames=false",
    "diff.suppressBlankEmpty=false",
];

/// Matches the settings that make git's low-level commands start another program: a filter, a merge
/// driver, or the ssh with which a partial clone fetches a missing object.
const PROGRAM_SETTINGS: &str = concat!(
    r"^(filter\..*\.(clean|smudge|process)|merge\..*\.driver",
    r"|remote\..*\.promisor|extensions\.partialclone)$"
);

static PROGRAM: LazyLock<Option<PathBuf>> = LazyLock::new(|| which::which("git").ok());

#[derive(Clone, Debug, Default)]
pub struct Git {
    dir: PathBuf,
    is_bookkeeping: bool,
    env: Vec<(&'static str, OsString)>,
    /// Caches [`Git::settings_that_start_programs`] for all clones of this value.
    program_settings: Arc<OnceLock<Vec<String>>>,
}

impl Git {
    /// Returns git as the user would run it in `dir`, but with its messages in English.
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into(), ..Self::default() }
    }

    /// Returns git for checkpoints: no hook runs, and the user needs no git identity.
    pub(crate) fn bookkeeping(dir: impl Into<PathBuf>) -> Self {
        Self { is_bookkeeping: true, ..Self::new(dir) }
            .env("GIT_AUTHOR_NAME", "orca-flow")
            .env("GIT_AUTHOR_EMAIL", "orca-flow@localhost")
            .env("GIT_COMMITTER_NAME", "orca-flow")
            .env("GIT_COMMITTER_EMAIL", "orca-flow@localhost")
    }

    /// Returns the same git, run in another worktree of the repository.
    pub(crate) fn in_worktree(&self, root: &Path) -> Self {
        Self { dir: root.to_owned(), ..self.clone() }
    }

    /// Returns a git that uses the file `index` in place of the user's index.
    pub(crate) fn with_index(&self, index: &Path) -> Self {
        self.clone().env("GIT_INDEX_FILE", index)
    }

    /// Returns a git that fails where it would ask for a user name or a password.
    pub(crate) fn without_password_prompt(&self) -> Self {
        self.clone().env("GIT_TERMINAL_PROMPT", "0")
    }

    pub(super) fn env(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.env.push((name, value.into()));
        self
    }

    pub(crate) fn dir(&self) -> &Path {
        &self.dir
    }

    /// Builds the command, with no stdin.
    fn command(&self, args: &[&str]) -> Result<Command> {
        let program = PROGRAM.as_ref().ok_or(Error::NotInstalled)?;
        let mut command = Command::new(program);
        remove_inherited_variables(&mut command);
        if self.is_bookkeeping {
            // A file holds no hooks. On Windows, Git LFS would make a folder of `/dev/null`.
            command.arg("-c").arg(format!("core.hooksPath={}", program.display()));
            command.args(BOOKKEEPING_SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        }
        command.args(args);
        if !self.may_use_terminal(args[0]) {
            platform::own_group(&mut command);
        }
        command.env("LANGUAGE", "en").env("GIT_OPTIONAL_LOCKS", "0").envs(self.env.clone());
        command.current_dir(&self.dir).stdin(Stdio::null());
        Ok(command)
    }

    /// Starts git with pipes for its stdin and stdout.
    pub(super) fn spawn(&self, args: &[&str], stderr: Stdio) -> Result<Child> {
        let mut command = self.command(args)?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr);
        command.spawn().map_err(|cause| self.io_error(cause))
    }

    /// Returns the command's output, whatever its exit status is.
    pub(super) fn output(&self, args: &[&str]) -> Result<Output> {
        self.command(args)?.output().map_err(|cause| self.io_error(cause))
    }

    /// Returns the command's stdout without the last line break.
    pub(super) fn run(&self, args: &[&str]) -> Result<String> {
        Ok(text(&self.bytes(args)?).trim_end_matches('\n').to_owned())
    }

    /// Returns the lines of the command's stdout that are not empty.
    pub(super) fn lines(&self, args: &[&str]) -> Result<Vec<String>> {
        Ok(self.run(args)?.lines().filter(|line| !line.is_empty()).map(str::to_owned).collect())
    }

    /// Returns the paths that a command with `-z` prints.
    pub(super) fn paths(&self, args: &[&str]) -> Result<Vec<String>> {
        Ok(fields(&self.bytes(args)?).map(text).collect())
    }

    /// Returns the command's stdout, unchanged.
    pub(super) fn bytes(&self, args: &[&str]) -> Result<Vec<u8>> {
        self.checked(args, self.output(args)?)
    }

    /// Works like [`Git::output`], with `input` on stdin.
    pub(super) fn output_with(&self, args: &[&str], input: &[u8]) -> Result<Output> {
        let mut child = self.spawn(args, Stdio::piped())?;
        let stdin = child.stdin.take();
        std::thread::scope(|scope| {
            // If git stops reading, its exit status says why.
            scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input)));
            child.wait_with_output().map_err(|cause| self.io_error(cause))
        })
    }

    /// Works like [`Git::bytes`], with `input` on stdin.
    pub(super) fn feed(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        self.checked(args, self.output_with(args, input)?)
    }

    /// Runs a command on exactly these files, however many they are and whatever their names hold.
    pub(super) fn run_on_paths(&self, args: &[&str], paths: &[String]) -> Result<()> {
        let list: String = paths.iter().map(|path| format!(":(literal){path}\0")).collect();
        let args = [args, &["--pathspec-from-file=-", "--pathspec-file-nul"]].concat();
        self.feed(&args, list.as_bytes()).map(drop)
    }

    /// Returns the stdout of a command that succeeded, or an error with its stderr.
    pub(super) fn checked(&self, args: &[&str], output: Output) -> Result<Vec<u8>> {
        if output.status.success() { Ok(output.stdout) } else { Err(self.failure(args, &output)) }
    }

    pub(super) fn io_error(&self, cause: io::Error) -> Error {
        Error::Io { dir: self.dir.clone(), cause: cause.into() }
    }

    pub(super) fn failure(&self, args: &[&str], output: &Output) -> Error {
        let stderr = crate::util::term::plain(text(&output.stderr).trim());
        let stderr = if stderr.is_empty() { output.status.to_string() } else { stderr };
        Error::Failed { command: args[0].to_owned(), dir: self.dir.clone(), stderr }
    }

    /// Decides whether a command stays in the terminal's process group, which Ctrl-C goes to.
    ///
    /// A command in a group of its own is not killed halfway, so the run can stop in good order.
    /// But the system stops it for ever if it reads from the terminal. So a command that may ask
    /// for something stays, as does every network command, which Ctrl-C must be able to end.
    fn may_use_terminal(&self, subcommand: &str) -> bool {
        match subcommand {
            "config" | "for-each-ref" | "symbolic-ref" => false,
            // Bookkeeping runs no hooks.
            "update-ref" | "commit-tree" => !self.is_bookkeeping,
            // The user's git may sign, run hooks or use the network. The two exceptions show a
            // hidden file to git again at the end of an attempt, even after Ctrl-C.
            _ if !self.is_bookkeeping && !matches!(subcommand, "ls-files" | "update-index") => true,
            _ => {
                // Git LFS is often set up for all repositories. It asks only when it downloads.
                let may_download =
                    matches!(subcommand, "read-tree" | "merge-tree" | "cat-file" | "clone");
                let mut settings = self.settings_that_start_programs().iter();
                settings.any(|name| may_download || !name.starts_with("filter.lfs."))
            }
        }
    }

    fn settings_that_start_programs(&self) -> &[String] {
        // The command fails if no setting matches.
        let args = ["config", "--name-only", "--get-regexp", PROGRAM_SETTINGS];
        self.program_settings.get_or_init(|| self.lines(&args).unwrap_or_default())
    }
}

/// Splits the output of a command with `-z`.
pub(super) fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.strip_suffix(b"\0").into_iter().flat_map(|output| output.split(|byte| *byte == 0))
}

pub(super) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_settings(git: Git, names: &[&str]) -> Git {
        git.program_settings.set(names.iter().map(|name| name.to_string()).collect()).unwrap();
        git
    }

    #[test]
    fn commands_that_sign_run_hooks_or_use_the_network_stay_with_the_terminal() {
        let git = with_settings(Git::new("."), &[]);
        for subcommand in ["push", "fetch", "ls-remote", "commit", "switch", "branch", "worktree"] {
            assert!(git.may_use_terminal(subcommand), "{subcommand}");
        }
    }

    #[test]
    fn bookkeeping_stays_with_the_terminal_only_if_it_may_start_a_program_that_asks() {
        let stay = |settings| {
            let git = with_settings(Git::bookkeeping("."), settings);
            ["add", "read-tree", "update-ref"].map(|subcommand| git.may_use_terminal(subcommand))
        };
        assert_eq!(stay(&[]), [false, false, false]);
        assert_eq!(stay(&["filter.lfs.process"]), [false, true, false]);
        assert_eq!(stay(&["remote.origin.promisor"]), [true, true, false]);
    }
}
