//! Stands in for the runner: ends the engine's actions in a random order, and sometimes with a
//! failure.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::{self, Action, Attempt, State, actions};
use crate::git::TreeId;
use crate::journal::{
    Answer, Artifact, Checkpoint, Event, Evidence, Inputs, Item, MailKind, MissingInput, Record,
    Resume, Start, StopReason, Subject, Verdict, WorkerWorktree,
};
use crate::model::plan::{FanKind, Plan, Selection, StepId};
use crate::model::{AttemptId, Ending, UnitId, UnitKind, Usage};

/// A SplitMix64 generator, so that one seed determines a whole run.
pub(crate) struct Rng(pub u64);

impl Rng {
    pub(crate) fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        ((mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb) >> 33) as usize % bound
    }

    pub(crate) fn one_in(&mut self, chances: usize) -> bool {
        self.below(chances) == 0
    }
}

pub(crate) struct World {
    plan: Plan,
    rng: Rng,
    now: i64,
    resumes_left: usize,
    /// Workers whose process exists.
    pub alive: BTreeMap<AttemptId, UnitId>,
    /// Steps whose artifact is on the disk.
    pub files: BTreeSet<StepId>,
}

impl World {
    pub(crate) fn new(plan: Plan, mut rng: Rng) -> Self {
        let files =
            plan.steps.iter().filter(|_| rng.one_in(2)).map(|step| step.id.clone()).collect();
        Self { plan, resumes_left: rng.below(5), rng, now: 0, alive: BTreeMap::new(), files }
    }

    pub(crate) fn start(&self) -> Event {
        Event::Started(Box::new(Start { plan: self.plan.clone(), ..Start::default() }))
    }

    pub(crate) fn stamp(&mut self, event: Event) -> Record {
        self.now += 1;
        Record { at: self.now, clock: self.now as u64, event }
    }

    /// Returns the next event, or `None` if nothing more will happen.
    pub(crate) fn act(&mut self, run: &State) -> Option<Event> {
        if run.conclusion.is_some() || self.resumes_left > 0 && self.rng.one_in(60) {
            self.resumes_left = self.resumes_left.checked_sub(1)?;
            let tree = TreeId::new(["0", "edited"][self.rng.below(2)]);
            let retries = self.rng.below(2) as u32;
            let resume = Resume { retries, ..engine::resume(run, Some(&tree)) };
            return Some(Event::Resumed(Box::new(resume)));
        }
        let mut wanted = actions(run);
        if wanted.is_empty() {
            return None;
        }
        if run.stopping.is_none() && self.rng.one_in(150) {
            return Some(Event::Stopping(StopReason::Interrupted));
        }
        let action = wanted.swap_remove(self.rng.below(wanted.len()));
        let worktree =
            || WorkerWorktree { path: format!("side-{}", self.now).into(), base: TreeId::new("") };
        Some(match action {
            Action::Inspect(step) => Event::Inspected { inputs: self.inputs(run, &step), step },
            Action::Prepare(attempt) => {
                let unit = &run.attempt(attempt).unit;
                let role = run.role(unit)?;
                if unit.part.is_whole() {
                    self.files.remove(&unit.step);
                }
                self.alive.insert(attempt, unit.clone());
                let worker_worktree = (role.on_branch() || role.on_snapshot()).then(worktree);
                let interactive = !role.work().is_command() && self.rng.one_in(3);
                let before = self.checkpoint();
                Event::Prepared { attempt, interactive, before, worker_worktree, earlier: None }
            }
            Action::Work { attempt, .. } => self.work(run, run.attempt(attempt)),
            Action::Release(attempt) => {
                self.alive.remove(&attempt);
                Event::Released { attempt, session: None }
            }
            Action::Merge(unit) if self.rng.one_in(4) => {
                Event::Conflicted { unit, files: vec!["file".into()], worker_worktree: worktree() }
            }
            Action::Merge(unit) => Event::Merged { unit, after: Some(self.checkpoint()) },
            Action::Gather(step) => {
                self.files.insert(step.clone());
                Event::Gathered { step, after: self.checkpoint() }
            }
            Action::Tidy(path) => Event::Tidied { path },
            Action::Ask(question) if self.rng.one_in(6) => Event::Unanswered { question },
            Action::Ask(question) => {
                let roll = self.rng.below(8);
                let text = if roll == 1 { "again" } else { "" }.into();
                let answer = Answer { yes: roll > 1, text, automatic: false };
                Event::Answered { question, answer }
            }
            Action::Reply(question) => Event::Replied { question },
            Action::Sleep(until) => {
                self.now = self.now.max(until);
                Event::Woke
            }
            Action::WatchBudget => Event::Woke,
        })
    }

