//! Reads trees, and makes new trees and commits.

use std::env::temp_dir;
use std::path::Path;

use tempfile::TempDir;

use super::command::text;
use super::{CommitId, Git, Result, TreeId};

/// What a tree holds at one path.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TreeEntry {
    mode: String,
    id: String,
}

impl TreeEntry {
    /// Returns `None` for the mode with which git says that nothing is at the path.
    pub(super) fn parse(mode: &str, id: &str) -> Option<Self> {
        if mode == "000000" { None } else { Some(Self { mode: mode.into(), id: id.into() }) }
    }

    pub(super) fn is_repository(&self) -> bool {
        self.mode == "160000"
    }
}

/// Puts `entry` at a path, or deletes the path if `entry` is `None`.
pub(crate) struct TreeEdit {
    pub raw_path: Vec<u8>,
    pub entry: Option<TreeEntry>,
}

impl Git {
    pub(crate) fn files_in(&self, tree: &TreeId) -> Result<Vec<String>> {
        self.paths(&["ls-tree", "-r", "-z", "--name-only", tree.as_str()])
    }

    /// Returns whether `revision` has a file or a folder at `path`, which may be absolute.
    pub(crate) fn has_path(&self, revision: &str, path: &str) -> Result<bool> {
        Ok(!self.run(&["ls-tree", "--name-only", revision, "--", path])?.is_empty())
    }

    /// Returns a file's text without its last line breaks. Fails if `tree` has no such file.
    pub(crate) fn file_text(&self, tree: &TreeId, path: &str) -> Result<String> {
        self.run(&["cat-file", "blob", &format!("{tree}:{path}")])
    }

    /// Returns the bytes that a checkout would write for `entry` at `path`.
    pub(crate) fn checked_out_content(&self, entry: &TreeEntry, path: &str) -> Result<Vec<u8>> {
        self.bytes(&["cat-file", "--filters", &format!("--path={path}"), &entry.id])
    }

    /// Returns `tree` with the edits made. A temporary index is kept in the folder `dir`.
    pub(crate) fn edit(&self, tree: &TreeId, edits: Vec<TreeEdit>, dir: &Path) -> Result<TreeId> {
        let mut lines = Vec::new();
        for TreeEdit { raw_path, entry } in edits {
            let header = match entry {
                Some(TreeEntry { mode, id }) => format!("{mode} {id}\t"),
                // Mode 0 deletes the path. The id is not used, but it must be well formed.
                None => format!("0 {tree}\t"),
            };
            lines.extend([header.as_bytes(), &raw_path, b"\0"].concat());
        }
        let (git, _index_folder) = self.with_temporary_index(tree.as_str(), dir)?;
        git.feed(&["update-index", "-z", "--index-info"], &lines)?;
        git.write_tree()
    }

    /// Writes the files of `tree` into the empty `folder`, but takes `paths` from `other`.
    pub(crate) fn export(
        &self,
        tree: &TreeId,
        other: &TreeId,
        paths: &[String],
        folder: &Path,
    ) -> Result<()> {
        let (git, _index_folder) = self.with_temporary_index(tree.as_str(), &temp_dir())?;
        git.reset_paths(other, paths)?;
        git.run(&["checkout-index", "-a", &format!("--prefix={}/", folder.display())]).map(drop)
    }

    /// Returns a git whose index holds the files of `revision`, and the folder of that index.
    fn with_temporary_index(&self, revision: &str, dir: &Path) -> Result<(Git, TempDir)> {
        let folder = TempDir::new_in(dir).map_err(|cause| self.io_error(cause))?;
        let git = self.with_index(&folder.path().join("index"));
        git.run(&["read-tree", revision])?;
        Ok((git, folder))
    }

    /// Makes an unsigned commit that is on no branch.
    pub(crate) fn commit_tree(
        &self,
        tree: &TreeId,
        parents: &[&CommitId],
        message: &str,
    ) -> Result<CommitId> {
        let mut args = vec!["commit-tree", "--no-gpg-sign", "-m", message, tree.as_str()];
        args.extend(parents.iter().flat_map(|parent| ["-p", parent.as_str()]));
        self.run(&args).map(CommitId::new)
    }

    /// Returns a git whose commits have this date, so that the same commit always has the same id.
    pub(crate) fn with_commit_date(&self, epoch_seconds: i64) -> Self {
        let date = format!("@{epoch_seconds} +0000");
        self.clone().env("GIT_AUTHOR_DATE", &date).env("GIT_COMMITTER_DATE", &date)
    }

    /// Makes a commit on top of `base` that adds one file. No checkout and no branch changes.
    pub(crate) fn commit_new_file(
        &self,
        base: &CommitId,
        path: &str,
        content: &str,
        message: &str,
    ) -> Result<CommitId> {
        let store = ["hash-object", "-w", "--stdin", "--path", path];
        let blob = text(&self.feed(&store, content.as_bytes())?);
        let (git, _index_folder) = self.with_temporary_index(base.as_str(), &temp_dir())?;
        git.run(&["update-index", "--add", "--cacheinfo", "100644", blob.trim(), path])?;
        self.commit_tree(&git.write_tree()?, &[base], message)
    }

    /// Commits these files, and nothing else that the user has staged. Git must know each file.
    /// The user's hooks and signing apply.
    pub(crate) fn commit_paths(&self, paths: &[String], message: &str) -> Result<()> {
        self.run_on_paths(&["commit", "--only", "--message", message], paths)
    }

    /// Makes the folder a repository with one commit of all its files. `settings` have the form
    /// `name=value`, and hold for these commands only.
    pub(crate) fn init_with_commit(&self, settings: &[&str], message: &str) -> Result<()> {
        let settings: Vec<&str> = settings.iter().flat_map(|setting| ["-c", setting]).collect();
        let run = |command: &[&str]| self.run(&[&settings, command].concat()).map(drop);
        run(&["init", "-q"])?;
        run(&["add", "-f", "."])?;
        run(&["commit", "-q", "-m", message])
    }
}
