//! Refs of our own, which keep a run's trees from `git gc`.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Stdio};

use super::error::{At, Result};
use crate::git::Git;

pub(super) const NAMESPACE: &str = "refs/orca-flow";
const ARGS: [&str; 2] = ["update-ref", "--stdin"];

/// Writes all of a run's refs through one git process.
pub(super) struct Refs {
    git: Git,
    prefix: String,
    kept: HashSet<String>,
    writer: Option<Child>,
}

impl Refs {
    pub fn new(git: Git, run: &str) -> Self {
        Self { git, prefix: format!("{NAMESPACE}/{run}"), kept: HashSet::new(), writer: None }
    }

    pub fn keep(&mut self, tree: &str) -> Result<()> {
        if !self.kept.contains(tree) {
            self.set(&format!("trees/{tree}"), tree)?;
            self.kept.insert(tree.to_owned());
        }
        Ok(())
    }

    /// Points the run's ref `name` at `object`, and gives the ref's full name.
    pub fn set(&mut self, name: &str, object: &str) -> Result<String> {
        let name = format!("{}/{name}", self.prefix);
        let request = format!("start\nupdate {name} {object}\ncommit\n");
        let mut writer = match self.writer.take() {
            Some(writer) => writer,
            None => {
                let mut command = self.git.command(&ARGS)?;
                command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
                command.spawn().at(self.git.dir())?
            }
        };
        if ask(&mut writer, &request).is_ok() {
            self.writer = Some(writer);
        } else {
            // Ctrl-C ends it too. A git of its own either succeeds or says what is wrong.
            let _ = writer.wait();
            self.git.feed(&ARGS, request.as_bytes())?;
        }
        Ok(name)
    }
}

fn ask(writer: &mut Child, request: &str) -> io::Result<()> {
    let gone = || io::Error::from(io::ErrorKind::BrokenPipe);
    writer.stdin.as_mut().ok_or_else(gone)?.write_all(request.as_bytes())?;
    let mut replies = BufReader::new(writer.stdout.as_mut().ok_or_else(gone)?).lines();
    let committed = replies.find(|line| line.as_ref().map_or(true, |line| line == "commit: ok"));
    committed.ok_or_else(gone)?.map(drop)
}

impl Drop for Refs {
    fn drop(&mut self) {
        // Waiting closes its stdin, which ends it.
        let _ = self.writer.as_mut().map(Child::wait);
    }
}
