//! A run's checkpoints: the code as a git tree, and the artifacts as a list of changes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::{panic, thread};

use super::artifacts::{self, Artifacts, files_at};
use super::refs::RunRefs;
use super::snapshots::Snapshots;
use super::{Checkpoint, Result, RunDir, WorkerWorktree, Workspace, disk};
use crate::git::{self, Git, TreeId};
use crate::util::blocking::lock;

/// Takes, compares and restores the checkpoints of one run. Threads may share it.
pub struct Checkpoints {
    pub(super) workspace: Workspace,
    pub(super) run: RunDir,
    pub(super) git: Git,
    pub(super) refs: Mutex<RunRefs>,
    pub(super) artifacts: Mutex<Artifacts>,
    /// The snapshots of the run's own worktree. `None` outside git.
    main: Mutex<Option<Snapshots>>,
    /// The snapshots of each worker worktree, by its path.
    pub(super) workers: Mutex<HashMap<PathBuf, Arc<Mutex<Snapshots>>>>,
}

impl Checkpoints {
    /// Changes nothing on disk. `earlier` is every checkpoint in the run's journal, in order.
    pub fn open<'a>(
        workspace: &Workspace,
        run: &RunDir,
        earlier: impl IntoIterator<Item = &'a Checkpoint>,
    ) -> Result<Self> {
        let mut last = None;
        let files = files_at(earlier.into_iter().inspect(|checkpoint| last = Some(*checkpoint)));
        let git = Git::bookkeeping(workspace.root());
        let main = workspace.repo().ok().map(|dirs| {
            let mut snapshots = Snapshots::new(&git, dirs.clone(), workspace, run);
            snapshots.previous = last.and_then(|checkpoint| checkpoint.tree.clone());
            snapshots
        });
        Ok(Self {
            refs: Mutex::new(RunRefs::new(git.clone(), &run.id)),
            artifacts: Mutex::new(Artifacts::open(workspace, run, last.map(|_| files))?),
            main: Mutex::new(main),
            workers: Mutex::default(),
            workspace: workspace.clone(),
            run: run.clone(),
            git,
        })
    }

    /// Records the artifacts, and the run's worktree or a worker worktree. If the artifacts were
    /// wiped, puts them back first. The files to `skip`, which are absolute or relative to that
    /// worktree, are recorded as they were in its last checkpoint.
    ///
    /// Each checkpoint builds on the last, so the journal must hold them all, in order.
    pub fn take(&self, worker: Option<&WorkerWorktree>, skip: &[PathBuf]) -> Result<Checkpoint> {
        // The artifacts are read while git reads the code. The scan counts only if both succeed.
        let (code, scan) = thread::scope(|scope| {
            let scan = scope.spawn(|| lock(&self.artifacts).scan());
            (self.take_code(worker, skip), scan.join())
        });
        let code = code?;
        let scan = scan.unwrap_or_else(|panic| panic::resume_unwind(panic))?;
        Ok(Checkpoint { artifacts: lock(&self.artifacts).record(scan)?, ..code })
    }

    /// Returns a checkpoint without artifacts.
    fn take_code(&self, worker: Option<&WorkerWorktree>, skip: &[PathBuf]) -> Result<Checkpoint> {
        let take = |snapshots: &mut Snapshots| {
            let root = snapshots.git.dir();
            let relative = |path| disk::with_slashes(root.join(path).strip_prefix(root).ok()?);
            snapshots.excluded = skip.iter().filter_map(relative).collect();
            let tree = self.keep(snapshots.take()?)?;
            Ok(Checkpoint { tree: Some(tree), head: snapshots.head(), artifacts: Vec::new() })
        };
        match worker {
            Some(worker) => take(&mut lock(&*self.worker_snapshots(worker)?)),
            None => self.lock_main()?.as_mut().map_or(Ok(Checkpoint::default()), take),
        }
    }

    /// Returns the present tree of the run's worktree or of a worker worktree. Records nothing, so
    /// it is safe while another process drives the run.
    pub(crate) fn present_tree(&self, worker: Option<&WorkerWorktree>) -> Result<TreeId> {
        self.new_snapshots(worker.map_or(self.workspace.root(), |worker| &worker.path))?.take()
    }

    /// Puts the artifacts back if they were wiped. [`Checkpoints::take`] does this too.
    pub(crate) fn restore_wiped_artifacts(&self) -> Result<()> {
        lock(&self.artifacts).restore_wiped_artifacts()
    }

    /// Returns the file that holds the artifact content with this digest.
    pub fn blob_path(&self, digest: &str) -> PathBuf {
        artifacts::blob_path(&self.run, digest)
    }

    /// Prepares for an attempt: moves `artifact` under `earlier/<label>/`, and creates the folder
    /// that the artifact belongs in. Returns the new path of the old file, also on a second call.
    pub fn set_aside(&self, artifact: &str, label: &str) -> Result<Option<PathBuf>> {
        lock(&self.artifacts).set_aside(artifact, label)
    }

    /// Protects a tree from git's garbage collection until the run is pruned.
    pub(crate) fn keep(&self, tree: TreeId) -> Result<TreeId> {
        lock(&self.refs).keep(&tree)?;
        Ok(tree)
    }

    /// Locks the run's worktree against other threads, and takes back a half-done merge.
    pub(super) fn lock_main(&self) -> Result<MutexGuard<'_, Option<Snapshots>>> {
        let main = lock(&self.main);
        self.undo_unfinished_switch(&self.switch_file())?;
        Ok(main)
    }

    pub(super) fn worker_snapshots(&self, of: &WorkerWorktree) -> Result<Arc<Mutex<Snapshots>>> {
        let mut workers = lock(&self.workers);
        if !workers.contains_key(&of.path) {
            let mut snapshots = self.new_snapshots(&of.path)?;
            snapshots.previous = Some(of.base.clone());
            workers.insert(of.path.clone(), Arc::new(Mutex::new(snapshots)));
        }
        Ok(Arc::clone(&workers[&of.path]))
    }

    /// Returns snapshots of any worktree of the repository, with a new index.
    pub(super) fn new_snapshots(&self, root: &Path) -> Result<Snapshots> {
        let mut dirs = self.workspace.repo()?.clone();
        if root != self.workspace.root() {
            dirs.own = git::git_dir_of(root)?;
        }
        Ok(Snapshots::new(&self.git.in_worktree(root), dirs, &self.workspace, &self.run))
    }
}
