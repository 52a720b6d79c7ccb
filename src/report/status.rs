//! The object in `status.js`: the kit's shape, with keys of our own beside the kit's.
//!
//! It is written again and again while a run grows, so it borrows from the state where it can.

use std::borrow::Cow;
use std::path::Path;

use serde::Serialize;

use super::hints::{Hint, Hints};
use super::needs::Need;
use super::tally::Tally;
use super::tasks::{self, Task};
use super::words;
use crate::engine::status::{self, RunStatus, StepStatus};
use crate::engine::{Attempt, Role, State, Unit, UnitPhase};
use crate::journal::RuntimeKind;
use crate::model::plan::{Budget, Selection, StepId};
use crate::model::{AttemptId, Part, Usage};
use crate::util::term::one_line;
use crate::workspace::RunDir;

#[derive(Serialize)]
pub struct Status<'a> {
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
    standing: RunStatus,
    reason: String,
    branch: Option<&'a str>,
    runtime: RuntimeKind,
    budget: &'a Budget,
    worked_ms: u64,
    needs: Vec<Need>,
    next: Vec<Hint>,
    attempts: Vec<AttemptRow<'a>>,
}

/// `artifacts` is the folder with the run's files. `attended` says whether a coordinator lives.
pub fn status<'a>(state: &'a State, run: &RunDir, artifacts: &Path, attended: bool) -> Status<'a> {
    let (standing, hints) = (RunStatus::of(state, attended), Hints::named(state, run));
    let tallies = Tally::all(state);
    let written = (tallies.iter().filter(|tally| tally.mark() == StepStatus::Succeeded))
        .map(|tally| format!("{}/{}", state.plan.artifacts_dir, tally.step.writes));
    Status {
        meta: Meta {
            run_id: &state.run,
            objective: &state.objective,
            config: &state.plan.source.name,
            worktree: state.invocation.worktree.to_string_lossy(),
            started_at: state.started_at,
            updated_at: state.now,
            usage: status::spent(state).map(Spending::from),
        },
        overall: standing.overall(),
        artifacts: written.collect(),
        flow: Flow {
            standing,
            reason: status::reason(state),
            branch: state.invocation.branch.as_deref(),
            runtime: state.invocation.runtime,
            budget: &state.plan.budget,
            worked_ms: state.worked_ms,
            needs: Need::all(state, &hints),
            next: if standing == RunStatus::Running { vec![hints.resume()] } else { hints.next() },
            attempts: state.attempts.iter().map(|one| attempt(state, one)).collect(),
        },
        steps: tallies.iter().map(|tally| step(state, tally, artifacts)).collect(),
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

fn step<'a>(state: &State, tally: &Tally<'a>, artifacts: &Path) -> StepRow<'a> {
    let Tally { step, at, ref attempts, .. } = *tally;
    let (status, attempt) = (tally.mark(), tally.tries());
    let this_round = attempts.iter().filter(|one| one.number == attempt);
    let started_at = this_round.map(|attempt| attempt.started_at).min();
    let ended_at = attempts.iter().filter_map(|attempt| attempt.ended_at).max();
    let ended_at = ended_at.filter(|_| status != StepStatus::Running);
    let parts = at.units.iter().filter(|unit| !unit.part.is_whole());
    StepRow {
        id: &step.id,
        title: &step.title,
        agent: tally.workers(),
        writes: &step.writes,
        progress: step.progress.as_deref(),
        parallel: step.parallel_with.as_ref(),
        status,
        attempt,
        started_at,
        ended_at,
        duration_ms: ended_at.zip(started_at).map(|(ended, started)| ended - started),
        note: Some(tally.note().to_owned()).filter(|note| !note.is_empty()),
        tasks: step.progress.as_ref().and_then(|file| tasks::read(&artifacts.join(file))),
        usage: tally.usage().map(|spent| Spending { note: tally.usage_note(), ..spent.into() }),
        after: &step.after,
        disabled: step.selection == Selection::Disabled,
        gate: step.gate && state.plan.manual,
        on_fail_goto: step.on_fail_goto.as_ref(),
        fix_rounds: at.jumps,
        max_retries: step.max_retries.saturating_add(at.extra_retries),
        parts: parts.map(|unit| part(tally, unit)).collect(),
    }
}

/// One worker of a step that fans out.
#[derive(Serialize)]
struct PartRow<'a> {
    name: Option<String>,
    text: Option<String>,
    status: StepStatus,
    note: &'a str,
}

fn part<'a>(tally: &Tally, unit: &'a Unit) -> PartRow<'a> {
    let item = match unit.part {
        Part::Item(number) => tally.at.items().get(number as usize - 1),
        _ => None,
    };
    let (status, note) = match &unit.phase {
        UnitPhase::Due(_) | UnitPhase::Waiting(_) | UnitPhase::Doubtful(_) => {
            (StepStatus::Pending, "")
        }
        UnitPhase::Working(_) => (StepStatus::Running, ""),
        UnitPhase::Merging => (StepStatus::Running, "merging"),
        UnitPhase::Done if tally.at.winner.map(Part::Candidate) == Some(unit.part) => {
            (StepStatus::Succeeded, "kept")
        }
        UnitPhase::Done => (StepStatus::Succeeded, ""),
        UnitPhase::Failed(ruling) => (ruling.outcome.into(), ruling.note.as_str()),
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

fn attempt<'a>(state: &State, attempt: &'a Attempt) -> AttemptRow<'a> {
    let ruling = attempt.ruling.as_ref();
    AttemptRow {
        id: attempt.id,
        step: &attempt.unit.step,
        part: attempt.unit.part.name(),
        number: attempt.number,
        cause: words::cause(attempt.cause),
        agent: words::staffing(attempt),
        is_command: attempt.agent.is_none(),
        writes: state.role(&attempt.unit).map(Role::artifact),
        started_at: attempt.started_at,
        ended_at: attempt.ended_at,
        status: ruling.map_or(StepStatus::Running, |ruling| ruling.outcome.into()),
        outcome: ruling.map(|ruling| words::outcome(ruling.outcome)),
        note: ruling.map_or("", |ruling| &ruling.note),
        nudges: attempt.nudges(),
        usage: attempt.usage().map(Spending::from),
    }
}
