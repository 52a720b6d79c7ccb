//! Everything that can happen in a run. Facts come from the runner; decisions from the engine.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{
    AgentUnavailable, Answer, Cause, Checkpoint, Conclusion, Evidence, Gap, Item, Jump, Notice,
    NudgeReason, Ruling, Stop, Subject, Then, WorkerWorktree,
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
    Resumed(Box<Resume>),
    /// The run holds this Orca Run through this terminal.
    Bound(Binding),
    Stopping(Stop),
    Ended(Conclusion),
    /// The worktree went back, and `reopened` will run again. `from` is the state that was left.
    Rewound {
        step: StepId,
        reopened: Vec<StepId>,
        /// The place, among the run's checkpoints, of the one that it went back to.
        #[serde(default)]
        place: Option<usize>,
        from: Checkpoint,
        to: Checkpoint,
    },
    /// The last rewind was taken back.
    RewindUndone {
        from: Checkpoint,
        to: Checkpoint,
    },

    /// A step's inputs were looked at.
    Inspected {
        step: StepId,
        inputs: Inputs,
    },
    /// `producers` run again to give `step` its inputs.
    Repairing {
        step: StepId,
        producers: Vec<StepId>,
    },
    StepStarted {
        step: StepId,
    },
    StepEnded {
        step: StepId,
        ruling: Ruling,
    },
    /// `words` are a person's, from a gate; such a round spends no retry.
    FixRound {
        jumps: Vec<Jump>,
        reopened: Vec<StepId>,
        words: Option<String>,
    },

    /// The next attempt of the run. `agent` counts from 0 in the unit's list; `session` is the
    /// conversation that it continues.
    AttemptStarted {
        unit: UnitId,
        cause: Cause,
        agent: Option<usize>,
        session: Option<String>,
    },
    /// All is ready for its worker. `earlier` is where its old artifact was put.
    Prepared {
        attempt: AttemptId,
        interactive: bool,
        before: Checkpoint,
        #[serde(rename = "side")]
        worker_worktree: Option<WorkerWorktree>,
        earlier: Option<PathBuf>,
    },
    /// Its worker has a tab in Orca.
    Placed {
        attempt: AttemptId,
        tab: Tab,
    },
    /// Its worker reported to Orca.
    Reported {
        attempt: AttemptId,
        message: String,
        succeeded: bool,
    },
    /// What the worker launched for turn `launch` has spent so far.
    Spent {
        attempt: AttemptId,
        launch: u32,
        usage: Usage,
    },
    TurnEnded {
        attempt: AttemptId,
        ending: Ending,
        evidence: Evidence,
        session: Option<String>,
    },
    /// The attempt gets another turn.
    Nudged {
        attempt: AttemptId,
        #[serde(rename = "lack")]
        nudge_reason: NudgeReason,
    },
    /// The nudge, or a prompt that could not be given at launch, was typed into its terminal.
    Typed {
        attempt: AttemptId,
    },
    /// Its worker passed the hard cap and still lives.
    Capped {
        attempt: AttemptId,
    },
    Settled {
        attempt: AttemptId,
        ruling: Ruling,
        then: Then,
        #[serde(rename = "bench")]
        unavailable: Option<AgentUnavailable>,
    },
    /// Its worker, which outlived its turn, is gone.
    Released {
        attempt: AttemptId,
        session: Option<String>,
    },
    /// No further attempt of the unit can start.
    GaveUp {
        unit: UnitId,
        ruling: Ruling,
    },
    /// Every agent of the unit is at a limit until this time, in epoch milliseconds.
    Waiting {
        unit: UnitId,
        until: i64,
    },
    /// A timer ran out; the record's times say which.
    Woke,

    Picked {
        step: StepId,
        #[serde(rename = "rival")]
        candidate: u32,
    },
    Merged {
        unit: UnitId,
        /// The run's worktree with that work in it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        after: Option<Checkpoint>,
    },
    /// The unit's worktree now holds these files in conflict.
    Conflicted {
        unit: UnitId,
        files: Vec<String>,
        #[serde(rename = "side")]
        worker_worktree: WorkerWorktree,
    },
    /// The reports of a step's parts were joined into its artifact.
    Gathered {
        step: StepId,
        after: Checkpoint,
    },
    /// A worktree of ours was removed.
    Tidied {
        path: PathBuf,
    },

    /// The next question of the run.
    Asked {
        subject: Subject,
        text: String,
        options: Vec<String>,
    },
    Answered {
        question: QuestionId,
        answer: Answer,
    },
    /// Nobody was there, or nobody answered in time. It stays open.
    Unanswered {
        question: QuestionId,
    },
    /// The answer was sent to the worker.
    Replied {
        question: QuestionId,
    },
    Noticed {
        attempt: Option<AttemptId>,
        notice: Notice,
    },
}

/// All that a run was started with.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Start {
    pub run: String,
    pub objective: String,
    pub plan: Plan,
    pub invocation: Invocation,
    pub setting: Setting,
    /// The worktree before any step ran.
    pub base: Checkpoint,
    /// For a run that goes on with an earlier one's work: the git tree that this work began on.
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

/// What one coordinator found when it began.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Setting {
    /// Agents' programs that are not installed.
    pub missing: Vec<String>,
}

/// All that a resume changes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Resume {
    pub setting: Setting,
    /// A changed config, taken on request.
    pub plan: Option<Plan>,
    pub runtime: Option<RuntimeKind>,
    pub budget: Option<Budget>,
    /// Further fix rounds for every judging step.
    pub retries: u32,
    /// Guidance for the agents that write.
    pub note: Option<String>,
    /// Failed steps that get another go, keeping the parts that are done.
    pub retried: Vec<StepId>,
    /// Judging steps whose pass is about an older tree.
    pub reopened: Vec<StepId>,
}

/// What was found of a step's inputs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Inputs {
    /// What is missing, and what its producers miss in turn, in pipeline order.
    pub gaps: Vec<Gap>,
    /// Disabled producers that left no file, and so drop out of `{reads}`.
    pub absent: Vec<StepId>,
    /// For `forEach`: the checklist, or what is wrong with it.
    pub items: Option<Result<Vec<Item>, String>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Binding {
    #[serde(rename = "anchor")]
    pub control_terminal: String,
    pub run: String,
    /// We opened the anchor, so we close it.
    pub own: bool,
}

/// A worker's place in Orca.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tab {
    pub terminal: String,
    pub task: String,
    pub dispatch: String,
}
