//! Keeps the viewer's copies of the artifacts current, and writes only those that have changed.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::Serialize;

use super::document::{FileStamp, MAX_SHOWN_BYTES, read_start, was_copied, write_document};
use crate::engine::{Phase, Role, State, StepState};
use crate::model::plan::{Step, StepId};
use crate::model::{AttemptId, UnitKind};
use crate::util::files;

const MAX_UNDECLARED_FILES: usize = 300;
/// A file that keeps growing is copied again after this long for each KiB of the last copy.
const DELAY_PER_KIB: Duration = Duration::from_millis(10);

/// Finds stored content by its digest.
type BlobPath<'a> = &'a dyn Fn(&str) -> Option<PathBuf>;

#[derive(Serialize)]
pub(crate) struct CachedFile {
    path: String,
    step: StepId,
    #[serde(flatten)]
    stamp: FileStamp,
    document: String,
    #[serde(skip)]
    copied_at: Instant,
    #[serde(skip)]
    kind: FileKind,
}

#[derive(Clone, Copy, PartialEq)]
enum FileKind {
    /// An artifact or a checklist of a running step.
    Changing,
    /// An artifact or a checklist of any other step.
    Declared,
    /// A file that the config does not name.
    Undeclared,
}

/// The artifact of an attempt that a later attempt has replaced.
#[derive(Serialize)]
pub(crate) struct ReplacedArtifact {
    bytes: u64,
    document: String,
}

#[derive(Default)]
pub(crate) struct ArtifactCache {
    pub files: BTreeMap<String, CachedFile>,
    pub replaced: BTreeMap<AttemptId, ReplacedArtifact>,
    folder: PathBuf,
    /// While this is 0, an update checks every file.
    checkpoints_seen: usize,
    /// The indices of the steps that were running at the last update.
    running: BTreeSet<usize>,
}

impl ArtifactCache {
    pub(crate) fn new(folder: PathBuf) -> Self {
        Self { folder, ..Self::default() }
    }

    /// Makes the next [`Self::update_changed`] also check the files that no new checkpoint names.
    pub(crate) fn check_all_next_time(&mut self) {
        self.checkpoints_seen = 0;
    }

    /// Updates the files of running steps, which a worker or a person at a gate may be editing, and
    /// of steps that have just ended. Returns whether any file has changed.
    pub(crate) fn update_running(&mut self, state: &State) -> io::Result<bool> {
        let mut changed = false;
        for (index, (step, step_state)) in state.each_step().enumerate() {
            let kind = if step_state.phase == Phase::Running && state.conclusion.is_none() {
                self.running.insert(index);
                FileKind::Changing
            } else if self.running.remove(&index) {
                FileKind::Declared
            } else {
                continue;
            };
            for path in declared_files(step, step_state) {
                changed |= self.update_file(&path, &step.id, kind)?;
            }
        }
        Ok(changed)
    }

    /// Updates the files that new checkpoints name, without asking the disk about any other file.
    pub(crate) fn update_changed(&mut self, state: &State, blob_path: BlobPath) -> io::Result<()> {
        let new_checkpoints = &state.checkpoints[self.checkpoints_seen..];
        let changes = new_checkpoints.iter().flat_map(|checkpoint| &checkpoint.artifacts);
        let changed: BTreeSet<&str> = changes.map(|change| change.path.as_str()).collect();
        let checks_all = self.checkpoints_seen == 0;
        let is_due = |path: &str| checks_all || changed.contains(path);
        for (step, step_state) in state.each_step() {
            for path in declared_files(step, step_state).filter(|path| is_due(path)) {
                self.update_file(&path, &step.id, FileKind::Declared)?;
            }
        }
        self.copy_undeclared(state, &is_due)?;
        self.copy_replaced(state, blob_path)?;
        self.checkpoints_seen = state.checkpoints.len();
        Ok(())
    }

    fn copy_undeclared(&mut self, state: &State, is_due: &dyn Fn(&str) -> bool) -> io::Result<()> {
        let is_undeclared = |file: &CachedFile| file.kind == FileKind::Undeclared;
        let mut first_writers = BTreeMap::new();
        for attempt in &state.attempts {
            let Some(evidence) = attempt.evidence() else { continue };
            for path in evidence.after.artifacts.iter().map(|change| &change.path) {
                if is_due(path) && self.files.get(path).is_none_or(is_undeclared) {
                    first_writers.entry(path).or_insert(&attempt.unit.step);
                }
            }
        }
        let listed = self.files.values().filter(|file| is_undeclared(file)).count();
        let (known, new): (Vec<_>, Vec<_>) =
            first_writers.into_iter().partition(|(path, _)| self.files.contains_key(*path));
        let new = new.into_iter().take(MAX_UNDECLARED_FILES.saturating_sub(listed));
        for (path, step) in known.into_iter().chain(new) {
            self.update_file(path, step, FileKind::Undeclared)?;
        }
        Ok(())
    }

    fn copy_replaced(&mut self, state: &State, blob_path: BlobPath) -> io::Result<()> {
        for attempt in &state.attempts {
            if let Some(artifact) = attempt.evidence().and_then(|found| found.artifact.as_ref())
                && state.latest_attempt(&attempt.unit).is_some_and(|last| last.id != attempt.id)
                && !self.replaced.contains_key(&attempt.id)
                && let Some(source) = blob_path(&artifact.digest)
                && let Some(role) = state.role(&attempt.unit)
            {
                let document = format!("attempt-{}", attempt.id.0);
                if was_copied(self.copy(&source, &document, &role.artifact()))? {
                    let bytes = artifact.bytes;
                    self.replaced.insert(attempt.id, ReplacedArtifact { bytes, document });
                }
            }
        }
        Ok(())
    }

    /// Returns whether the file has changed since its last copy.
    fn update_file(&mut self, path: &str, step: &StepId, kind: FileKind) -> io::Result<bool> {
        let source = self.folder.join(path);
        let Some(stamp) = FileStamp::of(&source) else {
            return Ok(self.files.remove(path).is_some());
        };
        if let Some(known) = self.files.get(path) {
            let kib = known.stamp.bytes.min(MAX_SHOWN_BYTES as u64) as u32 / 1024;
            let is_recent = known.copied_at.elapsed() < DELAY_PER_KIB * kib;
            if known.stamp == stamp || (kind == FileKind::Changing && is_recent) {
                return Ok(false);
            }
        }
        let document = format!("file-{}", &files::digest(path.as_bytes())?[..16]);
        if !was_copied(self.copy(&source, &document, path))? {
            return Ok(false);
        }
        let (path, step, copied_at) = (path.to_owned(), step.clone(), Instant::now());
        let file = CachedFile { path, step, stamp, document, copied_at, kind };
        self.files.insert(file.path.clone(), file);
        Ok(true)
    }

    fn copy(&self, source: &Path, document: &str, file_name: &str) -> io::Result<()> {
        // The extra byte shows whether the file is longer than the viewer's limit.
        write_document(&self.folder, document, file_name, &read_start(source, MAX_SHOWN_BYTES + 1)?)
    }
}

/// Returns the artifacts, checklists and patches of a step and of each of its units.
fn declared_files(step: &Step, step_state: &StepState) -> impl Iterator<Item = String> {
    let parts = step_state.units.iter().map(|unit| unit.part).filter(|part| !part.is_whole());
    let roles = parts.chain([UnitKind::Whole]).map(move |part| Role { step, part });
    roles.flat_map(|role| role.progress().into_iter().chain(role.patch()).chain([role.artifact()]))
}
