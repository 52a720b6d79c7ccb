//! The next decision of a run.

use super::agent_choice::staff;
use super::fan::{self, Progress};
use super::judge::{judge, some_of};
use super::{Phase, Role, State, StepState, Unit, UnitPhase, budget, conclude, fix};
use crate::journal::{Answer, Cause, Event, Gap, Jump, Outcome, Ruling, Stop, Subject};
use crate::model::UnitId;
use crate::model::plan::{FanKind, Step};

const DECIDE_ALONE: &str = "Nobody is here to answer. Decide for yourself, record the assumption in your report, and carry on.";

/// How often one unit's work may come back from a merge beyond once for each sibling.
const SPARE_CONFLICTS: usize = 2;

/// The next decision, or `None` if the run must wait for a fact. Apply it and ask again.
pub fn decide(run: &State) -> Option<Event> {
    if run.conclusion.is_some() {
        return None;
    }
    let outlook = Outlook::of(run);
    (run.open_attempts().find_map(|attempt| judge(run, attempt)))
        .or_else(|| answer_alone(run))
        .or_else(|| {
            run.active_steps().find_map(|(step, state)| end_step(run, step, state, &outlook))
        })
        .or_else(|| over_budget(run))
        .or_else(|| jump(run, &outlook))
        .or_else(|| {
            outlook
                .free_steps(run)
                .into_iter()
                .find_map(|(step, state)| start_step(run, step, state))
        })
        .or_else(|| run.active_steps().find_map(|(step, state)| start_unit(run, step, state)))
        .or_else(|| conclude::conclude(run, &outlook).map(Event::Ended))
}

/// What holds new work back.
pub(super) struct Outlook {
    /// A step has failed for good: running steps finish, and nothing else starts.
    pub doomed: bool,
    jumps: Vec<Jump>,
    words: Vec<String>,
}

impl Outlook {
    pub fn of(run: &State) -> Self {
        let mut outlook = Self { doomed: false, jumps: Vec::new(), words: Vec::new() };
        for (step, state) in run.active_steps() {
            if let Some(jump) = fix::owed(run, step, state) {
                outlook.jumps.push(jump);
            } else if matches!(state.phase, Phase::Failed(_)) {
                outlook.doomed = true;
            }
        }
        for (step, state) in run.active_steps() {
            if let Some(words) = run.sent_back(state) {
                outlook.jumps.push(fix::revision(run, step));
                outlook.words.push(words.to_owned());
            }
        }
        outlook
    }

    /// Returns the pending steps that may start.
    pub fn free_steps<'a>(&self, run: &'a State) -> Vec<(&'a Step, &'a StepState)> {
        if self.doomed || run.stopping.is_some() {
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

fn answer<'a>(run: &'a State, state: &StepState) -> Option<&'a Answer> {
    run.question(state.question?).answer.as_ref()
}

fn answer_alone(run: &State) -> Option<Event> {
    let question = run.open_questions().find(|question| {
        let step = question.step.as_ref().and_then(|id| run.step(id));
        let attended = run.plan.manual || step.is_some_and(|(step, _)| step.interview);
        question.is_mail() && question.blocks() && !attended
    })?;
    let answer = Answer { yes: true, text: DECIDE_ALONE.into(), automatic: true };
    Some(Event::Answered { question: question.id, answer })
}

fn over_budget(run: &State) -> Option<Event> {
    let has_work = || run.steps.iter().any(|state| !state.is_clear() && !state.has_done_its_work());
    let spent = budget::spent(run).filter(|_| run.stopping.is_none() && has_work())?;
    Some(Event::Stopping(Stop::Budget(spent)))
}

fn jump(run: &State, outlook: &Outlook) -> Option<Event> {
    if outlook.jumps.is_empty() || outlook.doomed || run.stopping.is_some() {
        return None;
    }
    let words = Some(outlook.words.join("\n\n")).filter(|words| !words.is_empty());
    fix::round(run, outlook.jumps.clone(), words)
}

/// Ends a running step whose units are over, by way of its gate.
fn end_step(run: &State, step: &Step, state: &StepState, outlook: &Outlook) -> Option<Event> {
    if state.phase != Phase::Running {
        return None;
    }
    let end = |ruling| Some(Event::StepEnded { step: step.id.clone(), ruling });
    let ruling = match fan::progress(run, step, state) {
        Progress::Busy | Progress::Gather => return None,
        Progress::Pick(candidate) => {
            return Some(Event::Picked { step: step.id.clone(), candidate });
        }
        Progress::Over(ruling) => ruling,
    };
    if ruling.outcome != Outcome::Passed || !(step.gate && run.plan.manual) {
        return end(ruling);
    }
    if state.question.is_none() {
        // Nobody should be asked about work that is about to be redone or given up.
        let undone =
            || run.position(&step.id).is_some_and(|i| fix::affected(run, &outlook.jumps)[i]);
        if outlook.doomed || undone() {
            return None;
        }
        let text =
            format!("Approve \"{}\"? See {}/{}", step.title, run.plan.artifacts_dir, step.writes);
        return Some(Event::Asked {
            subject: Subject::Gate(step.id.clone()),
            text,
            options: Vec::new(),
        });
    }
    match answer(run, state)? {
        Answer { yes: true, .. } => end(ruling),
        Answer { text, .. } if text.is_empty() => {
            end(Ruling::new(Outcome::Declined, "rejected at its gate"))
        }
        _ => None,
    }
}

