//! What the journal says of a run so far.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use super::{Attempt, Role};
use crate::git::TreeId;
use crate::journal::{
    AgentUnavailable, Answer, Binding, Cause, Checkpoint, Conclusion, Inputs, Invocation, Item,
    MailKind, Outcome, Ruling, Setting, Stop, Subject, WorkerWorktree,
};
use crate::model::graph::Graph;
use crate::model::plan::{AgentChoice, Budget, Plan, Step, StepId};
use crate::model::{AttemptId, Part, QuestionId, UnitId, Usage};

/// A run, as far as its journal goes. It starts as `State::default()` and grows by
/// [`State::apply`].
#[derive(Clone, Debug, Default)]
pub struct State {
    pub run: String,
    pub objective: Arc<str>,
    pub plan: Arc<Plan>,
    /// The budget as the config had it, before any resume changed the plan's.
    pub configured_budget: Budget,
    pub invocation: Invocation,
    pub setting: Setting,
    /// Steps that are left out, and had passed in the run that this one inherits from.
    pub carried: Vec<StepId>,
    pub binding: Option<Binding>,
    pub started_at: i64,
    /// The time of the latest record.
    pub now: i64,
    /// The time for which some worker was working.
    pub worked_ms: u64,
    pub resumes: u32,
    /// One for each of the plan's steps, in its order.
    pub steps: Vec<StepState>,
    pub attempts: Vec<Attempt>,
    pub questions: Vec<Question>,
    /// Every checkpoint in order. The first is the run's base.
    pub checkpoints: Vec<Checkpoint>,
    /// The git tree that the work began on, which under `--from` may be an earlier run's base.
    pub origin: Option<TreeId>,
    /// The latest checkpoint that is of the run's own worktree, and not of a worker's.
    pub latest_checkpoint: usize,
    /// Artifacts as workers left them, with their digests.
    pub written: BTreeMap<String, String>,
    /// All that is known to be spent.
    pub spent: Usage,
    pub stopping: Option<Stop>,
    /// `None` while it runs, and after its coordinator died.
    pub conclusion: Option<Conclusion>,
    /// A person's guidance from a resume, until a fix has taken it in.
    pub note: Option<String>,
    /// Attempts that are not settled, or whose worker may be alive.
    pub open: BTreeSet<AttemptId>,
    /// Worktrees of ours that nothing needs any more.
    pub leftovers: Vec<WorkerWorktree>,
    /// The ids of the Orca messages that are recorded.
    pub mail: HashSet<String>,
    /// The checkpoint that the last rewind left, while it can be undone.
    pub undo: Option<usize>,
    pub(super) before_rewind: (Vec<StepState>, Option<Conclusion>, usize),
    pub(super) graph: Graph,
    pub(super) positions: HashMap<StepId, usize>,
    /// The positions of the steps that are running, have failed, or are pending with nothing left
    /// to wait for. A decision looks only at these, so its cost does not grow with the pipeline.
    pub(super) active: Vec<usize>,
    pub(super) clock: u64,
    pub(super) latest: HashMap<UnitId, AttemptId>,
    pub(super) benched: Vec<(AgentChoice, AgentUnavailable)>,
    pub(super) may_repair: bool,
}

