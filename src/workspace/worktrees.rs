//! Names, creates and finds the worktrees that runs work in.

use std::path::{Path, PathBuf};

use chrono::{DateTime, Local};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::lock::FileLock;
use super::{Result, Workspace, disk};
use crate::git::CommitId;
use crate::util::error::UserError;

const SLUG_LENGTH: usize = 24;
const MAX_LISTED: usize = 8;

/// The format of the time in the name of a run or a worktree.
pub(super) const TIME_IN_NAMES: &str = "%Y%m%d-%H%M%S";

/// Returns `flow-<slug>-<time>`, the name of a run's worktree and branch.
pub(crate) fn run_name(objective: &str, now: DateTime<Local>) -> String {
    let letters = objective.nfd().filter(|c| !is_combining_mark(*c)).flat_map(char::to_lowercase);
    let mut slug = String::new();
    for c in letters.map(|c| if c == 'đ' { 'd' } else { c }) {
        if slug.len() == SLUG_LENGTH {
            break;
        } else if c.is_ascii_alphanumeric() {
            slug.push(c);
        } else if !slug.is_empty() && !slug.ends_with('-') {
            slug.push('-');
        }
    }
    let slug = if slug.is_empty() { "run" } else { slug.trim_end_matches('-') };
    format!("flow-{slug}-{}", now.format(TIME_IN_NAMES))
}

impl Workspace {
    /// Returns `<repo>.flow`, beside the main checkout. Inside it, tools would see every file twice.
    pub(super) fn worktrees_folder(&self) -> PathBuf {
        self.main_checkout().with_added_extension("flow")
    }

    /// Git fails on a worktree that another git has half added, so they are added one at a time.
    pub(super) fn lock_worktree_list(&self) -> Result<FileLock> {
        self.prepare_state()?;
        Ok(FileLock::wait(&self.state_dir().join("worktrees.lock"))?)
    }

    /// Adds a worktree on a new branch from `commit`. A name that is taken gets a number.
    pub fn create_worktree(&self, name: &str, commit: &CommitId) -> Result<PathBuf> {
        let _list = self.lock_worktree_list()?;
        let folder = self.worktrees_folder();
        let mut free = name.to_owned();
        for number in 2.. {
            if !disk::exists(&folder.join(&free)) {
                break;
            }
            free = format!("{name}-{number}");
        }
        let path = folder.join(&free);
        self.git().add_worktree(&path, commit, &free)?;
        Ok(path)
    }

    /// Returns the folder that `name:x`, `branch:x`, `path:x`, `.` or a bare path stands for.
    /// A relative path starts at the current folder.
    pub fn find_worktree(&self, selector: &str) -> Result<PathBuf> {
        let (kind, value) = selector
            .split_once(':')
            .filter(|(kind, _)| matches!(*kind, "name" | "branch" | "path"))
            .unwrap_or(("", selector));
        if matches!(kind, "" | "path") {
            if value == "." {
                return Ok(self.root().to_owned());
            } else if Path::new(value).is_dir() {
                return Ok(Self::discover(value, self.artifacts_dir())?.root().to_owned());
            }
        }
        let all = if self.is_git() { self.git().worktrees()? } else { Vec::new() };
        let branch = value.strip_prefix("refs/heads/").unwrap_or(value);
        let mut found: Vec<_> = all
            .iter()
            .filter(|w| matches!(kind, "" | "name") && w.path.file_name() == Some(value.as_ref()))
            .collect();
        if found.is_empty() && kind != "path" {
            found.extend(all.iter().filter(|w| w.branch.as_deref() == Some(branch)));
        }
        let problem = match found[..] {
            [one] => return Ok(one.path.clone()),
            [] => "no worktree matches",
            _ => "more than one worktree matches",
        };
        let choices = if found.is_empty() { all.iter().collect() } else { found };
        let mut message = format!("{problem} {selector:?}; pass --worktree with a folder's path");
        for choice in choices.iter().take(MAX_LISTED) {
            let branch = choice.branch.as_deref().unwrap_or("detached");
            message += &format!("\n  path:{} ({branch})", choice.path.display());
        }
        if choices.len() > MAX_LISTED {
            message += &format!("\n  and {} more", choices.len() - MAX_LISTED);
        }
        Err(UserError::new(message).into())
    }
}

#[cfg(test)]
mod tests {
    use chrono::TimeZone;

    use super::*;

    #[test]
    fn a_name_holds_a_short_plain_slug_and_the_time() {
        let now = Local.with_ymd_and_hms(2026, 3, 4, 15, 6, 7).unwrap();
        assert_eq!(run_name(" Đăng nhập: $(now)!", now), "flow-dang-nhap-now-20260304-150607");
        assert_eq!(run_name("日本語", now), "flow-run-20260304-150607");
        let long = run_name("Build a login page with passkeys", now);
        assert_eq!(long, "flow-build-a-login-page-with-20260304-150607");
    }
}
