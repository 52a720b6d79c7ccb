//! A run as its journal tells it, for the commands that look back at one.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use crate::engine::status::RunStatus;
use crate::engine::{Attempt, State};
use crate::journal::{self, Event, Record};
use crate::model::AttemptId;
use crate::model::plan::{Overrides, StepId};
use crate::report::words;
use crate::util::term;
use crate::workspace::{Checkpoints, RunDir, Workspace};
use crate::{config, platform};

/// The worktree that the command was typed in.
pub fn here() -> Result<Workspace> {
    // A broken config must not hide the runs: each of them knows its own artifacts folder.
    let cwd = std::env::current_dir()?;
    let folder = config::load(None, &cwd, &Overrides::default())
        .ok()
        .map(|loaded| loaded.plan.artifacts_dir);
    Ok(Workspace::discover(&cwd, folder.as_deref().unwrap_or(".orca/artifacts"))?)
}

/// The run that was named. With no name, a worker means its own run, and a person the latest here.
pub fn find(here: &Workspace, name: Option<&str>) -> Result<RunDir> {
    let own = std::env::var_os("ORCA_FLOW_RUN_DIR").map(PathBuf::from);
    let own = own.filter(|folder| folder.starts_with(here.state_dir()));
    Ok(here.find_run(name.or(own.as_deref().and_then(|folder| folder.file_name()?.to_str())))?)
}

pub struct RunHistory {
    pub run: RunDir,
    pub state: State,
    timeline: Timeline,
    before_rewind: Timeline,
}

/// The work that no rewind has taken back.
#[derive(Clone, Default)]
struct Timeline {
    first_attempt: HashMap<StepId, AttemptId>,
    /// Later rounds of a step whose earlier ones stand.
    taken_back: HashSet<AttemptId>,
    /// The checkpoint at which a step's parts were first joined.
    gathered: HashMap<StepId, usize>,
}

impl RunHistory {
    pub fn new(run: RunDir) -> Self {
        let (state, timeline, before_rewind) = Default::default();
        Self { run, state, timeline, before_rewind }
    }

    pub fn read(run: RunDir) -> Result<Self, journal::Error> {
        let mut past = Self::new(run);
        journal::read(&past.run.journal(), |record| past.apply(&record))?;
        Ok(past)
    }

    /// Takes in the next record, as [`State::apply`] does.
    pub fn apply(&mut self, record: &Record) -> Result<(), String> {
        self.state.apply(record)?;
        let newest = self.state.checkpoints.len() - 1;
        match &record.event {
            Event::AttemptStarted { unit, .. } => {
                let id = AttemptId(self.state.attempts.len() as u32);
                self.timeline.first_attempt.entry(unit.step.clone()).or_insert(id);
            }
            Event::Gathered { step, .. } => {
                self.timeline.gathered.entry(step.clone()).or_insert(newest);
            }
            Event::Rewound { reopened, place, .. } => {
                self.before_rewind = self.timeline.clone();
                let later = |attempt: &&Attempt| place.is_some() && attempt.before >= *place;
                let later = self.state.attempts.iter().filter(later);
                self.timeline.taken_back.extend(later.map(|attempt| attempt.id));
                for step in reopened {
                    self.timeline.first_attempt.remove(step);
                    self.timeline.gathered.remove(step);
                }
            }
            Event::RewindUndone { .. } => {
                self.timeline = std::mem::take(&mut self.before_rewind);
            }
            _ => {}
        }
        Ok(())
    }

    /// All attempts of a step, or of one of its workers such as `code.item-2`, oldest first.
    pub fn attempts_of(&self, name: &str) -> Result<Vec<&Attempt>> {
        let steps = &self.state.plan.steps;
        let is_step = self.state.plan.step(name).is_some();
        let named = |attempt: &&Attempt| match is_step {
            true => attempt.unit.step.as_str() == name,
            false => attempt.unit.to_string() == name,
        };
        let attempts: Vec<_> = self.state.attempts.iter().filter(named).collect();
        if attempts.is_empty() && !is_step {
            let ids: Vec<_> = steps.iter().map(|step| &step.id).collect();
            let ids = term::one_line(&words::list(ids), 400);
            bail!("run {} has no step {name:?}; its steps are {ids}", self.run.id);
        }
        Ok(attempts)
    }

    /// The attempts with this number or, without one, all that no rewind has taken back.
    /// There is at least one.
    pub fn pick(&self, name: &str, number: Option<u32>) -> Result<Vec<&Attempt>> {
        let mut attempts = self.attempts_of(name)?;
        let Some(last) = attempts.iter().map(|attempt| attempt.number).max() else {
            bail!("{name} has not run in run {}", self.run.id);
        };
        attempts.retain(|attempt| match number {
            Some(number) => attempt.number == number,
            None => {
                let first = self.timeline.first_attempt.get(&attempt.unit.step);
                first.is_some_and(|first| attempt.id >= *first)
                    && !self.timeline.taken_back.contains(&attempt.id)
            }
        });
        match (attempts.is_empty(), number) {
            (true, Some(number)) => bail!("{name} has no attempt {number}; its last is {last}"),
            (true, None) => bail!(
                "{name} was rewound and has not run since; name an attempt, as in --attempt {last}"
            ),
            (false, _) => Ok(attempts),
        }
    }

    /// The checkpoint at which the parts of a step that fans out were joined.
    pub fn gathered(&self, step: &StepId) -> Option<usize> {
        self.timeline.gathered.get(step).copied()
    }

    /// The tree at a place in [`State::checkpoints`].
    pub fn tree(&self, checkpoint: usize) -> Result<&str> {
        let tree = self.state.checkpoints.get(checkpoint).and_then(|c| c.tree.as_deref());
        tree.with_context(|| {
            format!("run {} was not in a git repository, so its code was not recorded", self.run.id)
        })
    }

    /// The tree that the work began on, and the last that it recorded.
    pub fn span(&self) -> Result<(&str, &str)> {
        let origin = self.state.origin.as_deref().map_or_else(|| self.tree(0), Ok)?;
        Ok((origin, self.tree(self.state.latest_checkpoint)?))
    }

    pub fn checkpoints(&self, workspace: &Workspace) -> Result<Checkpoints> {
        Ok(Checkpoints::open(workspace, &self.run, &self.state.checkpoints)?)
    }

    /// How the run stands, in the word that scripts see.
    pub fn verdict(&self, workspace: &Workspace) -> String {
        let attended = self.state.conclusion.is_none() && workspace.coordinator_alive(&self.run);
        let standing = match RunStatus::of(&self.state, attended) {
            RunStatus::Abandoned if workspace.workers_alive(&self.run) => RunStatus::StillRunning,
            standing => standing,
        };
        serde_json::json!(standing).as_str().unwrap_or_default().to_owned()
    }

    /// `orca-flow <words> <this run's number>`, to be typed.
    pub fn command(&self, words: &[&str]) -> String {
        let number = self.run.number().to_string();
        platform::command_line(["orca-flow"].iter().chain(words).chain([&number.as_str()]))
    }
}
