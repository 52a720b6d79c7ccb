//! The journal on disk: one line that names the format, then one record on each line.

use std::fmt::Display;
use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::{Event, Record};
use crate::util::blocking::lock;
use crate::util::error::UserError;
use crate::util::files::sync_folder;

/// The format that this version writes.
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
}

fn unwritable(path: &Path, cause: io::Error) -> UserError {
    let error = UserError::new(format!("cannot write {}", path.display())).caused_by(cause);
    error.hint("free some space or make the folder writable")
}

/// Passes each record to `apply`, which fails if a record cannot follow the earlier records.
/// Returns the length of the complete lines. A last line that a crash cut short is left out.
pub fn replay<E: Display>(
    path: &Path,
    mut apply: impl FnMut(Record) -> Result<(), E>,
) -> Result<u64, UserError> {
    let name = path.display();
    let unreadable = |cause| UserError::new(format!("cannot read {name}")).caused_by(cause);
    let mut reader = BufReader::new(File::open(path).map_err(unreadable)?);
    let (mut text, mut length, mut line) = (Vec::new(), 0, 0);
    while reader.read_until(b'\n', &mut text).map_err(unreadable)? > 0 && text.ends_with(b"\n") {
        line += 1;
        let damaged = |cause: &dyn Display| {
            UserError::new(format!("line {line} of {name} is damaged ({cause})"))
                .hint("the file was left as it is. Start a new run with --from")
        };
        if line == 1 {
            let Header { format } = serde_json::from_slice(&text).map_err(|e| damaged(&e))?;
            if format > FORMAT {
                let problem =
                    format!("has format {format}, and this orca-flow reads up to {FORMAT}");
                return Err(UserError::new(format!("{name} {problem}")).hint("upgrade orca-flow"));
            }
        } else {
            let record = serde_json::from_slice(&text).map_err(|error| damaged(&error))?;
            apply(record).map_err(|error| damaged(&error))?;
        }
        length += text.len() as u64;
        text.clear();
    }
    if line < 2 {
        let error = UserError::new(format!("{name} ends before its run began"));
        return Err(error.hint("start the run again"));
    }
    Ok(length)
}

/// A journal that is open for appending. Only the holder of the worktree's lock may open one.
pub struct Journal {
    writer: Arc<JournalWriter>,
    opened: Instant,
    clock_at_open: u64,
}

impl Journal {
    /// Creates the journal of a new run.
    pub fn create(path: &Path) -> Result<Self, UserError> {
        let file = OpenOptions::new().append(true).create_new(true).open(path);
        let file = file.and_then(|file| sync_folder(path.parent().unwrap_or(path)).map(|()| file));
        let journal = Self::new(path, file, 0)?;
        journal.writer.queue(&Header { format: FORMAT })?;
        Ok(journal)
    }

    /// Opens the journal of an existing run, and passes its records to `apply` as [`replay`] does.
    pub fn open<E: Display>(
        path: &Path,
        mut apply: impl FnMut(Record) -> Result<(), E>,
    ) -> Result<Self, UserError> {
        let mut clock = 0;
        let length = replay(path, |record| {
            clock = record.clock;
            apply(record)
        })?;
        let open = || {
            OpenOptions::new().write(true).open(path)?.set_len(length)?;
            OpenOptions::new().append(true).open(path)
        };
        Self::new(path, open(), clock)
    }

    fn new(path: &Path, file: io::Result<File>, clock_at_open: u64) -> Result<Self, UserError> {
        let file = Mutex::new(Ok(file.map_err(|cause| unwritable(path, cause))?));
        let writer = JournalWriter { path: path.into(), queued: Mutex::default(), file };
        Ok(Self { writer: Arc::new(writer), opened: Instant::now(), clock_at_open })
    }

    /// Adds the time to an event and queues the record, if `apply` accepts the record. A record
    /// that cannot be replayed would make the whole journal unreadable.
    ///
    /// Do not act on the event before [`Journal::sync`].
    pub fn append<E: Display>(
        &mut self,
        event: Event,
        apply: impl FnOnce(&Record) -> Result<(), E>,
    ) -> Result<Record, UserError> {
        let at = chrono::Utc::now().timestamp_millis();
        let clock = self.clock_at_open + self.opened.elapsed().as_millis() as u64;
        let record = Record { at, clock, event };
        if let Err(cause) = apply(&record) {
            let problem = format!("an event did not fit the run ({cause})");
            let error = UserError::new(problem + ", which is a bug in orca-flow");
            return Err(error.hint("the run can be resumed"));
        }
        self.writer.queue(&record)?;
        Ok(record)
    }

    /// Writes all queued records, and waits until they are on the disk.
    pub fn sync(&mut self) -> Result<(), UserError> {
        self.writer.sync()
    }

    /// Returns a handle with which another thread can sync while this journal takes more events.
    pub(crate) fn writer(&self) -> Arc<JournalWriter> {
        self.writer.clone()
    }
}

pub(crate) struct JournalWriter {
    path: PathBuf,
    /// Complete lines that are not written yet.
    queued: Mutex<Vec<u8>>,
    /// Holds the error after a failed write, because a later record would follow a gap.
    file: Mutex<Result<File, io::ErrorKind>>,
}

impl JournalWriter {
    fn queue(&self, line: &impl Serialize) -> Result<(), UserError> {
        let mut text = serde_json::to_vec(line).map_err(|e| unwritable(&self.path, e.into()))?;
        text.push(b'\n');
        lock(&self.queued).extend(text);
        Ok(())
    }

    /// Does the work of [`Journal::sync`]. After one failure, every later call fails.
    pub(crate) fn sync(&self) -> Result<(), UserError> {
        let mut slot = lock(&self.file);
        let file = slot.as_mut().map_err(|kind| unwritable(&self.path, (*kind).into()))?;
        let lines = std::mem::take(&mut *lock(&self.queued));
        if !lines.is_empty()
            && let Err(error) = file.write_all(&lines).and_then(|()| file.sync_data())
        {
            *slot = Err(error.kind());
            return Err(unwritable(&self.path, error));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use super::*;

    #[test]
    fn an_event_that_does_not_fit_leaves_the_file_unchanged() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal");
        let mut journal = Journal::create(&path).unwrap();
        journal.append(Event::Woke, |_| Ok::<_, Infallible>(())).unwrap();
        journal.sync().unwrap();
        let before = std::fs::read_to_string(&path).unwrap();
        let error = journal.append(Event::Woke, |_| Err("no timer was set")).unwrap_err();
        journal.sync().unwrap();
        assert!(error.to_string().contains("did not fit the run (no timer was set)"));
        assert_eq!((before.lines().count(), std::fs::read_to_string(&path).unwrap()), (2, before));
    }
}
