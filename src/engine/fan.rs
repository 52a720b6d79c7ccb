//! How a step's units depend on each other, and what they amount to together.

use super::{State, StepState, Unit, UnitPhase};
use crate::journal::{Outcome, Ruling};
use crate::model::plan::{Step, StepId};
use crate::model::{Part, UnitId};

fn is_done(state: &StepState, part: Part) -> bool {
    state.unit(part).is_some_and(|unit| unit.phase == UnitPhase::Done)
}

/// The rivals that passed, and passed their check if there is one.
pub fn eligible(state: &State, step: &StepId) -> Vec<u32> {
    state.step(step).map_or(Vec::new(), |(_, step)| contenders(step))
}

fn contenders(state: &StepState) -> Vec<u32> {
    let passed = |n| state.unit(Part::Check(n)).is_none() || is_done(state, Part::Check(n));
    (state.units.iter())
        .filter_map(|unit| match unit.part {
            Part::Candidate(n) if unit.phase == UnitPhase::Done && passed(n) => Some(n),
            _ => None,
        })
        .collect()
}

/// Whether all that the unit needs from its siblings is there.
pub(super) fn is_free(state: &StepState, unit: &Unit) -> bool {
    match unit.part {
        Part::Whole | Part::Candidate(_) => true,
        Part::Item(n) => (state.items().get(n as usize - 1))
            .is_some_and(|item| item.needs.iter().all(|&need| is_done(state, Part::Item(need)))),
        Part::Check(n) => is_done(state, Part::Candidate(n)),
        Part::Judge => {
            let mut others = state.units.iter().filter(|other| other.part != Part::Judge);
            state.winner.is_none()
                && others.all(|other| is_at_rest(state, other))
                && contenders(state).len() > 1
        }
    }
}

/// Whether the unit will do nothing more unless a sibling does.
fn is_at_rest(state: &StepState, unit: &Unit) -> bool {
    match unit.phase {
        UnitPhase::Done | UnitPhase::Failed(_) => true,
        UnitPhase::Due(_) => !is_free(state, unit),
        _ => false,
    }
}

/// What a running step's units have come to.
pub(super) enum Progress {
    Busy,
    Pick(u32),
    /// Their reports are still to be joined.
    Gather,
    Over(Ruling),
}

pub(super) fn progress(run: &State, step: &Step, state: &StepState) -> Progress {
    if !state.units.iter().all(|unit| is_at_rest(state, unit)) {
        return Progress::Busy;
    }
    let id = UnitId::whole(step.id.clone());
    if let Some(unit) = state.unit(Part::Whole) {
        let passed = run.latest_attempt(&id).and_then(|attempt| attempt.ruling.clone());
        let passed = passed.filter(|ruling| ruling.outcome == Outcome::Passed);
        return Progress::Over(match &unit.phase {
            UnitPhase::Failed(ruling) => ruling.clone(),
            _ => passed.unwrap_or(Ruling::new(Outcome::Passed, "")),
        });
    }
    if run.open_attempts().any(|attempt| attempt.unit.step == step.id) {
        return Progress::Busy;
    }
    if state.winner.is_none() {
        let winner = match contenders(state)[..] {
            [] => None,
            [first, _, ..] if state.unit(Part::Judge).is_none() => Some(first),
            [only] => Some(only),
            _ => (run.latest_attempt(&id.sibling(Part::Judge)))
                .filter(|_| is_done(state, Part::Judge))
                .and_then(|attempt| attempt.evidence()?.artifact.as_ref()?.pick),
        };
        if let Some(candidate) = winner {
            return Progress::Pick(candidate);
        }
    }
    if state.gathered.is_none() {
        return Progress::Gather;
    }
    let counts =
        |unit: &&Unit| state.winner.is_none_or(|winner| unit.part == Part::Candidate(winner));
    let failures = state.units.iter().filter(counts).filter_map(|unit| match &unit.phase {
        UnitPhase::Failed(ruling) => Some((unit.part, ruling)),
        _ => None,
    });
    // A fix round mends FAIL verdicts only, so any other failure is the one that counts.
    Progress::Over(match failures.min_by_key(|(_, ruling)| ruling.outcome == Outcome::Rejected) {
        Some((part, ruling)) => {
            let part = part.name().unwrap_or_default();
            Ruling::new(ruling.outcome, format!("{part}: {}", ruling.note))
        }
        None => Ruling::new(
            Outcome::Passed,
            match state.winner {
                Some(winner) => format!("kept candidate {winner}"),
                None if state.units.len() == 1 => "1 item".into(),
                None => format!("{} items", state.units.len()),
            },
        ),
    })
}
