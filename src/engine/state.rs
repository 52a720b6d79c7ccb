//! The state of a run, its steps and its units, as derived from the journal.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use super::{Attempt, Role};
use crate::git::TreeId;
use crate::journal::{
    AgentUnavailable, Answer, Cause, Checkpoint, Conclusion, ExplainedOutcome, Inputs, Invocation,
    Item, MachineInfo, MailKind, OrcaBinding, Outcome, StopReason, Subject, WorkerWorktree,
};
use crate::model::graph::Graph;
use crate::model::plan::{AgentChoice, Budget, Plan, Step, StepId};
use crate::model::{AttemptId, QuestionId, UnitId, UnitKind, Usage};

/// A run up to its latest record. It starts as the default, and only [`State::apply`] changes it.
#[derive(Clone, Debug, Default)]
pub struct State {
    pub run: String,
    pub objective: Arc<str>,
    pub plan: Arc<Plan>,
    /// The config's budget, before any resume changed the budget in the plan.
    pub configured_budget: Budget,
    pub invocation: Invocation,
    pub machine: MachineInfo,
    /// Steps that this run leaves out, and that passed in the earlier run that it builds on.
    pub carried: Vec<StepId>,
    pub binding: Option<OrcaBinding>,
    pub started_at: i64,
    /// The time of the latest record, in epoch milliseconds.
    pub now: i64,
    /// The total time during which at least one worker was working.
    pub worked_ms: u64,
    pub resumes: u32,
    /// The state of each step, in the plan's order.
    pub steps: Vec<StepState>,
    pub attempts: Vec<Attempt>,
    pub questions: Vec<Question>,
    /// Every checkpoint in order. The first is the run's base.
    pub checkpoints: Vec<Checkpoint>,
    /// The git tree that the work began on, which under `--from` may be an earlier run's base.
    pub origin: Option<TreeId>,
    /// The index of the latest checkpoint of the run's own worktree, not of a worker worktree.
    pub latest_checkpoint: usize,
    /// The digest of each artifact as a worker left it, by path.
    pub written: BTreeMap<String, String>,
    /// The total of all known usage.
    pub spent: Usage,
    pub stopping: Option<StopReason>,
    /// `None` while the run goes on, and also if its coordinator died.
    pub conclusion: Option<Conclusion>,
    /// The user's note from a resume. It is dropped when a fix round's target passes.
    pub note: Option<String>,
    /// Attempts that are not settled, or whose worker may be alive.
    pub open: BTreeSet<AttemptId>,
    /// Worker worktrees that are not needed and can be removed.
    pub leftovers: Vec<WorkerWorktree>,
    /// The ids of the Orca messages that the journal already has.
    pub mail: HashSet<String>,
    /// The checkpoint from before the last rewind, while that rewind can be undone.
    pub undo: Option<usize>,
    /// The values of `steps`, `conclusion` and `latest_checkpoint` that undoing a rewind restores.
    pub(super) before_rewind: (Vec<StepState>, Option<Conclusion>, usize),
    pub(super) graph: Graph,
    pub(super) positions: HashMap<StepId, usize>,
    /// The positions of the steps that are running, have failed, or are pending with nothing left
    /// to wait for. A decision looks only at these, so its cost does not grow with the pipeline.
    pub(super) active: Vec<usize>,
    pub(super) clock: u64,
    pub(super) latest: HashMap<UnitId, AttemptId>,
    pub(super) unavailable_agents: Vec<(AgentChoice, AgentUnavailable)>,
    /// The user has agreed to one repair, so later repairs need no question.
    pub(super) may_repair: bool,
}

