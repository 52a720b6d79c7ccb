//! Writes the status page and its data, as plain files that work from `file://`.
//!
//! Such a page cannot fetch, but it can load scripts. It loads `.view/pulse.js` a few times a
//! second, and `status.js` or `.view/index.js` when the pulse says that they have changed. The
//! index names one more script for each document that the viewer can show.

mod artifact_cache;
mod diffs;
mod document;
mod kit_scripts;
mod markdown;
mod preview;

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::path::PathBuf;

use fs_err as fs;
use serde::Serialize;
use serde_json::json;

use self::artifact_cache::{ArtifactCache, CachedFile, ReplacedArtifact};
use self::diffs::{Diff, Diffs};
pub(crate) use self::document::{VIEW, write_script};
use self::kit_scripts::KitScripts;
pub(crate) use self::preview::preview;
use super::status::StatusObject;
use crate::engine::State;
use crate::model::AttemptId;
use crate::util::files::write_atomic;

/// If the pulse is several heartbeats old, the page assumes that the coordinator has died.
const HEARTBEAT_MS: i64 = 3000;
const MAX_ACTIVITY_LINES: usize = 4;
const MAX_PAST_RUNS: usize = 50;

/// Tells the page whether a coordinator will write more updates.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Presence {
    #[serde(rename = "attended")]
    Running,
    Gone,
    /// The page is a sample, so its clock stands still.
    Frozen,
}

/// The text that a file was last given, and the time of that write.
#[derive(Default)]
struct LastWrite {
    text: String,
    at: i64,
}

impl LastWrite {
    /// Calls `write` if `text` differs from the last text.
    fn set(&mut self, text: String, write: impl FnOnce(&str) -> io::Result<()>) -> io::Result<()> {
        if self.text != text {
            write(&text)?;
            *self = Self { text, at: chrono::Utc::now().timestamp_millis().max(self.at + 1) };
        }
        Ok(())
    }
}

/// The documents that the viewer can show.
#[derive(Serialize)]
struct Index<'a> {
    files: Vec<&'a CachedFile>,
    earlier: &'a BTreeMap<AttemptId, ReplacedArtifact>,
    diffs: &'a BTreeMap<String, Diff>,
    runs: &'a [String],
}

#[derive(Default)]
pub(super) struct Page {
    pub artifacts: ArtifactCache,
    pub diffs: Diffs,
    pub kit_scripts: KitScripts,
    folder: PathBuf,
    is_installed: bool,
    past_runs: Vec<String>,
    activity: BTreeMap<AttemptId, VecDeque<String>>,
    status: LastWrite,
    index: LastWrite,
    pulse: LastWrite,
}

impl Page {
    pub(crate) fn new(folder: PathBuf) -> Self {
        Self {
            artifacts: ArtifactCache::new(folder.clone()),
            diffs: Diffs::new(folder.clone()),
            kit_scripts: KitScripts::new(folder.clone()),
            folder,
            ..Self::default()
        }
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.folder.join("status.html")
    }

    pub(crate) fn is_deleted(&self) -> bool {
        if !self.is_installed {
            return !self.folder.exists();
        }
        !self.path().exists() || !self.folder.join(VIEW).exists()
    }

    pub(crate) fn install(&mut self) -> io::Result<()> {
        if !self.is_installed {
            fs::create_dir_all(self.folder.join(VIEW))?;
            write_atomic(&self.path(), crate::web::status_page())?;
            self.is_installed = true;
        }
        Ok(())
    }

    pub(crate) fn write_status(&mut self, status: &StatusObject) -> io::Result<()> {
        let status = serde_json::to_string(status)?;
        let script = format!("window.__STATUS={status};window.__ON_STATUS&&window.__ON_STATUS();");
        self.status.set(script, |script| write_atomic(&self.folder.join("status.js"), script))
    }

    pub(crate) fn add_activity(&mut self, attempt: AttemptId, line: String) {
        let lines = self.activity.entry(attempt).or_default();
        if lines.back() != Some(&line) {
            lines.push_back(line);
            lines.drain(..lines.len().saturating_sub(MAX_ACTIVITY_LINES));
        }
    }

    /// Copies the artifacts that have changed. `blob_path` finds stored content by its digest.
    pub(crate) fn copy_artifacts(
        &mut self,
        state: &State,
        blob_path: impl Fn(&str) -> Option<PathBuf>,
    ) -> io::Result<()> {
        if self.past_runs.is_empty() {
            self.past_runs = self.list_past_runs();
        }
        let copied = self.artifacts.update_changed(state, &blob_path);
        copied.and(self.kit_scripts.update(&state.plan))
    }

    fn list_past_runs(&self) -> Vec<String> {
        let entries = fs::read_dir(self.folder.join("runs")).into_iter().flatten().flatten();
        let ids = entries.filter_map(|entry| entry.file_name().into_string().ok());
        let mut runs: Vec<(u64, String)> =
            ids.filter_map(|id| Some((id.split_once('-')?.0.parse().ok()?, id))).collect();
        runs.sort_unstable();
        runs.into_iter().rev().take(MAX_PAST_RUNS).map(|(_, id)| id).collect()
    }

    pub(crate) fn write_index(&mut self) -> io::Result<()> {
        let index = serde_json::to_string(&Index {
            files: self.artifacts.files.values().collect(),
            earlier: &self.artifacts.replaced,
            diffs: &self.diffs.by_key,
            runs: &self.past_runs,
        })?;
        self.index.set(index, |index| write_script(&self.folder, "index", index))
    }

    /// Tells open pages what has changed, and whether the coordinator is running.
    pub(crate) fn write_pulse(&mut self, state: &State, presence: Presence) -> io::Result<()> {
        self.activity.retain(|attempt, _| state.open.contains(attempt));
        let pulse = json!({
            "at": chrono::Utc::now().timestamp_millis() / HEARTBEAT_MS * HEARTBEAT_MS,
            "presence": presence,
            "status": self.status.at,
            "index": self.index.at,
            "activity": self.activity,
        });
        self.pulse.set(pulse.to_string(), |pulse| write_script(&self.folder, "pulse", pulse))
    }
}
