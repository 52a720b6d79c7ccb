//! Keeps the viewer's copies of the artifacts current, writing only those that changed.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::document::{SHOWN, modified_ms, write_file};
use crate::engine::{Phase, Role, State, StepState};
use crate::model::plan::{Step, StepId};
use crate::model::{AttemptId, Part};
use crate::util::files;

/// How many files that are no step's artifact are listed.
const MOST_OTHERS: usize = 300;
/// A file that keeps growing is copied again after this long for each KiB of the copy.
const REST_PER_KIB: Duration = Duration::from_millis(10);

#[derive(Serialize)]
pub struct Entry {
    path: String,
    step: StepId,
    bytes: u64,
    mtime: u128,
    document: String,
    #[serde(skip)]
    copied: Instant,
    #[serde(skip)]
    is_declared: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// A running step's artifact or checklist.
    Changing,
    Declared,
    /// A file that the config does not name.
    Other,
}

/// What an attempt wrote, now that a later one has taken its place.
#[derive(Serialize)]
pub struct Earlier {
    bytes: u64,
    document: String,
}

pub struct ArtifactCache {
    folder: PathBuf,
    files: BTreeMap<String, Entry>,
    earlier: BTreeMap<AttemptId, Earlier>,
    /// How many checkpoints have been taken in. With none, every file is looked at.
    checkpoints: usize,
    /// The places of the steps that ran at the last look.
    running: BTreeSet<usize>,
}

impl ArtifactCache {
    pub fn new(folder: PathBuf) -> Self {
        let (files, earlier, running) = Default::default();
        Self { folder, files, earlier, checkpoints: 0, running }
    }

    pub fn files(&self) -> Vec<&Entry> {
        self.files.values().collect()
    }

    pub fn earlier(&self) -> &BTreeMap<AttemptId, Earlier> {
        &self.earlier
    }

    pub fn doubt(&mut self) {
        self.checkpoints = 0;
    }

    /// Looks at the artifacts and checklists of running steps, and once more when they have ended.
    /// Says whether any changed.
    pub fn look_at_running(&mut self, state: &State) -> io::Result<bool> {
        let mut changed = false;
        for (place, (step, at)) in state.each_step().enumerate() {
            let kind = if at.phase == Phase::Running && state.conclusion.is_none() {
                self.running.insert(place);
                Kind::Changing
            } else if self.running.remove(&place) {
                Kind::Declared
            } else {
                continue;
            };
            for path in declared(step, at) {
                changed |= self.look_at(&path, &step.id, kind)?;
            }
        }
        Ok(changed)
    }

    /// Looks at the files that new checkpoints name, so that the disk is asked about no other.
    pub fn look_at_changed(
        &mut self,
        state: &State,
        kept: impl Fn(&str) -> Option<PathBuf>,
    ) -> io::Result<()> {
        let changes = state.checkpoints[self.checkpoints..].iter().flat_map(|new| &new.artifacts);
        let changed: BTreeSet<&str> = changes.map(|change| change.path.as_str()).collect();
        let doubts_all = self.checkpoints == 0;
        let is_due = |path: &str| doubts_all || changed.contains(path);
        for (step, at) in state.each_step() {
            for path in declared(step, at).filter(|path| is_due(path)) {
                self.look_at(&path, &step.id, Kind::Declared)?;
            }
        }
        let mut others = BTreeMap::new();
        for attempt in &state.attempts {
            let written = attempt.evidence().into_iter().flat_map(|found| &found.after.artifacts);
            for path in written.map(|change| &change.path).filter(|path| is_due(path)) {
                if self.files.get(path).is_none_or(|known| !known.is_declared) {
                    others.entry(path).or_insert(&attempt.unit.step);
                }
            }
        }
        let listed = self.files.values().filter(|known| !known.is_declared).count();
        let (known, new): (Vec<_>, Vec<_>) =
            others.into_iter().partition(|(path, _)| self.files.contains_key(*path));
        let new = new.into_iter().take(MOST_OTHERS.saturating_sub(listed));
        for (path, step) in known.into_iter().chain(new) {
            self.look_at(path, step, Kind::Other)?;
        }
        self.keep_replaced(state, kept)?;
        self.checkpoints = state.checkpoints.len();
        Ok(())
    }

    fn keep_replaced(
        &mut self,
        state: &State,
        kept: impl Fn(&str) -> Option<PathBuf>,
    ) -> io::Result<()> {
        for attempt in &state.attempts {
            if let Some(artifact) = attempt.evidence().and_then(|found| found.artifact.as_ref())
                && state.latest_attempt(&attempt.unit).is_some_and(|last| last.id != attempt.id)
                && !self.earlier.contains_key(&attempt.id)
                && let Some((source, role)) = kept(&artifact.digest).zip(state.role(&attempt.unit))
            {
                let document = format!("attempt-{}", attempt.id.0);
                if found(write_file(&self.folder, &document, &source, &role.artifact()))? {
                    self.earlier.insert(attempt.id, Earlier { bytes: artifact.bytes, document });
                }
            }
        }
        Ok(())
    }

    fn look_at(&mut self, path: &str, step: &StepId, kind: Kind) -> io::Result<bool> {
        let source = self.folder.join(path);
        let Some(file) = source.symlink_metadata().ok().filter(|file| file.is_file()) else {
            return Ok(self.files.remove(path).is_some());
        };
        let mtime = modified_ms(&file);
        if let Some(known) = self.files.get(path) {
            let rest = REST_PER_KIB * (known.bytes.min(SHOWN as u64) >> 10) as u32;
            if (known.bytes, known.mtime) == (file.len(), mtime)
                || kind == Kind::Changing && known.copied.elapsed() < rest
            {
                return Ok(false);
            }
        }
        let document = format!("file-{}", &files::digest(path.as_bytes())?[..16]);
        if !found(write_file(&self.folder, &document, &source, path))? {
            return Ok(false);
        }
        let (path, step, copied) = (path.to_owned(), step.clone(), Instant::now());
        self.files.insert(
            path.clone(),
            Entry {
                path,
                step,
                bytes: file.len(),
                mtime,
                document,
                copied,
                is_declared: kind != Kind::Other,
            },
        );
        Ok(true)
    }
}

/// The artifacts, checklists and patches of a step and of each of its workers.
fn declared(step: &Step, at: &StepState) -> impl Iterator<Item = String> {
    let parts = at.units.iter().map(|unit| unit.part).filter(|part| !part.is_whole());
    let roles = parts.chain([Part::Whole]).map(move |part| Role { step, part });
    roles.flat_map(|role| role.progress().into_iter().chain(role.patch()).chain([role.artifact()]))
}

/// Whether a copy was made: a file may go between being seen and being read.
fn found(copied: io::Result<()>) -> io::Result<bool> {
    match copied {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        copied => copied.map(|()| true),
    }
}
