//! The object in `status.js`. It has the Node kit's shape, with further keys beside the kit's keys.
//!
//! The object is rewritten many times during a run, so it borrows from the state where it can.

use std::borrow::Cow;
use std::path::Path;

use serde::Serialize;

use super::hints::{Hint, Hints};
use super::needs::Need;
use super::step_summary::StepSummary;
use super::tasks::{self, Task};
use super::words;
use crate::engine::status::{self, RunStatus, StepStatus};
use crate::engine::{Attempt, Role, State, Unit, UnitPhase};
use crate::journal::RuntimeKind;
use crate::model::plan::{Budget, Selection, StepId};
use crate::model::{AttemptId, UnitKind, Usage};
use crate::util::term::one_line;
use crate::workspace::RunDir;

#[derive(Serialize)]
pub(crate) struct StatusObject<'a> {
    meta: Meta<'a>,
    overall: RunStatus,
    artifacts: Vec<String>,
    flow: Flow<'a>,
    steps: Vec<StepRow<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Meta<'a> {
    run_id: &'a str,
    objective: &'a str,
    config: &'a str,
    worktree: Cow<'a, str>,
    started_at: i64,
    updated_at: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    usage: Option<Spending>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Flow<'a> {
    #[serde(rename = "standing")]
    run_status: RunStatus,
    reason: String,
    branch: Option<&'a str>,
    runtime: RuntimeKind,
    budget: &'a Budget,
    worked_ms: u64,
    needs: Vec<Need>,
    next: Vec<Hint>,
    attempts: Vec<AttemptRow<'a>>,
}

