//! Keeping a file with our additions out of the commits that an agent makes meanwhile.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};

use crate::agents::{Error, Result};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Hiding {
    /// There is no git, or the user hides the file already.
    Nothing,
    /// A tracked file: the index is told not to look at it.
    SkipWorktree,
    /// An untracked file: these lines in git's `info/exclude`, which worktrees share.
    Exclude { list: PathBuf, lines: String },
}

fn git(worktree: &Path, args: &[&str]) -> Option<String> {
    let mut command = Command::new("git");
    let output = command.current_dir(worktree).args(args).stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}

impl Hiding {
    pub fn choose(worktree: &Path, file: &str) -> Self {
        match git(worktree, &["ls-files", "-t", "--", file]).as_deref() {
            Some(listed) if listed.starts_with('H') => Self::SkipWorktree,
            Some("") => Self::exclude(worktree, file).unwrap_or(Self::Nothing),
            _ => Self::Nothing,
        }
    }

    fn exclude(worktree: &Path, file: &str) -> Option<Self> {
        let answer = git(worktree, &["rev-parse", "--show-prefix", "--git-path", "info/exclude"])?;
        let (prefix, list) = answer.trim_end().split_once('\n')?;
        let id = uuid::Uuid::new_v4().simple();
        let lines = format!("\n# orca-flow, while a step runs ({id})\n/{prefix}{file}\n");
        Some(Self::Exclude { list: worktree.join(list), lines })
    }

    pub fn apply(&self, worktree: &Path, file: &str, hidden: bool) -> Result<()> {
        match self {
            Self::Nothing => Ok(()),
            Self::Exclude { list, lines } => Ok(edit_list(list, lines, hidden)?),
            Self::SkipWorktree => {
                let flag = if hidden { "--skip-worktree" } else { "--no-skip-worktree" };
                let untracked = || git(worktree, &["ls-files", "--", file]).as_deref() == Some("");
                if git(worktree, &["update-index", flag, "--", file]).is_some() || untracked() {
                    return Ok(());
                }
                Err(Error::from(crate::util::error::UserError::new(format!(
                    "`git update-index {flag} {file}` failed in {}; try again once no other git \
                     command is running there",
                    worktree.display()
                ))))
            }
        }
    }
}

/// Edits in place, because the file itself is the lock between worktrees.
fn edit_list(list: &Path, lines: &str, present: bool) -> io::Result<()> {
    list.parent().map(fs::create_dir_all).transpose()?;
    let mut file =
        File::options().read(true).write(true).create(true).truncate(false).open(list)?;
    file.lock()?;
    let mut text = String::new();
    file.read_to_string(&mut text)?;
    let text = text.replace(lines, "") + if present { lines } else { "" };
    file.rewind()?;
    file.write_all(text.as_bytes())?;
    file.set_len(text.len() as u64)
}
