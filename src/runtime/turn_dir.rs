//! The folder of one launched worker. A later coordinator finds the launcher through this folder.
//! That launcher may be of an earlier version, so the names and contents of the files are fixed.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::TurnResult;
use crate::platform::Process;
use crate::util::files;

#[derive(Clone, Debug)]
pub(crate) struct TurnDir(pub PathBuf);

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct LauncherInfo {
    pub address: PathBuf,
    pub launcher: Option<Process>,
    pub worker: Option<Process>,
    /// The agent's latest session, in case the launcher dies without a result.
    pub session: Option<String>,
}

impl LauncherInfo {
    /// Appends an entry, because replacing a file makes some file systems wait for the disk.
    pub(super) fn append_to(&self, mut file: &File) -> io::Result<()> {
        file.write_all(&serde_json::to_vec(self)?)
    }
}

pub(super) fn open_to_append(path: &Path) -> io::Result<File> {
    File::options().append(true).create(true).read(true).open(path)
}

impl TurnDir {
    /// Returns the folder of the worker that was launched for turn `launch` of an attempt.
    pub(crate) fn of(attempt: &Path, launch: u32) -> Self {
        Self(attempt.join(format!("turn-{launch}")))
    }

    /// Returns the file with the worker's output, in a form that a person can read.
    pub(crate) fn output(&self) -> PathBuf {
        self.0.join("output.log")
    }

    /// Returns the file with an agent's own event stream.
    pub(crate) fn stream(&self) -> PathBuf {
        self.0.join("stream.jsonl")
    }

    /// Waits for the folder's lock, which is held until the returned file is dropped.
    pub(super) fn lock(&self) -> io::Result<File> {
        fs::create_dir_all(&self.0)?;
        let lock = open_to_append(&self.0.join("lock"))?;
        lock.lock()?;
        Ok(lock)
    }

    /// Returns whether a launcher holds the folder's lock. In case of doubt it returns true.
    pub(super) fn is_locked(&self) -> bool {
        match File::open(self.0.join("lock")) {
            // Closing is not enough to unlock, because a child between fork and exec shares the file.
            Ok(lock) => lock.try_lock_shared().is_err() || lock.unlock().is_err(),
            Err(error) => error.kind() != io::ErrorKind::NotFound,
        }
    }

    /// Records on the disk that a worker may have done something. Only the first call succeeds.
    pub(super) fn mark_started(&self) -> io::Result<()> {
        File::create_new(self.0.join("started"))?.sync_all()
    }

    pub(super) fn was_started(&self) -> bool {
        self.0.join("started").exists()
    }

    /// Returns the last complete entry of `launcher.json`.
    pub(super) fn launcher_info(&self) -> LauncherInfo {
        let text = fs::read(self.0.join("launcher.json")).unwrap_or_default();
        let entries = serde_json::Deserializer::from_slice(&text).into_iter();
        entries.map_while(Result::ok).last().unwrap_or_default()
    }

    /// Returns an empty `launcher.json`. An earlier launcher may have left a damaged entry, which
    /// would hide all later entries.
    pub(super) fn create_launcher_info(&self) -> io::Result<File> {
        File::create(self.0.join("launcher.json"))
    }

    /// Returns `None` if the result is not written yet, or was damaged by a power cut.
    pub(super) fn result(&self) -> Option<TurnResult> {
        serde_json::from_slice(&fs::read(self.0.join("result.json")).ok()?).ok()
    }

    pub(super) fn write_result(&self, result: &TurnResult) -> io::Result<()> {
        files::write_atomic(&self.0.join("result.json"), serde_json::to_vec(result)?)
    }
}
