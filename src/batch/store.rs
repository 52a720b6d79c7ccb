//! Which errand each entry was given. An entry's record is saved before its order is given, so
//! that whenever the batch dies, the next one gives the same order again and not a second.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::batch::job::{Error, JobId, Result, RunSummary, at};
use crate::batch::remote::Machine;
use crate::orca::TerminalHandle;
use crate::platform;
use crate::util::files;
use crate::workspace::Workspace;

/// What an entry is known by from one invocation to the next.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Key {
    pub name: Option<String>,
    /// The digest of its objective or its issue.
    pub subject: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub key: Key,
    pub errand: JobId,
    pub machine: Machine,
    /// The far terminal through which it was last followed, while that is open.
    pub terminal: Option<TerminalHandle>,
    /// The last that was seen of its run.
    pub run: Option<RunSummary>,
}

pub struct BatchStore {
    pub folder: PathBuf,
}

impl BatchStore {
    /// The ledger of whatever `identity` stands for. Changes nothing.
    pub fn of(here: &Workspace, identity: &[u8]) -> Self {
        let digest = files::digest(identity).unwrap_or_default();
        Self { folder: here.state_dir().join("batches").join(digest.get(..16).unwrap_or_default()) }
    }

    /// The ledger is ours until the file is dropped. `what` names it in a refusal.
    pub fn lock(&self, what: &str) -> Result<File> {
        platform::create_private_dir(&self.entries()).map_err(at(&self.folder))?;
        let (path, holder) = (self.folder.join("lock"), self.folder.join("pid"));
        let file = File::create(&path).map_err(at(&path))?;
        match file.try_lock() {
            Ok(()) => fs::write(&holder, std::process::id().to_string()).map_err(at(&holder))?,
            Err(TryLockError::Error(cause)) => return Err(at(&path)(cause)),
            Err(TryLockError::WouldBlock) => {
                return Err(Error::Refused(format!(
                    "{what} is running already (pid {}); wait for it, or end it with Ctrl-C",
                    fs::read_to_string(holder).unwrap_or_default()
                )));
            }
        }
        Ok(file)
    }

    pub fn records(&self) -> Result<Vec<Record>> {
        let folder = self.entries();
        let listed = match fs::read_dir(&folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            listed => listed.and_then(Iterator::collect::<io::Result<Vec<_>>>),
        };
        let mut paths: Vec<_> = listed.map_err(at(&folder))?.iter().map(|it| it.path()).collect();
        paths.retain(|path| path.extension().is_some_and(|end| end == "json"));
        paths.sort();
        paths.iter().map(|path| read(path)).collect()
    }

    pub fn save(&self, record: &Record) -> Result {
        let file = self.entries().join(format!("{}.json", record.errand));
        files::write_atomic(&file, serde_json::json!(record).to_string()).map_err(at(&file))
    }

    /// Forgets every entry in one step. Their runs and worktrees stay.
    pub fn clear(&self) -> Result {
        let (folder, old) = (self.entries(), self.folder.join("forgotten"));
        let _ = fs::remove_dir_all(&old);
        fs::rename(&folder, &old).and_then(|()| fs::create_dir(&folder)).map_err(at(&folder))?;
        fs::remove_dir_all(&old).map_err(at(&old))
    }

    fn entries(&self) -> PathBuf {
        self.folder.join("entries")
    }
}

fn read(path: &Path) -> Result<Record> {
    serde_json::from_slice(&fs::read(path).map_err(at(path))?).map_err(|cause| {
        let path = path.display();
        Error::Refused(format!("{path} is damaged ({cause}); delete it to run that entry anew"))
    })
}

impl Record {
    /// The record of each key: by name, and else by subject, so that an entry keeps its run when it
    /// is given a name or another one.
    pub fn deal(keys: &[&Key], mut records: Vec<Self>) -> Vec<Option<Self>> {
        let rules: [fn(&Key, &Key) -> bool; 3] = [
            |a, b| a == b,
            |a, b| a.name.is_some() && a.name == b.name,
            |a, b| a.subject == b.subject,
        ];
        let mut dealt = vec![None; keys.len()];
        for fits in rules {
            for (key, slot) in keys.iter().zip(&mut dealt).filter(|(_, slot)| slot.is_none()) {
                let found = records.iter().position(|record| fits(key, &record.key));
                *slot = found.map(|place| records.swap_remove(place));
            }
        }
        dealt
    }
}
