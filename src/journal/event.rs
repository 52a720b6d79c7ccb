//! Everything that can happen in a run. The runner records facts, and the engine makes decisions.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{
    AgentUnavailable, Answer, Cause, Checkpoint, Conclusion, Evidence, ExplainedOutcome,
    FixRequest, FollowUp, Item, MissingInput, Notice, NudgeReason, StopReason, Subject,
    WorkerWorktree,
};
use crate::git::TreeId;
use crate::model::plan::{Budget, Overrides, Plan, StepId};
use crate::model::{AttemptId, Ending, QuestionId, UnitId, Usage};

/// One line of the journal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// Epoch milliseconds.
    pub at: i64,
    /// Milliseconds for which a coordinator has been awake, across resumes.
    pub clock: u64,
    pub event: Event,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// Always the first event.
    Started(Box<Start>),
    /// A new coordinator continues the run.
    Resumed(Box<Resume>),
    /// The run holds this Orca run through this control terminal.
    Bound(OrcaBinding),
    /// All workers are being ended, and no other starts.
    Stopping(StopReason),
    /// The run is over, until a resume or a rewind.
    Ended(Conclusion),
    /// The worktree was restored from state `from` to state `to`, and `reopened` will run again.
    Rewound {
        step: StepId,
        reopened: Vec<StepId>,
        /// The index of the restored checkpoint among the run's checkpoints.
        #[serde(default)]
        place: Option<usize>,
        from: Checkpoint,
        to: Checkpoint,
    },
    /// The last rewind was undone.
    RewindUndone { from: Checkpoint, to: Checkpoint },

    /// A step's inputs were checked.
    Inspected { step: StepId, inputs: Inputs },
    /// `producers` run again to give `step` its inputs.
    Repairing { step: StepId, producers: Vec<StepId> },
    /// The step's units are due.
    StepStarted { step: StepId },
    StepEnded {
        step: StepId,
        #[serde(rename = "ruling")]
        result: ExplainedOutcome,
    },
    /// `words` are what a person wrote at a gate. Such a round does not use up a retry.
    FixRound { jumps: Vec<FixRequest>, reopened: Vec<StepId>, words: Option<String> },

    /// The next attempt of the run. `agent` counts from 0 in the unit's list. `session` is the
    /// conversation that the attempt continues.
    AttemptStarted { unit: UnitId, cause: Cause, agent: Option<usize>, session: Option<String> },
    /// The attempt's worker can start. `earlier` is where the old artifact was moved.
    Prepared {
        attempt: AttemptId,
        interactive: bool,
        before: Checkpoint,
        #[serde(rename = "side")]
        worker_worktree: Option<WorkerWorktree>,
        earlier: Option<PathBuf>,
    },
    /// The attempt's worker has a tab in Orca.
    Placed { attempt: AttemptId, tab: Tab },
    /// The attempt's worker reported to Orca.
    Reported { attempt: AttemptId, message: String, succeeded: bool },
    /// What the worker launched for turn `launch` has spent so far.
    Spent { attempt: AttemptId, launch: u32, usage: Usage },
    /// `session` is the worker's conversation, if that is known.
    TurnEnded { attempt: AttemptId, ending: Ending, evidence: Evidence, session: Option<String> },
    /// The attempt gets another turn.
    Nudged {
        attempt: AttemptId,
        #[serde(rename = "lack")]
        nudge_reason: NudgeReason,
    },
    /// The nudge, or a prompt that could not be given at launch, was typed into the worker's tab.
    Typed { attempt: AttemptId },
    /// The attempt's worker passed the hard cap and is still alive.
    Capped { attempt: AttemptId },
    Settled {
        attempt: AttemptId,
        #[serde(rename = "ruling")]
        result: ExplainedOutcome,
        #[serde(rename = "then")]
        follow_up: FollowUp,
        #[serde(rename = "bench")]
        unavailable: Option<AgentUnavailable>,
    },
    /// The attempt's worker, which was still alive after its turn, has ended.
    Released { attempt: AttemptId, session: Option<String> },
    /// No further attempt of the unit can start.
    GaveUp {
        unit: UnitId,
        #[serde(rename = "ruling")]
        result: ExplainedOutcome,
    },
    /// Every agent of the unit is at a limit until this time, in epoch milliseconds.
    Waiting { unit: UnitId, until: i64 },
    /// A timer ran out. The record's times show which timer.
    Woke,

    Picked {
        step: StepId,
        #[serde(rename = "rival")]
        candidate: u32,
    },
    Merged {
        unit: UnitId,
        /// The run's worktree after the merge.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        after: Option<Checkpoint>,
    },
    /// The unit's worktree holds conflicts in these files.
    Conflicted {
        unit: UnitId,
        files: Vec<String>,
        #[serde(rename = "side")]
        worker_worktree: WorkerWorktree,
    },
    /// The reports of a step's units were joined into its artifact.
    Gathered { step: StepId, after: Checkpoint },
    /// A worker worktree was removed.
    Tidied { path: PathBuf },

    /// The next question of the run.
    Asked { subject: Subject, text: String, options: Vec<String> },
    /// A person answered, or orca-flow did for an absent person.
    Answered { question: QuestionId, answer: Answer },
    /// Nobody was there, or nobody answered in time. The question stays open.
    Unanswered { question: QuestionId },
    /// The answer was sent to the worker.
    Replied { question: QuestionId },
    /// `attempt` is `None` for a notice about the whole run.
    Noticed { attempt: Option<AttemptId>, notice: Notice },
}

