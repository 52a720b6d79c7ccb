//! Fix rounds: where a FAIL or a person's words send the run, and what runs again.

use super::{Phase, State, StepState};
use crate::journal::{Event, Jump, Outcome, Ruling};
use crate::model::plan::{Selection, Step, StepId};

/// Whether the step is part of the run, or a fix loop may bring it back.
fn is_reachable(step: &Step, state: &StepState) -> bool {
    state.phase != Phase::Skipped || step.selection == Selection::Earlier
}

/// The step that mends what `step` finds, if this run has it.
pub(super) fn target<'a>(run: &State, step: &'a Step) -> Option<&'a StepId> {
    let target = step.on_fail_goto.as_ref()?;
    run.step(target).is_some_and(|(step, state)| is_reachable(step, state)).then_some(target)
}

/// The jump that a failed step is owed.
pub(super) fn owed(run: &State, step: &Step, state: &StepState) -> Option<Jump> {
    let in_budget = state.jumps < step.max_retries.saturating_add(state.extra_retries);
    let to = target(run, step).filter(|_| state.is_rejected() && in_budget)?;
    Some(Jump { from: step.id.clone(), to: to.clone() })
}

/// The jump that a person's words at a gate ask for.
pub(super) fn revision(run: &State, step: &Step) -> Jump {
    Jump { from: step.id.clone(), to: target(run, step).unwrap_or(&step.id).clone() }
}

/// Why a failed step ends the run.
pub(super) fn dead_end(run: &State, step: &Step, state: &StepState, ruling: &Ruling) -> String {
    let note = &ruling.note;
    match &step.on_fail_goto {
        Some(to) if ruling.outcome == Outcome::Rejected => match (target(run, step), state.jumps) {
            (None, _) => format!("{note}, and {to}, which would fix it, is not part of this run"),
            (_, 0) => format!("{note}, and it may ask for no fix round"),
            (_, 1) => format!("{note}, after 1 fix round"),
            (_, n) => format!("{note}, after {n} fix rounds"),
        },
        _ => note.clone(),
    }
}

/// For each step: whether these jumps undo it. A jump takes its target's parallel group along,
/// unless a person sent one step back to itself.
pub(super) fn affected(run: &State, jumps: &[Jump]) -> Vec<bool> {
    let leader = |step: &Step| step.parallel_with.clone().unwrap_or_else(|| step.id.clone());
    let groups: Vec<StepId> = (jumps.iter().filter(|jump| jump.from != jump.to))
        .filter_map(|jump| run.step(&jump.to).map(|(step, _)| leader(step)))
        .collect();
    run.graph.downstream(|i| {
        let step = &run.plan.steps[i];
        jumps.iter().any(|jump| jump.to == step.id) || groups.contains(&leader(step))
    })
}

/// The round, once no worker that it would undo is alive or about to be.
pub(super) fn round(run: &State, jumps: Vec<Jump>, words: Option<String>) -> Option<Event> {
    let affected = affected(run, &jumps);
    let is_affected = |id| run.position(id).is_some_and(|i| affected[i]);
    let at_work = run.each_step().any(|(step, state)| {
        state.phase == Phase::Running && !state.has_done_its_work() && is_affected(&step.id)
    });
    if at_work || run.open_attempts().any(|attempt| is_affected(&attempt.unit.step)) {
        return None;
    }
    let is_named = |i: usize, end: fn(&Jump) -> &StepId| {
        jumps.iter().any(|jump| *end(jump) == run.plan.steps[i].id)
    };
    let before_judges = run.graph.upstream(|i| is_named(i, |jump| &jump.from));
    let after_targets = run.graph.downstream(|i| is_named(i, |jump| &jump.to));
    let reopened = run.each_step().enumerate().filter(|&(i, (step, state))| match state.phase {
        Phase::Skipped => is_reachable(step, state) && before_judges[i] && after_targets[i],
        Phase::Pending => affected[i] && state.inputs.is_some(),
        _ => affected[i],
    });
    let reopened = reopened.map(|(_, (step, _))| step.id.clone()).collect();
    Some(Event::FixRound { jumps, reopened, words })
}
