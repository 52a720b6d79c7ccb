//! Reads and changes the index, and compares it with the worktree and the last commit.

use std::collections::HashSet;

use super::command::{fields, text};
use super::{Git, Result, TreeId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tracking {
    Untracked,
    Tracked,
    /// The file is tracked, but it is marked `skip-worktree` or has a merge conflict.
    SkippedOrUnmerged,
}

pub(crate) struct AddReport {
    pub changed_any_file: bool,
    pub changed_ignore_rules: bool,
    /// Git could not read some file or folder.
    pub is_incomplete: bool,
}

const STATUS: [&str; 5] = ["status", "--porcelain", "-z", "--no-renames", "-unormal"];

/// A changed, deleted or new file. A new folder counts as one change, and its path ends with `/`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct UncommittedChange {
    pub path: String,
    pub is_untracked: bool,
}

impl Git {
    /// Lists the tracked files in and below this folder, relative to this folder.
    pub(crate) fn tracked_files(&self) -> Result<Vec<String>> {
        self.paths(&["ls-files", "-z"])
    }

    pub(crate) fn tracking_of(&self, path: &str) -> Result<Tracking> {
        Ok(match self.bytes(&["ls-files", "-t", "--", path])?.first() {
            None => Tracking::Untracked,
            Some(b'H') => Tracking::Tracked,
            Some(_) => Tracking::SkippedOrUnmerged,
        })
    }

    /// Lists the paths of the submodules and other nested repositories in the index.
    pub(crate) fn submodule_paths(&self) -> Result<Vec<String>> {
        let entries = self.paths(&["ls-files", "--stage", "-z"])?;
        let submodules = entries.iter().filter(|entry| entry.starts_with("160000 "));
        Ok(submodules.filter_map(|entry| Some(entry.split_once('\t')?.1.to_owned())).collect())
    }

    /// Tells git to ignore changes to a tracked file.
    pub(crate) fn set_skip_worktree(&self, path: &str) -> Result<()> {
        self.run(&["update-index", "--skip-worktree", "--", path]).map(drop)
    }

    pub(crate) fn clear_skip_worktree(&self, path: &str) -> Result<()> {
        self.run(&["update-index", "--no-skip-worktree", "--", path]).map(drop)
    }

    /// Removes every `assume-unchanged` mark. Git does not look at a file that has this mark.
    pub(crate) fn clear_assume_unchanged(&self) -> Result<()> {
        let listing = self.bytes(&["ls-files", "-vz", "--sparse"])?;
        let entries = listing.split_inclusive(|&byte| byte == 0);
        let marked: Vec<&[u8]> = entries.filter_map(|entry| entry.strip_prefix(b"h ")).collect();
        if !marked.is_empty() {
            let args = ["update-index", "--no-assume-unchanged", "-z", "--stdin"];
            self.feed(&args, &marked.concat())?;
        }
        Ok(())
    }

    pub(crate) fn add_paths(&self, paths: &[String]) -> Result<()> {
        self.run_on_paths(&["add"], paths)
    }

    /// Adds files even if they are ignored or outside a sparse checkout.
    pub(crate) fn force_add_paths(&self, paths: &[String]) -> Result<()> {
        self.run_on_paths(&["add", "-f", "--sparse"], paths)
    }

