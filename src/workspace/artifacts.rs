//! Keeps every version of a run's artifacts, and puts them back when the folder is wiped.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{self, Seek};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime};

use fs_err::{self as fs, File};

use super::layout::{STATE_OUTSIDE_GIT, Workspace, error_about, not_inside};
use super::legacy::is_viewer_script;
use super::{ArtifactChange, Checkpoint, Result, RunDir, disk};
use crate::util::files;

/// The digest of each file in the artifacts folder, by its `/`-separated path there.
pub type Files = BTreeMap<String, String>;

/// Only a checkpoint writes this file. If it is missing, the folder was wiped, even if something
/// has created the folder again.
pub(super) const WIPE_MARKER: &str = ".checkpointed";
/// What orca-flow writes about one run. These files move to the archive of that run.
pub(super) const RUN_VIEWS: [&str; 5] =
    ["status.js", "DECISIONS.md", "changes.patch", "earlier", ".view"];
/// What orca-flow writes for all runs. These files are copied to the archive, and also stay.
const SHARED_VIEWS: [&str; 2] = ["status.html", "USAGE.md"];
const SET_ASIDE_FILE: &str = "set-aside.json";

/// Returns whether a top-level name belongs to the artifacts folder itself, and to no run.
pub(super) fn belongs_to_no_run(name: &str) -> bool {
    ["runs", ".gitignore", WIPE_MARKER, STATE_OUTSIDE_GIT].contains(&name)
}

fn is_reserved(name: &str) -> bool {
    belongs_to_no_run(name) || RUN_VIEWS.contains(&name) || SHARED_VIEWS.contains(&name)
}

/// Returns the artifacts as of the last of `checkpoints`, which must be all checkpoints of a run up
/// to there, in order.
pub fn files_at<'a>(checkpoints: impl IntoIterator<Item = &'a Checkpoint>) -> Files {
    let mut files = Files::new();
    for change in checkpoints.into_iter().flat_map(|checkpoint| &checkpoint.artifacts) {
        apply(&mut files, change);
    }
    files
}

fn apply(files: &mut Files, change: &ArtifactChange) {
    match &change.digest {
        Some(digest) => files.insert(change.path.clone(), digest.clone()),
        None => files.remove(&change.path),
    };
}

/// Returns the changes that turn `before` into `after`.
pub(crate) fn changes_between(before: &Files, after: &Files) -> Vec<ArtifactChange> {
    let deleted = before.keys().filter(|path| !after.contains_key(*path));
    let written = after.keys().filter(|path| before.get(*path) != after.get(*path));
    let change =
        |path: &String| ArtifactChange { path: path.clone(), digest: after.get(path).cloned() };
    deleted.chain(written).map(change).collect()
}

pub(super) fn blob_path(run: &RunDir, digest: &str) -> PathBuf {
    run.path.join("blobs").join(disk::safe_name(digest))
}

type SizeAndTime = (u64, SystemTime);

/// How the folder differs from the last checkpoint.
#[derive(Default)]
pub(super) struct Scan {
    changes: Vec<ArtifactChange>,
    stable: Vec<(String, SizeAndTime)>,
}

pub(super) struct Artifacts {
    workspace: Workspace,
    run: RunDir,
    /// The files as of the last checkpoint. `None` before the run's first checkpoint.
    recorded: Option<Files>,
    /// A recorded file is not read again for as long as it has this size and time.
    stable: HashMap<String, SizeAndTime>,
    /// The same for the kit's viewer scripts, which are not artifacts.
    stable_viewer_scripts: HashMap<String, SizeAndTime>,
    /// The versions that were set aside. They are not put back after a wipe, because they would
    /// look like the work of a new attempt.
    set_aside: Files,
}

impl Artifacts {
    pub(crate) fn open(workspace: &Workspace, run: &RunDir, last: Option<Files>) -> Result<Self> {
        Ok(Self {
            workspace: workspace.clone(),
            run: run.clone(),
            recorded: last,
            stable: HashMap::new(),
            stable_viewer_scripts: HashMap::new(),
            set_aside: disk::read_json(&run.path.join(SET_ASIDE_FILE))?.unwrap_or_default(),
        })
    }