#[derive(Clone, Debug, Default)]
pub struct StepState {
    pub phase: Phase,
    /// Why it runs, this time round.
    pub cause: Option<Cause>,
    pub inputs: Option<Inputs>,
    /// Its workers this time round; none until it starts.
    pub units: Vec<Unit>,
    /// What a fix round asks of it.
    pub feedback: Option<Feedback>,
    /// Its gate's question, or the one about repairing its inputs.
    pub question: Option<QuestionId>,
    pub winner: Option<u32>,
    /// The checkpoint taken when its parts were joined.
    pub gathered: Option<usize>,
    /// Fix rounds that it has asked for, and those that resumes have added to its budget.
    pub jumps: u32,
    pub extra_retries: u32,
    /// Fix rounds that it was the target of.
    pub rounds: u32,
    pub(super) repairs: u32,
    /// The checkpoint before its first attempt this time round.
    pub(super) began: Option<usize>,
    /// The digest of the artifact that it last passed with.
    pub(super) passed_with: Option<String>,
    /// The latest checkpoint at which finished work of it had reached the run's worktree.
    pub(super) delivered: Option<usize>,
    /// How many checkpoints there were when it last passed.
    pub(super) passed_at: usize,
    /// The checkpoints during which it was passed or skipped, before it was made to run again.
    pub(super) stood: Vec<(Range<usize>, Phase)>,
    /// How many attempts the run had made when a rewind last took work of this step back.
    pub(super) rewound_at: usize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Phase {
    /// Not part of this run.
    Skipped,
    #[default]
    Pending,
    /// From its start until it has passed its gate.
    Running,
    Passed,
    Failed(Ruling),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Feedback {
    pub round: u32,
    /// The steps whose reports say what is wrong.
    pub reports: Vec<StepId>,
    /// A person's words from each gate that sent the work back.
    pub words: Vec<String>,
}

/// One of a step's workers, across its attempts.
#[derive(Clone, Debug)]
pub struct Unit {
    pub part: Part,
    pub phase: UnitPhase,
    pub worker_worktree: Option<WorkerWorktree>,
    pub conflicts: Vec<String>,
    /// Its settled attempts since it last had a fresh start.
    pub(super) tried: Vec<AttemptId>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum UnitPhase {
    Due(Cause),
    Working(AttemptId),
    /// For a limit to reset at this time, in epoch milliseconds.
    Waiting(i64),
    /// A command of unknown outcome, and the question about running it again.
    Doubtful(Option<QuestionId>),
    Merging,
    Done,
    Failed(Ruling),
}

#[derive(Clone, Debug)]
pub struct Question {
    pub id: QuestionId,
    pub subject: Subject,
    pub step: Option<StepId>,
    pub text: String,
    pub options: Vec<String>,
    pub asked_at: i64,
    pub answer: Option<Answer>,
    /// Nobody was there to answer it.
    pub unattended: bool,
    /// What it was about is over.
    pub withdrawn: bool,
    pub(super) replied: bool,
}

impl Question {
    pub fn is_open(&self) -> bool {
        self.answer.is_none() && !self.withdrawn
    }

    /// It takes words, where the others take a yes or a no.
    pub fn is_mail(&self) -> bool {
        matches!(self.subject, Subject::Mail { .. })
    }

    /// Something waits for its answer.
    pub fn blocks(&self) -> bool {
        self.is_open() && !matches!(self.subject, Subject::Mail { kind: MailKind::MergeReady, .. })
    }
}

impl Unit {
    pub(super) fn due(part: Part, cause: Cause) -> Self {
        let phase = UnitPhase::Due(cause);
        Self { part, phase, worker_worktree: None, conflicts: Vec::new(), tried: Vec::new() }
    }
}

impl StepState {
    pub fn unit(&self, part: Part) -> Option<&Unit> {
        self.units.iter().find(|unit| unit.part == part)
    }

    /// The checklist that it fans out over.
    pub fn items(&self) -> &[Item] {
        match &self.inputs {
            Some(Inputs { items: Some(Ok(items)), .. }) => items,
            _ => &[],
        }
    }

    /// All that is left of it is its gate.
    pub fn has_done_its_work(&self) -> bool {
        match self.unit(Part::Whole) {
            Some(unit) => unit.phase == UnitPhase::Done,
            None => self.gathered.is_some(),
        }
    }

    pub(super) fn is_clear(&self) -> bool {
        matches!(self.phase, Phase::Passed | Phase::Skipped)
    }

    /// What it was at this checkpoint, if it was passed or skipped then and has been reopened since.
    pub(super) fn stood_at(&self, checkpoint: usize) -> Option<&Phase> {
        self.stood.iter().find(|(during, _)| during.contains(&checkpoint)).map(|(_, phase)| phase)
    }

    pub(super) fn is_rejected(&self) -> bool {
        matches!(&self.phase, Phase::Failed(ruling) if ruling.outcome == Outcome::Rejected)
    }
}

impl State {
    /// Every configured step with its state, in the config's order.
    pub fn each_step(&self) -> impl Iterator<Item = (&Step, &StepState)> {
        self.plan.steps.iter().zip(&self.steps)
    }

    pub(super) fn active_steps(&self) -> impl Iterator<Item = (&Step, &StepState)> {
        self.active.iter().map(|&position| (&self.plan.steps[position], &self.steps[position]))
    }

    /// Computes the value of `active`.
    pub(super) fn find_active(&self) -> Vec<usize> {
        let unblocked = self.graph.unblocked(|position| self.steps[position].is_clear());
        let is_active = |&position: &usize| match self.steps[position].phase {
            Phase::Pending => unblocked[position],
            Phase::Running | Phase::Failed(_) => true,
            Phase::Passed | Phase::Skipped => false,
        };
        (0..self.steps.len()).filter(is_active).collect()
    }

    /// A step's place in the plan.
    pub fn position(&self, id: &StepId) -> Option<usize> {
        self.positions.get(id).copied()
    }

    pub fn step(&self, id: &StepId) -> Option<(&Step, &StepState)> {
        self.position(id).map(|i| (&self.plan.steps[i], &self.steps[i]))
    }

    pub fn role(&self, unit: &UnitId) -> Option<Role<'_>> {
        self.step(&unit.step).map(|(step, _)| Role { step, part: unit.part })
    }

    pub fn unit(&self, id: &UnitId) -> Option<&Unit> {
        self.step(&id.step)?.1.unit(id.part)
    }

    /// # Panics
    /// If this state did not give out the id.
    pub fn attempt(&self, id: AttemptId) -> &Attempt {
        &self.attempts[id.0 as usize - 1]
    }

    /// # Panics
    /// If this state did not give out the id.
    pub fn question(&self, id: QuestionId) -> &Question {
        &self.questions[id.0 as usize - 1]
    }

    pub fn latest_attempt(&self, unit: &UnitId) -> Option<&Attempt> {
        self.latest.get(unit).map(|&id| self.attempt(id))
    }

    /// The git trees that the work began on and has come to; `None` outside git.
    pub fn span(&self) -> Option<(TreeId, TreeId)> {
        self.origin.clone().zip(self.checkpoints.get(self.latest_checkpoint)?.tree.clone())
    }

    /// The words with which a person has sent this step back from its gate.
    pub(super) fn sent_back(&self, step: &StepState) -> Option<&str> {
        let answer = self.question(step.question?).answer.as_ref()?;
        (step.phase == Phase::Running && !answer.yes && !answer.text.is_empty())
            .then_some(&answer.text)
    }

    pub fn open_attempts(&self) -> impl Iterator<Item = &Attempt> {
        self.open.iter().map(|&id| self.attempt(id))
    }

    pub fn open_questions(&self) -> impl Iterator<Item = &Question> {
        self.questions.iter().filter(|question| question.is_open())
    }

    /// The steps that are free to start once those now running have passed.
    pub fn upcoming(&self) -> impl Iterator<Item = &Step> {
        let free = self.graph.unblocked(|i| {
            matches!(self.steps[i].phase, Phase::Running) || self.steps[i].is_clear()
        });
        (self.each_step().zip(free))
            .filter(|((_, state), free)| *free && state.phase == Phase::Pending)
            .map(|((step, _), _)| step)
    }
}
