//! The folder of one launch: how a launcher and any later coordinator learn of each other.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::TurnResult;
use crate::platform::Process;
use crate::util::files;

#[derive(Clone, Debug)]
pub struct TurnDir(pub PathBuf);

/// Who works in a folder.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Card {
    pub address: PathBuf,
    pub launcher: Option<Process>,
    pub worker: Option<Process>,
    /// The last that was known, for a launcher that dies without a result.
    pub session: Option<String>,
}

impl TurnDir {
    /// The folder of the worker that was launched for turn `launch` of an attempt.
    pub fn of(attempt: &Path, launch: u32) -> Self {
        Self(attempt.join(format!("turn-{launch}")))
    }

    /// What the worker printed, as a person would read it.
    pub fn output(&self) -> PathBuf {
        self.0.join("output.log")
    }

    /// An agent's own event stream.
    pub fn stream(&self) -> PathBuf {
        self.0.join("stream.jsonl")
    }

    /// Waits for the folder, and holds it until the file is dropped.
    pub(super) fn take(&self) -> io::Result<File> {
        fs::create_dir_all(&self.0)?;
        let lock =
            File::options().append(true).create(true).read(true).open(self.0.join("lock"))?;
        lock.lock()?;
        Ok(lock)
    }

    /// Whether a launcher holds the folder. On doubt, one does.
    pub(super) fn is_held(&self) -> bool {
        match File::open(self.0.join("lock")) {
            Ok(lock) => match lock.try_lock_shared() {
                // By hand, since a child between fork and exec shares the file.
                Ok(()) => lock.unlock().is_err(),
                Err(TryLockError::WouldBlock | TryLockError::Error(_)) => true,
            },
            Err(error) => error.kind() != io::ErrorKind::NotFound,
        }
    }

    /// Notes, past any power cut, that a worker may have done something. Only one can.
    pub(super) fn mark_started(&self) -> io::Result<()> {
        let mut mark = File::create_new(self.0.join("started"))?;
        mark.write_all(b"\n")?;
        mark.sync_data()
    }

    pub(super) fn was_started(&self) -> bool {
        self.0.join("started").exists()
    }

    pub(super) fn card(&self) -> Card {
        self.read("launcher.json").unwrap_or_default()
    }

    pub(super) fn write_card(&self, card: &Card) -> io::Result<()> {
        files::write_atomic(&self.0.join("launcher.json"), serde_json::to_vec(card)?)
    }

    pub(super) fn result(&self) -> Option<TurnResult> {
        self.read("result.json")
    }

    pub(super) fn write_result(&self, result: &TurnResult) -> io::Result<()> {
        files::write_atomic(&self.0.join("result.json"), serde_json::to_vec(result)?)
    }

    fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&fs::read(self.0.join(name)).ok()?).ok()
    }
}
