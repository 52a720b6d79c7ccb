//! An entry of a batch as every view shows it.

use serde::Serialize;

use super::board::{Board, Phase, Slot};
use super::job::{JobProblem, RunSummary};
use super::remote::Machine;
use crate::engine::status::{RunStatus, StepStatus};
use crate::util::term::one_line;
use crate::util::words;

/// What an entry's status means for the batch, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum EntryOutcome {
    Succeeded,
    Waiting,
    Running,
    /// Running the batch again continues the entry.
    Paused,
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum EntryStatus {
    Waiting,
    /// An entry that this entry waits for has ended without success.
    Blocked,
    Starting,
    Refused,
    Unreachable,
    #[serde(untagged)]
    Run(RunStatus),
}

impl EntryStatus {
    pub(crate) fn words(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Blocked => "blocked",
            Self::Starting => "starting",
            Self::Refused => "could not start",
            Self::Unreachable => "out of reach",
            Self::Run(status) => status.words(),
        }
    }

    fn verdict(self) -> EntryOutcome {
        match self {
            Self::Waiting | Self::Blocked => EntryOutcome::Waiting,
            Self::Starting | Self::Run(RunStatus::Running) => EntryOutcome::Running,
            Self::Run(RunStatus::Succeeded) => EntryOutcome::Succeeded,
            Self::Refused => EntryOutcome::Failed,
            Self::Run(RunStatus::Failed | RunStatus::Unknown) => EntryOutcome::Failed,
            Self::Unreachable | Self::Run(_) => EntryOutcome::Paused,
        }
    }
}

/// The fields are part of the output of `--json`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Row {
    /// The entry's position in the file, counted from 1.
    pub entry: usize,
    pub name: Option<String>,
    pub title: String,
    /// `None` for this machine, and while the machine is not chosen yet.
    pub environment: Option<Machine>,
    pub status: EntryStatus,
    pub verdict: EntryOutcome,
    /// The running steps, the awaited entries, or the reason why the entry stopped.
    pub note: String,
    pub run: Option<RunSummary>,
}

impl Row {
    /// Returns the entry's name or else its title, and its machine.
    pub(crate) fn label(&self) -> String {
        let label = one_line(self.name.as_ref().unwrap_or(&self.title), 48);
        match &self.environment {
            Some(machine) => format!("{label} (on {machine})"),
            None => label,
        }
    }
}

impl Board {
    pub(crate) fn rows(&self) -> Vec<Row> {
        let blocked = self.blocked();
        let row = |(index, slot): (usize, &Slot)| {
            let (status, note) = self.status_and_note(slot, blocked[index]);
            let environment = match self.machines_for(slot) {
                [machine] if !machine.is_here() => Some(machine.clone()),
                _ => None,
            };
            Row {
                entry: index + 1,
                name: slot.entry.name.clone(),
                title: slot.title.clone(),
                environment,
                verdict: status.verdict(),
                run: slot.run().cloned(),
                status,
                note,
            }
        };
        self.slots.iter().enumerate().map(row).collect()
    }

    fn status_and_note(&self, slot: &Slot, is_blocked: bool) -> (EntryStatus, String) {
        match (&slot.problem, slot.phase, slot.run()) {
            (Some(JobProblem::Refused(why)), ..) => (EntryStatus::Refused, why.clone()),
            (Some(JobProblem::Unreachable(why)), ..) => (EntryStatus::Unreachable, why.clone()),
            (_, _, Some(run)) if run.status == RunStatus::Running => {
                (EntryStatus::Run(run.status), words::list(run.steps_at(StepStatus::Running)))
            }
            (_, Phase::Active, None) => (EntryStatus::Starting, String::new()),
            (.., Some(run)) => (EntryStatus::Run(run.status), run.reason.clone()),
            (.., None) => {
                let earlier = self.unmet_dependencies(slot);
                let names = words::list(earlier.iter().flat_map(|slot| &slot.entry.name));
                let note = if names.is_empty() { names } else { format!("after {names}") };
                (if is_blocked { EntryStatus::Blocked } else { EntryStatus::Waiting }, note)
            }
        }
    }

    /// Returns for each entry whether a direct or indirect dependency has ended without success.
    fn blocked(&self) -> Vec<bool> {
        let mut followers = vec![Vec::new(); self.slots.len()];
        let mut stopped = Vec::new();
        for (index, slot) in self.slots.iter().enumerate() {
            if slot.run().is_none() {
                slot.entry.after.iter().for_each(|earlier| followers[*earlier].push(index));
            }
            if slot.has_stopped() {
                stopped.push(index);
            }
        }
        let mut blocked = vec![false; self.slots.len()];
        while let Some(index) = stopped.pop() {
            for follower in std::mem::take(&mut followers[index]) {
                blocked[follower] = true;
                stopped.push(follower);
            }
        }
        blocked
    }
}
