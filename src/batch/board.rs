//! Where each entry stands, and which one starts next, on which machine.

use std::collections::HashMap;

use super::{Key, Record};
use crate::batch::job::{JobId, JobRequest, Progress, Revive, RunSummary, Start, Trouble};
use crate::batch::remote::Machine;
use crate::engine::status::RunStatus;

/// An entry, as far as running it goes.
pub struct Job {
    pub key: Key,
    /// One line that says what it does.
    pub title: String,
    pub after: Vec<usize>,
    pub campaign: usize,
    pub machine: Option<Machine>,
    /// With its config carried if it may run elsewhere. `None` if its run exists.
    pub start: Option<Start>,
}

#[derive(Clone)]
pub struct Policy {
    /// Where entries go that name no machine. Never empty.
    pub machines: Vec<Machine>,
    /// On each machine.
    pub max_parallel: usize,
    pub retry_failed: bool,
}

impl Policy {
    /// Whether the entry is to be started or resumed.
    pub fn runs(&self, slot: &Slot) -> bool {
        let revive = if self.retry_failed { Revive::Failed } else { Revive::Unfinished };
        slot.run().is_none_or(|run| revive.covers(run.status))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    Due,
    Active,
    Over,
}

pub struct Slot {
    pub job: Job,
    pub record: Option<Record>,
    pub(super) phase: Phase,
    pub(super) trouble: Option<Trouble>,
}

impl Slot {
    pub fn run(&self) -> Option<&RunSummary> {
        self.record.as_ref()?.run.as_ref()
    }

    pub(super) fn has_succeeded(&self) -> bool {
        self.run().is_some_and(|run| run.status == RunStatus::Succeeded)
    }

    /// It may be at work with nobody following it, so it takes a place whether one is free or not.
    fn may_be_live(&self) -> bool {
        self.run().is_some_and(|run| run.status == RunStatus::Running)
    }
}

pub struct Board {
    pub slots: Vec<Slot>,
    pub policy: Policy,
    /// The machine of each campaign that has begun.
    homes: HashMap<usize, Machine>,
}

impl Board {
    pub fn new(jobs: impl Iterator<Item = (Job, Option<Record>)>, policy: Policy) -> Self {
        let slot = |(job, record): (Job, Option<Record>)| {
            let mut slot = Slot { phase: Phase::Over, job, record, trouble: None };
            // A far run may have been resumed over there, and its terminal may still be open.
            let is_far = |it: &Record| {
                !it.machine.is_here() && !slot.has_succeeded() || it.terminal.is_some()
            };
            if policy.runs(&slot) || slot.record.as_ref().is_some_and(is_far) {
                slot.phase = Phase::Due;
            }
            slot
        };
        let slots: Vec<Slot> = jobs.map(slot).collect();
        let home = |slot: &Slot| Some((slot.job.campaign, slot.record.as_ref()?.machine.clone()));
        Self { homes: slots.iter().filter_map(home).collect(), slots, policy }
    }

    /// The machines that an entry may be given to.
    pub fn machines_for<'a>(&'a self, slot: &'a Slot) -> &'a [Machine] {
        let own = slot.record.as_ref().map(|record| &record.machine);
        let fixed = own.or(self.homes.get(&slot.job.campaign)).or(slot.job.machine.as_ref());
        fixed.map_or(&self.policy.machines, std::slice::from_ref)
    }

    /// The next entry that can start, and the least busy machine for it. Begun ones come first.
    pub(super) fn next(&self) -> Option<(usize, Machine)> {
        let active = self.slots.iter().filter(|slot| slot.phase == Phase::Active);
        let busy: Vec<&Machine> =
            active.flat_map(|slot| &slot.record).map(|it| &it.machine).collect();
        let load = |machine: &&Machine| busy.iter().filter(|other| *other == machine).count();
        let due = self.slots.iter().enumerate().filter(|(_, slot)| slot.phase == Phase::Due);
        let startable = due.filter_map(|(place, slot)| {
            let machine = self.machines_for(slot).iter().min_by_key(load)?;
            let has_room = slot.may_be_live() || load(&machine) < self.policy.max_parallel;
            let rank = (!slot.may_be_live(), slot.record.is_none());
            (has_room && self.awaited(slot).next().is_none()).then_some((rank, place, machine))
        });
        startable.min().map(|(_, place, machine)| (place, machine.clone()))
    }

    /// The entries whose success it still needs before its run can begin.
    pub(super) fn awaited<'a>(&'a self, slot: &'a Slot) -> impl Iterator<Item = &'a Slot> {
        let earlier = slot.job.after.iter().map(|place| &self.slots[*place]);
        earlier.filter(|earlier| slot.run().is_none() && !earlier.has_succeeded())
    }

    /// Gives the entry its errand, if it has none. Save the record before giving the order.
    pub(super) fn begin(&mut self, place: usize, machine: Machine) -> (Record, JobRequest) {
        let earlier = self.slots[place].job.after.iter().flat_map(|at| &self.slots[*at].record);
        let after = earlier.map(|record| record.errand.clone()).collect();
        let slot = &mut self.slots[place];
        // Only a failure that the user has been shown is tried again.
        let retries = self.policy.retry_failed && slot.run().is_some_and(RunSummary::has_failed);
        let mut start = slot.job.start.clone().map(|start| Start { after, ..start });
        if let Some(start) = start.as_mut().filter(|_| machine.is_here()) {
            start.pipeline.carried = None;
        }
        self.homes.entry(slot.job.campaign).or_insert_with(|| machine.clone());
        (slot.phase, slot.trouble) = (Phase::Active, None);
        let record = slot.record.get_or_insert_with(|| Record {
            key: slot.job.key.clone(),
            errand: JobId::new(slot.job.key.name.as_ref().unwrap_or(&slot.job.title)),
            machine,
            terminal: None,
            run: None,
        });
        let revive = if retries { Revive::Failed } else { Revive::Unfinished };
        (record.clone(), JobRequest { id: record.errand.clone(), revive, start })
    }

    pub(super) fn note(&mut self, place: usize, progress: Progress) {
        let slot = &mut self.slots[place];
        slot.trouble = progress.trouble;
        if let Some((record, run)) = slot.record.as_mut().zip(progress.run) {
            record.run = Some(run);
        }
    }
}
