//! Side worktrees: one for each worker of a step that fans out.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::WorkerWorktree;
use super::checkpoints::Checkpoints;
use super::diff::{Change, changes};
use super::disk::{self, guard};
use super::error::{Error, Result};
use super::runs::RunDir;
use super::submodules;
use crate::git::Git;
use crate::git::TreeId;

/// What [`Checkpoints::remove_worker_worktree`] does about work that was never merged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Discard {
    /// The worktree stays.
    IfMerged,
    /// The work becomes a commit under a ref of ours.
    KeepingRef,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Removal {
    Removed,
    /// It is gone, and this ref holds its work.
    Saved(String),
    /// It is still there, because it holds work that is nowhere else.
    Kept,
}

/// What is known of a side worktree. A worktree without a record was never handed out.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Record {
    pub worker_worktree: WorkerWorktree,
    /// Its tree when it was last merged.
    pub merged: Option<String>,
    /// The files of the conflict that gave it its present base.
    pub conflicts: Vec<String>,
    /// The copies of conflicting versions that were put in it.
    pub copies: Vec<String>,
    /// Its removal has begun, so what is left on disk means nothing.
    pub removed: bool,
    /// The ref that holds its work.
    pub saved: Option<String>,
}

impl Record {
    pub fn new(worker_worktree: WorkerWorktree) -> Self {
        let (conflicts, copies) = (Vec::new(), Vec::new());
        Self { worker_worktree, merged: None, conflicts, copies, removed: false, saved: None }
    }

    /// The tree that its unmerged work is measured from.
    pub fn base(&self) -> &str {
        self.merged.as_deref().unwrap_or(&self.worker_worktree.base)
    }
}

/// Whether any side worktree of `run` is still on disk.
pub(super) fn has_sides(run: &RunDir) -> Result<bool> {
    let folder = run.path.join("sides");
    let mut records = disk::names(&folder)?.into_iter().map(|name| folder.join(name));
    Ok(records.any(|file| {
        matches!(disk::read_json::<Record>(&file), Ok(Some(record)) if record.worker_worktree.path.exists())
    }))
}

impl Checkpoints {
    /// A detached worktree beside the repository, with the same commit and the same uncommitted
    /// work as the run's. Until it is removed, the same name gives the same worktree, as it is.
    pub fn open_worker_worktree(&self, name: &str) -> Result<WorkerWorktree> {
        self.workspace.repo()?;
        let folder = format!("{}-{}", self.run.id, disk::safe_name(name));
        let path = self.workspace.worktrees_folder().join(folder);
        let mut worker_worktree = WorkerWorktree { path, base: TreeId::new("") };
        if let Some(record) = disk::read_json::<Record>(&self.record_file(&worker_worktree))?
            && !record.removed
            && record.worker_worktree.path.is_dir()
        {
            return Ok(record.worker_worktree);
        }
        disk::remove(&self.record_file(&worker_worktree))?;
        if disk::exists(&worker_worktree.path) {
            self.delete(&worker_worktree)?;
        }
        let (tree, head) = match self.main()?.as_mut() {
            Some(main) => (main.snapshots.take(&main.leave)?, main.snapshots.head()),
            None => Default::default(),
        };
        let head = head.map_or_else(|| self.commit(&tree, None), Ok)?;
        {
            let _list = self.workspace.lock_worktree_list()?;
            let path = worker_worktree.path.to_string_lossy();
            // Forced twice, it takes over an entry that a crash left without its folder.
            self.git.run(&[
                "worktree",
                "add",
                "-qff",
                "--detach",
                "--no-checkout",
                &path,
                &head,
            ])?;
        }
        let git = Git::bookkeeping(&worker_worktree.path);
        git.run(&["read-tree", "--reset", "-u", &tree])?;
        submodules::fill(self.workspace.root(), &worker_worktree.path)?;
        git.run(&["reset", "-q"])?;

        // The base is what git sees there, so that nothing it cannot see counts as deleted.
        worker_worktree.base = TreeId::new(tree);
        guard(&self.sides).remove(&worker_worktree.path);
        let snapshots = self.worker_worktree_snapshots(&worker_worktree)?;
        worker_worktree.base = TreeId::new(self.keep(guard(&snapshots).take(&[])?)?);
        disk::write_json(
            &self.record_file(&worker_worktree),
            &Record::new(worker_worktree.clone()),
        )?;
        Ok(worker_worktree)
    }

    /// Removes a side worktree, unless that would lose work. It can be called again.
    pub fn remove_worker_worktree(
        &self,
        worker_worktree: &WorkerWorktree,
        discard: Discard,
    ) -> Result<Removal> {
        let mut record = self.record(worker_worktree)?;
        if !record.removed && worker_worktree.path.is_dir() {
            drop(self.main()?);
            let mut snapshots = self.fresh_snapshots(&worker_worktree.path)?;
            let tree = snapshots.take(&[])?;
            let unmerged = tree != record.base();
            // No tree holds the files of a nested repository, or those that git could not read.
            let nested = changes(&self.git, &record.worker_worktree.base, &tree)?;
            let beyond_git = snapshots.partial
                || nested.iter().any(Change::is_repository)
                || submodules::hold_work(&worker_worktree.path)?;
            if beyond_git || unmerged && discard == Discard::IfMerged {
                return Ok(Removal::Kept);
            }
            if unmerged {
                let commit = self.commit(&tree, snapshots.head().as_deref())?;
                let name = format!(
                    "unmerged/{}-{}",
                    self.worker_worktree_name(worker_worktree),
                    &commit[..8]
                );
                record.saved = Some(guard(&self.refs).set(&name, &commit)?);
            }
        }
        record.removed = true;
        disk::write_json(&self.record_file(worker_worktree), &record)?;
        self.delete(worker_worktree)?;
        Ok(record.saved.map_or(Removal::Removed, Removal::Saved))
    }

    fn delete(&self, worker_worktree: &WorkerWorktree) -> Result<()> {
        guard(&self.sides).remove(&worker_worktree.path);
        disk::remove(&worker_worktree.path)?;
        let _list = self.workspace.lock_worktree_list()?;
        // Git fails only if it has already forgotten the worktree.
        self.git.output(&["worktree", "remove", "-ff", &worker_worktree.path.to_string_lossy()])?;
        let _ = fs::remove_dir(self.workspace.worktrees_folder());
        Ok(())
    }

    pub(super) fn commit(&self, tree: &str, parent: Option<&str>) -> Result<String> {
        let message = format!("Work of orca-flow run {}", self.run.id);
        let mut args = vec!["commit-tree", "--no-gpg-sign", "-m", &message, tree];
        args.extend(parent.into_iter().flat_map(|parent| ["-p", parent]));
        Ok(self.git.run(&args)?)
    }

    pub(super) fn worker_worktree_name(&self, worker_worktree: &WorkerWorktree) -> String {
        let folder = worker_worktree.path.file_name().unwrap_or_default().to_string_lossy();
        folder.strip_prefix(&format!("{}-", self.run.id)).unwrap_or(&folder).to_owned()
    }

    pub(super) fn record_file(&self, worker_worktree: &WorkerWorktree) -> PathBuf {
        self.run
            .path
            .join("sides")
            .join(format!("{}.json", self.worker_worktree_name(worker_worktree)))
    }

    pub(super) fn record(&self, worker_worktree: &WorkerWorktree) -> Result<Record> {
        disk::read_json(&self.record_file(worker_worktree))?.ok_or_else(|| {
            let (path, run) = (worker_worktree.path.display(), &self.run.id);
            Error::Refused(format!("{path} is not a worktree that run {run} made"))
        })
    }
}
