//! Tracks the state of each entry, and decides which entry starts next and on which machine.

use std::collections::HashMap;

use super::{EntryKey, EntryRecord};
use crate::batch::job::{
    JobId, JobProblem, JobProgress, JobRequest, JobStart, ResumePolicy, RunSummary,
};
use crate::batch::remote::Machine;
use crate::engine::status::RunStatus;

/// What is needed to run an entry.
pub(crate) struct BoardEntry {
    pub key: EntryKey,
    /// One line that says what the entry does.
    pub title: String,
    pub after: Vec<usize>,
    pub group: usize,
    pub machine: Option<Machine>,
    /// Includes the config if the entry may run on a remote machine. `None` if the run already
    /// exists.
    pub start: Option<JobStart>,
}

#[derive(Clone)]
pub(crate) struct Policy {
    /// The machines for entries that name no machine. Never empty.
    pub machines: Vec<Machine>,
    /// The limit for each machine.
    pub max_parallel: usize,
    pub retry_failed: bool,
}

impl Policy {
    /// Returns whether the entry is to be started or resumed.
    pub(crate) fn runs(&self, slot: &Slot) -> bool {
        let resume_policy =
            if self.retry_failed { ResumePolicy::Failed } else { ResumePolicy::Unfinished };
        slot.run().is_none_or(|run| resume_policy.covers(run.status))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    Due,
    Active,
    Over,
}

pub(crate) struct Slot {
    pub job: BoardEntry,
    pub record: Option<EntryRecord>,
    pub(super) phase: Phase,
    pub(super) problem: Option<JobProblem>,
}

impl Slot {
    pub(crate) fn run(&self) -> Option<&RunSummary> {
        self.record.as_ref()?.run.as_ref()
    }

    pub(super) fn has_succeeded(&self) -> bool {
        self.run().is_some_and(|run| run.status == RunStatus::Succeeded)
    }

    /// Such a run may be working unobserved, so it is followed even if the machine has no free
    /// place.
    fn may_be_running(&self) -> bool {
        self.run().is_some_and(|run| run.status == RunStatus::Running)
    }
}

pub(crate) struct Board {
    pub slots: Vec<Slot>,
    pub policy: Policy,
    /// The machine of each group of linked entries that has started.
    group_machines: HashMap<usize, Machine>,
}

impl Board {
    pub(crate) fn new(
        jobs: impl Iterator<Item = (BoardEntry, Option<EntryRecord>)>,
        policy: Policy,
    ) -> Self {
        let slot = |(job, record): (BoardEntry, Option<EntryRecord>)| {
            let mut slot = Slot { phase: Phase::Over, job, record, problem: None };
            // A remote run may have been resumed on its machine, and its terminal may still be
            // open.
            let needs_remote_check = |record: &EntryRecord| {
                (!record.machine.is_here() && !slot.has_succeeded()) || record.terminal.is_some()
            };
            if policy.runs(&slot) || slot.record.as_ref().is_some_and(needs_remote_check) {
                slot.phase = Phase::Due;
            }
            slot
        };
        let slots: Vec<Slot> = jobs.map(slot).collect();
        let group_machine =
            |slot: &Slot| Some((slot.job.group, slot.record.as_ref()?.machine.clone()));
        Self { group_machines: slots.iter().filter_map(group_machine).collect(), slots, policy }
    }

    /// Returns the machines that an entry may run on.
    pub(crate) fn machines_for<'a>(&'a self, slot: &'a Slot) -> &'a [Machine] {
        let own = slot.record.as_ref().map(|record| &record.machine);
        let fixed = own.or(self.group_machines.get(&slot.job.group)).or(slot.job.machine.as_ref());
        fixed.map_or(&self.policy.machines, std::slice::from_ref)
    }

    /// Returns the next entry that can start, and the least busy machine for it. Entries that have
    /// started before come first.
    pub(super) fn next(&self) -> Option<(usize, Machine)> {
        let active = self.slots.iter().filter(|slot| slot.phase == Phase::Active);
        let busy: Vec<&Machine> =
            active.flat_map(|slot| &slot.record).map(|record| &record.machine).collect();
        let load = |machine: &&Machine| busy.iter().filter(|other| *other == machine).count();
        let due = self.slots.iter().enumerate().filter(|(_, slot)| slot.phase == Phase::Due);
        let startable = due.filter_map(|(index, slot)| {
            let machine = self.machines_for(slot).iter().min_by_key(load)?;
            let has_room = slot.may_be_running() || load(&machine) < self.policy.max_parallel;
            let rank = (!slot.may_be_running(), slot.record.is_none());
            (has_room && self.unmet_dependencies(slot).next().is_none())
                .then_some((rank, index, machine))
        });
        startable.min().map(|(_, index, machine)| (index, machine.clone()))
    }

    /// Returns the entries that must still succeed before this entry's run can start.
    pub(super) fn unmet_dependencies<'a>(
        &'a self,
        slot: &'a Slot,
    ) -> impl Iterator<Item = &'a Slot> {
        let earlier = slot.job.after.iter().map(|index| &self.slots[*index]);
        earlier.filter(|earlier| slot.run().is_none() && !earlier.has_succeeded())
    }

    /// Marks the entry as active, and gives it a job if it has none. The caller must save the
    /// record before it sends the request.
    pub(super) fn begin(&mut self, index: usize, machine: Machine) -> (EntryRecord, JobRequest) {
        let earlier =
            self.slots[index].job.after.iter().flat_map(|index| &self.slots[*index].record);
        let after = earlier.map(|record| record.job.clone()).collect();
        let slot = &mut self.slots[index];
        // Only a failure that the user has already seen is retried.
        let retries = self.policy.retry_failed && slot.run().is_some_and(RunSummary::has_failed);
        let mut start = slot.job.start.clone().map(|start| JobStart { after, ..start });
        if machine.is_here()
            && let Some(start) = &mut start
        {
            start.pipeline.packed_config = None;
        }
        self.group_machines.entry(slot.job.group).or_insert_with(|| machine.clone());
        slot.phase = Phase::Active;
        slot.problem = None;
        let record = slot.record.get_or_insert_with(|| EntryRecord {
            key: slot.job.key.clone(),
            job: JobId::new(slot.job.key.name.as_ref().unwrap_or(&slot.job.title)),
            machine,
            terminal: None,
            run: None,
        });
        let resume_policy = if retries { ResumePolicy::Failed } else { ResumePolicy::Unfinished };
        (record.clone(), JobRequest { id: record.job.clone(), resume_policy, start })
    }

    pub(super) fn note(&mut self, index: usize, progress: JobProgress) {
        let slot = &mut self.slots[index];
        slot.problem = progress.problem;
        if let Some(record) = &mut slot.record
            && progress.run.is_some()
        {
            record.run = progress.run;
        }
    }
}