    /// Stores the files that have changed since the last [`Artifacts::record`].
    pub(crate) fn scan(&mut self) -> Result<Scan> {
        let scan = self.scan_once()?;
        // The folder may have been wiped during the scan.
        if self.is_wiped() { self.scan_once() } else { Ok(scan) }
    }

    /// An unchanged file costs one `stat`. Nothing less would show that a worker has edited the
    /// artifact of an earlier step.
    fn scan_once(&mut self) -> Result<Scan> {
        self.restore_wiped_artifacts()?;
        let folder = self.workspace.artifacts_path();
        let began = SystemTime::now();
        let recorded = self.recorded.as_ref().unwrap_or(const { &Files::new() });
        let mut scan = Scan::default();
        let mut present = Vec::new();
        let mut recorded_and_present = 0;
        for (path, metadata) in disk::files_in(&folder, is_reserved) {
            let stamp = (metadata.len(), metadata.modified().unwrap_or(began));
            if self.stable.get(&path) == Some(&stamp) {
                recorded_and_present += 1;
                present.push(path);
                continue;
            }
            if self.stable_viewer_scripts.get(&path) == Some(&stamp) {
                continue;
            }
            let file = folder.join(&path);
            if is_viewer_script(&file) {
                if is_stable(stamp.1, began) {
                    self.stable_viewer_scripts.insert(path, stamp);
                }
                continue;
            }
            let known = recorded.get(&path);
            recorded_and_present += usize::from(known.is_some());
            present.push(path.clone());
            let Some(digest) = self.store(&file, known)? else { continue };
            if is_stable(stamp.1, began) {
                scan.stable.push((path.clone(), stamp));
            }
            if known != Some(&digest) {
                scan.changes.push(ArtifactChange { path, digest: Some(digest) });
            }
        }
        if recorded_and_present < recorded.len() {
            let present: HashSet<String> = present.into_iter().collect();
            for path in recorded.keys().filter(|path| !present.contains(*path)) {
                scan.changes.push(ArtifactChange { path: path.clone(), digest: None });
            }
        }
        scan.changes.sort_by_cached_key(|change| (change.digest.is_some(), change.path.clone()));
        Ok(scan)
    }

    /// Makes `scan` the state that the next scan compares with, and returns its changes.
    pub(crate) fn record(&mut self, scan: Scan) -> Result<Vec<ArtifactChange>> {
        let digest_after_scan =
            |path: &String| match scan.changes.iter().find(|change| change.path == *path) {
                Some(change) => change.digest.as_ref(),
                None => self.recorded.as_ref()?.get(path),
            };
        let count = self.set_aside.len();
        self.set_aside.retain(|path, digest| digest_after_scan(path) != Some(digest));
        if self.set_aside.len() != count {
            self.save_set_aside()?;
        }
        let recorded = self.recorded.get_or_insert_default();
        for change in &scan.changes {
            self.stable.remove(&change.path);
            apply(recorded, change);
        }
        self.stable.extend(scan.stable);
        Ok(scan.changes)
    }

    /// Copies a file into the run's blobs, and returns its digest. A file that cannot be opened
    /// keeps the `known` digest.
    fn store(&self, file: &Path, known: Option<&String>) -> Result<Option<String>> {
        let Ok(mut source) = File::open(file) else { return Ok(known.cloned()) };
        if known.is_some() && files::digest(&mut source).ok().as_ref() == known {
            return Ok(known.cloned());
        }
        // The digest is taken from the copy, because a worker may still be writing the original.
        let blobs = self.run.path.join("blobs");
        fs::create_dir_all(&blobs)?;
        let mut copy = tempfile::NamedTempFile::new_in(&blobs)?;
        source.rewind()?;
        io::copy(&mut source, &mut copy)?;
        copy.rewind()?;
        let digest = files::digest(&mut copy)?;
        let blob = blob_path(&self.run, &digest);
        copy.persist(&blob).map_err(|failure| error_about(&blob, failure.error))?;
        Ok(Some(digest))
    }

    fn is_wiped(&self) -> bool {
        !disk::exists(&self.workspace.artifacts_path().join(WIPE_MARKER))
    }