    fn checkpoint(&mut self) -> Checkpoint {
        let tree = Some(TreeId::new(self.rng.below(2).to_string()));
        Checkpoint { tree, ..Checkpoint::default() }
    }

    fn inputs(&mut self, run: &State, id: &StepId) -> Inputs {
        let (step, _) = run.step(id).unwrap();
        let is_missing = |id: &&StepId| {
            !self.files.contains(*id) && run.step(id).unwrap().0.selection != Selection::Disabled
        };
        let missing = step.reads.iter().filter(is_missing).cloned();
        let unusable = missing.map(|producer| MissingInput { producer, bytes: None }).collect();
        let mut items = None;
        if let Some(FanKind::ForEach(_)) = step.fan_kind() {
            let count = self.rng.below(5) as u32;
            let mut needs = |n| (1..n).filter(|_| self.rng.one_in(3)).collect();
            let all = (1..=count).map(|n| Item { text: String::new(), needs: needs(n) });
            items = Some(if count == 0 { Err("empty".into()) } else { Ok(all.collect()) });
        }
        Inputs { unusable, absent: Vec::new(), items }
    }

    fn work(&mut self, run: &State, attempt: &Attempt) -> Event {
        let (id, rng) = (attempt.id, &mut self.rng);
        let message = self.now.to_string();
        let ending = match (rng.below(40), attempt.agent.is_some(), attempt.interactive) {
            _ if run.stopping.is_some() => Ending::Stopped,
            _ if attempt.turn.reported_now => {
                Ending::Reported { succeeded: attempt.turn.reported == Some(true) }
            }
            (0, ..) => Ending::Crashed(String::new()),
            (1, ..) => Ending::Lost,
            (2, _, false) => Ending::TimedOut,
            (2, _, true) => return Event::Capped { attempt: id },
            (3, true, _) => {
                Ending::Limited { until: rng.one_in(2).then_some(self.now + 30), message }
            }
            (4, true, _) if rng.one_in(3) => Ending::LoggedOut { message, fix: String::new() },
            (5..=9, true, _) => {
                let usage = Usage { input: 200, ..Usage::default() };
                return Event::Spent { attempt: id, launch: attempt.launch, usage };
            }
            (3, false, _) => Ending::Exited(engine::PAUSE_STATUS),
            (4..=11, false, _) => Ending::Exited(1),
            (10..=12, _, true) => {
                let subject =
                    Subject::Mail { id: message, kind: MailKind::Question, attempt: Some(id) };
                return Event::Asked { subject, text: String::new(), options: Vec::new() };
            }
            (13..=18, _, true) => Ending::Idle,
            (19..=36, _, true) => {
                return Event::Reported { attempt: id, message, succeeded: !rng.one_in(8) };
            }
            _ => Ending::Finished,
        };
        let verdict = match rng.below(10) {
            0 | 1 => None,
            2 => Some(Verdict::Fail),
            _ => Some(Verdict::Pass),
        };
        let artifact = (attempt.agent.is_none() || !rng.one_in(8)).then(|| Artifact {
            bytes: if rng.one_in(6) { 5 } else { 500 },
            digest: rng.below(3).to_string(),
            verdict: if attempt.agent.is_some() { verdict } else { None },
            ends_in_fail: verdict == Some(Verdict::Fail) && attempt.agent.is_some(),
            unclear: false,
            pick: Some(rng.below(4) as u32),
        });
        let edits = run.role(&attempt.unit).unwrap().read_only() && rng.one_in(8);
        if artifact.is_some() && attempt.unit.part == UnitKind::Whole {
            self.files.insert(attempt.unit.step.clone());
        }
        match ending {
            Ending::Reported { .. } | Ending::Idle => self.alive.insert(id, attempt.unit.clone()),
            _ => self.alive.remove(&id),
        };
        let altered = Vec::from_iter(edits.then(|| "file".into()));
        let evidence =
            Evidence { artifact, altered, after: self.checkpoint(), ..Evidence::default() };
        Event::TurnEnded { attempt: id, ending, evidence, session: Some("talk".into()) }
    }
}
