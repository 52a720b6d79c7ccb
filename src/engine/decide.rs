//! Chooses the next event that follows from a run's state alone, up to the run's conclusion.

use super::actions::{Action, wanted};
use super::agent_choice::pick_agent;
use super::fan::{self, FanProgress};
use super::judge::{judge, short_list};
use super::{Phase, Question, Role, State, StepState, Unit, UnitPhase, budget, fix};
use crate::journal::{
    Answer, Cause, Conclusion, Event, ExplainedOutcome, FixRequest, MissingInput, Outcome,
    RunOutcome, StopReason, Subject,
};
use crate::model::UnitId;
use crate::model::plan::{FanKind, Step, StepId};
use crate::util::words;

const DECIDE_ALONE: &str = "Nobody is here to answer. Decide for yourself, record the assumption in your report, and carry on.";

/// A unit may resolve one merge conflict for each unit of its step, and this many more.
const SPARE_CONFLICTS: usize = 2;

/// Returns the next decision, or `None` if the run must wait for an action to end. The caller
/// applies the decision and asks again. Earlier rules take priority over later rules.
pub fn decide(run: &State) -> Option<Event> {
    if run.conclusion.is_some() {
        return None;
    }
    let blockers = Blockers::of(run);
    let end = |(step, state)| end_step(run, step, state, &blockers);
    let start = |(step, state)| start_step(run, step, state);
    (run.open_attempts().find_map(|attempt| judge(run, attempt)))
        .or_else(|| answer_automatically(run))
        .or_else(|| run.active_steps().find_map(end))
        .or_else(|| over_budget(run))
        .or_else(|| start_fix_round(run, &blockers))
        .or_else(|| blockers.free_steps(run).into_iter().find_map(start))
        .or_else(|| run.active_steps().find_map(|(step, state)| start_unit(run, step, state)))
        .or_else(|| conclude(run, &blockers).map(Event::Ended))
}

/// The failures and fix rounds that keep new steps from starting.
pub(super) struct Blockers {
    /// A step has failed and gets no fix round. Running steps finish, and no other step starts.
    pub has_final_failure: bool,
    /// The jumps of the next fix round, and the text of each gate that sent work back.
    jumps: Vec<FixRequest>,
    words: Vec<String>,
}

impl Blockers {
    pub(crate) fn of(run: &State) -> Self {
        let mut blockers = Self { has_final_failure: false, jumps: Vec::new(), words: Vec::new() };
        for (step, state) in run.active_steps() {
            if let Some(jump) = fix::due_jump(run, step, state) {
                blockers.jumps.push(jump);
            } else if matches!(state.phase, Phase::Failed(_)) {
                blockers.has_final_failure = true;
            }
        }
        for (step, state) in run.active_steps() {
            if let Some(words) = run.revision_request(state) {
                blockers.jumps.push(fix::revision(run, step));
                blockers.words.push(words.to_owned());
            }
        }
        blockers
    }

    /// Returns the pending steps that may start.
    pub(crate) fn free_steps<'a>(&self, run: &'a State) -> Vec<(&'a Step, &'a StepState)> {
        if self.has_final_failure || run.stopping.is_some() {
            return Vec::new();
        }
        let mut free = run.active.clone();
        free.retain(|&position| run.steps[position].phase == Phase::Pending);
        if !self.jumps.is_empty() {
            let affected = fix::affected(run, &self.jumps);
            free.retain(|&position| !affected[position]);
        }
        free.into_iter().map(|position| (&run.plan.steps[position], &run.steps[position])).collect()
    }
}

/// Answers a worker's question in a run that nobody attends.
fn answer_automatically(run: &State) -> Option<Event> {
    let question = run.open_questions().find(|question| {
        let step = question.step.as_ref().and_then(|id| run.step(id));
        let attended = run.plan.manual || step.is_some_and(|(step, _)| step.interview);
        question.is_mail() && question.blocks() && !attended
    })?;
    let answer = Answer { yes: true, text: DECIDE_ALONE.into(), automatic: true };
    Some(Event::Answered { question: question.id, answer })
}

fn over_budget(run: &State) -> Option<Event> {
    let reason = budget::spent(run)?;
    let has_work = |state: &StepState| !state.is_passed_or_skipped() && !state.has_done_its_work();
    let must_stop = run.stopping.is_none() && run.steps.iter().any(has_work);
    must_stop.then_some(Event::Stopping(StopReason::Budget(reason)))
}

fn ask(subject: Subject, text: String) -> Event {
    Event::Asked { subject, text, options: Vec::new() }
}

fn start_fix_round(run: &State, blockers: &Blockers) -> Option<Event> {
    if blockers.jumps.is_empty() || blockers.has_final_failure || run.stopping.is_some() {
        return None;
    }
    let words = Some(blockers.words.join("\n\n")).filter(|words| !words.is_empty());
    fix::round(run, blockers.jumps.clone(), words)
}