#[derive(Clone, Debug, Default)]
pub struct StepState {
    pub phase: Phase,
    /// Why the step runs this time. A fix round, a repair or a rewind reopens a step, which resets
    /// this field and the other fields about the current pass.
    pub cause: Option<Cause>,
    pub inputs: Option<Inputs>,
    /// Empty until the step starts.
    pub units: Vec<Unit>,
    /// What the current fix round asks this step to fix.
    pub feedback: Option<Feedback>,
    /// The question at the step's gate, or the question about repairing its inputs.
    pub question: Option<QuestionId>,
    pub winner: Option<u32>,
    /// The checkpoint that was taken when the reports of the units were joined.
    pub gathered: Option<usize>,
    /// How many fix rounds this step has asked for.
    pub jumps: u32,
    /// How many fix rounds resumes have added to `max_retries`.
    pub extra_retries: u32,
    /// How many fix rounds had this step as their target.
    pub rounds: u32,
    pub(super) repairs: u32,
    /// The checkpoint before the first attempt since the step was last reopened.
    pub(super) first_checkpoint: Option<usize>,
    /// The digest of the artifact with which the step last passed.
    pub(super) passed_digest: Option<String>,
    /// The latest checkpoint that brought finished work of this step into the run's worktree.
    pub(super) delivered: Option<usize>,
    /// How many checkpoints there were when the step last passed.
    pub(super) passed_at: usize,
    /// The ranges of checkpoints in which the step was passed or skipped, until it was reopened.
    pub(super) clear_periods: Vec<(Range<usize>, Phase)>,
    /// How many attempts the run had made when a rewind last undid work of this step.
    pub(super) rewound_at: usize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Phase {
    /// Not part of this run.
    Skipped,
    #[default]
    Pending,
    /// The step has started and has not ended. This includes waiting at its gate.
    Running,
    Passed,
    Failed(ExplainedOutcome),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Feedback {
    pub round: u32,
    /// The steps whose reports say what is wrong.
    pub reports: Vec<StepId>,
    /// The user's text from each gate that sent the work back.
    pub words: Vec<String>,
}

/// A part of a step that has attempts of its own: the whole step, an item, a candidate, a
/// candidate's check, or the agent that picks a candidate.
#[derive(Clone, Debug)]
pub struct Unit {
    pub part: UnitKind,
    pub phase: UnitPhase,
    pub worker_worktree: Option<WorkerWorktree>,
    pub conflicts: Vec<String>,
    /// The attempts that count against the retry limits. A resume clears them for a failed unit.
    pub(super) settled_attempts: Vec<AttemptId>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum UnitPhase {
    /// The unit needs an attempt.
    Due(Cause),
    Working(AttemptId),
    /// An agent's usage limit resets at this time, in epoch milliseconds.
    Waiting(i64),
    /// A command was cut off, so its outcome is unknown. The user is asked whether to run it again.
    Doubtful(Option<QuestionId>),
    Merging,
    Done,
    Failed(ExplainedOutcome),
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
    /// Nobody was there to answer the question.
    pub unattended: bool,
    /// The question needs no answer any more, because its step or attempt has moved on.
    pub withdrawn: bool,
    pub(super) replied: bool,
}

impl Question {
    pub(crate) fn is_open(&self) -> bool {
        self.answer.is_none() && !self.withdrawn
    }

    /// Returns whether a worker asked this question. The answer is then text, not yes or no.
    pub fn is_mail(&self) -> bool {
        matches!(self.subject, Subject::Mail { .. })
    }

    /// Returns whether some work waits for the answer.
    pub(crate) fn blocks(&self) -> bool {
        self.is_open() && !matches!(self.subject, Subject::Mail { kind: MailKind::MergeReady, .. })
    }

    /// Returns whether the worker of this attempt waits for the answer.
    pub(super) fn blocks_attempt(&self, id: AttemptId) -> bool {
        self.blocks() && matches!(self.subject, Subject::Mail { attempt: Some(it), .. } if it == id)
    }
}

impl Unit {
    pub(super) fn due(part: UnitKind, cause: Cause) -> Self {
        let phase = UnitPhase::Due(cause);
        Self { part, phase, worker_worktree: None, conflicts: vec![], settled_attempts: vec![] }
    }
}

impl StepState {
    pub(crate) fn unit(&self, part: UnitKind) -> Option<&Unit> {
        self.units.iter().find(|unit| unit.part == part)
    }

    /// Returns the items of a `forEach` step.
    pub fn items(&self) -> &[Item] {
        match &self.inputs {
            Some(Inputs { items: Some(Ok(items)), .. }) => items,
            _ => &[],
        }
    }

    /// Returns whether the step has nothing left but its gate.
    pub(crate) fn has_done_its_work(&self) -> bool {
        match self.unit(UnitKind::Whole) {
            Some(unit) => unit.phase == UnitPhase::Done,
            None => self.gathered.is_some(),
        }
    }

    pub(super) fn is_passed_or_skipped(&self) -> bool {
        matches!(self.phase, Phase::Passed | Phase::Skipped)
    }

    /// Returns the step's phase at a checkpoint, if that is in one of the `clear_periods`.
    pub(super) fn phase_at(&self, checkpoint: usize) -> Option<Phase> {
        let period = self.clear_periods.iter().find(|(during, _)| during.contains(&checkpoint));
        period.map(|(_, phase)| phase.clone())
    }

    pub(super) fn is_rejected(&self) -> bool {
        matches!(&self.phase, Phase::Failed(result) if result.outcome == Outcome::Rejected)
    }
}

impl State {
    /// Returns every step with its state, in the plan's order.
    pub(crate) fn each_step(&self) -> impl Iterator<Item = (&Step, &StepState)> {
        self.plan.steps.iter().zip(&self.steps)
    }

    pub(super) fn active_steps(&self) -> impl Iterator<Item = (&Step, &StepState)> {
        self.active.iter().map(|&position| (&self.plan.steps[position], &self.steps[position]))
    }

    /// Returns the ids of the steps that `keep` accepts. It gets a step's position and state.
    pub(super) fn ids_where(&self, keep: impl Fn(usize, &StepState) -> bool) -> Vec<StepId> {
        let positions = (0..self.steps.len()).filter(|&i| keep(i, &self.steps[i]));
        positions.map(|i| self.plan.steps[i].id.clone()).collect()
    }

    pub(super) fn find_active(&self) -> Vec<usize> {
        let unblocked = self.graph.unblocked(|i| self.steps[i].is_passed_or_skipped());
        let is_active = |&i: &usize| match self.steps[i].phase {
            Phase::Pending => unblocked[i],
            Phase::Running | Phase::Failed(_) => true,
            Phase::Passed | Phase::Skipped => false,
        };
        (0..self.steps.len()).filter(is_active).collect()
    }

    /// Returns the step's index in the plan.
    pub(crate) fn position(&self, id: &StepId) -> Option<usize> {
        self.positions.get(id).copied()
    }

    pub fn step(&self, id: &StepId) -> Option<(&Step, &StepState)> {
        self.position(id).map(|i| (&self.plan.steps[i], &self.steps[i]))
    }

    pub(crate) fn role(&self, unit: &UnitId) -> Option<Role<'_>> {
        self.step(&unit.step).map(|(step, _)| Role { step, part: unit.part })
    }

    pub(crate) fn unit(&self, id: &UnitId) -> Option<&Unit> {
        self.step(&id.step)?.1.unit(id.part)
    }

    /// Panics if this state did not give out the id.
    pub(crate) fn attempt(&self, id: AttemptId) -> &Attempt {
        &self.attempts[id.0 as usize - 1]
    }

    /// Panics if this state did not give out the id.
    pub(crate) fn question(&self, id: QuestionId) -> &Question {
        &self.questions[id.0 as usize - 1]
    }

    pub(crate) fn latest_attempt(&self, unit: &UnitId) -> Option<&Attempt> {
        self.latest.get(unit).map(|&id| self.attempt(id))
    }

    /// Returns the git tree that the work began on and the latest tree, or `None` outside git.
    pub(crate) fn span(&self) -> Option<(TreeId, TreeId)> {
        Some((self.origin.clone()?, self.checkpoints.get(self.latest_checkpoint)?.tree.clone()?))
    }

    /// Returns the text with which the user sent this step back from its gate.
    pub(super) fn revision_request(&self, step: &StepState) -> Option<&str> {
        let answer = self.question(step.question?).answer.as_ref()?;
        let is_request = step.phase == Phase::Running && !answer.yes && !answer.text.is_empty();
        is_request.then_some(&answer.text)
    }

    pub(crate) fn open_attempts(&self) -> impl Iterator<Item = &Attempt> {
        self.open.iter().map(|&id| self.attempt(id))
    }

    pub(super) fn has_working_attempt(&self) -> bool {
        self.open_attempts().any(Attempt::is_working)
    }

    /// Returns the unit's attempts that count against its retry limits.
    pub(super) fn settled(&self, unit: &Unit) -> impl DoubleEndedIterator<Item = &Attempt> {
        unit.settled_attempts.iter().map(|&id| self.attempt(id))
    }

    pub(crate) fn open_questions(&self) -> impl Iterator<Item = &Question> {
        self.questions.iter().filter(|question| question.is_open())
    }

    /// Returns the steps that can start when the running steps have passed.
    pub(crate) fn upcoming(&self) -> impl Iterator<Item = &Step> {
        let phase = |i: usize| &self.steps[i].phase;
        let free = self.graph.unblocked(|i| !matches!(phase(i), Phase::Pending | Phase::Failed(_)));
        let upcoming = (0..free.len()).filter(move |&i| free[i] && *phase(i) == Phase::Pending);
        upcoming.map(|i| &self.plan.steps[i])
    }
}
