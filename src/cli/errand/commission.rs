//! From entries to a board that is fit to drive: what was done before is found, and all that is
//! still to start is checked, on every machine that it may go to.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, bail};
use futures_util::future::join_all;
use tokio_util::sync::CancellationToken;

use super::mission::{BatchRun, interrupts};
use super::vet;
use crate::batch::file::{Entry, Subject};
use crate::batch::job::{JobDir, JobWatcher, Pipeline, Start};
use crate::batch::remote::{self, Machine};
use crate::batch::{BatchStore, Board, Job, Key, Policy, Record};
use crate::checks::issue;
use crate::cli::host::RuntimeChoice;
use crate::cli::run::{objective, place};
use crate::config;
use crate::journal::RuntimeKind;
use crate::model::plan::{Overrides, Plan};
use crate::util::term::{self, one_line};
use crate::workspace::Workspace;

pub struct Assignment {
    /// What a message about it begins with.
    pub origin: String,
    pub entry: Entry,
    pub config: Option<String>,
    pub overrides: Overrides,
}

pub struct BatchPlan {
    pub here: Workspace,
    pub store: BatchStore,
    /// Its name in a message.
    pub what: String,
    pub assignments: Vec<Assignment>,
    pub policy: Policy,
    pub runtime: RuntimeChoice,
    /// Whether to forget the ledger.
    pub new: bool,
}

/// A pipeline that one or more entries are to start with.
struct Wanted {
    /// The place of the first of them.
    first: usize,
    pipeline: Pipeline,
    plan: Result<Plan>,
    machines: BTreeSet<Machine>,
}

impl BatchPlan {
    /// The board, with each config checked. It asks nothing of Orca, GitHub or an agent.
    pub fn draft(&self) -> Result<Board> {
        let mut problems = Vec::new();
        let (board, _) = self.lay_out(String::new(), &mut problems)?;
        refuse(problems).map(|()| board)
    }

    /// `None` after Ctrl-C.
    pub async fn open(self) -> Result<Option<BatchRun>> {
        let commit = self.here.git().run(&["rev-parse", "--verify", "HEAD"]).ok();
        let commit = commit.filter(|_| self.here.is_git()).context(
            "each run gets a new worktree, which needs a git repository with a commit; commit first",
        )?;
        let lock = self.store.lock(&self.what)?;
        if self.new {
            self.refuse_live_runs()?;
        }
        let interrupts = interrupts()?;
        let mut problems = Vec::new();
        let (mut board, wanted) = self.lay_out(commit.clone(), &mut problems)?;
        self.fill_in_objectives(&mut board, &interrupts[0], &mut problems);
        self.check_here(&wanted, &mut problems).await;
        problems.extend(self.check_elsewhere(&commit, &wanted, &interrupts[0]).await);
        if interrupts[0].is_cancelled() {
            return Ok(None);
        }
        refuse(problems)?;
        if self.new {
            self.store.clear()?;
        }
        if !wanted.is_empty() {
            place::warn_of_uncommitted(&self.here);
        }
        let opens_page = board.slots.iter().any(|slot| board.policy.runs(slot))
            && wanted.iter().flat_map(|it| &it.plan).all(|plan| plan.open_status);
        let Self { here, store, .. } = self;
        Ok(Some(BatchRun { here, store, board, opens_page, interrupts, _lock: lock }))
    }

    fn refuse_live_runs(&self) -> Result<()> {
        for record in self.store.records().unwrap_or_default() {
            let (errand, machine) = (&record.errand, &record.machine);
            if machine.is_here() && JobDir::of(&self.here, errand).is_occupied() {
                bail!(
                    "{errand} is still at work; run without --new to rejoin it, and end it with Ctrl-C"
                );
            } else if record.terminal.is_some() {
                errln!(
                    "warning: {errand} may still be at work on {machine}; `orca-flow stop` there ends it"
                );
            }
        }
        Ok(())
    }

    /// What is known of each entry, with this machine's runs as they are now.
    fn recall(&self, keys: &[Key]) -> Result<Vec<Option<Record>>> {
        let records = if self.new { Vec::new() } else { self.store.records()? };
        let mut records = Record::deal(&Vec::from_iter(keys), records);
        for ((record, key), assignment) in records.iter_mut().zip(keys).zip(&self.assignments) {
            let Some(record) = record else { continue };
            if record.machine.is_here() {
                record.run =
                    JobWatcher::new(&self.here, &record.errand).news().or(record.run.take());
            }
            if record.run.is_some() && record.key.subject != key.subject {
                let origin = &assignment.origin;
                errln!(
                    "warning: {origin}this entry has changed since its run began, and keeps that run; rename it for a new one"
                );
            } else {
                record.key = key.clone();
            }
        }
        Ok(records)
    }

