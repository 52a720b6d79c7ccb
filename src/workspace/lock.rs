//! Allows one run at a time in a worktree. The system releases each lock when its process dies.
//!
//! The coordinator locks one file exclusively, and all launchers share a lock on a second file.
//! A process holds a third file while it takes or tests those locks, so that the brief lock of a
//! test is never mistaken for a run.

use std::fs::TryLockError;
use std::io;
use std::path::{Path, PathBuf};

use fs_err::File;
use serde::{Deserialize, Serialize};

use super::{Result, RunDir, Workspace, disk};
use crate::util::error::{OkOrLog, UserError};

const COORDINATOR: &str = "coordinator.lock";
const WORKERS: &str = "workers.lock";
const ACCESS: &str = "turn.lock";
const HOLDER: &str = "holder.json";

/// Who took the lock last.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Holder {
    command: String,
    run: Option<String>,
    pid: u32,
    since: String,
}

impl Holder {
    fn read(folder: &Path) -> Self {
        disk::read_json(&folder.join(HOLDER)).ok_or_log().flatten().unwrap_or_default()
    }

    fn coordinator_is_alive(&self, root: &Path) -> UserError {
        let Self { command, pid, since, .. } = self;
        let (user, or_stop) = match &self.run {
            Some(run) => (format!("run {run}"), "end it with `orca-flow stop`, "),
            None => (format!("`orca-flow {command}`"), ""),
        };
        let root = root.display();
        UserError::new(format!("{root} is in use by {user} (pid {pid}, since {since})"))
            .hint(format!("wait for it, {or_stop}or use another worktree"))
    }

    fn workers_are_alive(&self, root: &Path) -> UserError {
        let Self { pid, since, .. } = self;
        let (root, run) = (root.display(), self.run.as_deref().unwrap_or("?"));
        let workers = format!("workers of run {run} (since {since}), which outlived pid {pid}");
        UserError::new(format!("{root} is in use by {workers}"))
            .hint("rejoin them with `orca-flow resume`, or end them with `orca-flow stop`")
    }
}

/// This process has the worktree to itself until the lock is dropped.
#[derive(Debug)]
pub struct Lock {
    _coordinator: FileLock,
    holder: Holder,
    file: PathBuf,
}

impl Lock {
    /// Names the run that holds the lock. Call it before any worker starts.
    pub fn set_run(&mut self, run: &RunDir) -> Result<()> {
        self.holder.run = Some(run.id.clone());
        Ok(disk::write_json(&self.file, &self.holder)?)
    }
}

impl Workspace {
    /// Fails while a coordinator or a worker is alive. `holder` is the subcommand that asks.
    pub fn lock_for_new_run(&self, holder: &str) -> Result<Lock> {
        self.lock(None, holder)
    }

    /// Works like [`Workspace::lock_for_new_run`], but workers of `run` may be alive.
    pub fn lock_for_resume(&self, run: &RunDir, holder: &str) -> Result<Lock> {
        self.lock(Some(run.id.clone()), holder)
    }

    fn lock(&self, run: Option<String>, command: &str) -> Result<Lock> {
        self.prepare_state()?;
        let folder = self.private_dir();
        let _access = FileLock::wait(&folder.join(ACCESS))?;
        let last = Holder::read(&folder);
        let coordinator = FileLock::try_take(&folder.join(COORDINATOR))?;
        let coordinator = coordinator.ok_or_else(|| last.coordinator_is_alive(self.root()))?;
        let rejoins = run.is_some() && run == last.run;
        if FileLock::try_take(&folder.join(WORKERS))?.is_none() && !rejoins {
            return Err(last.workers_are_alive(self.root()).into());
        }
        let since = chrono::Local::now().format("%Y-%m-%d %H:%M:%S").to_string();
        let holder = Holder { command: command.to_owned(), run, pid: std::process::id(), since };
        let file = folder.join(HOLDER);
        disk::write_json(&file, &holder)?;
        Ok(Lock { _coordinator: coordinator, holder, file })
    }

    /// Returns the file that each launcher holds with `File::lock_shared` until it exits.
    pub fn worker_lock_path(&self) -> PathBuf {
        self.private_dir().join(WORKERS)
    }

    pub(crate) fn is_active(&self, run: &RunDir) -> bool {
        self.coordinator_alive(run) || self.workers_alive(run)
    }

    /// Returns whether a process coordinates `run`, in any worktree.
    pub fn coordinator_alive(&self, run: &RunDir) -> bool {
        self.is_locked_by(run, COORDINATOR).ok_or_log().unwrap_or(false)
    }

    pub fn workers_alive(&self, run: &RunDir) -> bool {
        self.is_locked_by(run, WORKERS).ok_or_log().unwrap_or(false)
    }

    fn is_locked_by(&self, run: &RunDir, lock: &str) -> Result<bool> {
        let folder = self.private_dir_of(&run.worktree()?);
        let _access = FileLock::wait(&folder.join(ACCESS))?;
        let is_holder = Holder::read(&folder).run.as_ref() == Some(&run.id);
        Ok(is_holder && FileLock::try_take(&folder.join(lock))?.is_none())
    }
}

/// An exclusive lock.
#[derive(Debug)]
pub(super) struct FileLock(File);

impl FileLock {
    pub(crate) fn wait(path: &Path) -> io::Result<Self> {
        let file = Self::open(path)?;
        file.lock()?;
        Ok(Self(file))
    }

    /// Returns `None` if somebody holds the lock.
    fn try_take(path: &Path) -> io::Result<Option<Self>> {
        let file = Self::open(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    fn open(path: &Path) -> io::Result<File> {
        File::options().read(true).write(true).create(true).truncate(false).open(path)
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        // Closing the file is not enough, because a child shares it between fork and exec.
        self.0.unlock().ok_or_log();
    }
}
