//! A scratch git repository with a HOME, a TMPDIR and a PATH of its own.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::Ran;

/// The binary under test.
pub const BIN: &str = env!("CARGO_BIN_EXE_orca-flow");

pub struct Project {
    scratch: tempfile::TempDir,
    /// The folder that holds `repo`, `home`, `tmp` and `bin`. Workers know it as `$SCRATCH`.
    pub root: PathBuf,
    /// Commands run in this folder, and relative paths start here. At first it is the main checkout.
    pub dir: PathBuf,
    pub env: BTreeMap<String, OsString>,
}

impl Project {
    /// Makes a repository on `main` with one commit.
    pub fn new() -> Self {
        let project = Self::without_git();
        // The usual template costs time for sample hooks that git never runs. The two lines after
        // the command make the rest of that template.
        project.git(&["init", "-q", "-b", "main", "--template="]);
        fs::create_dir(project.path(".git/hooks")).unwrap();
        project.write(".git/info/exclude", "# Patterns that only this repository ignores.\n");
        project.write("README.md", "# A project\n").commit("Start");
        project
    }

    /// Makes an empty folder.
    pub fn without_git() -> Self {
        let scratch = tempfile::Builder::new().prefix("of-").tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        for folder in ["repo", "home", "tmp", "bin"] {
            fs::create_dir(root.join(folder)).unwrap();
        }
        // Only git is taken from the user's PATH, so that no real agent or Orca is ever found.
        std::os::unix::fs::symlink(which::which("git").unwrap(), root.join("bin/git")).unwrap();
        let identity = "[user]\nname = Test\nemail = test@example.com\n";
        fs::write(root.join("home/.gitconfig"), identity).unwrap();
        let env = [
            ("PATH", format!("{}:/usr/bin:/bin", root.join("bin").display()).into()),
            ("HOME", root.join("home").into()),
            ("TMPDIR", root.join("tmp").into()),
            ("SCRATCH", root.clone().into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("TZ", "UTC".into()),
        ];
        let env = env.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        Self { dir: root.join("repo"), scratch, root, env }
    }

    pub fn set_env(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        self.env.insert(name.to_owned(), value.as_ref().to_owned());
        self
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.dir.join(path)
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.path(path);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    /// Writes the project's default config.
    pub fn config(&self, text: &str) -> &Self {
        self.write(".orca/flow.config.json", text)
    }

    /// Puts a shell script on the project's PATH.
    pub fn program(&self, name: &str, script: &str) -> &Self {
        let path = self.root.join("bin").join(name);
        // Writing through a link would overwrite a real program, such as git.
        if path.is_symlink() {
            fs::remove_file(&path).unwrap();
        }
        // A child process writes the file. If this process wrote it, a child of another test could
        // inherit the open file, and the system refuses to execute a file that is open for writing.
        let text = format!("#!/bin/sh\n{script}\n");
        let mut write = Command::new("/bin/sh");
        write.args(["-c", r#"printf %s "$1" > "$0""#]).arg(&path).arg(text);
        assert!(write.status().unwrap().success());
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        self
    }

    /// Returns a command that runs in the project, with the project's environment and no stdin.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.dir).env_clear().envs(&self.env).stdin(Stdio::null());
        command
    }

    /// Runs orca-flow to its end.
    pub fn flow(&self, args: &[&str]) -> Ran {
        self.command(BIN).args(args).output().unwrap().into()
    }

    /// Runs git, which must succeed, and returns its trimmed output.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        let ran = Ran::from(self.command("git").args(args).output().unwrap());
        ran.exits(0).stdout.trim_end().to_owned()
    }

    /// Commits every file.
    pub fn commit(&self, message: &str) -> &Self {
        self.git(&["add", "-A"]);
        // Without this setting, each commit starts a further git process in the background.
        self.git(&["-c", "maintenance.auto=false", "commit", "-q", "--allow-empty", "-m", message]);
        self
    }
}