    fn lay_out(&self, commit: String, problems: &mut Vec<String>) -> Result<(Board, Vec<Wanted>)> {
        let entries = || self.assignments.iter().map(|assignment| &assignment.entry);
        let keys: Vec<Key> = entries()
            .map(|it| Key { name: it.name.clone(), subject: it.subject.digest() })
            .collect();
        let records = self.recall(&keys)?;
        let jobs = entries().zip(keys).map(|(entry, key)| Job {
            key,
            title: one_line(&entry.subject.text(), 200),
            after: entry.after.clone(),
            campaign: entry.campaign,
            machine: entry.machine.clone(),
            start: None,
        });
        let mut board = Board::new(jobs.zip(records), self.policy.clone());
        let (cwd, mut wanted) = (std::env::current_dir()?, Vec::<Wanted>::new());
        let (mut chosen, mut warnings) = (Vec::new(), BTreeSet::new());
        for (place, slot) in board.slots.iter().enumerate().filter(|(_, it)| it.run().is_none()) {
            let Assignment { config, overrides, .. } = &self.assignments[place];
            let (config, overrides) = (config.clone(), overrides.clone());
            let pipeline = Pipeline { config, overrides, carried: None, runtime: self.runtime() };
            let index = wanted.iter().position(|it| it.pipeline == pipeline).unwrap_or_else(|| {
                let loaded = config::load(pipeline.config.as_deref(), &cwd, &pipeline.overrides);
                let plan = loaded.map_err(Into::into).map(|loaded| {
                    warnings.extend(loaded.warnings);
                    loaded.plan
                });
                wanted.push(Wanted { first: place, pipeline, plan, machines: BTreeSet::new() });
                wanted.len() - 1
            });
            wanted[index].machines.extend(board.machines_for(slot).iter().cloned());
            chosen.push((place, index));
        }
        warnings.iter().for_each(|warning| errln!("{warning}"));
        for wanted in &mut wanted {
            let travels = !wanted.machines.iter().all(Machine::is_here);
            let carried =
                wanted.plan.as_ref().map_err(|error| format!("{error:#}")).and_then(|plan| {
                    let carried = travels.then(|| vet::carried(&self.here, &cwd, plan));
                    carried.transpose().map_err(|error| format!("{error:#}"))
                });
            match carried {
                Ok(carried) => wanted.pipeline.carried = carried,
                Err(problem) => problems.push(self.about(wanted.first, &problem)),
            }
        }
        for (place, index) in chosen {
            let (commit, pipeline) = (commit.clone(), wanted[index].pipeline.clone());
            let start = Start { objective: String::new(), after: Vec::new(), commit, pipeline };
            board.slots[place].job.start = Some(start);
        }
        Ok((board, wanted))
    }

    fn fill_in_objectives(
        &self,
        board: &mut Board,
        stop: &CancellationToken,
        problems: &mut Vec<String>,
    ) {
        for (place, slot) in board.slots.iter_mut().enumerate().take_while(|_| !stop.is_cancelled())
        {
            let Some(start) = &mut slot.job.start else { continue };
            let text = match &self.assignments[place].entry.subject {
                Subject::Objective(text) => Ok(text.clone()),
                Subject::Issue(number) => {
                    issue::objective(Path::new("."), &number.to_string(), None).map_err(Into::into)
                }
            };
            match text.and_then(|text| objective::checked(&text)) {
                Ok(text) => start.objective = text,
                Err(error) => problems.push(self.about(place, &format!("{error:#}"))),
            }
        }
    }

    async fn check_here(&self, wanted: &[Wanted], problems: &mut Vec<String>) {
        let mut advice = BTreeSet::new();
        let local: Vec<_> =
            wanted.iter().filter(|it| it.machines.contains(&Machine::here())).collect();
        for (first, plan) in local.iter().filter_map(|it| Some((it.first, it.plan.as_ref().ok()?)))
        {
            let survey = vet::staff(&self.here, plan, self.runtime());
            problems.extend(survey.errors.iter().map(|error| self.about(first, error)));
            advice.extend(survey.warnings.iter().map(|warning| format!("warning: {warning}")));
            advice.extend(survey.notes.iter().map(|note| format!("[orca-flow] {note}")));
        }
        advice.iter().for_each(|advice| errln!("{advice}"));
        if !local.is_empty() {
            problems.extend(vet::runtime(self.runtime()).await);
        }
    }

    async fn check_elsewhere(
        &self,
        commit: &str,
        wanted: &[Wanted],
        stop: &CancellationToken,
    ) -> Vec<String> {
        let mut pipelines: BTreeMap<&Machine, Vec<Pipeline>> = BTreeMap::new();
        for wanted in wanted.iter().filter(|it| it.pipeline.carried.is_some()) {
            for machine in wanted.machines.iter().filter(|machine| !machine.is_here()) {
                pipelines.entry(machine).or_default().push(wanted.pipeline.clone());
            }
        }
        let checks = pipelines.into_iter().map(async |(machine, pipelines)| {
            let checked =
                remote::check(machine, &self.here, (commit.into(), pipelines), stop).await;
            let problems = checked.unwrap_or_else(|error| vec![error.to_string()]);
            Vec::from_iter(problems.iter().map(|problem| format!("on {machine}: {problem}")))
        });
        join_all(checks).await.concat()
    }

    fn runtime(&self) -> Option<RuntimeKind> {
        match self.runtime {
            RuntimeChoice::Auto => None,
            RuntimeChoice::Orca => Some(RuntimeKind::Orca),
            RuntimeChoice::Local => Some(RuntimeKind::Local),
        }
    }

    fn about(&self, place: usize, problem: &str) -> String {
        format!("{}{problem}", self.assignments[place].origin)
    }
}

fn refuse(problems: Vec<String>) -> Result<()> {
    if !problems.is_empty() {
        bail!("{}", term::plain(&problems.join("\nerror: ")));
    }
    Ok(())
}
