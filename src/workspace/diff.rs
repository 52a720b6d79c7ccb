//! Compares the trees of checkpoints.

use std::path::Path;

use fs_err::File;

use super::{Checkpoints, Result, disk};
use crate::git::{DiffStat, DiffStyle, TreeId};

impl Checkpoints {
    /// Returns the files of `before` that were changed or deleted, and the files that `after` adds.
    pub fn compare(&self, before: &TreeId, after: &TreeId) -> Result<(Vec<String>, Vec<String>)> {
        let (mut altered, mut added) = (Vec::new(), Vec::new());
        for change in self.git.changes(before, after)? {
            let list = if change.old.is_some() { &mut altered } else { &mut added };
            list.push(change.path());
        }
        Ok((altered, added))
    }

    /// Returns the tree that the user's newest stash was made on, and the tree of that stash.
    pub(crate) fn newest_stash(&self) -> Option<(TreeId, TreeId)> {
        Some((self.git.tree_of("refs/stash^").ok()?, self.git.tree_of("refs/stash").ok()?))
    }

    pub fn diffstat(&self, before: &TreeId, after: &TreeId) -> Result<DiffStat> {
        Ok(self.git.diffstat(before, after)?)
    }

    /// Replaces the file `to` with a patch for `git apply`.
    pub fn write_patch(&self, before: &TreeId, after: &TreeId, to: &Path) -> Result<()> {
        disk::replace(to, |temporary| {
            Ok(self.git.diff(before, after, DiffStyle::Patch, &mut File::create(temporary)?)?)
        })
    }
}
