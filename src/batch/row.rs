//! An entry as every view shows it, and what a batch amounts to.

use serde::Serialize;

use super::board::{Board, Phase, Slot};
use crate::batch::job::{RunSummary, Trouble};
use crate::batch::remote::Machine;
use crate::engine::status::{RunStatus, StepStatus};
use crate::report::words;
use crate::util::term::one_line;

/// What an entry's status means for the batch, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Succeeded,
    Waiting,
    Running,
    /// Running the batch again goes on with it.
    Paused,
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Waiting,
    /// An entry that it waits for has stopped short of success.
    Blocked,
    Starting,
    Refused,
    Unreachable,
    #[serde(untagged)]
    Run(RunStatus),
}

impl Status {
    pub fn words(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Blocked => "blocked",
            Self::Starting => "starting",
            Self::Refused => "could not start",
            Self::Unreachable => "out of reach",
            Self::Run(standing) => standing.words(),
        }
    }

    fn verdict(self) -> Verdict {
        match self {
            Self::Waiting | Self::Blocked => Verdict::Waiting,
            Self::Starting | Self::Run(RunStatus::Running) => Verdict::Running,
            Self::Run(RunStatus::Succeeded) => Verdict::Succeeded,
            Self::Refused | Self::Run(RunStatus::Failed | RunStatus::Unknown) => Verdict::Failed,
            Self::Unreachable | Self::Run(_) => Verdict::Paused,
        }
    }
}

/// Its fields are part of `--json`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Row {
    /// Its place in the file, from 1.
    pub entry: usize,
    pub name: Option<String>,
    pub title: String,
    /// `None` on this machine, or before it has one.
    pub environment: Option<Machine>,
    pub status: Status,
    pub verdict: Verdict,
    /// What it is at, waits for, or stopped over.
    pub note: String,
    pub run: Option<RunSummary>,
}

impl Row {
    /// Its name or else its title, and its machine.
    pub fn label(&self) -> String {
        let label = one_line(self.name.as_ref().unwrap_or(&self.title), 48);
        self.environment.iter().fold(label, |label, machine| format!("{label} (on {machine})"))
    }
}

impl Board {
    pub fn rows(&self) -> Vec<Row> {
        let blocked = self.blocked();
        let row = |(place, slot): (usize, &Slot)| {
            let (status, note) = self.standing(slot, blocked[place]);
            let only = Some(self.machines_for(slot)).filter(|machines| machines.len() == 1);
            Row {
                entry: place + 1,
                name: slot.job.key.name.clone(),
                title: slot.job.title.clone(),
                environment: only.map(|only| only[0].clone()).filter(|it| !it.is_here()),
                verdict: status.verdict(),
                run: slot.run().cloned(),
                status,
                note,
            }
        };
        self.slots.iter().enumerate().map(row).collect()
    }

    fn standing(&self, slot: &Slot, is_blocked: bool) -> (Status, String) {
        match (&slot.trouble, slot.phase, slot.run()) {
            (Some(Trouble::Refused(why)), ..) => (Status::Refused, why.clone()),
            (Some(Trouble::Unreachable(why)), ..) => (Status::Unreachable, why.clone()),
            (_, _, Some(run)) if run.status == RunStatus::Running => {
                (Status::Run(run.status), words::list(run.steps_at(StepStatus::Running)))
            }
            (_, Phase::Active, None) => (Status::Starting, String::new()),
            (.., Some(run)) => (Status::Run(run.status), run.reason.clone()),
            (.., None) => {
                let names = words::list(self.awaited(slot).flat_map(|it| &it.job.key.name));
                let note = if names.is_empty() { names } else { format!("after {names}") };
                (if is_blocked { Status::Blocked } else { Status::Waiting }, note)
            }
        }
    }

    /// For each entry, whether one that it needs, directly or not, is over without success.
    fn blocked(&self) -> Vec<bool> {
        let mut followers = vec![Vec::new(); self.slots.len()];
        for (place, slot) in self.slots.iter().enumerate().filter(|(_, it)| it.run().is_none()) {
            slot.job.after.iter().for_each(|earlier| followers[*earlier].push(place));
        }
        let is_stuck = |slot: &Slot| slot.phase == Phase::Over && !slot.has_succeeded();
        let mut stuck: Vec<_> =
            (0..self.slots.len()).filter(|at| is_stuck(&self.slots[*at])).collect();
        let mut blocked = vec![false; self.slots.len()];
        while let Some(place) = stuck.pop() {
            for follower in std::mem::take(&mut followers[place]) {
                blocked[follower] = true;
                stuck.push(follower);
            }
        }
        blocked
    }
}