/// Whether the step's inputs must be looked at before it starts.
pub(super) fn needs_inspection(step: &Step, state: &StepState) -> bool {
    state.inputs.is_none() && !step.reads.is_empty()
}

/// Starts a free step if its inputs are ready, and otherwise sees to them.
fn start_step(run: &State, step: &Step, state: &StepState) -> Option<Event> {
    if needs_inspection(step, state) {
        return None;
    }
    let id = step.id.clone();
    let fail = |note: String| {
        Some(Event::StepEnded { step: id.clone(), ruling: Ruling::new(Outcome::NoInput, note) })
    };
    let inputs = state.inputs.clone().unwrap_or_default();
    if inputs.gaps.is_empty() {
        let fans_out = matches!(step.fan_kind(), Some(FanKind::ForEach(_)));
        return match inputs.items {
            Some(Err(why)) if fans_out && state.feedback.is_none() => fail(why),
            _ => Some(Event::StepStarted { step: id }),
        };
    }
    let missing = describe(run, &inputs.gaps);
    let spent = |gap: &Gap| {
        run.step(&gap.producer)
            .is_none_or(|(step, state)| state.repairs >= step.limits.repair_attempts)
    };
    let question = state.question.map(|id| run.question(id));
    let consent =
        question.and_then(|q| q.answer.as_ref().map(|a| a.yes).or(q.unattended.then_some(false)));
    if consent == Some(false) || inputs.gaps.iter().any(spent) {
        return fail(missing);
    }
    if consent == Some(true) || run.may_repair {
        let producers = inputs.gaps.into_iter().map(|gap| gap.producer).collect();
        return Some(Event::Repairing { step: id, producers });
    }
    let producers: Vec<String> = inputs.gaps.iter().map(|gap| gap.producer.to_string()).collect();
    let text = format!("{id} cannot start: {missing}. Run {} first?", producers.join(", "));
    // Parallel steps often miss the same file, and one yes covers them all.
    let asking =
        run.open_questions().any(|question| matches!(question.subject, Subject::Repair(_)));
    (!asking).then_some(Event::Asked { subject: Subject::Repair(id), text, options: Vec::new() })
}

fn describe(run: &State, gaps: &[Gap]) -> String {
    let gaps = gaps.iter().filter_map(|gap| {
        let (producer, _) = run.step(&gap.producer)?;
        let (file, id, least) = (&producer.writes, &producer.id, producer.limits.min_bytes);
        Some(match gap.bytes {
            Some(bytes) => format!("{file} from {id} is too small ({bytes} of {least} bytes)"),
            None => format!("{file} from {id} is missing"),
        })
    });
    some_of(&gaps.collect::<Vec<_>>())
}

/// Gives the next waiting unit of a running step a worker.
fn start_unit(run: &State, step: &Step, state: &StepState) -> Option<Event> {
    if state.phase != Phase::Running || run.stopping.is_some() {
        return None;
    }
    let working = state.units.iter().filter(|unit| matches!(unit.phase, UnitPhase::Working(_)));
    if working.count() >= step.fan.as_ref().map_or(1, |fan| fan.max_parallel as usize) {
        return None;
    }
    state.units.iter().find_map(|unit| next_for(run, Role { step, part: unit.part }, state, unit))
}

fn next_for(run: &State, role: Role, state: &StepState, unit: &Unit) -> Option<Event> {
    let id = || UnitId { step: role.step.id.clone(), part: unit.part };
    let cause = match unit.phase {
        UnitPhase::Due(cause) if fan::is_free(state, unit) => cause,
        UnitPhase::Waiting(until) if until <= run.now || run.benched.is_empty() => Cause::Continue,
        UnitPhase::Doubtful(None) => {
            let text = format!(
                "The command of {} was cut off, so its outcome is unknown. Run it again?",
                id()
            );
            return Some(Event::Asked {
                subject: Subject::Repeat(id()),
                text,
                options: Vec::new(),
            });
        }
        UnitPhase::Doubtful(Some(question)) if run.question(question).answer.as_ref()?.yes => {
            Cause::Retry
        }
        UnitPhase::Doubtful(Some(_)) => {
            let ruling =
                Ruling::new(Outcome::Lost, "its outcome is unknown, and it was not run again");
            return Some(Event::GaveUp { unit: id(), ruling });
        }
        _ => return None,
    };
    // A worker that has reported may still be winding down in the same folder.
    let shares_folder =
        |other: &UnitId| other.step == role.step.id && other.part.folder() == unit.part.folder();
    if run.open_attempts().any(|attempt| shares_folder(&attempt.unit)) {
        return None;
    }
    let resolved =
        unit.tried.iter().filter(|&&id| run.attempt(id).cause == Cause::Conflict).count();
    if cause == Cause::Conflict
        && (role.work().is_command() || resolved >= state.units.len() + SPARE_CONFLICTS)
    {
        let place = unit
            .worker_worktree
            .as_ref()
            .map_or(String::new(), |worker_worktree| worker_worktree.path.display().to_string());
        let note = format!(
            "{} did not merge; resolve that in {place} and resume",
            some_of(&unit.conflicts)
        );
        return Some(Event::GaveUp { unit: id(), ruling: Ruling::new(Outcome::Unmerged, note) });
    }
    Some(staff(run, role, unit, cause))
}
