//! Keeps a file with added MCP servers out of the commits that an agent makes during its turn.

use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use fs_err as fs;
use serde::{Deserialize, Serialize};

use crate::agents::Result;
use crate::git::{self, Git, Tracking};
use crate::util::error::{OkOrLog, UserError};

const SKIP: &str = "--skip-worktree";

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Hiding {
    /// There is no repository, or the user already hides the file.
    #[default]
    Nothing,
    /// A tracked file is marked in the index, so that git ignores its changes.
    SkipWorktree,
    /// An untracked file is listed in git's `info/exclude`, which all worktrees share.
    Exclude { list: PathBuf, lines: String },
}

impl Hiding {
    pub(crate) fn choose(worktree: &Path, file: &str) -> git::Result<Self> {
        let git = Git::new(worktree);
        Ok(match git.tracking_of(file)? {
            Tracking::SkippedOrUnmerged => Self::Nothing,
            Tracking::Tracked => Self::SkipWorktree,
            Tracking::Untracked => {
                let (list, pattern) = git.exclude_file_and_pattern(file)?;
                let id = uuid::Uuid::new_v4().simple();
                let lines = format!("\n# orca-flow, while a step runs ({id})\n{pattern}\n");
                Self::Exclude { list, lines }
            }
        })
    }

    pub(crate) fn hide(&self, worktree: &Path, file: &str) -> Result<()> {
        match self {
            Self::Nothing => Ok(()),
            Self::SkipWorktree => update_index(worktree, file, SKIP),
            Self::Exclude { list, lines } => Ok(replace_lines(list, lines, lines)?),
        }
    }

    pub(crate) fn undo(&self, worktree: &Path, file: &str) -> Result<()> {
        match self {
            Self::Nothing => Ok(()),
            Self::SkipWorktree => update_index(worktree, file, "--no-skip-worktree"),
            Self::Exclude { list, lines } => Ok(replace_lines(list, lines, "")?),
        }
    }
}

fn update_index(worktree: &Path, file: &str, flag: &str) -> Result<()> {
    let git = Git::new(worktree);
    let change = if flag == SKIP { Git::set_skip_worktree } else { Git::clear_skip_worktree };
    // An agent may have removed the file from the index, and then there is nothing to change.
    let is_untracked = || git.tracking_of(file).ok_or_log() == Some(Tracking::Untracked);
    if change(&git, file).ok_or_log().is_some() || is_untracked() {
        return Ok(());
    }
    let problem = format!("`git update-index {flag} {file}` failed in {}", worktree.display());
    Err(UserError::new(problem).hint("try again once no other git command is running there").into())
}

/// Removes `old` and appends `new`. It edits in place, because worktrees lock the file itself.
fn replace_lines(list: &Path, old: &str, new: &str) -> io::Result<()> {
    list.parent().map(fs::create_dir_all).transpose()?;
    let mut file = fs::File::options().read(true).write(true).create(true).open(list)?;
    file.lock()?;
    let mut text = String::new();
    file.read_to_string(&mut text)?;
    let text = text.replace(old, "") + new;
    file.rewind()?;
    file.write_all(text.as_bytes())?;
    file.set_len(text.len() as u64)
}
