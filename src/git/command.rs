//! Runs the user's git in one folder.

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;

use super::{Error, Result};

/// Set when we are started from a hook or an alias; they would aim git at something else.
const INHERITED: [&str; 13] = [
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

/// Keeps the user's preferences out of our own bookkeeping.
const BOOKKEEPING: [&str; 7] = [
    "core.safecrlf=false",
    "core.splitIndex=false",
    "core.ignoreStat=false",
    "core.quotePath=false",
    "submodule.recurse=false",
    "merge.directoryRenames=false",
    "diff.suppressBlankEmpty=false",
];

static PROGRAM: LazyLock<Option<PathBuf>> = LazyLock::new(|| which::which("git").ok());

#[derive(Clone, Debug)]
pub struct Git {
    dir: PathBuf,
    bookkeeping: bool,
    env: Vec<(&'static str, OsString)>,
}

impl Git {
    /// Git as the user would run it in `dir`, but with its messages in English.
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into(), bookkeeping: false, env: Vec::new() }
    }

    /// Git for checkpoints: no hook runs, and no identity is needed.
    pub fn bookkeeping(dir: impl Into<PathBuf>) -> Self {
        Self { bookkeeping: true, ..Self::new(dir) }
            .env("GIT_AUTHOR_NAME", "orca-flow")
            .env("GIT_AUTHOR_EMAIL", "orca-flow@localhost")
            .env("GIT_COMMITTER_NAME", "orca-flow")
            .env("GIT_COMMITTER_EMAIL", "orca-flow@localhost")
    }

    pub fn env(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.env.push((name, value.into()));
        self
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The command, with no stdin, for a caller that streams its output.
    pub fn command<S: AsRef<OsStr>>(&self, args: &[S]) -> Result<Command> {
        let program = PROGRAM.as_ref().ok_or(Error::NotInstalled)?;
        let mut command = Command::new(program);
        for name in INHERITED {
            command.env_remove(name);
        }
        if self.bookkeeping {
            // A file holds no hooks. On Windows, Git LFS would make a folder of `/dev/null`.
            command.arg("-c").arg(format!("core.hooksPath={}", program.display()));
            command.args(BOOKKEEPING.iter().flat_map(|setting| ["-c", setting]));
        }
        command.args(args);
        command.env("LANGUAGE", "en").env("GIT_OPTIONAL_LOCKS", "0").envs(self.env.clone());
        command.current_dir(&self.dir).stdin(Stdio::null());
        Ok(command)
    }

    /// Its output, whatever its exit status.
    pub fn output<S: AsRef<OsStr>>(&self, args: &[S]) -> Result<Output> {
        self.command(args)?.output().map_err(|cause| self.not_run(cause))
    }

    /// Its stdout without the last line break. A failure carries its stderr.
    pub fn run<S: AsRef<OsStr>>(&self, args: &[S]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(args)?).trim_end_matches('\n').to_owned())
    }

    /// Its stdout, untouched.
    pub fn bytes<S: AsRef<OsStr>>(&self, args: &[S]) -> Result<Vec<u8>> {
        self.checked(args, self.output(args)?)
    }

    /// Like [`Git::output`], with `input` on its stdin.
    pub fn output_with<S: AsRef<OsStr>>(&self, args: &[S], input: &[u8]) -> Result<Output> {
        let mut command = self.command(args)?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(|cause| self.not_run(cause))?;
        let stdin = child.stdin.take();
        std::thread::scope(|scope| {
            // A git that stops reading says why in its exit status.
            scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input)));
            child.wait_with_output().map_err(|cause| self.not_run(cause))
        })
    }

    /// Like [`Git::bytes`], with `input` on its stdin.
    pub fn feed<S: AsRef<OsStr>>(&self, args: &[S], input: &[u8]) -> Result<Vec<u8>> {
        self.checked(args, self.output_with(args, input)?)
    }

    /// The stdout of a command that succeeded.
    pub fn checked<S: AsRef<OsStr>>(&self, args: &[S], output: Output) -> Result<Vec<u8>> {
        if output.status.success() { Ok(output.stdout) } else { Err(self.failure(args, &output)) }
    }

    fn not_run(&self, cause: std::io::Error) -> Error {
        Error::NotRun { dir: self.dir.clone(), cause }
    }

    pub fn failure<S: AsRef<OsStr>>(&self, args: &[S], output: &Output) -> Error {
        let command = args.first().map(|arg| arg.as_ref().to_string_lossy().into_owned());
        let said = crate::util::term::plain(String::from_utf8_lossy(&output.stderr).trim());
        Error::Failed {
            command: command.unwrap_or_default(),
            dir: self.dir.clone(),
            stderr: if said.is_empty() { output.status.to_string() } else { said },
        }
    }
}

/// The fields of `-z` output.
pub fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.strip_suffix(b"\0").into_iter().flat_map(|output| output.split(|byte| *byte == 0))
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
