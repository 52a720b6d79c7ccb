//! Everything about the Node kit, whose runs have a `status.js` and no journal.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde_json::Value;

use super::artifacts::belongs_to_no_run;
use super::runs::{INHERITED, ids_in, number};
use super::{Files, Result, Workspace, disk};
use crate::util::files;

const MAX_STATUS_BYTES: u64 = 16 << 20;
/// The kit writes its status last. This margin allows for file systems with coarse times.
const TIME_MARGIN: Duration = Duration::from_secs(2);

/// The start of each script that carries an artifact to the kit's viewer.
pub const VIEWER_SCRIPT: &str = "window.__ARTIFACTS=window.__ARTIFACTS||{};";

/// Returns whether `file` is a script for the kit's viewer. Such a script is not an artifact.
pub(crate) fn is_viewer_script(file: &Path) -> bool {
    let mut start = [0; VIEWER_SCRIPT.len()];
    file.extension().is_some_and(|extension| extension == "js")
        && file.is_file()
        && File::open(file).and_then(|mut script| script.read_exact(&mut start)).is_ok()
        && start == VIEWER_SCRIPT.as_bytes()
}

/// A run of the Node kit in this worktree.
#[derive(Clone, Debug, PartialEq)]
pub struct KitRun {
    /// The name of the run's folder in the history. `None` while the run is not archived.
    pub id: Option<String>,
    /// The folder that holds the run's files.
    pub path: PathBuf,
    pub objective: String,
    pub config: String,
    /// In the kit's words: running, succeeded, failed, unknown or still-running.
    pub verdict: String,
    /// In epoch milliseconds.
    pub started_at: Option<i64>,
    /// The ids of the steps that succeeded.
    pub succeeded: Vec<String>,
    /// The number of steps that were not skipped.
    pub total: usize,
}

impl KitRun {
    pub fn number(&self) -> Option<u64> {
        number(self.id.as_ref()?)
    }
}

fn read_status(folder: &Path) -> Option<Value> {
    parse_status(&files::read_text_file(&folder.join("status.js"), MAX_STATUS_BYTES).ok()?)
}

fn parse_status(script: &str) -> Option<Value> {
    let json = script.split_once('=')?.1;
    let status: Value = serde_json::Deserializer::from_str(json).into_iter().next()?.ok()?;
    status["steps"].is_array().then_some(status)
}

fn steps(status: &Value) -> impl Iterator<Item = &Value> {
    status["steps"].as_array().into_iter().flatten()
}

fn read_run(id: Option<String>, path: PathBuf) -> Option<KitRun> {
    let status = read_status(&path)?;
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let succeeded = steps(&status).filter(|step| step["status"] == "succeeded");
    Some(KitRun {
        id,
        path,
        objective: text(&status["meta"]["objective"]),
        config: text(&status["meta"]["config"]),
        verdict: text(&status["overall"]),
        started_at: status["meta"]["startedAt"].as_i64(),
        succeeded: succeeded.map(|step| text(&step["id"])).collect(),
        total: steps(&status).filter(|step| step["status"] != "skipped").count(),
    })
}

impl Workspace {
    /// Lists the kit's runs in this worktree, newest first.
    pub fn kit_runs(&self) -> Result<Vec<KitRun>> {
        let journaled: HashSet<_> = self.runs()?.into_iter().map(|run| run.id).collect();
        let history = self.history_path();
        let ids = ids_in(&history)?.into_iter().filter(|id| !journaled.contains(id));
        let mut runs = Vec::new();
        if self.current_run().is_none() {
            runs.extend(read_run(None, self.artifacts_path()));
        }
        runs.extend(ids.filter_map(|id| read_run(Some(id.clone()), history.join(id))));
        Ok(runs)
    }