/// Returns the status object. `artifacts` is the folder that holds the run's files.
pub(crate) fn status<'a>(
    state: &'a State,
    run: &RunDir,
    artifacts: &Path,
    has_coordinator: bool,
) -> StatusObject<'a> {
    let (run_status, hints) = (RunStatus::of(state, has_coordinator), Hints::named(state, run));
    let summaries = StepSummary::all(state);
    let written = (summaries.iter().filter(|summary| summary.status() == StepStatus::Succeeded))
        .map(|summary| format!("{}/{}", state.plan.artifacts_dir, summary.step.writes));
    let is_running = run_status == RunStatus::Running;
    StatusObject {
        meta: Meta {
            run_id: &state.run,
            objective: &state.objective,
            config: &state.plan.source.name,
            worktree: state.invocation.worktree.to_string_lossy(),
            started_at: state.started_at,
            updated_at: state.now,
            usage: status::spent(state).map(Spending::from),
        },
        overall: run_status.overall(),
        artifacts: written.collect(),
        flow: Flow {
            run_status,
            reason: status::reason(state),
            branch: state.invocation.branch.as_deref(),
            runtime: state.invocation.runtime,
            budget: &state.plan.budget,
            worked_ms: state.worked_ms,
            needs: Need::all(state, &hints),
            next: if is_running { vec![hints.resume()] } else { hints.next() },
            attempts: state.attempts.iter().map(|attempt| attempt_row(state, attempt)).collect(),
        },
        steps: summaries.iter().map(|summary| step_row(state, summary, artifacts)).collect(),
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Spending {
    r#in: u64,
    out: u64,
    cache_read: u64,
    cache_write: u64,
    total: u64,
    note: String,
    usd: Option<f64>,
}

impl From<Usage> for Spending {
    fn from(usage: Usage) -> Self {
        let Usage { input: r#in, output: out, cache_read, cache_write, usd } = usage;
        Self { r#in, out, cache_read, cache_write, total: usage.total(), note: String::new(), usd }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct StepRow<'a> {
    id: &'a StepId,
    title: &'a str,
    agent: String,
    writes: &'a str,
    progress: Option<&'a str>,
    parallel: Option<&'a StepId>,
    status: StepStatus,
    attempt: u32,
    started_at: Option<i64>,
    ended_at: Option<i64>,
    duration_ms: Option<i64>,
    note: Option<String>,
    tasks: Option<Vec<Task>>,
    usage: Option<Spending>,
    after: &'a [StepId],
    disabled: bool,
    gate: bool,
    on_fail_goto: Option<&'a StepId>,
    fix_rounds: u32,
    max_retries: u32,
    parts: Vec<PartRow<'a>>,
}

fn step_row<'a>(state: &State, summary: &StepSummary<'a>, artifacts: &Path) -> StepRow<'a> {
    let StepSummary { step, step_state, ref attempts, .. } = *summary;
    let (status, attempt_count) = (summary.status(), summary.attempt_count());
    let latest = attempts.iter().filter(|attempt| attempt.number == attempt_count);
    let started_at = latest.map(|attempt| attempt.started_at).min();
    let last_end = attempts.iter().filter_map(|attempt| attempt.ended_at).max();
    let ended_at = if status == StepStatus::Running { None } else { last_end };
    let parts = step_state.units.iter().filter(|unit| !unit.part.is_whole());
    StepRow {
        id: &step.id,
        title: &step.title,
        agent: summary.workers(),
        writes: &step.writes,
        progress: step.progress.as_deref(),
        parallel: step.parallel_with.as_ref(),
        status,
        attempt: attempt_count,
        started_at,
        ended_at,
        duration_ms: ended_at.and_then(|ended_at| Some(ended_at - started_at?)),
        note: Some(summary.note().to_owned()).filter(|note| !note.is_empty()),
        tasks: step.progress.as_ref().and_then(|file| tasks::read(&artifacts.join(file))),
        usage: summary.usage().map(|spent| Spending { note: summary.usage_note(), ..spent.into() }),
        after: &step.after,
        disabled: step.selection == Selection::Disabled,
        gate: step.gate && state.plan.manual,
        on_fail_goto: step.on_fail_goto.as_ref(),
        fix_rounds: step_state.jumps,
        max_retries: step.max_retries.saturating_add(step_state.extra_retries),
        parts: parts.map(|unit| part_row(summary, unit)).collect(),
    }
}

/// An item or a candidate of a step.
#[derive(Serialize)]
struct PartRow<'a> {
    name: Option<String>,
    text: Option<String>,
    status: StepStatus,
    note: &'a str,
}

fn part_row<'a>(summary: &StepSummary, unit: &'a Unit) -> PartRow<'a> {
    let item = match unit.part {
        UnitKind::Item(number) => summary.step_state.items().get(number as usize - 1),
        _ => None,
    };
    let is_winner = summary.step_state.winner.map(UnitKind::Candidate) == Some(unit.part);
    let (status, note) = match &unit.phase {
        UnitPhase::Due(_) | UnitPhase::Waiting(_) | UnitPhase::Doubtful(_) => {
            (StepStatus::Pending, "")
        }
        UnitPhase::Working(_) => (StepStatus::Running, ""),
        UnitPhase::Merging => (StepStatus::Running, "merging"),
        UnitPhase::Done if is_winner => (StepStatus::Succeeded, "kept"),
        UnitPhase::Done => (StepStatus::Succeeded, ""),
        UnitPhase::Failed(result) => (result.outcome.into(), result.note.as_str()),
    };
    let text = item.map(|item| one_line(item.text.lines().next().unwrap_or_default(), 200));
    PartRow { name: unit.part.name(), text, status, note }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct AttemptRow<'a> {
    id: AttemptId,
    step: &'a StepId,
    part: Option<String>,
    number: u32,
    cause: Option<&'static str>,
    agent: String,
    is_command: bool,
    writes: Option<String>,
    started_at: i64,
    ended_at: Option<i64>,
    status: StepStatus,
    outcome: Option<&'static str>,
    note: &'a str,
    nudges: u32,
    usage: Option<Spending>,
}

fn attempt_row<'a>(state: &State, attempt: &'a Attempt) -> AttemptRow<'a> {
    let result = attempt.result.as_ref();
    AttemptRow {
        id: attempt.id,
        step: &attempt.unit.step,
        part: attempt.unit.part.name(),
        number: attempt.number,
        cause: words::cause(attempt.cause),
        agent: words::worker_and_model(attempt),
        is_command: attempt.agent.is_none(),
        writes: state.role(&attempt.unit).map(Role::artifact),
        started_at: attempt.started_at,
        ended_at: attempt.ended_at,
        status: result.map_or(StepStatus::Running, |result| result.outcome.into()),
        outcome: result.map(|result| words::outcome(result.outcome)),
        note: result.map_or("", |result| &result.note),
        nudges: attempt.nudges(),
        usage: attempt.usage().map(Spending::from),
    }
}
