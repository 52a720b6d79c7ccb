//! Turns a batch's entries into a board that is ready to drive. It finds what has run before, and
//! checks each entry that has not started on every machine that the entry may go to.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use futures_util::future::join_all;
use tokio_util::sync::CancellationToken;

use super::drive::Interrupts;
use super::file::{Entry, Subject};
use super::job::{JobDir, JobPipeline, JobStart, JobWatcher};
use super::remote::{self, Machine};
use super::{BatchRun, BatchStore, Board, EntryKey, EntryRecord, Policy, Result, readiness};
use crate::checks::issue;
use crate::config;
use crate::git::CommitId;
use crate::journal::RuntimeKind;
use crate::model::plan::{Overrides, Plan};
use crate::runs::{objective, preflight, worktree};
use crate::util::blocking::{block_on, unblock};
use crate::util::error::{OkOrLog, UserError};
use crate::workspace::Workspace;

/// An entry, with the options that its run gets.
pub(crate) struct PlannedEntry {
    /// Where the entry was typed. Each message about the entry begins with this text.
    pub location: String,
    pub entry: Entry,
    pub config: Option<String>,
    pub overrides: Overrides,
}

pub(crate) struct BatchPlan {
    pub here: Workspace,
    pub store: BatchStore,
    /// What messages call the batch.
    pub description: String,
    pub entries: Vec<PlannedEntry>,
    pub policy: Policy,
    pub runtime: Option<RuntimeKind>,
    /// Whether to forget the earlier runs of the entries.
    pub starts_over: bool,
}

/// A pipeline that one or more entries will start with.
struct UsedPipeline {
    /// The indexes of those entries. Never empty.
    entries: Vec<usize>,
    pipeline: JobPipeline,
    plan: Result<Plan>,
    machines: BTreeSet<Machine>,
}

impl BatchPlan {
    /// Returns the board with each config checked. Calls neither Orca, GitHub nor an agent.
    pub(crate) fn dry_run(&self) -> Result<Board> {
        let (mut board, mut problems) = (self.board()?, Vec::new());
        self.assign_pipelines(&mut board, &CommitId::default(), &mut problems)?;
        preflight::refuse_if_any(&problems)?;
        Ok(board)
    }

    /// Locks the batch and runs all checks. Returns `None` after Ctrl-C.
    pub(crate) fn open(self) -> Result<Option<BatchRun>> {
        let (Ok(commit), true) = (self.here.git().head(), self.here.is_git()) else {
            let problem =
                "each run gets a new worktree, which needs a git repository with a commit";
            return Err(UserError::new(problem).hint("commit first"));
        };
        let lock = self.store.lock(&self.description)?;
        if self.starts_over {
            self.refuse_live_runs()?;
        }
        let interrupts = Interrupts::listen()?;
        let stop = &interrupts.stop;
        let (mut board, mut problems) = (self.board()?, Vec::new());
        let used = self.assign_pipelines(&mut board, &commit, &mut problems)?;
        block_on(stop.run_until_cancelled(self.fill_in_objectives(&mut board, &mut problems)));
        if !stop.is_cancelled() {
            problems.extend(self.check_this_machine(&used));
            problems.extend(block_on(self.check_remote_machines(&commit, &used, stop)));
        }
        if stop.is_cancelled() {
            return Ok(None);
        }
        preflight::refuse_if_any(&problems)?;
        if self.starts_over {
            self.store.clear().map_err(UserError::after_changes)?;
        }
        if !used.is_empty() {
            worktree::warn_of_uncommitted_changes(&self.here);
        }
        let opens_page = board.slots.iter().any(|slot| board.policy.runs(slot))
            && used.iter().flat_map(|used| &used.plan).all(|plan| plan.open_status);
        let Self { here, store, .. } = self;
        Ok(Some(BatchRun { here, store, board, opens_page, interrupts, _lock: lock }))
    }

    fn refuse_live_runs(&self) -> Result {
        for record in self.store.records().ok_or_log().unwrap_or_default() {
            let (job, machine) = (&record.job, &record.machine);
            if machine.is_here() && JobDir::of(&self.here, job).is_locked() {
                return Err(UserError::new(format!("{job} is still at work"))
                    .hint("run without --new to rejoin it, and end it with Ctrl-C"));
            }
            if record.terminal.is_some() {
                let hint = "`orca-flow stop` there ends it";
                errln!("warning: {job} may still be at work on {machine}; {hint}");
            }
        }
        Ok(())
    }

    /// Returns a board with each entry's stored record. Runs on this machine are read again.
    fn board(&self) -> Result<Board> {
        let keys = Vec::from_iter(self.entries.iter().map(|planned| EntryKey::of(&planned.entry)));
        let stored = if self.starts_over { Vec::new() } else { self.store.records()? };
        let mut board = Board::new(self.policy.clone());
        for (index, mut record) in EntryRecord::match_keys(&keys, stored).into_iter().enumerate() {
            if let Some(EntryRecord { key, job, machine, run, .. }) = &mut record {
                if machine.is_here() {
                    *run = JobWatcher::new(&self.here, job).news().or(run.take());
                }
                if run.is_some() && key.subject != keys[index].subject {
                    let warning = "this entry has changed since its run began, and keeps that run; rename it for a new one";
                    errln!("warning: {}", self.about(index, warning));
                } else {
                    *key = keys[index].clone();
                }
            }
            board.add(self.entries[index].entry.clone(), record);
        }
        Ok(board)
    }

