//! Turns a worktree into a git tree. A private index keeps the user's index unchanged.

use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use fs_err::File;

use super::{Error, Result, RunDir, Workspace, disk};
use crate::git::{self, AddReport, CommitId, Git, GitDirs, TreeId};
use crate::util::error::OkOrLog;

/// Git fails if a file is deleted while git reads its folder, and workers delete files at any time.
const MAX_TRIES: usize = 4;

/// What the private index was copied from.
#[derive(PartialEq)]
enum UserIndex {
    Missing,
    Present { size: u64, modified: Option<SystemTime> },
}

impl UserIndex {
    fn of(metadata: io::Result<Metadata>) -> Self {
        let Ok(found) = metadata else { return Self::Missing };
        Self::Present { size: found.len(), modified: found.modified().ok() }
    }
}

/// Takes snapshots of one worktree. The private index starts as a copy of the user's index, so git
/// reads only the files that have changed.
pub(super) struct Snapshots {
    /// Runs with the private index.
    pub git: Git,
    dirs: GitDirs,
    artifacts_dir: String,
    index: PathBuf,
    /// `None` if the private index must be copied again.
    copied_from: Option<UserIndex>,
    /// The files that hold orca-flow's temporary additions. They are taken from `previous`.
    pub excluded: Vec<String>,
    /// The tree of the last snapshot.
    pub previous: Option<TreeId>,
    /// Git could not read some file or folder for the last snapshot.
    pub is_incomplete: bool,
}

impl Snapshots {
    /// The private index is created in the run's folder when it is first needed.
    pub(crate) fn new(git: &Git, dirs: GitDirs, workspace: &Workspace, run: &RunDir) -> Self {
        let index = run.path.join(disk::temporary_name());
        Self {
            git: git.with_index(&index),
            dirs,
            artifacts_dir: workspace.artifacts_dir().to_owned(),
            index,
            copied_from: None,
            excluded: Vec::new(),
            previous: None,
            is_incomplete: false,
        }
    }

    /// Returns the tree of all tracked files, and of all other files that are not ignored.
    pub(crate) fn take(&mut self) -> Result<TreeId> {
        let mut tries = 1;
        loop {
            let result = self.try_take();
            match &result {
                Ok(tree) => self.previous = Some(tree.clone()),
                Err(_) => self.copied_from = None,
            }
            if tries == MAX_TRIES || !matches!(result, Err(Error::Git(git::Error::Failed { .. }))) {
                return result;
            }
            tries += 1;
        }
    }

    /// Usually starts one git process, and a second one if a file has changed.
    fn try_take(&mut self) -> Result<TreeId> {
        // The user's index says which ignored files are tracked, so the private index follows it.
        let user_index = UserIndex::of(self.dirs.own.join("index").metadata());
        if self.copied_from == Some(user_index) {
            let report = self.add_all()?;
            if let Some(previous) = &self.previous
                && !report.changed_any_file
            {
                return Ok(previous.clone());
            }
            // Files that have just become ignored would stay in the private index for ever.
            if !report.changed_ignore_rules {
                return Ok(self.git.write_tree()?);
            }
        }
        self.copy_user_index()?;
        self.add_all()?;
        Ok(self.git.write_tree()?)
    }

    fn copy_user_index(&mut self) -> Result<()> {
        disk::remove(&self.index)?;
        // This lock can only be left from a git process of orca-flow that was killed.
        disk::remove(&self.index.with_added_extension("lock"))?;
        let mut copied_from = UserIndex::Missing;
        if let Some(mut source) = disk::optional(File::open(self.dirs.own.join("index")))? {
            let mut copy = File::create(&self.index)?;
            io::copy(&mut source, &mut copy)?;
            // Git uses the time of the index to find the entries that it must not trust.
            copy.set_modified(source.metadata()?.modified()?)?;
            copied_from = UserIndex::of(source.metadata());
        }
        self.git.clear_assume_unchanged()?;
        self.git.remove_from_index(&self.artifacts_dir)?;
        if let Some(previous) = &self.previous {
            self.git.reset_paths(previous, &self.excluded)?;
        }
        self.copied_from = Some(copied_from);
        Ok(())
    }

    fn add_all(&mut self) -> Result<AddReport> {
        let report = self.git.add_all(self.excluded.iter().chain([&self.artifacts_dir]))?;
        self.is_incomplete = report.is_incomplete;
        Ok(report)
    }

    /// Returns the present tree, with the ignored files that a switch to `target` would overwrite.
    pub(crate) fn take_before_switch_to(&mut self, target: &TreeId) -> Result<TreeId> {
        let tree = self.take()?;
        let root = self.git.dir();
        let is_file = |path: &Path| path.symlink_metadata().is_ok_and(|found| !found.is_dir());
        let mut overwritten = Vec::new();
        for added in self.git.changes(&tree, target)?.iter().filter(|change| change.old.is_none()) {
            let path = added.path();
            // A file may also be where `target` has a folder, or a folder where it has a file.
            if let Some(file) = Path::new(&path).ancestors().find(|part| is_file(&root.join(part)))
            {
                overwritten.extend(disk::with_slashes(file));
            } else if root.join(&path).is_dir() && !added.is_repository() {
                overwritten.push(path);
            }
        }
        if overwritten.is_empty() {
            return Ok(tree);
        }
        self.copied_from = None;
        self.git.force_add_paths(&overwritten)?;
        Ok(self.git.write_tree()?)
    }

    /// Changes the files from `from`, which is the last snapshot, to `to`. If one of those files
    /// has changed since the snapshot, git fails before it writes anything.
    pub(crate) fn switch_files(&mut self, from: &TreeId, to: &TreeId) -> Result<()> {
        self.copied_from = None;
        Ok(self.git.switch_files(from, to)?)
    }

    /// Returns the commit that is checked out.
    pub(crate) fn head(&self) -> Option<CommitId> {
        // Reading files nearly always works, and one more process would double a checkpoint's cost.
        self.dirs.read_head().or_else(|| self.git.head().ok())
    }
}

impl Drop for Snapshots {
    fn drop(&mut self) {
        disk::remove(&self.index).ok_or_log();
    }
}
