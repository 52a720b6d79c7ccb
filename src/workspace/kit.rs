//! Reads the runs that the Node kit left: a `status.js`, and no journal.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde_json::Value;

use super::artifacts::{Files, is_fixture};
use super::disk;
use super::error::Result;
use super::layout::Workspace;
use super::runs::number;
use crate::util::files;

const STATUS_LIMIT: u64 = 16 << 20;
/// The kit writes its status last; this allows for coarse file times.
const SLACK: Duration = Duration::from_secs(2);

/// A run of the Node kit in this worktree.
#[derive(Clone, Debug, PartialEq)]
pub struct KitRun {
    /// Its folder's name in the history; `None` while it is not archived.
    pub id: Option<String>,
    /// The folder that holds its files.
    pub path: PathBuf,
    pub objective: String,
    pub config: String,
    /// As the kit words it: running, succeeded, failed, unknown or still-running.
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

/// The object in a folder's `status.js`.
fn read_status(folder: &Path) -> Option<Value> {
    parse_status(&files::read_text_file(&folder.join("status.js"), STATUS_LIMIT).ok()?)
}

fn parse_status(script: &str) -> Option<Value> {
    let json = script.split_once('=')?.1;
    let status: Value = serde_json::Deserializer::from_str(json).into_iter().next()?.ok()?;
    status["steps"].is_array().then_some(status)
}

fn steps(status: &Value) -> impl Iterator<Item = &Value> {
    status["steps"].as_array().into_iter().flatten()
}

fn kit_run(id: Option<String>, path: PathBuf) -> Option<KitRun> {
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
    /// The kit's runs in this worktree, newest first.
    pub fn kit_runs(&self) -> Result<Vec<KitRun>> {
        let ours: HashSet<_> = disk::names(&self.state_dir().join("runs"))?.into_iter().collect();
        let mut ids = disk::names(&self.history_path())?;
        ids.retain(|id| number(id).is_some() && !ours.contains(id));
        ids.sort_by_cached_key(|id| Reverse(number(id)));
        let present = self.current_run().is_none().then(|| kit_run(None, self.artifacts_path()));
        let history = self.history_path();
        let archived = ids.into_iter().map(|id| kit_run(Some(id.clone()), history.join(id)));
        Ok(present.into_iter().chain(archived).flatten().collect())
    }

    /// The files in `folder` that the kit's workers wrote, as far as its status and their times
    /// show. One that changed after the kit's last word was edited by a person.
    pub(super) fn kit_outputs(&self, folder: &Path) -> Files {
        let Some(status) = read_status(folder) else { return Files::new() };
        let ended = folder.join("status.js").metadata().and_then(|found| found.modified());
        let ended = ended.unwrap_or(SystemTime::UNIX_EPOCH) + SLACK;
        let began = Duration::from_millis(status["meta"]["startedAt"].as_u64().unwrap_or(0));
        let wrote = |path: &str, modified: SystemTime| {
            let in_run = modified.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|t| t >= began);
            steps(&status).any(|step| {
                let ran = !matches!(step["status"].as_str(), Some("pending" | "skipped"));
                let named = step["writes"] == path || step["progress"] == path;
                named && (step["status"] == "succeeded" || ran && in_run)
            })
        };
        let outputs = disk::files_in(folder, is_fixture).into_iter().filter(|(path, metadata)| {
            metadata.modified().is_ok_and(|modified| modified <= ended && wrote(path, modified))
        });
        let digest = |path: &str| disk::digest(&folder.join(path)).ok();
        outputs.filter_map(|(path, _)| Some((path.clone(), digest(&path)?))).collect()
    }

    /// Like [`Workspace::kit_outputs`], and removes the kit's viewer script of each artifact.
    pub(super) fn adopt_kit_outputs(&self, folder: &Path) -> Result<Files> {
        let status = read_status(folder).unwrap_or_default();
        let is_written = |name: &str| steps(&status).any(|step| step["writes"] == name);
        for (path, _) in disk::files_in(folder, is_fixture) {
            if path.strip_suffix(".js").is_some_and(is_written) && !is_written(&path) {
                disk::remove(&folder.join(path))?;
            }
        }
        Ok(self.kit_outputs(folder))
    }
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