/// Everything that a run was started with.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Start {
    pub run: String,
    pub objective: String,
    pub plan: Plan,
    pub invocation: Invocation,
    #[serde(rename = "setting")]
    pub machine: MachineInfo,
    /// The worktree before any step ran.
    pub base: Checkpoint,
    /// For a run that continues an earlier run's work: the git tree that this work began on.
    pub origin: Option<TreeId>,
    /// Steps that this run leaves out, and that had passed in the run that it inherits from.
    pub carried: Vec<StepId>,
}

/// Where and how a run was asked for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Invocation {
    /// The folder in which the command was typed.
    pub typed_in: PathBuf,
    /// `--config` as typed.
    pub config: Option<String>,
    pub overrides: Overrides,
    pub runtime: RuntimeKind,
    pub worktree: PathBuf,
    pub branch: Option<String>,
    /// The worktree was made for this run.
    pub created: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RuntimeKind {
    Orca,
    #[default]
    Local,
}

/// What a coordinator found on its machine when it started.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MachineInfo {
    /// Agents' programs that are not installed.
    pub missing: Vec<String>,
}

/// Everything that a resume changes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Resume {
    #[serde(rename = "setting")]
    pub machine: MachineInfo,
    /// The plan of a changed config, if the user asked for it.
    pub plan: Option<Plan>,
    pub runtime: Option<RuntimeKind>,
    pub budget: Option<Budget>,
    /// Further fix rounds for every judging step.
    pub retries: u32,
    /// Guidance for the agents that write.
    pub note: Option<String>,
    /// Failed steps that run again. Their finished units are kept.
    pub retried: Vec<StepId>,
    /// Judging steps whose pass is about an older tree.
    pub reopened: Vec<StepId>,
}

/// The result of checking a step's inputs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Inputs {
    /// The unusable inputs, and the inputs that their producers miss in turn, in pipeline order.
    #[serde(rename = "gaps")]
    pub unusable: Vec<MissingInput>,
    /// Disabled producers that left no file, and so are left out of `{reads}`.
    pub absent: Vec<StepId>,
    /// For `forEach`: the checklist, or what is wrong with it.
    pub items: Option<Result<Vec<Item>, String>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OrcaBinding {
    #[serde(rename = "anchor")]
    pub control_terminal: String,
    pub run: String,
    /// The coordinator opened the control terminal, and so must close it.
    pub own: bool,
}

/// The ids that Orca knows a worker by.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tab {
    pub terminal: String,
    pub task: String,
    pub dispatch: String,
}
