//! A job's folder. The process that performs the job and the batch that asked for it exchange
//! everything through the files here.

use std::fs::TryLockError;
use std::path::{Path, PathBuf};

use fs_err as fs;

use super::{JobId, JobRequest, PackedConfig, Result};
use crate::engine::State;
use crate::platform;
use crate::runs::RunHistory;
use crate::util::error::{OkOrLog, UserError};
use crate::util::files;
use crate::workspace::{RunDir, Workspace};

// These names are part of the stored format.
const JOBS_FOLDER: &str = "errands";
const REQUEST: &str = "order.json";
const LOCK: &str = "attendant.lock";
pub(super) const WORKTREE: &str = "worktree";
const RUN: &str = "run";
/// Holds the reason why the run could not be started or resumed.
pub(super) const ERROR: &str = "refusal";
pub(super) const CANCELLED: &str = "stop";

#[derive(Clone)]
pub(crate) struct JobDir {
    pub(super) here: Workspace,
    folder: PathBuf,
}

impl JobDir {
    /// Changes nothing.
    pub(crate) fn of(here: &Workspace, id: &JobId) -> Self {
        Self { folder: here.state_dir().join(JOBS_FOLDER).join(id.as_str()), here: here.clone() }
    }

    /// Saves the request, and removes the error and the cancellation of an earlier request.
    pub(super) fn submit(&self, request: &JobRequest) -> Result {
        platform::create_private_dir(&self.folder)?;
        for stale in [ERROR, CANCELLED] {
            fs::remove_file(self.folder.join(stale)).ok_or_log();
        }
        self.write(REQUEST, &serde_json::json!(request).to_string())
    }

    pub(super) fn request(&self) -> Result<JobRequest> {
        let file = self.folder.join(REQUEST);
        serde_json::from_slice(&fs::read(&file)?)
            .map_err(|cause| UserError::new(file.display().to_string()).caused_by(cause))
    }

    /// Returns the lock, and whether it had to wait for another process that performed the job.
    pub(super) fn lock(&self) -> Result<(fs::File, bool)> {
        let file = fs::File::create(self.folder.join(LOCK))?;
        let waited = file.file().try_lock().is_err();
        if waited {
            file.file().lock()?;
        }
        Ok((file, waited))
    }

    pub(crate) fn is_locked(&self) -> bool {
        let Ok(file) = std::fs::File::open(self.folder.join(LOCK)) else { return false };
        let tried = file.try_lock();
        // Closing is not enough: a child that is being started has a copy of the descriptor.
        file.unlock().ok_or_log();
        matches!(tried, Err(TryLockError::WouldBlock))
    }

    /// Returns the file that the job's process prints to.
    pub(super) fn log(&self) -> PathBuf {
        self.folder.join("output.log")
    }

    /// Saves a config that came from another machine, and returns its path.
    pub(super) fn unpack(&self, config: &PackedConfig) -> Result<PathBuf> {
        let folder = self.folder.join("config");
        let file = folder.join(Path::new(&config.name).file_name().unwrap_or("config".as_ref()));
        fs::create_dir_all(&folder)?;
        files::write_durable(&file, &config.text)?;
        Ok(file)
    }

    /// Returns the job's worktree, once it is ready for the run.
    pub(super) fn worktree(&self) -> Option<PathBuf> {
        self.read(WORKTREE).map(PathBuf::from).filter(|path| path.is_dir())
    }

    /// Returns the first run that began in the worktree. Its folder may have been deleted since.
    pub(super) fn run(&self) -> Option<RunDir> {
        if let Some(id) = self.read(RUN) {
            return Some(self.here.run_dir(id));
        }
        let run = self.here.current_run_in(&self.worktree()?)?;
        // A coordinator that died before its first event has started nothing.
        read_state(&run)?;
        // The id is saved at once, because a later run or a clean-up can replace the current run.
        self.write(RUN, &run.id).ok_or_log();
        Some(run)
    }

    /// Returns whether a job that has not begun its run yet must not begin it.
    pub(super) fn is_cancelled(&self) -> bool {
        self.folder.join(CANCELLED).exists()
    }

    pub(super) fn read(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.folder.join(name)).ok()
    }

    pub(super) fn write(&self, name: &str, text: &str) -> Result {
        Ok(files::write_durable(&self.folder.join(name), text)?)
    }
}

pub(super) fn read_state(run: &RunDir) -> Option<State> {
    Some(RunHistory::read(run.clone()).ok_or_log()?.state)
}