    /// Brings the index up to date with the worktree, except for the paths to `skip`.
    pub(crate) fn add_all<'a>(&self, skip: impl Iterator<Item = &'a String>) -> Result<AddReport> {
        let pathspecs: Vec<_> = skip.map(|path| format!(":(exclude,literal){path}")).collect();
        let mut args = vec!["add", "-Av", "--sparse", "--ignore-errors"];
        args.extend(pathspecs.iter().map(String::as_str));
        let output = self.output(&args)?;
        let stderr = text(&output.stderr);
        // Status 1 means that git skipped a path: an unreadable file, an empty nested repository,
        // an ignored path, or a file that it could not store. Only the message tells these apart.
        if !matches!(output.status.code(), Some(0 | 1)) || stderr.contains("into database") {
            return Err(self.failure(&args, &output));
        }
        Ok(AddReport {
            changed_any_file: !output.stdout.is_empty(),
            changed_ignore_rules: text(&output.stdout).contains(".gitignore'"),
            is_incomplete: stderr.contains("error: ") || stderr.contains("could not open"),
        })
    }

    /// Removes a file or a folder from the index, if it is there. The worktree does not change.
    pub(crate) fn remove_from_index(&self, path: &str) -> Result<()> {
        let path = format!(":(literal){path}");
        self.run(&["rm", "-rfq", "--cached", "--sparse", "--ignore-unmatch", &path]).map(drop)
    }

    /// Makes these paths in the index as they are in `tree`.
    pub(crate) fn reset_paths(&self, tree: &TreeId, paths: &[String]) -> Result<()> {
        // Without any path, git would move the branch.
        if paths.is_empty() {
            return Ok(());
        }
        self.run_on_paths(&["reset", "-q", tree.as_str()], paths)
    }

    /// Makes the index match the commit that is checked out. The worktree does not change.
    pub(crate) fn unstage_all(&self) -> Result<()> {
        self.run(&["reset", "-q"]).map(drop)
    }

    pub(crate) fn write_tree(&self) -> Result<TreeId> {
        self.run(&["write-tree"]).map(TreeId::new)
    }

    /// Makes the index and the files match `tree`, whatever they hold.
    pub(crate) fn check_out(&self, tree: &TreeId) -> Result<()> {
        self.run(&["read-tree", "--reset", "-u", tree.as_str()]).map(drop)
    }

    /// Changes the files from `from`, which the index holds, to `to`. If a file that must change
    /// differs from the index, git fails before it writes anything.
    pub(crate) fn switch_files(&self, from: &TreeId, to: &TreeId) -> Result<()> {
        // A change that a sparse checkout hides would be only in the index, and so be lost.
        let args = ["read-tree", "-m", "-u", "--no-sparse-checkout", from.as_str(), to.as_str()];
        self.run(&args).map(drop)
    }

    /// Returns those of `raw_paths` that are untracked and ignored.
    pub(crate) fn ignored_among(&self, raw_paths: &[&[u8]]) -> Result<HashSet<Vec<u8>>> {
        let list: Vec<u8> = raw_paths.iter().flat_map(|path| [path, &b"\0"[..]].concat()).collect();
        let output = self.output_with(&["check-ignore", "-z", "--stdin"], &list)?;
        Ok(fields(&output.stdout).map(<[u8]>::to_vec).collect())
    }

    pub(crate) fn uncommitted_changes(&self) -> Result<Vec<UncommittedChange>> {
        let mut changes = Vec::new();
        for (state, path) in self.paths(&STATUS)?.iter().filter_map(|l| l.split_at_checked(3)) {
            changes.push(UncommittedChange { path: path.into(), is_untracked: state == "?? " });
        }
        Ok(changes)
    }

    /// Returns whether `git status` shows a change that is not in the folder `excluded`.
    pub(crate) fn has_changes_outside(&self, excluded: &str) -> Result<bool> {
        Ok(!self.run(&["status", "--porcelain", "--", ".", &format!(":!{excluded}")])?.is_empty())
    }

    /// Lists the files and folders that match an ignore rule, without what those folders hold.
    pub(crate) fn paths_matching_ignore_rules(&self) -> Result<Vec<String>> {
        let lines = self.paths(&[&STATUS[..], &["--ignored=matching"]].concat())?;
        let paths = lines.iter().filter_map(|line| line.strip_prefix("!! "));
        Ok(paths.map(|path| path.trim_end_matches('/').to_owned()).collect())
    }

    /// Returns whether a submodule has changed or untracked files.
    pub(crate) fn has_changes_in_submodules(&self) -> Result<bool> {
        let args = ["status", "--porcelain=v2", "-z", "--no-renames", "--ignore-submodules=none"];
        // In `1 .M S.MU`, S marks a submodule, M its modified files and U its untracked files.
        let has_changes = |line: &[u8]| match *line {
            [b'1', _, _, _, _, b'S', _, modified, untracked, ..] => [modified, untracked] != *b"..",
            _ => false,
        };
        Ok(fields(&self.bytes(&args)?).any(has_changes))
    }
}
