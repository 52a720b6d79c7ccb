//! Tracks the state of each entry, and decides which entry starts next and on which machine.

use std::collections::HashMap;

use super::file::Entry;
use super::job::{JobId, JobProblem, JobRequest, JobStart, ResumePolicy, RunSummary};
use super::remote::Machine;
use super::{EntryKey, EntryRecord};
use crate::engine::status::RunStatus;
use crate::util::term::one_line;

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
        let policy =
            if self.retry_failed { ResumePolicy::Failed } else { ResumePolicy::Unfinished };
        slot.run().is_none_or(|run| policy.covers(run.status))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    Due,
    Active,
    Over,
}

/// An entry and its state.
pub(crate) struct Slot {
    pub entry: Entry,
    /// One line that says what the entry does.
    pub title: String,
    /// `None` if the run exists. Includes the config if the entry may run on a remote machine.
    pub start: Option<JobStart>,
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

    pub(super) fn has_stopped(&self) -> bool {
        self.phase == Phase::Over && !self.has_succeeded()
    }
}

pub(crate) struct Board {
    pub slots: Vec<Slot>,
    pub policy: Policy,
    /// The machine of each group of linked entries that has started.
    group_machines: HashMap<usize, Machine>,
}

impl Board {
    pub(super) fn new(policy: Policy) -> Self {
        Self { slots: Vec::new(), policy, group_machines: HashMap::new() }
    }

    pub(super) fn add(&mut self, entry: Entry, record: Option<EntryRecord>) {
        let (title, phase) = (one_line(&entry.subject.text(), 200), Phase::Over);
        let mut slot = Slot { entry, title, start: None, record, phase, problem: None };
        let mut is_due = self.policy.runs(&slot);
        if let Some(EntryRecord { machine, terminal, .. }) = &slot.record {
            self.group_machines.insert(slot.entry.group, machine.clone());
            // A remote run may have been resumed on its machine, and its terminal may be open.
            is_due |= (!machine.is_here() && !slot.has_succeeded()) || terminal.is_some();
        }
        if is_due {
            slot.phase = Phase::Due;
        }
        self.slots.push(slot);
    }

    /// Returns the machines that an entry may run on.
    pub(crate) fn machines_for<'a>(&'a self, slot: &'a Slot) -> &'a [Machine] {
        let own = slot.record.as_ref().map(|record| &record.machine);
        let fixed =
            own.or(self.group_machines.get(&slot.entry.group)).or(slot.entry.machine.as_ref());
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
            // Such a run may be working unobserved, so it is followed even on a full machine.
            let may_be_running = slot.run().is_some_and(|run| run.status == RunStatus::Running);
            let has_room = may_be_running || load(&machine) < self.policy.max_parallel;
            let can_start = has_room && self.unmet_dependencies(slot).is_empty();
            let rank = (!may_be_running, slot.record.is_none());
            if can_start { Some((rank, index, machine)) } else { None }
        });
        startable.min().map(|(_, index, machine)| (index, machine.clone()))
    }

    /// Returns the entries that must still succeed before this entry's run can start.
    pub(super) fn unmet_dependencies(&self, slot: &Slot) -> Vec<&Slot> {
        let earlier = slot.entry.after.iter().map(|index| &self.slots[*index]);
        earlier.filter(|earlier| slot.run().is_none() && !earlier.has_succeeded()).collect()
    }

    /// Marks the entry as active, and gives it a job if it has none. The caller must save the
    /// record before it sends the request.
    pub(super) fn begin(&mut self, index: usize, machine: Machine) -> (EntryRecord, JobRequest) {
        let earlier = self.slots[index].entry.after.iter().flat_map(|at| &self.slots[*at].record);
        let after = earlier.map(|record| record.job.clone()).collect();
        let slot = &mut self.slots[index];
        // Only a failure that the user has already seen is retried.
        let retries = self.policy.retry_failed && slot.run().is_some_and(RunSummary::has_failed);
        let mut start = slot.start.clone().map(|start| JobStart { after, ..start });
        if machine.is_here()
            && let Some(start) = &mut start
        {
            start.pipeline.packed_config = None;
        }
        self.group_machines.entry(slot.entry.group).or_insert_with(|| machine.clone());
        slot.phase = Phase::Active;
        slot.problem = None;
        let record = slot.record.get_or_insert_with(|| EntryRecord {
            key: EntryKey::of(&slot.entry),
            job: JobId::new(slot.entry.name.as_ref().unwrap_or(&slot.title)),
            machine,
            terminal: None,
            run: None,
        });
        let resume_policy = if retries { ResumePolicy::Failed } else { ResumePolicy::Unfinished };
        (record.clone(), JobRequest { id: record.job.clone(), resume_policy, start })
    }
}
