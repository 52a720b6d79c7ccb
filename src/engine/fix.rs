//! Decides where a FAIL or the user at a gate sends the run back to, and which steps run again. A
//! jump is one request to go back, and one fix round serves all jumps that are due.

use super::{Phase, State, StepState};
use crate::journal::{Event, FixRequest};
use crate::model::plan::{Selection, Step, StepId};
use crate::util::words::plural;

/// Returns whether the step is part of the run, or a fix round may add it to the run.
fn is_reachable(step: &Step, state: &StepState) -> bool {
    state.phase != Phase::Skipped || step.selection == Selection::Earlier
}

/// Returns the step that fixes the findings of `step`, if this run has that step.
fn target<'a>(run: &State, step: &'a Step) -> Option<&'a StepId> {
    let target = step.on_fail_goto.as_ref()?;
    run.step(target).is_some_and(|(step, state)| is_reachable(step, state)).then_some(target)
}

/// Returns the jump of a step that gave a FAIL and has fix rounds left.
pub(super) fn due_jump(run: &State, step: &Step, state: &StepState) -> Option<FixRequest> {
    let in_budget = state.jumps < step.max_retries.saturating_add(state.extra_retries);
    if !state.is_rejected() || !in_budget {
        return None;
    }
    Some(FixRequest { from: step.id.clone(), to: target(run, step)?.clone() })
}

/// Returns the jump for a request at the step's gate: to its `onFailGoto` step, or else to itself.
pub(super) fn revision(run: &State, step: &Step) -> FixRequest {
    FixRequest { from: step.id.clone(), to: target(run, step).unwrap_or(&step.id).clone() }
}

/// Explains why a failed step ends the run.
pub(super) fn failure_reason(run: &State, step: &Step, state: &StepState, note: &str) -> String {
    match &step.on_fail_goto {
        Some(to) if state.is_rejected() => match (target(run, step), state.jumps) {
            (None, _) => format!("{note}, and {to}, which would fix it, is not part of this run"),
            (_, 0) => format!("{note}, and it may ask for no fix round"),
            (_, n) => format!("{note}, after {}", plural(n as usize, "fix round")),
        },
        _ => note.into(),
    }
}

/// Tells for each step whether these jumps make it run again. A jump includes the parallel group of
/// its target, unless the user sent a step back to itself.
pub(super) fn affected(run: &State, jumps: &[FixRequest]) -> Vec<bool> {
    let backward = jumps.iter().filter(|jump| jump.from != jump.to);
    let groups: Vec<_> = backward.filter_map(|jump| Some(run.step(&jump.to)?.0.leader())).collect();
    run.graph.downstream(|i| {
        let step = &run.plan.steps[i];
        jumps.iter().any(|jump| jump.to == step.id) || groups.contains(&step.leader())
    })
}

/// Starts the fix round, unless a step that the round reopens still has work in progress.
pub(super) fn round(run: &State, jumps: Vec<FixRequest>, words: Option<String>) -> Option<Event> {
    let affected = affected(run, &jumps);
    let is_affected = |id| run.position(id).is_some_and(|i| affected[i]);
    let at_work = run.each_step().any(|(step, state)| {
        state.phase == Phase::Running && !state.has_done_its_work() && is_affected(&step.id)
    });
    if at_work || run.open_attempts().any(|attempt| is_affected(&attempt.unit.step)) {
        return None;
    }
    let id = |i: usize| &run.plan.steps[i].id;
    let before_judges = run.graph.upstream(|i| jumps.iter().any(|jump| jump.from == *id(i)));
    let after_targets = run.graph.downstream(|i| jumps.iter().any(|jump| jump.to == *id(i)));
    let is_between = |i: usize| before_judges[i] && after_targets[i];
    let reopened = run.ids_where(|i, state| match state.phase {
        Phase::Skipped => is_reachable(&run.plan.steps[i], state) && is_between(i),
        Phase::Pending => affected[i] && state.inputs.is_some(),
        _ => affected[i],
    });
    Some(Event::FixRound { jumps, reopened, words })
}
