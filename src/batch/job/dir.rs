//! An errand's folder, through which its attendant and whoever gave the order hear of each other.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use super::{Carried, JobId, JobRequest, Result, at};
use crate::engine::State;
use crate::util::files;
use crate::workspace::{RunDir, Workspace};
use crate::{journal, platform};

const ORDER: &str = "order.json";
const LOCK: &str = "attendant.lock";
const WORKTREE: &str = "worktree";
const RUN: &str = "run";
const REFUSAL: &str = "refusal";
const STOP: &str = "stop";

pub struct JobDir {
    here: Workspace,
    folder: PathBuf,
}

impl JobDir {
    /// Changes nothing.
    pub fn of(here: &Workspace, id: &JobId) -> Self {
        Self { folder: here.state_dir().join("errands").join(id.as_str()), here: here.clone() }
    }

    /// Lays the order down, and clears away what an earlier one left.
    pub fn place(&self, order: &JobRequest) -> Result {
        platform::create_private_dir(&self.folder).map_err(at(&self.folder))?;
        for stale in [REFUSAL, STOP] {
            let _ = fs::remove_file(self.folder.join(stale));
        }
        self.write(ORDER, &serde_json::json!(order).to_string())
    }

    pub fn order(&self) -> Result<JobRequest> {
        let file = self.folder.join(ORDER);
        fs::read(&file).and_then(|text| Ok(serde_json::from_slice(&text)?)).map_err(at(&file))
    }

    /// The desk, until the file is dropped, and whether another attendant had to be waited for.
    pub fn occupy(&self) -> Result<(File, bool)> {
        let path = self.folder.join(LOCK);
        let file = File::create(&path).map_err(at(&path))?;
        let waited = file.try_lock().is_err();
        if waited {
            file.lock().map_err(at(&path))?;
        }
        Ok((file, waited))
    }

    pub fn is_occupied(&self) -> bool {
        File::open(self.folder.join(LOCK)).is_ok_and(|file| {
            let taken = file.try_lock();
            // A child that is being started just now has a copy of the descriptor.
            let _ = file.unlock();
            matches!(taken, Err(TryLockError::WouldBlock))
        })
    }

    /// Where attendants print.
    pub fn log(&self) -> PathBuf {
        self.folder.join("output.log")
    }

    /// Saves a config, and gives its path.
    pub fn unpack(&self, config: &Carried) -> Result<PathBuf> {
        let folder = self.folder.join("config");
        let file = folder.join(Path::new(&config.name).file_name().unwrap_or("config".as_ref()));
        fs::create_dir_all(&folder).map_err(at(&folder))?;
        files::write_atomic(&file, &config.text).map_err(at(&file))?;
        Ok(file)
    }

    /// The worktree, once it is fit to run in.
    pub fn worktree(&self) -> Option<PathBuf> {
        self.read(WORKTREE).map(PathBuf::from).filter(|path| path.is_dir())
    }

    pub fn set_worktree(&self, path: &Path) -> Result {
        self.write(WORKTREE, &path.to_string_lossy())
    }

    /// The first run that began in the worktree. Its folder may have been deleted since.
    pub fn run(&self) -> Option<RunDir> {
        if let Some(id) = self.read(RUN) {
            return Some(self.here.run_dir(id));
        }
        let run = self.here.current_run_in(&self.worktree()?)?;
        // A coordinator that died before its first record has started nothing.
        state_of(&run)?;
        // Whoever sees it first notes it, before another run or a clean-up can hide it.
        let _ = self.write(RUN, &run.id);
        Some(run)
    }

    /// Why the attendant could not start or resume the run.
    pub fn refusal(&self) -> Option<String> {
        self.read(REFUSAL)
    }

    pub fn set_refusal(&self, why: &str) -> Result {
        self.write(REFUSAL, why)
    }

    /// Whether an attendant that has not begun the run yet should leave it at that.
    pub fn is_called_off(&self) -> bool {
        self.folder.join(STOP).exists()
    }

    pub fn call_off(&self) -> Result {
        self.write(STOP, "")
    }

    fn read(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.folder.join(name)).ok()
    }

    fn write(&self, name: &str, text: &str) -> Result {
        let file = self.folder.join(name);
        files::write_atomic(&file, text).map_err(at(&file))
    }
}

pub(super) fn state_of(run: &RunDir) -> Option<State> {
    let mut state = State::default();
    journal::read(&run.journal(), |record| state.apply(&record)).ok()?;
    Some(state)
}
