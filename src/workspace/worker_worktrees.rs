//! Creates and removes worker worktrees: one for each item or candidate.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Checkpoints, Result, RunDir, WorkerWorktree, disk};
use crate::git::{self, CommitId, Git, TreeChange, TreeId};
use crate::util::blocking::lock;
use crate::util::error::{OkOrLog, UserError};

/// The folder in a run's folder that holds a [`WorktreeRecord`] for each worker worktree.
const RECORDS: &str = "sides";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Removal {
    Removed,
    /// The worktree is removed, and this ref holds its work.
    Saved(String),
    /// The worktree stays, because it holds work that is nowhere else.
    Kept,
}

/// What is known of a worker worktree. A worktree without a record was never given to a worker.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct WorktreeRecord {
    #[serde(rename = "side")]
    pub worktree: WorkerWorktree,
    /// The worktree's tree when it was last merged.
    pub merged: Option<TreeId>,
    /// The files of the conflict that gave the worktree its present base.
    pub conflicts: Vec<String>,
    /// The copies of conflicting versions that were put in the worktree.
    pub copies: Vec<String>,
    /// The removal has begun, so the files that are left on disk mean nothing.
    pub removed: bool,
    /// The ref that holds the unmerged work.
    pub saved: Option<String>,
}

impl WorktreeRecord {
    pub(crate) fn new(worktree: WorkerWorktree) -> Self {
        let (conflicts, copies) = (Vec::new(), Vec::new());
        Self { worktree, merged: None, conflicts, copies, removed: false, saved: None }
    }

    /// Returns the tree that the unmerged work is measured from.
    pub(crate) fn base(&self) -> &TreeId {
        self.merged.as_ref().unwrap_or(&self.worktree.base)
    }
}

pub(super) fn has_worker_worktrees(run: &RunDir) -> Result<bool> {
    let folder = run.path.join(RECORDS);
    let read = |name: &String| disk::read_json::<WorktreeRecord>(&folder.join(name)).ok_or_log()?;
    Ok(disk::names(&folder)?.iter().filter_map(read).any(|record| record.worktree.path.exists()))
}

impl Checkpoints {
    /// Creates a detached worktree beside the repository, with the commit and the uncommitted work
    /// of the run's worktree. If a worktree of this name exists, returns it as it is.
    pub fn open_worker_worktree(&self, name: &str) -> Result<WorkerWorktree> {
        let folder = format!("{}-{}", self.run.id, disk::safe_name(name));
        let path = self.workspace.worktrees_folder().join(folder);
        if let Some(record) = disk::read_json::<WorktreeRecord>(&self.record_file(&path))?
            && !record.removed
            && record.worktree.path.is_dir()
        {
            return Ok(record.worktree);
        }
        let (tree, head) = match self.lock_main()?.as_mut() {
            Some(main) => (main.take()?, main.head()),
            None => return Err(self.workspace.needs_git().into()),
        };
        let head = head.map_or_else(|| self.commit(&tree, None), Ok)?;
        disk::remove(&self.record_file(&path))?;
        if disk::exists(&path) {
            self.delete(&path)?;
        }
        let list_lock = self.workspace.lock_worktree_list()?;
        self.git.add_empty_worktree(&path, &head)?;
        drop(list_lock);
        let git = self.git.in_worktree(&path);
        git.check_out(&tree)?;
        clone_submodules(self.workspace.root(), &git)?;
        git.unstage_all()?;

        // The base is what git sees there, so that a file that git cannot see is not a deletion.
        lock(&self.workers).remove(&path);
        let mut worktree = WorkerWorktree { path, base: tree };
        let snapshots = self.worker_snapshots(&worktree)?;
        worktree.base = self.keep(lock(&snapshots).take()?)?;
        self.write_record(&WorktreeRecord::new(worktree.clone()))?;
        Ok(worktree)
    }

    /// Removes a worker worktree, unless that would lose work. Unmerged work becomes a commit under
    /// a ref of the run. A second call gives the same result.
    pub fn remove_worker_worktree(&self, worktree: &WorkerWorktree) -> Result<Removal> {
        let path = &worktree.path;
        let mut record = self.read_record(path)?;
        if !record.removed && path.is_dir() {
            // Taking the lock takes back a half-done merge.
            drop(self.lock_main()?);
            let mut snapshots = self.new_snapshots(path)?;
            let tree = snapshots.take()?;
            // No tree holds the files of a nested repository, or those that git could not read.
            let git = self.git.in_worktree(path);
            let changes = self.git.changes(&record.worktree.base, &tree)?;
            let has_work_in_no_tree = snapshots.is_incomplete
                || changes.iter().any(TreeChange::is_repository)
                || has_submodules(path) && git.has_changes_in_submodules()?;
            if has_work_in_no_tree {
                return Ok(Removal::Kept);
            }
            if tree != *record.base() {
                let commit = self.commit(&tree, snapshots.head().as_ref())?;
                let name = format!("unmerged/{}-{commit:.8}", self.worker_worktree_name(path));
                record.saved = Some(lock(&self.refs).set(&name, &commit)?);
            }
        }
        record.removed = true;
        self.write_record(&record)?;
        self.delete(path)?;
        Ok(record.saved.map_or(Removal::Removed, Removal::Saved))
    }

    fn delete(&self, path: &Path) -> Result<()> {
        lock(&self.workers).remove(path);
        disk::remove(path)?;
        let _list = self.workspace.lock_worktree_list()?;
        // Git fails only if it has already forgotten the worktree.
        self.git.remove_worktree(path).ok_or_log();
        // The folder stays if other worktrees are in it.
        std::fs::remove_dir(self.workspace.worktrees_folder()).ok();
        Ok(())
    }

    pub(super) fn commit(&self, tree: &TreeId, parent: Option<&CommitId>) -> git::Result<CommitId> {
        let message = format!("Work of orca-flow run {}", self.run.id);
        self.git.commit_tree(tree, parent.as_slice(), &message)
    }

    pub(super) fn worker_worktree_name(&self, path: &Path) -> String {
        let folder = path.file_name().unwrap_or_default().to_string_lossy();
        folder.strip_prefix(&format!("{}-", self.run.id)).unwrap_or(&folder).to_owned()
    }

    pub(super) fn record_file(&self, path: &Path) -> PathBuf {
        self.run.path.join(RECORDS).join(format!("{}.json", self.worker_worktree_name(path)))
    }

    pub(super) fn read_record(&self, path: &Path) -> Result<WorktreeRecord> {
        disk::read_json(&self.record_file(path))?.ok_or_else(|| {
            let (path, run) = (path.display(), &self.run.id);
            UserError::new(format!("{path} is not a worktree that run {run} made")).into()
        })
    }

    pub(super) fn write_record(&self, record: &WorktreeRecord) -> Result<()> {
        Ok(disk::write_durable_json(&self.record_file(&record.worktree.path), record)?)
    }
}

fn has_submodules(root: &Path) -> bool {
    disk::exists(&root.join(".gitmodules"))
}

/// Git leaves the submodules of a new worktree empty. This clones each submodule that is checked
/// out in `source` from there, with no network.
fn clone_submodules(source: &Path, target: &Git) -> Result<()> {
    if !has_submodules(target.dir()) {
        return Ok(());
    }
    for path in target.submodule_paths()? {
        let submodule = source.join(&path);
        if disk::exists(&submodule.join(".git")) {
            target.clone_shared(&submodule, &path)?;
            clone_submodules(&submodule, &Git::bookkeeping(target.dir().join(path)))?;
        }
    }
    Ok(())
}
