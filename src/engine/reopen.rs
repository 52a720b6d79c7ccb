//! Decides which steps run again after a resume or a rewind.

use super::{Phase, Role, State, StepState, fix};
use crate::git::TreeId;
use crate::journal::{Resume, RunOutcome};
use crate::model::UnitKind;
use crate::model::plan::{Step, StepId};

/// Returns the steps that a resume retries and reopens. `tree` is the worktree's current git tree.
pub(crate) fn resume(run: &State, tree: Option<&TreeId>) -> Resume {
    // After a crash of the coordinator, the run continues exactly where it was.
    let Some(conclusion) = &run.conclusion else { return Resume::default() };
    let failed = matches!(conclusion.finish, RunOutcome::Failed | RunOutcome::Unknown);
    let mut retried: Vec<_> = run.each_step().collect();
    retried.retain(|(step, state)| {
        matches!(state.phase, Phase::Failed(_))
            && (failed || fix::due_jump(run, step, state).is_none())
    });
    let edited = run.span().is_some_and(|(_, last)| Some(&last) != tree);
    Resume {
        retried: retried.iter().map(|(step, _)| step.id.clone()).collect(),
        reopened: if edited { outdated(run, &retried) } else { Vec::new() },
        ..Resume::default()
    }
}

/// Returns the latest git tree that received finished work of a step and was not rewound.
pub(crate) fn last_good_tree(run: &State) -> Option<&TreeId> {
    let writers = run.each_step().filter(|(step, _)| !step.read_only);
    let checkpoints = writers.filter_map(|(_, state)| state.delivered);
    run.checkpoints[checkpoints.max()?].tree.as_ref()
}

/// Returns the judges whose PASS is about the tree before the user's edits, among the steps that a
/// fix round for `failed` would reopen, and the unfinished steps that wait for these judges.
fn outdated(run: &State, failed: &[(&Step, &StepState)]) -> Vec<StepId> {
    let judges = |step| Role { step, part: UnitKind::Whole }.judges();
    let judged = failed.iter().filter(|(step, state)| state.is_rejected() || judges(step));
    let jumps: Vec<_> = judged.map(|(step, _)| fix::revision(run, step)).collect();
    let affected = fix::affected(run, &jumps);
    let is_outdated = |i: usize| {
        let (step, state) = (&run.plan.steps[i], &run.steps[i]);
        let at_its_gate = state.phase == Phase::Running && state.has_done_its_work();
        affected[i]
            && judges(step)
            && !jumps.iter().any(|jump| jump.to == step.id)
            && (state.phase == Phase::Passed
                || at_its_gate && run.revision_request(state).is_none())
    };
    let waits = run.graph.downstream(is_outdated);
    run.ids_where(|i, state| is_outdated(i) || waits[i] && !state.is_passed_or_skipped())
}

/// Returns the steps whose work is lost by a rewind to this index of [`State::checkpoints`], and
/// the steps that depend on them. A step that had passed by then loses only its later fix rounds.
pub(crate) fn undone_by(run: &State, checkpoint: usize) -> Vec<StepId> {
    let mut later = vec![false; run.steps.len()];
    for attempt in &run.attempts {
        if attempt.after.or(attempt.before).is_some_and(|last| last >= checkpoint)
            && let Some(position) = run.position(&attempt.unit.step)
        {
            later[position] = run.steps[position].phase_at(checkpoint).is_none();
        }
    }
    let undone = run.graph.downstream(|i| later[i]);
    run.ids_where(|i, state| undone[i] && state.phase != Phase::Skipped)
}
