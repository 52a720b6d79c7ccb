//! Keeps every version of a run's artifacts, and puts them back when the folder is wiped.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::disk;
use super::error::{At, Result};
use super::layout::{STATE_OUTSIDE_GIT, Workspace, confined, stays_inside};
use super::runs::RunDir;
use super::{ArtifactChange, Checkpoint};

/// The digest of each file in the artifacts folder, by its `/`-separated path there.
pub type Files = BTreeMap<String, String>;

/// Only a checkpoint writes this file, so its absence shows a wipe even if the folder is back.
pub(super) const SEAL: &str = ".checkpointed";
/// What we write about one run. It is archived with that run.
pub(super) const RUN_VIEWS: [&str; 5] =
    ["status.js", "DECISIONS.md", "changes.patch", "earlier", ".view"];
/// What we write across runs. It is archived, and stays.
const LASTING_VIEWS: [&str; 2] = ["status.html", "USAGE.md"];

/// Whether a top-level name belongs to the folder itself, and to no run.
pub(super) fn is_fixture(name: &str) -> bool {
    ["runs", ".gitignore", SEAL, STATE_OUTSIDE_GIT].contains(&name)
}

fn is_ours(name: &str) -> bool {
    is_fixture(name) || RUN_VIEWS.contains(&name) || LASTING_VIEWS.contains(&name)
}

/// How the script begins that carries an artifact to the Node kit's viewer.
pub const VIEWER_SCRIPT: &str = "window.__ARTIFACTS=window.__ARTIFACTS||{};";

/// Whether `file` is such a script, which is a view and no artifact.
pub fn is_viewer_script(file: &Path) -> bool {
    let mut head = [0; VIEWER_SCRIPT.len()];
    file.extension().is_some_and(|extension| extension == "js")
        && file.is_file()
        && File::open(file).and_then(|mut script| script.read_exact(&mut head)).is_ok()
        && head == VIEWER_SCRIPT.as_bytes()
}

/// The artifacts as of the last of `checkpoints`, which are all of a run's up to there, in order.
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

/// What takes the artifacts from `before` to `after`.
pub fn changes_between(before: &Files, after: &Files) -> Vec<ArtifactChange> {
    let gone = before.keys().filter(|path| !after.contains_key(*path));
    let new = after.keys().filter(|path| before.get(*path) != after.get(*path));
    let change =
        |path: &String| ArtifactChange { path: path.clone(), digest: after.get(path).cloned() };
    gone.chain(new).map(change).collect()
}

pub(super) fn blob_path(run: &RunDir, digest: &str) -> PathBuf {
    run.path.join("blobs").join(disk::safe_name(digest))
}

/// A file's size, and when it was written.
type Stamp = (u64, SystemTime);

/// How the folder differs from the last checkpoint.
#[derive(Default)]
pub(super) struct Scan {
    changes: Vec<ArtifactChange>,
    settled: Vec<(String, Stamp)>,
}

pub(super) struct Artifacts {
    workspace: Workspace,
    run: RunDir,
    /// As of the last checkpoint; `None` before the run's first.
    recorded: Option<Files>,
    /// The recorded files that need no second reading.
    settled: HashMap<String, Stamp>,
    /// Versions that were set aside. One that came back would pass for a new attempt's work.
    aside: Files,
}

impl Artifacts {
    pub fn open(workspace: &Workspace, run: &RunDir, recorded: Option<Files>) -> Result<Self> {
        let aside = disk::read_json(&aside_list(run))?.unwrap_or_default();
        let (workspace, run) = (workspace.clone(), run.clone());
        Ok(Self { workspace, run, recorded, settled: HashMap::new(), aside })
    }

    /// Keeps what has changed since the last [`Artifacts::record`].
    pub fn scan(&mut self) -> Result<Scan> {
        let scan = self.scan_once()?;
        // It may have been wiped while we read it.
        let is_whole = disk::exists(&self.workspace.artifacts_path().join(SEAL));
        if is_whole { Ok(scan) } else { self.scan_once() }
    }

    fn scan_once(&mut self) -> Result<Scan> {
        self.mend()?;
        let folder = self.workspace.artifacts_path();
        let began = SystemTime::now();
        let recorded = self.recorded.as_ref().unwrap_or(const { &Files::new() });
        let mut listed = disk::files_in(&folder, is_ours);
        listed.retain(|(path, _)| !(path.ends_with(".js") && is_viewer_script(&folder.join(path))));
        let (mut scan, mut still_there) = (Scan::default(), 0);
        for (path, metadata) in &listed {
            let stamp = (metadata.len(), metadata.modified().unwrap_or(began));
            if self.settled.get(path) == Some(&stamp) {
                still_there += 1;
                continue;
            }
            let known = recorded.get(path);
            still_there += usize::from(known.is_some());
            let Some(digest) = self.keep(&folder.join(path), known.cloned())? else { continue };
            scan.settled.extend(is_settled(stamp.1, began).then(|| (path.clone(), stamp)));
            if known != Some(&digest) {
                scan.changes.push(ArtifactChange { path: path.clone(), digest: Some(digest) });
            }
        }
        if still_there < recorded.len() {
            let listed: HashSet<&String> = listed.iter().map(|(path, _)| path).collect();
            let gone = recorded.keys().filter(|path| !listed.contains(path));
            scan.changes
                .extend(gone.map(|path| ArtifactChange { path: path.clone(), digest: None }));
        }
        scan.changes.sort_by_cached_key(|change| (change.digest.is_some(), change.path.clone()));
        Ok(scan)
    }