/// Ends a running step whose units have finished, after asking at its gate if it has one.
fn end_step(run: &State, step: &Step, state: &StepState, blockers: &Blockers) -> Option<Event> {
    if state.phase != Phase::Running {
        return None;
    }
    let end = |result| Some(Event::StepEnded { step: step.id.clone(), result });
    let result = match fan::progress(run, step, state) {
        FanProgress::Busy | FanProgress::Gather => return None,
        FanProgress::Pick(candidate) => {
            return Some(Event::Picked { step: step.id.clone(), candidate });
        }
        FanProgress::Over(result) => result,
    };
    if result.outcome != Outcome::Passed || !(step.gate && run.plan.manual) {
        return end(result);
    }
    if state.question.is_none() {
        // Do not ask the user about work that is about to be done again or given up.
        let undone =
            || run.position(&step.id).is_some_and(|i| fix::affected(run, &blockers.jumps)[i]);
        if blockers.has_final_failure || undone() {
            return None;
        }
        let text =
            format!("Approve \"{}\"? See {}/{}", step.title, run.plan.artifacts_dir, step.writes);
        return Some(ask(Subject::Gate(step.id.clone()), text));
    }
    match run.question(state.question?).answer.as_ref()? {
        Answer { yes: true, .. } => end(result),
        Answer { text, .. } if text.is_empty() => {
            end(ExplainedOutcome::new(Outcome::Declined, "rejected at its gate"))
        }
        _ => None,
    }
}

pub(super) fn needs_inspection(step: &Step, state: &StepState) -> bool {
    state.inputs.is_none() && !step.reads.is_empty()
}

/// Starts a step whose inputs are ready, or else asks for a repair, starts one or fails the step.
fn start_step(run: &State, step: &Step, state: &StepState) -> Option<Event> {
    if needs_inspection(step, state) {
        return None;
    }
    let id = step.id.clone();
    let fail = |note: String| {
        let result = ExplainedOutcome::new(Outcome::NoInput, note);
        Some(Event::StepEnded { step: id.clone(), result })
    };
    let inputs = state.inputs.clone().unwrap_or_default();
    if inputs.unusable.is_empty() {
        let fans_out = matches!(step.fan_kind(), Some(FanKind::ForEach(_)));
        return match inputs.items {
            Some(Err(why)) if fans_out && state.feedback.is_none() => fail(why),
            _ => Some(Event::StepStarted { step: id }),
        };
    }
    let missing = describe_gaps(run, &inputs.unusable);
    let has_no_repairs_left = |gap: &MissingInput| {
        run.step(&gap.producer)
            .is_none_or(|(step, state)| state.repairs >= step.limits.repair_attempts)
    };
    let consent = match state.question.map(|id| run.question(id)) {
        Some(Question { answer: Some(answer), .. }) => Some(answer.yes),
        Some(Question { unattended: true, .. }) => Some(false),
        _ => None,
    };
    if consent == Some(false) || inputs.unusable.iter().any(has_no_repairs_left) {
        return fail(missing);
    }
    if consent == Some(true) || run.may_repair {
        let producers = inputs.unusable.into_iter().map(|gap| gap.producer).collect();
        return Some(Event::Repairing { step: id, producers });
    }
    // Parallel steps often miss the same file, so one question is enough for all of them.
    if run.open_questions().any(|question| matches!(question.subject, Subject::Repair(_))) {
        return None;
    }
    let producers = words::list(inputs.unusable.iter().map(|gap| &gap.producer));
    let text = format!("{id} cannot start: {missing}. Run {producers} first?");
    Some(ask(Subject::Repair(id), text))
}

fn describe_gaps(run: &State, unusable: &[MissingInput]) -> String {
    let unusable = unusable.iter().filter_map(|gap| {
        let (producer, _) = run.step(&gap.producer)?;
        let (file, id, least) = (&producer.writes, &producer.id, producer.limits.min_bytes);
        Some(match gap.bytes {
            Some(bytes) => format!("{file} from {id} is too small ({bytes} of {least} bytes)"),
            None => format!("{file} from {id} is missing"),
        })
    });
    short_list(&unusable.collect::<Vec<_>>())
}

/// Returns the next decision for a unit of a running step, if the step has room for another worker.
fn start_unit(run: &State, step: &Step, state: &StepState) -> Option<Event> {
    if state.phase != Phase::Running || run.stopping.is_some() {
        return None;
    }
    let working = state.units.iter().filter(|unit| matches!(unit.phase, UnitPhase::Working(_)));
    if working.count() >= step.fan.as_ref().map_or(1, |fan| fan.max_parallel as usize) {
        return None;
    }
    state.units.iter().find_map(|unit| decide_for_unit(run, step, state, unit))
}