    /// Archives the kit's run if one is in the artifacts folder, and adds the files that its
    /// workers wrote to `outputs`. A run of orca-flow must be archived first, because that removes
    /// its own `status.js`.
    pub(super) fn archive_kit_run(&self, outputs: &mut Files) -> Result<()> {
        let folder = self.artifacts_path();
        let status_file = folder.join("status.js");
        if !disk::exists(&status_file) {
            return Ok(());
        }
        let (id, _numbering) = self.next_id()?;
        self.copy_to_history(&id)?;
        remove_viewer_scripts(&folder)?;
        outputs.extend(worker_outputs(&folder));
        disk::write_durable_json(&self.private_dir().join(INHERITED), outputs)?;
        disk::names(&self.history_path())?.iter().try_for_each(|id| self.back_up_archive(id))?;
        Ok(disk::remove(&status_file)?)
    }

    /// Puts a kit run's artifacts in place, for a new run that inherits them. If `run` is archived,
    /// archive the present run first.
    pub fn bring_back_kit(&self, run: &KitRun) -> Result<()> {
        if run.id.is_none() {
            return self.archive(None, true);
        }
        self.prepare()?;
        self.copy_back(&run.path, |name| matches!(name, "USAGE.md" | "status.js"))?;
        let inherited_file = self.private_dir().join(INHERITED);
        Ok(disk::write_durable_json(&inherited_file, &worker_outputs(&run.path))?)
    }

    pub(crate) fn prune_kit(&self, run: &KitRun) -> Result<()> {
        let Some(id) = &run.id else { return Ok(()) };
        disk::remove(&self.backup_path().join(id))?;
        Ok(disk::remove(&run.path)?)
    }
}

/// Returns the files in `folder` that the kit's workers wrote, as far as the status and the file
/// times show. A file that is newer than the status was edited by a person.
fn worker_outputs(folder: &Path) -> Files {
    let Some(status) = read_status(folder) else { return Files::new() };
    let ended = folder.join("status.js").metadata().and_then(|found| found.modified());
    let ended = ended.unwrap_or(SystemTime::UNIX_EPOCH) + TIME_MARGIN;
    let began = Duration::from_millis(status["meta"]["startedAt"].as_u64().unwrap_or(0));
    let is_from_worker = |path: &str, modified: SystemTime| {
        let is_recent = modified.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|t| t >= began);
        steps(&status).any(|step| {
            let has_run = !matches!(step["status"].as_str(), Some("pending" | "skipped"));
            let names_file = step["writes"] == path || step["progress"] == path;
            names_file && (step["status"] == "succeeded" || has_run && is_recent)
        })
    };
    let mut outputs = Files::new();
    for (path, metadata) in disk::files_in(folder, belongs_to_no_run) {
        if metadata.modified().is_ok_and(|time| time <= ended && is_from_worker(&path, time))
            && let Some(digest) = disk::digest(&folder.join(&path))
        {
            outputs.insert(path, digest);
        }
    }
    outputs
}

/// Removes `<artifact>.js` for each artifact that the kit's status names.
fn remove_viewer_scripts(folder: &Path) -> Result<()> {
    let status = read_status(folder).unwrap_or_default();
    let is_artifact = |name: &str| steps(&status).any(|step| step["writes"] == name);
    for (path, _) in disk::files_in(folder, belongs_to_no_run) {
        if path.strip_suffix(".js").is_some_and(is_artifact) && !is_artifact(&path) {
            disk::remove(&folder.join(path))?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn a_status_is_read_whole_or_not_at_all(objective in "[=;{}\"\\\\é a]*", cut in 0..200usize) {
            let status = serde_json::json!({ "meta": { "objective": objective }, "steps": [] });
            let script = format!("window.__STATUS={status};window.__ON_STATUS&&window.__ON_STATUS();");
            prop_assert_eq!(parse_status(&script), Some(status.clone()));
            let torn: String = script.chars().take(cut).collect();
            prop_assert!(parse_status(&torn).is_none_or(|read| read == status));
        }
    }
}
