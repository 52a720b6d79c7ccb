//! Reads the files of a tree, and makes changed copies of a tree.

use std::path::Path;

use super::{Git, Result, TreeId};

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
    /// Lists the paths of all files in `tree`.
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

    /// Returns `tree` with `edits` applied.
    pub(crate) fn edit_tree(
        &self,
        tree: &TreeId,
        edits: impl IntoIterator<Item = TreeEdit>,
    ) -> Result<TreeId> {
        let mut lines = Vec::new();
        for TreeEdit { raw_path, entry } in edits {
            let header = match entry {
                Some(TreeEntry { mode, id }) => format!("{mode} {id}\t"),
                // Mode 0 deletes the path. The id is not used, but it must be well formed.
                None => format!("0 {tree}\t"),
            };
            lines.extend([header.as_bytes(), &raw_path, b"\0"].concat());
        }
        self.in_temporary_index(tree.as_str(), |git| {
            git.feed(&["update-index", "-z", "--index-info"], &lines)?;
            git.write_tree()
        })
    }

    /// Writes the files of `tree` into the empty `folder`, but takes `paths` from `other`.
    pub(crate) fn export(
        &self,
        tree: &TreeId,
        other: &TreeId,
        paths: &[String],
        folder: &Path,
    ) -> Result<()> {
        self.in_temporary_index(tree.as_str(), |git| {
            git.reset_paths(other, paths)?;
            git.run(&["checkout-index", "-a", &format!("--prefix={}/", folder.display())]).map(drop)
        })
    }

    /// Gives `work` a git with a temporary index that holds the files of `revision`.
    pub(super) fn in_temporary_index<T>(
        &self,
        revision: &str,
        work: impl FnOnce(&Git) -> Result<T>,
    ) -> Result<T> {
        let folder = tempfile::tempdir().map_err(|cause| self.io_error(cause))?;
        let git = self.with_index(&folder.path().join("index"));
        git.run(&["read-tree", revision])?;
        work(&git)
    }
}
