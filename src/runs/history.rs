//! Finds a run and reads its journal, for the commands that look back at a run.

use std::path::PathBuf;

use super::Result;
use crate::engine::status::RunStatus;
use crate::engine::{Attempt, State, Timeline};
use crate::git::TreeId;
use crate::journal::{self, Event, Journal, Record};
use crate::model::plan::Overrides;
use crate::util::error::{OkOrLog, UserError};
use crate::util::{term, words};
use crate::workspace::{Checkpoints, RunDir, Workspace};
use crate::{config, platform, report};

/// Returns the worktree that the command was typed in.
pub(crate) fn current_workspace() -> Result<Workspace> {
    let cwd = std::env::current_dir()?;
    // A broken config must not hide the runs, and each run knows its own artifacts folder.
    let loaded = config::load(None, &cwd, &Overrides::default()).ok_or_log();
    let folder = loaded.as_ref().map_or(".orca/artifacts", |loaded| &loaded.plan.artifacts_dir);
    Ok(Workspace::discover(&cwd, folder)?)
}

/// Returns the current worktree and the named run. With no name, a worker gets its own run, and a
/// person gets the latest run here.
pub(crate) fn find(name: Option<&str>) -> Result<(Workspace, RunDir)> {
    let here = current_workspace()?;
    let own_folder = std::env::var_os("ORCA_FLOW_RUN_DIR").map(PathBuf::from);
    let own_folder = own_folder.filter(|folder| folder.starts_with(here.state_dir()));
    let own_name = own_folder.as_deref().and_then(|folder| folder.file_name()?.to_str());
    let run = here.find_run(name.or(own_name))?;
    Ok((here, run))
}

/// A run as its journal records it.
pub(crate) struct RunHistory {
    pub run: RunDir,
    pub state: State,
    pub timeline: Timeline,
}

impl RunHistory {
    pub(crate) fn read(run: RunDir) -> Result<Self> {
        let mut history = Self { run, state: State::default(), timeline: Timeline::default() };
        journal::replay(&history.run.journal(), |record| history.apply(&record))?;
        Ok(history)
    }

    /// Reads the run and opens its journal for writing. The caller holds the worktree's lock.
    pub(super) fn open(run: RunDir) -> Result<(Self, Journal)> {
        let mut history = Self { run, state: State::default(), timeline: Timeline::default() };
        let journal = Journal::open(&history.run.journal(), |record| history.apply(&record))?;
        Ok((history, journal))
    }

    fn apply(&mut self, record: &Record) -> Result<()> {
        self.state.apply(record)?;
        self.timeline.apply(&self.state, &record.event);
        Ok(())
    }

    /// Puts an event on the disk, for a run that has no coordinator.
    pub(super) fn record(&mut self, journal: &mut Journal, event: Event) -> Result<()> {
        journal.append(event, |record| self.apply(record))?;
        journal.sync()
    }

    /// Writes the status page again. A failure is only a warning, because the journal is complete.
    pub(super) fn refresh_page(&self, workspace: &Workspace) {
        if let Err(error) = report::refresh(workspace, &self.run, self.state.clone()) {
            errln!("warning: the status page was not updated: {error}");
        }
    }

    /// Returns all attempts of a step, or of a unit such as `code.item-2`, oldest first.
    pub(crate) fn all_attempts(&self, name: &str) -> Result<Vec<&Attempt>> {
        let attempts = self.state.attempts.iter();
        if self.state.plan.step(name).is_some() {
            return Ok(attempts.filter(|attempt| attempt.unit.step.as_str() == name).collect());
        }
        let of_unit: Vec<_> = attempts.filter(|attempt| attempt.unit.to_string() == name).collect();
        if of_unit.is_empty() {
            let ids = words::list(self.state.plan.steps.iter().map(|step| &step.id));
            return Err(UserError::new(format!("run {} has no step {name:?}", self.run.id))
                .hint(format!("its steps are {}", term::one_line(&ids, 400))));
        }
        Ok(of_unit)
    }

    /// Returns the attempts with this number or, without a number, those that no rewind has taken
    /// back. The result is never empty.
    pub(crate) fn select_attempts(&self, name: &str, number: Option<u32>) -> Result<Vec<&Attempt>> {
        let mut attempts = self.all_attempts(name)?;
        let Some(last) = attempts.iter().map(|attempt| attempt.number).max() else {
            return Err(UserError::new(format!("{name} has not run in run {}", self.run.id)));
        };
        attempts.retain(|attempt| match number {
            Some(number) => attempt.number == number,
            None => self.timeline.counts(attempt),
        });
        if !attempts.is_empty() {
            return Ok(attempts);
        }
        Err(match number {
            Some(number) => UserError::new(format!("{name} has no attempt {number}"))
                .hint(format!("its last is {last}")),
            None => UserError::new(format!("{name} was rewound and has not run since"))
                .hint(format!("name an attempt, as in --attempt {last}")),
        })
    }

    /// Returns the tree of the checkpoint with this index in [`State::checkpoints`].
    pub(crate) fn tree(&self, checkpoint: usize) -> Result<&TreeId> {
        let checkpoint = self.state.checkpoints.get(checkpoint);
        checkpoint.and_then(|checkpoint| checkpoint.tree.as_ref()).ok_or_else(|| {
            let problem = "was not in a git repository, so its code was not recorded";
            UserError::new(format!("run {} {problem}", self.run.id))
        })
    }

    /// Returns the tree that the work began on, and the last tree that the run recorded.
    pub(crate) fn span(&self) -> Result<(&TreeId, &TreeId)> {
        let origin = if let Some(origin) = &self.state.origin { origin } else { self.tree(0)? };
        Ok((origin, self.tree(self.state.latest_checkpoint)?))
    }

    pub(crate) fn checkpoints(&self, workspace: &Workspace) -> Result<Checkpoints> {
        Ok(Checkpoints::open(workspace, &self.run, &self.state.checkpoints)?)
    }

    pub(crate) fn status(&self, workspace: &Workspace) -> RunStatus {
        let has_coordinator =
            self.state.conclusion.is_none() && workspace.coordinator_alive(&self.run);
        match RunStatus::of(&self.state, has_coordinator) {
            RunStatus::Abandoned if workspace.workers_alive(&self.run) => RunStatus::StillRunning,
            status => status,
        }
    }

    /// Returns the command line `orca-flow <words> <this run's number>`.
    pub(crate) fn command(&self, words: &[&str]) -> String {
        let number = self.run.number().to_string();
        platform::command_line(["orca-flow"].iter().chain(words).chain([&number.as_str()]))
    }
}
