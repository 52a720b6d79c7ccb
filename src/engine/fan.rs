//! Decides when the units of a step may start, and combines their outcomes into the step's outcome.

use super::{State, StepState, Unit, UnitPhase};
use crate::journal::{ExplainedOutcome, Outcome};
use crate::model::plan::Step;
use crate::model::{UnitId, UnitKind};
use crate::util::words;

fn is_done(state: &StepState, part: UnitKind) -> bool {
    state.unit(part).is_some_and(|unit| unit.phase == UnitPhase::Done)
}

/// Returns the candidates that passed, and that also passed their check if there is one.
pub(super) fn passing_candidates(state: &StepState) -> Vec<u32> {
    let passed = |n| state.unit(UnitKind::Check(n)).is_none() || is_done(state, UnitKind::Check(n));
    let candidates = state.units.iter().filter_map(|unit| match unit.part {
        UnitKind::Candidate(n) if unit.phase == UnitPhase::Done && passed(n) => Some(n),
        _ => None,
    });
    candidates.collect()
}

/// Returns whether the other units that this unit waits for have finished.
pub(super) fn is_free(state: &StepState, unit: &Unit) -> bool {
    match unit.part {
        UnitKind::Whole | UnitKind::Candidate(_) => true,
        UnitKind::Item(n) => state.items().get(n as usize - 1).is_some_and(|item| {
            item.needs.iter().all(|&need| is_done(state, UnitKind::Item(need)))
        }),
        UnitKind::Check(n) => is_done(state, UnitKind::Candidate(n)),
        UnitKind::Judge => {
            let mut others = state.units.iter().filter(|other| other.part != UnitKind::Judge);
            state.winner.is_none()
                && others.all(|other| is_idle(state, other))
                && passing_candidates(state).len() > 1
        }
    }
}

/// Returns whether the unit has nothing to do until another unit changes.
fn is_idle(state: &StepState, unit: &Unit) -> bool {
    match unit.phase {
        UnitPhase::Done | UnitPhase::Failed(_) => true,
        UnitPhase::Due(_) => !is_free(state, unit),
        _ => false,
    }
}

/// How far the units of a running step are.
pub(super) enum FanProgress {
    Busy,
    Pick(u32),
    /// The units have finished, and their reports must be joined.
    Gather,
    Over(ExplainedOutcome),
}

pub(super) fn progress(run: &State, step: &Step, state: &StepState) -> FanProgress {
    if !state.units.iter().all(|unit| is_idle(state, unit)) {
        return FanProgress::Busy;
    }
    let latest = |part| run.latest_attempt(&UnitId::new(&step.id, part));
    if let Some(unit) = state.unit(UnitKind::Whole) {
        let passed = latest(UnitKind::Whole).and_then(|attempt| attempt.result.clone());
        let passed = passed.filter(|result| result.outcome == Outcome::Passed);
        return FanProgress::Over(match &unit.phase {
            UnitPhase::Failed(result) => result.clone(),
            _ => passed.unwrap_or(ExplainedOutcome::new(Outcome::Passed, "")),
        });
    }
    if run.open_attempts().any(|attempt| attempt.unit.step == step.id) {
        return FanProgress::Busy;
    }
    if state.winner.is_none() {
        let winner = match passing_candidates(state)[..] {
            [] => None,
            [first, _, ..] if state.unit(UnitKind::Judge).is_none() => Some(first),
            [only] => Some(only),
            _ if !is_done(state, UnitKind::Judge) => None,
            _ => latest(UnitKind::Judge).and_then(|it| it.evidence()?.artifact.as_ref()?.pick),
        };
        if let Some(candidate) = winner {
            return FanProgress::Pick(candidate);
        }
    }
    if state.gathered.is_none() {
        return FanProgress::Gather;
    }
    let counts = |unit: &&Unit| state.winner.is_none_or(|n| unit.part == UnitKind::Candidate(n));
    let failures = state.units.iter().filter(counts).filter_map(|unit| match &unit.phase {
        UnitPhase::Failed(result) => Some((unit.part, result)),
        _ => None,
    });
    // A fix round can fix only FAIL verdicts, so any other failure takes priority.
    let worst = failures.min_by_key(|(_, result)| result.outcome == Outcome::Rejected);
    if let Some((part, result)) = worst {
        let note = format!("{}: {}", part.name().unwrap_or_default(), result.note);
        return FanProgress::Over(ExplainedOutcome::new(result.outcome, note));
    }
    let note = match state.winner {
        Some(winner) => format!("kept candidate {winner}"),
        None => words::plural(state.units.len(), "item"),
    };
    FanProgress::Over(ExplainedOutcome::new(Outcome::Passed, note))
}
