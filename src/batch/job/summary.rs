//! A job's state, short enough to be stored in a batch's record and read from a remote terminal.

use serde::{Deserialize, Serialize};

use crate::engine::State;
use crate::engine::status::{self, RunStatus, StepStatus};
use crate::report::hints::{Hint, Hints};
use crate::report::needs;
use crate::report::step_summary::StepSummary;
use crate::util::term::one_line;
use crate::workspace::RunDir;

const LONGEST_TEXT: usize = 400;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct JobProgress {
    pub run: Option<RunSummary>,
    #[serde(rename = "trouble")]
    pub problem: Option<JobProblem>,
}

/// A problem that is not a failure of the run itself. Each text says what to do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum JobProblem {
    /// The run could not be started or resumed.
    Refused(String),
    /// The job's machine does not answer.
    Unreachable(String),
}

/// The paths and commands are valid on the machine that performs the run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RunSummary {
    pub id: String,
    pub number: u64,
    pub status: RunStatus,
    pub reason: String,
    pub config: String,
    pub worktree: String,
    pub branch: Option<String>,
    pub page: String,
    pub started_at: i64,
    pub updated_at: i64,
    pub steps: Vec<Step>,
    pub tokens: Option<u64>,
    pub usd: Option<f64>,
    /// Some agent's spending is missing from `tokens` or `usd`.
    pub partial: bool,
    pub needs: Vec<Need>,
    pub next: Vec<Hint>,
    /// The branch that holds a remote run's result.
    pub result: Option<String>,
    /// The command that fetches that result to the batch's machine. Its label says when to use it.
    pub fetch: Option<Hint>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Step {
    pub id: String,
    pub status: StepStatus,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Need {
    pub headline: String,
    pub text: String,
    pub commands: Vec<Hint>,
}

impl RunSummary {
    pub(super) fn of(state: &State, run: &RunDir, has_coordinator: bool) -> Self {
        let (status, hints) = (RunStatus::of(state, has_coordinator), Hints::named(state, run));
        let (worktree, spent) = (&state.invocation.worktree, status::spent(state));
        let page = worktree.join(&state.plan.artifacts_dir).join("status.html");
        let steps = StepSummary::all(state).into_iter();
        let steps = steps.map(|step| Step { id: step.step.id.to_string(), status: step.status() });
        let needs = needs::Need::all(state, &hints).into_iter().map(|need| Need {
            headline: need.headline,
            text: one_line(&need.text, LONGEST_TEXT),
            commands: need.commands,
        });
        let mut by_agents = state.attempts.iter().filter(|attempt| attempt.agent.is_some());
        Self {
            id: run.id.clone(),
            number: run.number(),
            status,
            reason: one_line(&status::reason(state), LONGEST_TEXT),
            config: state.plan.source.name.clone(),
            worktree: worktree.display().to_string(),
            branch: state.invocation.branch.clone(),
            page: page.display().to_string(),
            started_at: state.started_at,
            updated_at: state.now,
            steps: steps.filter(|step| step.status != StepStatus::Skipped).collect(),
            tokens: spent.map(|spent| spent.total()),
            usd: spent.and_then(|spent| spent.usd),
            partial: by_agents.any(|attempt| attempt.usage().and_then(|usage| usage.usd).is_none()),
            needs: needs.collect(),
            next: if status == RunStatus::Running { Vec::new() } else { hints.next() },
            result: None,
            fetch: None,
        }
    }

    pub(crate) fn has_failed(&self) -> bool {
        matches!(self.status, RunStatus::Failed | RunStatus::Unknown)
    }

    /// Returns the ids of the steps that have this status.
    pub(crate) fn steps_at(&self, status: StepStatus) -> Vec<&str> {
        self.steps.iter().filter(|step| step.status == status).map(|step| &*step.id).collect()
    }
}