    /// Tells each entry that has no run yet how to start. Each distinct pipeline is loaded once.
    fn assign_pipelines(
        &self,
        board: &mut Board,
        commit: &CommitId,
        problems: &mut Vec<String>,
    ) -> Result<Vec<UsedPipeline>> {
        let cwd = std::env::current_dir()?;
        let mut used = Vec::<UsedPipeline>::new();
        let mut warnings = BTreeSet::new();
        for (index, slot) in board.slots.iter().enumerate() {
            if slot.run().is_some() {
                continue;
            }
            let PlannedEntry { config, overrides, .. } = &self.entries[index];
            let (config, overrides, runtime) = (config.clone(), overrides.clone(), self.runtime);
            let pipeline = JobPipeline { config, overrides, packed_config: None, runtime };
            let machines = BTreeSet::from_iter(board.machines_for(slot).iter().cloned());
            if let Some(known) = used.iter_mut().find(|used| used.pipeline == pipeline) {
                known.entries.push(index);
                known.machines.extend(machines);
            } else {
                let loaded = config::load(pipeline.config.as_deref(), &cwd, &pipeline.overrides);
                warnings.extend(loaded.iter().flat_map(|loaded| loaded.warnings.clone()));
                let plan = loaded.map(|loaded| loaded.plan);
                used.push(UsedPipeline { entries: vec![index], pipeline, plan, machines });
            }
        }
        warnings.iter().for_each(|warning| errln!("{warning}"));
        for UsedPipeline { entries, pipeline, plan, machines } in &mut used {
            match plan {
                Err(error) => problems.push(self.about(entries[0], error)),
                Ok(_) if machines.iter().all(Machine::is_here) => {}
                Ok(plan) => match readiness::pack_config(&self.here, &cwd, plan) {
                    Ok(config) => pipeline.packed_config = Some(config),
                    Err(error) => problems.push(self.about(entries[0], error)),
                },
            }
            for &index in entries.iter() {
                let (objective, after) = (String::new(), Vec::new());
                let (commit, pipeline) = (commit.clone(), pipeline.clone());
                board.slots[index].start = Some(JobStart { objective, after, commit, pipeline });
            }
        }
        Ok(used)
    }

    async fn fill_in_objectives(&self, board: &mut Board, problems: &mut Vec<String>) {
        for (index, slot) in board.slots.iter_mut().enumerate() {
            let Some(start) = &mut slot.start else { continue };
            let text = match &slot.entry.subject {
                Subject::Objective(text) => Ok(text.clone()),
                Subject::Issue(number) => {
                    let number = number.to_string();
                    unblock(move || issue::objective(Path::new("."), &number, None)).await
                }
            };
            match text.and_then(|text| objective::checked(&text)) {
                Ok(text) => start.objective = text,
                Err(error) => problems.push(self.about(index, error)),
            }
        }
    }

    fn check_this_machine(&self, used: &[UsedPipeline]) -> Vec<String> {
        let local: Vec<_> =
            used.iter().filter(|used| used.machines.contains(&Machine::here())).collect();
        let (mut problems, mut advice) = (Vec::new(), BTreeSet::new());
        for used in &local {
            let Ok(plan) = &used.plan else { continue };
            let report = readiness::check_agents(self.here.root(), plan, self.runtime);
            problems.extend(report.errors.iter().map(|error| self.about(used.entries[0], error)));
            advice.extend(report.advice());
        }
        advice.iter().for_each(|line| errln!("{line}"));
        if !local.is_empty() {
            problems.extend(readiness::runtime_problem(self.runtime));
        }
        problems
    }

    async fn check_remote_machines(
        &self,
        commit: &CommitId,
        used: &[UsedPipeline],
        stop: &CancellationToken,
    ) -> Vec<String> {
        let mut pipelines: BTreeMap<&Machine, Vec<JobPipeline>> = BTreeMap::new();
        for used in used.iter().filter(|used| used.pipeline.packed_config.is_some()) {
            for machine in used.machines.iter().filter(|machine| !machine.is_here()) {
                pipelines.entry(machine).or_default().push(used.pipeline.clone());
            }
        }
        let checks = pipelines.into_iter().map(async |(machine, pipelines)| {
            let checked = remote::check(machine, &self.here, commit.clone(), pipelines, stop).await;
            let problems = checked.unwrap_or_else(|error| vec![error.to_string()]);
            Vec::from_iter(problems.iter().map(|problem| format!("on {machine}: {problem}")))
        });
        join_all(checks).await.concat()
    }

    /// Returns a message about the entry with this index.
    fn about(&self, index: usize, message: impl std::fmt::Display) -> String {
        format!("{}{message}", self.entries[index].location)
    }
}