    /// Makes a scan what the next one is measured from, and says what it found changed.
    pub fn record(&mut self, scan: Scan) -> Result<Vec<ArtifactChange>> {
        let now = |path: &String| match scan.changes.iter().find(|change| change.path == *path) {
            Some(change) => change.digest.as_ref(),
            None => self.recorded.as_ref()?.get(path),
        };
        let waiting = self.aside.len();
        self.aside.retain(|path, digest| now(path) != Some(digest));
        if self.aside.len() != waiting {
            disk::write_json(&aside_list(&self.run), &self.aside)?;
        }
        let recorded = self.recorded.get_or_insert_default();
        for change in &scan.changes {
            self.settled.remove(&change.path);
            apply(recorded, change);
        }
        self.settled.extend(scan.settled);
        Ok(scan.changes)
    }

    /// Copies a file into the store and gives its digest. An unreadable file stays as `known`.
    fn keep(&self, file: &Path, known: Option<String>) -> Result<Option<String>> {
        let Ok(mut source) = File::open(file) else { return Ok(known) };
        if known.is_some() && disk::digest(file).ok() == known {
            return Ok(known);
        }
        // The digest is the copy's, because a worker may still be writing the original.
        let store = self.run.path.join("blobs");
        fs::create_dir_all(&store).at(&store)?;
        let mut copy = tempfile::NamedTempFile::new_in(&store).at(&store)?;
        std::io::copy(&mut source, copy.as_file_mut()).at(&store)?;
        let digest = disk::digest(copy.path()).at(&store)?;
        copy.persist(blob_path(&self.run, &digest)).map_err(|error| error.error).at(&store)?;
        Ok(Some(digest))
    }

    /// If the folder was wiped, puts back what is missing from it.
    pub fn mend(&mut self) -> Result<()> {
        let folder = self.workspace.artifacts_path();
        let seal = folder.join(SEAL);
        if disk::exists(&seal) {
            return Ok(());
        }
        self.workspace.prepare_artifacts()?;
        if let Some(recorded) = &self.recorded {
            for (path, digest) in recorded {
                if self.aside.get(path) != Some(digest) && !disk::exists(&folder.join(path)) {
                    self.put(path, digest)?;
                }
            }
            self.workspace.mend_history()?;
        }
        fs::write(&seal, "").at(&seal)
    }

    fn put(&self, path: &str, digest: &str) -> Result<()> {
        let to = self.locate(path)?;
        disk::make_parent(&to)?;
        let blob = blob_path(&self.run, digest);
        let draft = to.with_file_name(disk::draft_name());
        let mut source = File::open(&blob).at(&blob)?;
        File::create(&draft).and_then(|mut copy| std::io::copy(&mut source, &mut copy)).at(&to)?;
        disk::rename(&draft, &to)
    }

    fn locate(&self, path: &str) -> Result<PathBuf> {
        let file = self.workspace.artifacts_path().join(confined(path)?);
        stays_inside(self.workspace.root(), file.parent().unwrap_or(&file))?;
        Ok(file)
    }

    /// Makes the folder hold `wanted`. Only files that the last checkpoint kept are removed.
    pub fn restore(&mut self, wanted: &Files) -> Result<()> {
        let recorded = self.recorded.clone().unwrap_or_default();
        for path in recorded.keys().filter(|path| !wanted.contains_key(*path)) {
            self.workspace.remove_artifact(&self.locate(path)?)?;
        }
        for (path, digest) in wanted {
            if disk::digest(&self.locate(path)?).ok().as_ref() != Some(digest) {
                self.put(path, digest)?;
            }
        }
        Ok(())
    }

    pub fn set_aside(&mut self, artifact: &str, label: &str) -> Result<Option<PathBuf>> {
        self.mend()?;
        let file = self.locate(artifact)?;
        disk::make_parent(&file)?;
        let artifact = confined(artifact)?;
        if let Some(digest) = self.recorded.as_ref().and_then(|files| files.get(&artifact)) {
            self.aside.insert(artifact.clone(), digest.clone());
            disk::write_json(&aside_list(&self.run), &self.aside)?;
        }
        self.workspace.shelve(&artifact, label)
    }
}

impl Workspace {
    /// Moves an artifact under `earlier/<label>/`, and says where it is now. With nothing to move,
    /// that is where an earlier call put it.
    pub(super) fn shelve(&self, artifact: &str, label: &str) -> Result<Option<PathBuf>> {
        let folder = self.artifacts_path();
        let label = disk::safe_name(label);
        let shelf = |label: &str| folder.join("earlier").join(label).join(artifact);
        let (mut last, mut free) = (None, shelf(&label));
        for number in 2.. {
            if !disk::exists(&free) {
                break;
            }
            last = Some(std::mem::replace(&mut free, shelf(&format!("{label}.{number}"))));
        }
        let file = folder.join(artifact);
        if !disk::exists(&file) {
            return Ok(last);
        }
        disk::rename(&file, &free)?;
        Ok(Some(free))
    }

    /// Removes a file of the artifacts folder, and the subfolders that this leaves empty.
    pub(super) fn remove_artifact(&self, file: &Path) -> Result<()> {
        disk::remove(file)?;
        let top = self.artifacts_path();
        let mut parents = file.ancestors().skip(1).take_while(|parent| *parent != top);
        let _ = parents.try_for_each(fs::remove_dir);
        Ok(())
    }
}

fn aside_list(run: &RunDir) -> PathBuf {
    run.path.join("set-aside.json")
}

/// Whether a later write would change the file's time. Some file systems count whole seconds.
fn is_settled(modified: SystemTime, now: SystemTime) -> bool {
    let since_epoch = modified.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    let tick = Duration::from_millis(if since_epoch.subsec_nanos() == 0 { 2000 } else { 20 });
    now.duration_since(modified).is_ok_and(|age| age > tick)
}
