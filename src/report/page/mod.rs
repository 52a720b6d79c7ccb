//! The status page: plain files that work from `file://`.
//!
//! A page there cannot fetch, but it can load scripts. It loads `.view/pulse.js` a few times a
//! second, and `status.js` or `.view/index.js` when the pulse says that they have changed. The
//! index names one more script for each document that the viewer can show.

mod artifact_cache;
mod diffs;
mod document;
mod kit_scripts;
mod markdown;
mod preview;

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::{fs, io};

use serde::Serialize;
use serde_json::json;

use self::artifact_cache::{ArtifactCache, Earlier, Entry};
use self::diffs::{Diff, Diffs};
pub use self::document::{VIEW, write_script};
use self::kit_scripts::KitScripts;
pub use self::preview::preview;
use super::status::Status;
use crate::engine::State;
use crate::git::Git;
use crate::model::AttemptId;
use crate::util::files::write_atomic;
use crate::workspace::DiffStat;

/// The page takes a pulse that is several of these old for a coordinator's death.
const HEARTBEAT_MS: i64 = 3000;
const ACTIVITY_LINES: usize = 4;
const PAST_RUNS: usize = 50;

/// Whether more is to be expected.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Presence {
    Attended,
    Gone,
    /// A sample, whose clock stands still.
    Frozen,
}

/// A file's text as it was last written, and when.
#[derive(Default)]
struct Written {
    text: String,
    at: i64,
}

impl Written {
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
    files: Vec<&'a Entry>,
    earlier: &'a BTreeMap<AttemptId, Earlier>,
    diffs: &'a BTreeMap<String, Diff>,
    runs: &'a [String],
}

pub(super) struct Page {
    folder: PathBuf,
    is_installed: bool,
    past_runs: Vec<String>,
    shelf: ArtifactCache,
    diffs: Diffs,
    kit_scripts: KitScripts,
    activity: BTreeMap<AttemptId, VecDeque<String>>,
    status: Written,
    index: Written,
    pulse: Written,
}

impl Page {
    pub fn new(folder: PathBuf) -> Self {
        let (status, index, pulse, past_runs, activity) = Default::default();
        let (shelf, diffs) = (ArtifactCache::new(folder.clone()), Diffs::new(folder.clone()));
        Self {
            kit_scripts: KitScripts::new(folder.clone()),
            folder,
            is_installed: false,
            past_runs,
            shelf,
            diffs,
            activity,
            status,
            index,
            pulse,
        }
    }

    pub fn path(&self) -> PathBuf {
        self.folder.join("status.html")
    }

    pub fn is_wiped(&self) -> bool {
        let is_gone = |name| !self.folder.join(name).exists();
        is_gone("") || self.is_installed && ["status.html", VIEW].into_iter().any(is_gone)
    }

    pub fn install(&mut self) -> io::Result<()> {
        if !self.is_installed {
            fs::create_dir_all(self.folder.join(VIEW))?;
            write_atomic(&self.path(), crate::web::status_page())?;
            self.is_installed = true;
        }
        Ok(())
    }

    pub fn set_status(&mut self, status: &Status) -> io::Result<()> {
        let status = serde_json::to_string(status)?;
        let script = format!("window.__STATUS={status};window.__ON_STATUS&&window.__ON_STATUS();");
        self.status.set(script, |script| write_atomic(&self.folder.join("status.js"), script))
    }

    pub fn activity(&mut self, attempt: AttemptId, line: String) {
        let lines = self.activity.entry(attempt).or_default();
        if lines.back() != Some(&line) {
            lines.push_back(line);
            lines.drain(..lines.len().saturating_sub(ACTIVITY_LINES));
        }
    }

    /// Takes in what workers, or a person at a gate, have written. Says whether there was any.
    pub fn look_at_running_steps(&mut self, state: &State) -> io::Result<bool> {
        let changed = self.shelf.look_at_running(state)?;
        if changed {
            self.write_index()?;
        }
        Ok(changed)
    }

    /// Takes in the files that have changed. `kept` gives the file that holds the content with a digest.
    pub fn look_at_files(
        &mut self,
        state: &State,
        kept: impl Fn(&str) -> Option<PathBuf>,
    ) -> io::Result<()> {
        if self.past_runs.is_empty() {
            self.past_runs = self.list_past_runs();
        }
        let shelved = self.shelf.look_at_changed(state, kept).and(self.write_index());
        shelved.and(self.kit_scripts.update(&state.plan))
    }

    /// Makes the next [`Page::look_at_files`] look at all, even those that no checkpoint names.
    pub fn doubt_files(&mut self) {
        self.shelf.doubt();
    }

    pub fn add_diffs(&mut self, state: &State, git: &Git) -> io::Result<()> {
        self.diffs.add(state, git)
    }

    /// What the run has changed in the code, as of the last [`Page::add_diffs`].
    pub fn changes(&self) -> Option<DiffStat> {
        self.diffs.of_run()
    }

    fn list_past_runs(&self) -> Vec<String> {
        let entries = fs::read_dir(self.folder.join("runs")).into_iter().flatten().flatten();
        let ids = entries.filter_map(|entry| entry.file_name().into_string().ok());
        let mut runs: Vec<(u64, String)> =
            ids.filter_map(|id| Some((id.split_once('-')?.0.parse().ok()?, id))).collect();
        runs.sort_unstable();
        runs.into_iter().rev().take(PAST_RUNS).map(|(_, id)| id).collect()
    }

    fn write_index(&mut self) -> io::Result<()> {
        let index = serde_json::to_string(&Index {
            files: self.shelf.files(),
            earlier: self.shelf.earlier(),
            diffs: self.diffs.index(),
            runs: &self.past_runs,
        })?;
        self.index.set(index, |index| write_script(&self.folder, "index", index))
    }

    /// Tells open pages what has changed, and that the coordinator lives.
    pub fn announce(&mut self, state: &State, presence: Presence) -> io::Result<()> {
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
