//! Lists, writes and deletes local branches and other refs.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Stdio};

use super::{CommitId, Git, Result};
use crate::util::error::OkOrLog;

const UPDATE_REF: [&str; 2] = ["update-ref", "--stdin"];

impl Git {
    /// Returns the branch that is checked out, or `None` if HEAD is detached.
    pub(crate) fn current_branch(&self) -> Option<String> {
        let name = self.run(&["symbolic-ref", "-q", "HEAD"]).ok()?;
        name.strip_prefix("refs/heads/").map(str::to_owned)
    }

    pub(crate) fn is_valid_branch_name(&self, name: &str) -> bool {
        self.run(&["check-ref-format", "--branch", name]).is_ok()
    }

    /// Fails if the branch exists.
    pub(crate) fn create_branch(&self, name: &str, commit: &CommitId) -> Result<()> {
        self.run(&["branch", name, commit.as_str()]).map(drop)
    }

    /// Creates a branch at HEAD, with no upstream, and checks it out.
    pub(crate) fn switch_to_new_branch(&self, name: &str) -> Result<()> {
        self.run(&["switch", "--no-track", &format!("--create={name}")]).map(drop)
    }

    /// Deletes a branch and its settings, merged or not. Fails if it is missing or checked out.
    pub(crate) fn delete_branch(&self, name: &str) -> Result<()> {
        self.run(&["branch", "-D", name]).map(drop)
    }

    /// Lists the full names of the refs that start with `prefix`.
    pub(crate) fn refs_under(&self, prefix: &str) -> Result<Vec<String>> {
        self.lines(&["for-each-ref", "--format=%(refname)", prefix])
    }

    /// Returns the short name of the first ref that matches a pattern such as `refs/heads/*/x`.
    pub(crate) fn first_ref_matching(&self, patterns: &[String]) -> Result<Option<String>> {
        let mut args = vec!["for-each-ref", "--count=1", "--format=%(refname:short)"];
        args.extend(patterns.iter().map(String::as_str));
        Ok(self.lines(&args)?.pop())
    }

    /// Deletes refs by their full names. A missing ref is no error.
    pub(crate) fn delete_refs(&self, names: &[String]) -> Result<()> {
        let request: String = names.iter().map(|name| format!("delete {name}\n")).collect();
        self.feed(&UPDATE_REF, request.as_bytes()).map(drop)
    }
}

/// Writes any number of refs through one git process, which starts with the first ref.
pub(crate) struct RefWriter {
    git: Git,
    process: Option<Child>,
}

impl RefWriter {
    pub(crate) fn new(git: Git) -> Self {
        // In a partial clone, git would fetch a missing object, and might ask for a passphrase.
        Self { git: git.env("GIT_NO_LAZY_FETCH", "1"), process: None }
    }

    /// Points the ref with this full name at the object with this id.
    pub(crate) fn set(&mut self, name: &str, id: &str) -> Result<()> {
        let mut process = match self.process.take() {
            Some(process) => process,
            None => self.git.spawn(&UPDATE_REF, Stdio::null())?,
        };
        let request = format!("start\nupdate {name} {id}\ncommit\n");
        if transact(&mut process, &request).is_ok() {
            self.process = Some(process);
            return Ok(());
        }
        // The process may have been killed. A new one either succeeds or says what is wrong.
        process.wait().ok_or_log();
        self.git.feed(&UPDATE_REF, request.as_bytes()).map(drop)
    }
}

/// Sends one transaction, and waits until git has committed it.
fn transact(process: &mut Child, request: &str) -> io::Result<()> {
    if let (Some(stdin), Some(stdout)) = (&mut process.stdin, &mut process.stdout) {
        stdin.write_all(request.as_bytes())?;
        for reply in BufReader::new(stdout).lines() {
            if reply? == "commit: ok" {
                return Ok(());
            }
        }
    }
    Err(io::ErrorKind::BrokenPipe.into())
}

impl Drop for RefWriter {
    fn drop(&mut self) {
        // `wait` closes git's stdin, and git then exits.
        if let Some(process) = &mut self.process {
            process.wait().ok_or_log();
        }
    }
}
