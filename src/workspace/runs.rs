//! The folders that hold each run's journal and attempts, and how a run is found.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::disk::{self, Held};
use super::error::{At, Error, Result};
use super::layout::{Workspace, checkout_of};
use super::worktrees::STAMP;
use crate::model::UnitId;

const PLACE: &str = "place.json";
/// In a worktree's private folder: the run whose artifacts are there.
pub(super) const CURRENT: &str = "current.json";
/// In a checkout's private folder: the last run that was typed there.
const TYPED: &str = "typed.json";
/// Files that earlier runs wrote and this one took over. It waits in the private folder for the
/// run to be made.
pub(super) const INHERITED: &str = "inherited.json";

/// A run's private folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunDir {
    /// `NNNN-YYYYMMDD-HHMMSS`, unique in the repository.
    pub id: String,
    pub path: PathBuf,
}

/// Where a run works.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub worktree: PathBuf,
    pub artifacts_dir: String,
}

impl RunDir {
    pub fn number(&self) -> u64 {
        number(&self.id).unwrap_or(0)
    }

    pub fn journal(&self) -> PathBuf {
        self.path.join("journal.jsonl")
    }

    /// The folder of a unit's attempt. It is not created.
    pub fn attempt(&self, unit: &UnitId, number: u32) -> PathBuf {
        self.path.join("attempts").join(disk::safe_name(&format!("{unit}-{number}")))
    }

    pub fn place(&self) -> Result<Place> {
        let file = self.path.join(PLACE);
        disk::read_json(&file)?.ok_or(std::io::ErrorKind::NotFound.into()).at(&file)
    }

    pub fn worktree(&self) -> Result<PathBuf> {
        Ok(self.place()?.worktree)
    }
}

/// The number that a run's id begins with.
pub(super) fn number(id: &str) -> Option<u64> {
    id.split_once('-')?.0.parse().ok()
}

impl Workspace {
    pub fn run_dir(&self, id: String) -> RunDir {
        RunDir { path: self.state_dir().join("runs").join(&id), id }
    }

    /// The folder of archived artifacts.
    pub fn history_path(&self) -> PathBuf {
        self.artifacts_path().join("runs")
    }

    /// An id above all others. It stays unique for as long as the lock is held.
    pub(super) fn next_id(&self) -> Result<(String, Held)> {
        let held = Held::wait(&self.state_dir().join("runs.lock"))?;
        let ours = disk::names(&self.state_dir().join("runs"))?;
        let archived = disk::names(&self.history_path())?;
        let highest = ours.iter().chain(&archived).filter_map(|id| number(id)).max().unwrap_or(0);
        let next = highest.saturating_add(1);
        Ok((format!("{next:04}-{}", chrono::Local::now().format(STAMP)), held))
    }

    /// Makes a run's folder, and makes it this worktree's current run. Archive the last run first.
    pub fn new_run(&self, typed_in: &Path) -> Result<RunDir> {
        self.prepare_state()?;
        let (id, _numbering) = self.next_id()?;
        let run = self.run_dir(id);
        let draft = run.path.with_file_name(disk::draft_name());
        let artifacts_dir = self.artifacts_dir().to_owned();
        disk::write_json(
            &draft.join(PLACE),
            &Place { worktree: self.root().into(), artifacts_dir },
        )?;
        disk::rename(&draft, &run.path)?;

        let inherited = self.private_dir().join(INHERITED);
        disk::optional(fs::rename(&inherited, run.path.join(INHERITED))).at(&inherited)?;
        disk::write_json(&self.private_dir().join(CURRENT), &run.id)?;
        let typed_in = dunce::canonicalize(typed_in).at(typed_in)?;
        let checkout = checkout_of(&typed_in).filter(|_| self.is_git()).unwrap_or(self.root());
        disk::write_json(&self.private_dir_of(checkout).join(TYPED), &run.id)?;
        Ok(run)
    }

    /// The run whose artifacts are in this worktree now.
    pub fn current_run(&self) -> Option<RunDir> {
        self.current_run_in(self.root())
    }

    /// Like [`Workspace::current_run`], for any worktree of the repository.
    pub fn current_run_in(&self, root: &Path) -> Option<RunDir> {
        self.run_named_in(&self.private_dir_of(root).join(CURRENT))
    }

    pub(super) fn run_named_in(&self, file: &Path) -> Option<RunDir> {
        let id = disk::read_json(file).ok()??;
        Some(self.run_dir(id)).filter(|run| run.path.is_dir())
    }

    /// Every run of the repository, newest first. It costs one directory listing.
    pub fn runs(&self) -> Result<Vec<RunDir>> {
        let mut ids = disk::names(&self.state_dir().join("runs"))?;
        ids.retain(|id| number(id).is_some());
        ids.sort_by_cached_key(|id| Reverse(number(id)));
        Ok(ids.into_iter().map(|id| self.run_dir(id)).collect())
    }

    /// The run with this id, number or prefix. With none: the newer of this worktree's current
    /// run and the last one that was typed here.
    pub fn find_run(&self, wanted: Option<&str>) -> Result<RunDir> {
        let refuse = |problem: String| {
            Error::Refused(format!("{problem}; `orca-flow runs` lists the runs that there are"))
        };
        let Some(wanted) = wanted else {
            let typed = self.run_named_in(&self.private_dir().join(TYPED));
            let newest = self.current_run().into_iter().chain(typed).max_by_key(RunDir::number);
            return newest.ok_or_else(|| refuse(format!("no run in {}", self.root().display())));
        };
        let mut runs = self.runs()?;
        match wanted.parse::<u64>() {
            Ok(number) => runs.retain(|run| run.number() == number),
            Err(_) => runs.retain(|run| run.id.starts_with(wanted)),
        }
        match runs.len() {
            1 => Ok(runs.remove(0)),
            0 => Err(refuse(format!("no run matches {wanted:?}"))),
            n => Err(refuse(format!("{n} runs match {wanted:?}"))),
        }
    }

    /// The workspace that `run` works in, which may be another worktree.
    pub fn workspace_of(&self, run: &RunDir) -> Result<Workspace> {
        let Place { worktree, artifacts_dir } = run.place()?;
        if worktree == self.root() {
            return self.with_artifacts_dir(&artifacts_dir);
        }
        let found = worktree.is_dir().then(|| Self::discover(&worktree, &artifacts_dir));
        // Something may have made the folder again, without its checkout.
        let is_same =
            |found: &Self| found.root() == worktree && found.state_dir() == self.state_dir();
        found.transpose()?.filter(is_same).ok_or_else(|| {
            Error::Refused(format!(
                "run {} worked in {}, which is gone; put it back there, or bring its result here with `orca-flow apply {}`",
                run.id,
                worktree.display(),
                run.number()
            ))
        })
    }
}
