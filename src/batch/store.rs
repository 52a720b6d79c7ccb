//! Stores which job each entry of a batch has. An entry's record is saved before its job starts,
//! so a batch that is started again after a crash finds that job and does not start a second one.

use std::fs::TryLockError;
use std::path::{Path, PathBuf};

use fs_err as fs;
use serde::{Deserialize, Serialize};

use super::Result;
use super::file::Entry;
use super::job::{JobId, RunSummary};
use super::remote::Machine;
use crate::orca::TerminalHandle;
use crate::platform;
use crate::util::error::UserError;
use crate::util::files;
use crate::workspace::Workspace;

/// What identifies an entry from one start of the batch to the next.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct EntryKey {
    pub name: Option<String>,
    /// The digest of the entry's objective or issue number.
    pub subject: String,
}

impl EntryKey {
    pub(super) fn of(entry: &Entry) -> Self {
        Self { name: entry.name.clone(), subject: entry.subject.digest() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct EntryRecord {
    pub key: EntryKey,
    #[serde(rename = "errand")]
    pub job: JobId,
    pub machine: Machine,
    /// The remote terminal through which the job was last followed, while that terminal is open.
    pub terminal: Option<TerminalHandle>,
    /// The job's run, as it was last seen.
    pub run: Option<RunSummary>,
}

#[derive(Clone)]
pub(crate) struct BatchStore {
    pub folder: PathBuf,
}

impl BatchStore {
    /// Returns the store of the batch that `identity` stands for. Changes nothing.
    pub(crate) fn of(here: &Workspace, identity: &[u8]) -> Self {
        let digest = files::digest(identity).unwrap_or_default();
        Self { folder: here.state_dir().join("batches").join(digest.get(..16).unwrap_or_default()) }
    }

    /// Locks the batch until the returned file is dropped. `description` names it in an error.
    pub(crate) fn lock(&self, description: &str) -> Result<fs::File> {
        platform::create_private_dir(&self.entries())?;
        let file = fs::File::create(self.folder.join("lock"))?;
        let pid_file = self.folder.join("pid");
        match file.file().try_lock() {
            Ok(()) => fs::write(pid_file, std::process::id().to_string())?,
            Err(TryLockError::Error(cause)) => return Err(cause.into()),
            Err(TryLockError::WouldBlock) => {
                let pid = fs::read_to_string(pid_file).unwrap_or_default();
                let problem = format!("{description} is running already (pid {pid})");
                return Err(UserError::new(problem).hint("wait for it, or end it with Ctrl-C"));
            }
        }
        Ok(file)
    }

    pub(crate) fn records(&self) -> Result<Vec<EntryRecord>> {
        if !self.entries().exists() {
            return Ok(Vec::new());
        }
        let paths = fs::read_dir(self.entries())?.map(|entry| Ok(entry?.path()));
        let mut paths = paths.collect::<Result<Vec<_>>>()?;
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
        paths.sort();
        paths.iter().map(|path| read(path)).collect()
    }

    pub(crate) fn save(&self, record: &EntryRecord) -> Result {
        let file = self.entries().join(format!("{}.json", record.job));
        Ok(files::write_durable(&file, serde_json::json!(record).to_string())?)
    }

    /// Forgets every entry in one step. Their runs and worktrees stay.
    pub(crate) fn clear(&self) -> Result {
        let (entries, forgotten) = (self.entries(), self.folder.join("forgotten"));
        if forgotten.exists() {
            fs::remove_dir_all(&forgotten)?;
        }
        fs::rename(&entries, &forgotten)?;
        fs::create_dir(&entries)?;
        Ok(fs::remove_dir_all(&forgotten)?)
    }

    fn entries(&self) -> PathBuf {
        self.folder.join("entries")
    }
}

fn read(path: &Path) -> Result<EntryRecord> {
    serde_json::from_slice(&fs::read(path)?).map_err(|cause| {
        UserError::new(format!("{} is damaged ({cause})", path.display()))
            .hint("delete it to run that entry anew")
    })
}

impl EntryRecord {
    /// Returns the record of each key. Records are matched by name first and then by subject, so
    /// that an entry keeps its run when it gets a name or is renamed.
    pub(crate) fn match_keys(keys: &[EntryKey], mut records: Vec<Self>) -> Vec<Option<Self>> {
        let rules: [fn(&EntryKey, &EntryKey) -> bool; 3] = [
            |a, b| a == b,
            |a, b| a.name.is_some() && a.name == b.name,
            |a, b| a.subject == b.subject,
        ];
        let mut matched = vec![None; keys.len()];
        for matches in rules {
            for (key, slot) in keys.iter().zip(&mut matched).filter(|(_, slot)| slot.is_none()) {
                let found = records.iter().position(|record| matches(key, &record.key));
                *slot = found.map(|index| records.swap_remove(index));
            }
        }
        matched
    }
}
