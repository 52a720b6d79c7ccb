//! A run's checkpoints: the code as a git tree, and the artifacts as changes since the last one.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::{fs, panic, thread};

use super::artifacts::{self, Artifacts, files_at};
use super::disk::{self, guard};
use super::error::{At, Result};
use super::layout::{Repo, Workspace};
use super::refs::Refs;
use super::runs::RunDir;
use super::snapshot::Snapshots;
use super::{Checkpoint, WorkerWorktree};
use crate::git::{CommitId, Git, TreeId};

/// Takes, compares and restores the checkpoints of one run. Threads may share it.
pub struct Checkpoints {
    pub(super) workspace: Workspace,
    pub(super) run: RunDir,
    pub(super) git: Git,
    pub(super) refs: Mutex<Refs>,
    pub(super) artifacts: Mutex<Artifacts>,
    /// `None` outside git.
    main: Mutex<Option<Main>>,
    pub(super) sides: Mutex<HashMap<PathBuf, Arc<Mutex<Snapshots>>>>,
}

/// The run's own worktree.
pub(super) struct Main {
    pub snapshots: Snapshots,
    /// The files that held our temporary additions at the last checkpoint.
    pub leave: Vec<String>,
}

impl Checkpoints {
    /// `earlier` is every checkpoint in the run's journal, in order. Opening changes nothing.
    pub fn open<'a>(
        workspace: &Workspace,
        run: &RunDir,
        earlier: impl IntoIterator<Item = &'a Checkpoint>,
    ) -> Result<Self> {
        let mut last = None;
        let files = files_at(earlier.into_iter().inspect(|checkpoint| last = Some(*checkpoint)));
        let main = workspace.repo().ok().map(|repo| {
            let (root, artifacts_dir) = (workspace.root(), workspace.artifacts_dir());
            let mut snapshots = Snapshots::new(root, repo.clone(), artifacts_dir, &run.path);
            snapshots.previous =
                last.and_then(|checkpoint| Some(checkpoint.tree.as_ref()?.to_string()));
            Main { snapshots, leave: Vec::new() }
        });
        let git = Git::bookkeeping(workspace.root());
        Ok(Self {
            refs: Mutex::new(Refs::new(git.clone(), &run.id)),
            artifacts: Mutex::new(Artifacts::open(workspace, run, last.map(|_| files))?),
            main: Mutex::new(main),
            sides: Mutex::default(),
            workspace: workspace.clone(),
            run: run.clone(),
            git,
        })
    }

    /// Records the worktree, or a side worktree, and the artifacts, which it first puts back if
    /// they were wiped. The files in `leave`, absolute or relative to that worktree, stay as they
    /// were in its last checkpoint.
    ///
    /// Each checkpoint builds on the last, so the journal must hold them all, in order.
    pub fn take(
        &self,
        worker_worktree: Option<&WorkerWorktree>,
        leave: &[PathBuf],
    ) -> Result<Checkpoint> {
        // The artifacts are read while git reads the code, and count only if both went well.
        let (code, scan) = thread::scope(|scope| {
            let scan = scope.spawn(|| guard(&self.artifacts).scan());
            (self.take_code(worker_worktree, leave), scan.join())
        });
        let (tree, head) = code?;
        let scan = scan.unwrap_or_else(|panic| panic::resume_unwind(panic))?;
        let (tree, head) = (tree.map(TreeId::new), head.map(CommitId::new));
        Ok(Checkpoint { tree, head, artifacts: guard(&self.artifacts).record(scan)? })
    }

    /// The tree, and the commit that is checked out.
    fn take_code(
        &self,
        worker_worktree: Option<&WorkerWorktree>,
        leave: &[PathBuf],
    ) -> Result<(Option<String>, Option<String>)> {
        let root =
            worker_worktree.map_or(self.workspace.root(), |worker_worktree| &worker_worktree.path);
        let leave: Vec<String> = leave
            .iter()
            .filter_map(|path| disk::slashed(root.join(path).strip_prefix(root).ok()?))
            .collect();
        Ok(if let Some(worker_worktree) = worker_worktree {
            let snapshots = self.worker_worktree_snapshots(worker_worktree)?;
            let mut snapshots = guard(&snapshots);
            (Some(self.keep(snapshots.take(&leave)?)?), snapshots.head())
        } else if let Some(main) = self.main()?.as_mut() {
            main.leave = leave;
            (Some(self.keep(main.snapshots.take(&main.leave)?)?), main.snapshots.head())
        } else {
            (None, None)
        })
    }

    /// The worktree, or a side one, as it is now. It records nothing, so it is safe beside a run.
    pub fn present_tree(&self, worker_worktree: Option<&WorkerWorktree>) -> Result<TreeId> {
        self.fresh_snapshots(
            worker_worktree.map_or(self.workspace.root(), |worker_worktree| &worker_worktree.path),
        )?
        .take(&[])
        .map(TreeId::new)
    }

    /// Puts the artifacts back if they were wiped. [`Checkpoints::take`] does this too.
    pub fn mend(&self) -> Result<()> {
        guard(&self.artifacts).mend()
    }

    /// The file that holds the artifact content with this digest.
    pub fn blob_path(&self, digest: &str) -> PathBuf {
        artifacts::blob_path(&self.run, digest)
    }

    /// Clears the way for an attempt: moves `artifact` under `earlier/<label>/` and creates the
    /// folder that it belongs in. Gives the place of the old file, also when it is called again.
    pub fn set_aside(&self, artifact: &str, label: &str) -> Result<Option<PathBuf>> {
        guard(&self.artifacts).set_aside(artifact, label)
    }

    /// Keeps a tree from git's garbage collection for as long as the run is kept.
    pub fn keep<T: std::ops::Deref<Target = str>>(&self, tree: T) -> Result<T> {
        guard(&self.refs).keep(&tree)?;
        Ok(tree)
    }

    /// Sole use of the run's worktree, with no merge left half done.
    pub(super) fn main(&self) -> Result<MutexGuard<'_, Option<Main>>> {
        let main = guard(&self.main);
        self.recover(&self.switch_file())?;
        Ok(main)
    }

    pub(super) fn worker_worktree_snapshots(
        &self,
        worker_worktree: &WorkerWorktree,
    ) -> Result<Arc<Mutex<Snapshots>>> {
        let mut sides = guard(&self.sides);
        if let Some(snapshots) = sides.get(&worker_worktree.path) {
            return Ok(Arc::clone(snapshots));
        }
        let mut snapshots = self.fresh_snapshots(&worker_worktree.path)?;
        snapshots.previous = Some(worker_worktree.base.to_string());
        Ok(Arc::clone(
            sides.entry(worker_worktree.path.clone()).or_insert(Arc::new(Mutex::new(snapshots))),
        ))
    }

    /// Snapshots of any worktree of the repository that owe nothing to earlier ones.
    pub(super) fn fresh_snapshots(&self, root: &Path) -> Result<Snapshots> {
        let mut repo = self.workspace.repo()?.clone();
        if root != self.workspace.root() {
            repo = Repo { own: git_dir_of(root)?, ..repo };
        }
        Ok(Snapshots::new(root, repo, self.workspace.artifacts_dir(), &self.run.path))
    }
}

fn git_dir_of(root: &Path) -> Result<PathBuf> {
    let link = root.join(".git");
    if link.is_dir() {
        return Ok(link);
    }
    let text = fs::read_to_string(&link).at(&link)?;
    Ok(root.join(text.trim_start_matches("gitdir: ").trim_end_matches(['\r', '\n'])))
}