    /// Puts back the missing files if the folder was wiped.
    pub(crate) fn restore_wiped_artifacts(&self) -> Result<()> {
        if !self.is_wiped() {
            return Ok(());
        }
        let folder = self.workspace.artifacts_path();
        self.workspace.prepare_artifacts()?;
        if let Some(recorded) = &self.recorded {
            for (path, digest) in recorded {
                if self.set_aside.get(path) != Some(digest) && !disk::exists(&folder.join(path)) {
                    self.write_version(path, digest)?;
                }
            }
            self.workspace.repair_history()?;
        }
        Ok(fs::write(folder.join(WIPE_MARKER), "")?)
    }

    fn write_version(&self, path: &str, digest: &str) -> Result<()> {
        disk::replace(&self.locate(path)?, |temporary| {
            // `fs::copy` would also copy the blob's private permissions.
            let mut blob = File::open(blob_path(&self.run, digest))?;
            io::copy(&mut blob, &mut File::create(temporary)?)?;
            Ok(())
        })
    }

    /// Returns the full path of an artifact. A worker may choose any name that this system allows,
    /// so the stricter rules of `paths::inside` do not apply.
    fn locate(&self, path: &str) -> Result<PathBuf> {
        let is_name = |part| matches!(part, Component::Normal(_));
        if path.is_empty() || !Path::new(path).components().all(is_name) {
            return Err(not_inside(path).into());
        }
        let file = self.workspace.artifacts_path().join(path);
        self.workspace.check_is_inside(file.parent().unwrap_or(&file))?;
        Ok(file)
    }

    /// Makes the folder hold `wanted`. Removes only files that the last checkpoint has stored.
    pub(crate) fn restore(&self, wanted: &Files) -> Result<()> {
        for (path, _) in self.recorded.iter().flatten() {
            if !wanted.contains_key(path) {
                self.workspace.remove_artifact(&self.locate(path)?)?;
            }
        }
        for (path, digest) in wanted {
            if disk::digest(&self.locate(path)?).as_ref() != Some(digest) {
                self.write_version(path, digest)?;
            }
        }
        Ok(())
    }

    pub(crate) fn set_aside(&mut self, artifact: &str, label: &str) -> Result<Option<PathBuf>> {
        self.restore_wiped_artifacts()?;
        disk::make_parent(&self.locate(artifact)?)?;
        if let Some(digest) = self.recorded.as_ref().and_then(|files| files.get(artifact)) {
            self.set_aside.insert(artifact.to_owned(), digest.clone());
            self.save_set_aside()?;
        }
        self.workspace.move_to_earlier(artifact, label)
    }

    fn save_set_aside(&self) -> io::Result<()> {
        disk::write_durable_json(&self.run.path.join(SET_ASIDE_FILE), &self.set_aside)
    }
}

impl Workspace {
    /// Moves an artifact under `earlier/<label>/`, and returns its new path. If there is nothing to
    /// move, returns the path that the last call with this label returned.
    pub(super) fn move_to_earlier(&self, artifact: &str, label: &str) -> Result<Option<PathBuf>> {
        let folder = self.artifacts_path();
        let label = disk::safe_name(label);
        let path_under = |label: &str| folder.join("earlier").join(label).join(artifact);
        let (mut last_used, mut free) = (None, path_under(&label));
        for number in 2.. {
            if !disk::exists(&free) {
                break;
            }
            last_used = Some(free);
            free = path_under(&format!("{label}.{number}"));
        }
        let file = folder.join(artifact);
        if !disk::exists(&file) {
            return Ok(last_used);
        }
        disk::rename(&file, &free)?;
        Ok(Some(free))
    }

    /// Removes a file of the artifacts folder, and the subfolders that this leaves empty.
    pub(super) fn remove_artifact(&self, file: &Path) -> Result<()> {
        disk::remove(file)?;
        let top = self.artifacts_path();
        let mut parents = file.ancestors().skip(1).take_while(|parent| *parent != top);
        // This stops at the first folder that is not empty.
        parents.try_for_each(fs::remove_dir).ok();
        Ok(())
    }
}

/// Returns whether a later write would change the file's time. Some file systems count only whole
/// seconds.
fn is_stable(modified: SystemTime, now: SystemTime) -> bool {
    let since_epoch = modified.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    let tick = Duration::from_millis(if since_epoch.subsec_nanos() == 0 { 2000 } else { 20 });
    now.duration_since(modified).is_ok_and(|age| age > tick)
}
