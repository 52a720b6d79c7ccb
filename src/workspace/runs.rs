//! The folders that hold each run's journal and attempts, and how a run is found.

use std::cmp::Reverse;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::layout::{canonicalize, checkout_of, error_about};
use super::lock::FileLock;
use super::worktrees::TIME_IN_NAMES;
use super::{Result, Workspace, disk};
use crate::model::UnitId;
use crate::util::error::{OkOrLog, UserError};
use crate::util::files;

/// In a run's folder: its [`RunLocation`].
const LOCATION: &str = "place.json";
/// In a worktree's private folder: the run whose artifacts are in that worktree.
pub(super) const CURRENT: &str = "current.json";
/// In a checkout's private folder: the last run whose command was typed in that checkout.
const TYPED: &str = "typed.json";
/// The artifacts that a run took over from earlier runs. This file is in the worktree's private
/// folder until the run's folder is created.
pub(super) const INHERITED: &str = "inherited.json";

/// A run's private folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunDir {
    /// `NNNN-YYYYMMDD-HHMMSS`, unique in the repository.
    pub id: String,
    pub path: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub(super) struct RunLocation {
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

    /// Returns the folder of an attempt, without creating it.
    pub(crate) fn attempt(&self, unit: &UnitId, number: u32) -> PathBuf {
        self.path.join("attempts").join(disk::safe_name(&format!("{unit}-{number}")))
    }

    pub(super) fn location(&self) -> Result<RunLocation> {
        let file = self.path.join(LOCATION);
        let missing = || error_about(&file, io::ErrorKind::NotFound.into()).into();
        disk::read_json(&file)?.ok_or_else(missing)
    }

    pub fn worktree(&self) -> Result<PathBuf> {
        Ok(self.location()?.worktree)
    }
}

pub(super) fn number(id: &str) -> Option<u64> {
    id.split_once('-')?.0.parse().ok()
}

/// Lists the ids of the runs that have a folder in `folder`, newest first.
pub(super) fn ids_in(folder: &Path) -> io::Result<Vec<String>> {
    let mut ids = disk::names(folder)?;
    ids.retain(|id| number(id).is_some());
    ids.sort_by_cached_key(|id| Reverse(number(id)));
    Ok(ids)
}

impl Workspace {
    pub(crate) fn run_dir(&self, id: String) -> RunDir {
        RunDir { path: self.state_dir().join("runs").join(&id), id }
    }

    /// Returns the folder of archived artifacts.
    pub(crate) fn history_path(&self) -> PathBuf {
        self.artifacts_path().join("runs")
    }

    /// Returns an id above all others, and the lock that keeps the id unique.
    pub(super) fn next_id(&self) -> Result<(String, FileLock)> {
        let lock = FileLock::wait(&self.state_dir().join("runs.lock"))?;
        let runs = disk::names(&self.state_dir().join("runs"))?;
        let archived = disk::names(&self.history_path())?;
        let highest = runs.iter().chain(&archived).filter_map(|id| number(id)).max().unwrap_or(0);
        let next = highest.saturating_add(1);
        Ok((format!("{next:04}-{}", chrono::Local::now().format(TIME_IN_NAMES)), lock))
    }

    /// Creates a run's folder, and makes it this worktree's current run. Archive the last run first.
    ///
    /// All that `resume` needs to find the run is on disk when this returns. The journal starts
    /// later, so a power cut cannot leave a journal without these files.
    pub fn new_run(&self, typed_in: &Path) -> Result<RunDir> {
        self.prepare_state()?;
        let (id, _numbering) = self.next_id()?;
        let run = self.run_dir(id);
        let temporary = run.path.with_file_name(disk::temporary_name());
        let artifacts_dir = self.artifacts_dir().to_owned();
        let location = RunLocation { worktree: self.root().into(), artifacts_dir };
        disk::write_durable_json(&temporary.join(LOCATION), &location)?;
        disk::rename(&temporary, &run.path)?;

        let private = self.private_dir();
        disk::optional(fs_err::rename(private.join(INHERITED), run.path.join(INHERITED)))?;
        disk::write_durable_json(&private.join(CURRENT), &run.id)?;
        let typed_in = canonicalize(typed_in)?;
        let checkout = if self.is_git() { checkout_of(&typed_in) } else { None };
        let typed_file = self.private_dir_of(checkout.unwrap_or(self.root())).join(TYPED);
        disk::write_durable_json(&typed_file, &run.id)?;

        // The name of a new folder is stored in its parent.
        let state = self.state_dir();
        files::sync_folder(&state.join("runs"))?;
        files::sync_folder(&state.join("worktrees"))?;
        state.ancestors().take(2).try_for_each(files::sync_folder)?;
        Ok(run)
    }

    /// Returns the run whose artifacts are in this worktree.
    pub fn current_run(&self) -> Option<RunDir> {
        self.current_run_in(self.root())
    }

    pub(crate) fn current_run_in(&self, root: &Path) -> Option<RunDir> {
        self.run_named_in(&self.private_dir_of(root).join(CURRENT))
    }

    fn run_named_in(&self, file: &Path) -> Option<RunDir> {
        let id = disk::read_json(file).ok_or_log()??;
        Some(self.run_dir(id)).filter(|run| run.path.is_dir())
    }

    /// Lists every run of the repository, newest first, with one directory listing.
    pub fn runs(&self) -> Result<Vec<RunDir>> {
        let ids = ids_in(&self.state_dir().join("runs"))?;
        Ok(ids.into_iter().map(|id| self.run_dir(id)).collect())
    }

    /// Returns the run with this id, number or prefix. The default is the newer of this worktree's
    /// current run and the last run whose command was typed here.
    pub fn find_run(&self, wanted: Option<&str>) -> Result<RunDir> {
        let refuse = |problem: String| {
            UserError::new(problem).hint("`orca-flow runs` lists the runs that there are").into()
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

    /// Returns the workspace that `run` works in, which may be another worktree.
    pub(crate) fn workspace_of(&self, run: &RunDir) -> Result<Workspace> {
        let RunLocation { worktree, artifacts_dir } = run.location()?;
        if worktree == self.root() {
            return self.with_artifacts_dir(&artifacts_dir);
        }
        if worktree.is_dir() {
            let found = Self::discover(&worktree, &artifacts_dir)?;
            // Something may have created the folder again, without its checkout.
            if found.root() == worktree && found.state_dir() == self.state_dir() {
                return Ok(found);
            }
        }
        let (id, number, worktree) = (&run.id, run.number(), worktree.display());
        let fix = "put it back there, or bring its result here with";
        let error = UserError::new(format!("run {id} worked in {worktree}, which is gone"));
        Err(error.hint(format!("{fix} `orca-flow apply {number}`")).into())
    }
}