fn decide_for_unit(run: &State, step: &Step, state: &StepState, unit: &Unit) -> Option<Event> {
    let role = Role { step, part: unit.part };
    let id = || UnitId::new(&step.id, unit.part);
    let give_up = |outcome, note: &str| {
        Some(Event::GaveUp { unit: id(), result: ExplainedOutcome::new(outcome, note) })
    };
    let cause = match unit.phase {
        UnitPhase::Due(cause) if fan::is_free(state, unit) => cause,
        UnitPhase::Waiting(until) if until <= run.now || run.unavailable_agents.is_empty() => {
            Cause::Continue
        }
        UnitPhase::Doubtful(None) => {
            let text = format!("The command of {} was cut off, so its outcome is unknown.", id());
            return Some(ask(Subject::Repeat(id()), text + " Run it again?"));
        }
        UnitPhase::Doubtful(Some(question)) if run.question(question).answer.as_ref()?.yes => {
            Cause::Retry
        }
        UnitPhase::Doubtful(Some(_)) => {
            return give_up(Outcome::Lost, "its outcome is unknown, and it was not run again");
        }
        _ => return None,
    };
    // A worker that has reported its result may still be running in the same folder.
    let shares_folder = |it: &UnitId| it.step == step.id && it.part.folder() == unit.part.folder();
    if run.open_attempts().any(|attempt| shares_folder(&attempt.unit)) {
        return None;
    }
    let resolved = run.settled(unit).filter(|attempt| attempt.cause == Cause::Conflict).count();
    if cause == Cause::Conflict
        && (role.work().is_command() || resolved >= state.units.len() + SPARE_CONFLICTS)
    {
        let folder = unit.worker_worktree.as_ref().map(|worktree| worktree.path.clone());
        let (files, folder) = (short_list(&unit.conflicts), folder.unwrap_or_default());
        let fix = format!("resolve that in {} and resume", folder.display());
        return give_up(Outcome::Unmerged, &format!("{files} did not merge; {fix}"));
    }
    Some(pick_agent(run, role, unit, cause))
}

/// Returns the run's conclusion, if no action that could change the conclusion is in progress.
fn conclude(run: &State, blockers: &Blockers) -> Option<Conclusion> {
    // The run does not wait for an interactive worker that has passed its time limit.
    let is_passive = |action: &Action| match action {
        Action::WatchBudget => true,
        Action::Work { attempt, .. } => run.attempt(*attempt).capped && run.stopping.is_none(),
        _ => false,
    };
    if !wanted(run, blockers).iter().all(is_passive) {
        return None;
    }
    let end = |finish, step: Option<&StepId>, reason: String| {
        Some(Conclusion { finish, step: step.cloned(), reason })
    };
    let unfinished = |phase| run.each_step().find(|(_, state)| state.phase == phase);
    if run.steps.iter().all(|state| state.is_passed_or_skipped()) {
        return end(RunOutcome::Succeeded, None, String::new());
    }
    let next = unfinished(Phase::Running).or(unfinished(Phase::Pending)).map(|(step, _)| &step.id);
    if run.stopping == Some(StopReason::Interrupted) {
        return end(RunOutcome::Interrupted, next, String::new());
    }
    if let Some(attempt) = run.open_attempts().next() {
        let mut reason = "it passed its hard cap and is still running".to_owned();
        reason.extend(attempt.dialog.iter().map(|dialog| format!(", parked on {dialog}")));
        return end(RunOutcome::StillRunning, Some(&attempt.unit.step), reason);
    }
    let failures = run.each_step().filter_map(|(step, state)| match &state.phase {
        Phase::Failed(why) if fix::due_jump(run, step, state).is_none() => Some((step, state, why)),
        _ => None,
    });
    // A real failure takes priority over an outcome that only pauses the run.
    if let Some((step, state, result)) = failures.min_by_key(|(.., it)| it.outcome.pauses()) {
        let finish = match result.outcome {
            outcome if outcome.pauses() => RunOutcome::Paused,
            Outcome::NoVerdict | Outcome::Lost => RunOutcome::Unknown,
            _ => RunOutcome::Failed,
        };
        return end(finish, Some(&step.id), fix::failure_reason(run, step, state, &result.note));
    }
    if let Some(StopReason::Budget(spent)) = &run.stopping {
        return end(RunOutcome::OverBudget, next, spent.clone());
    }
    match run.open_questions().find(|question| question.blocks()) {
        Some(question) => end(RunOutcome::Paused, question.step.as_ref(), question.text.clone()),
        None => end(RunOutcome::Failed, next, "no step can start".into()),
    }
}
