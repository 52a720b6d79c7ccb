//! Which steps a resume or a rewind makes run again.

use super::{Phase, Role, State, StepState, fix};
use crate::journal::{Finish, Jump, Resume};
use crate::model::Part;
use crate::model::plan::{Step, StepId};

/// The steps that a resume retries and reopens. `tree` is the worktree's present git tree.
pub fn resume(run: &State, tree: Option<&str>) -> Resume {
    // After a crash nothing has failed for good yet: the run goes on as it would have.
    let Some(conclusion) = &run.conclusion else { return Resume::default() };
    let failed = matches!(conclusion.finish, Finish::Failed | Finish::Unknown);
    let retried = run.each_step().filter(|(step, state)| {
        matches!(state.phase, Phase::Failed(_)) && (failed || fix::owed(run, step, state).is_none())
    });
    let retried: Vec<_> = retried.collect();
    let edited = run.span().is_some_and(|(_, last)| Some(last.as_str()) != tree);
    Resume {
        retried: retried.iter().map(|(step, _)| step.id.clone()).collect(),
        reopened: if edited { outdated(run, &retried) } else { Vec::new() },
        ..Resume::default()
    }
}

/// The last git tree that took in finished work of a writing step, unless that was rewound.
pub fn last_good_tree(run: &State) -> Option<&str> {
    let writers = run.each_step().filter(|(step, _)| !step.read_only);
    let places = writers.filter_map(|(_, state)| state.delivered);
    run.checkpoints[places.max()?].tree.as_deref()
}

/// The judges in the fix loops of the `failed` steps whose pass is of an older tree, and the
/// unfinished steps that must now wait for them.
fn outdated(run: &State, failed: &[(&Step, &StepState)]) -> Vec<StepId> {
    let judges = |step| Role { step, part: Part::Whole }.judges();
    let jumps: Vec<Jump> = (failed.iter())
        .filter(|(step, state)| state.is_rejected() || judges(step))
        .map(|(step, _)| fix::revision(run, step))
        .collect();
    let affected = fix::affected(run, &jumps);
    let is_outdated = |i: usize| {
        let (step, state) = (&run.plan.steps[i], &run.steps[i]);
        let at_its_gate = state.phase == Phase::Running && state.has_done_its_work();
        affected[i]
            && judges(step)
            && !jumps.iter().any(|jump| jump.to == step.id)
            && (state.phase == Phase::Passed || at_its_gate && run.sent_back(state).is_none())
    };
    let waits = run.graph.downstream(is_outdated);
    (run.each_step().enumerate())
        .filter(|&(i, (_, state))| is_outdated(i) || waits[i] && !state.is_clear())
        .map(|(_, (step, _))| step.id.clone())
        .collect()
}

/// The steps whose work is lost by going back to a place in [`State::checkpoints`], and those that
/// depend on them. A step that had passed by then loses only its later rounds.
pub fn undone_by(run: &State, checkpoint: usize) -> Vec<StepId> {
    let mut later = vec![false; run.steps.len()];
    for attempt in
        run.attempts.iter().filter(|a| a.after.or(a.before).is_some_and(|last| last >= checkpoint))
    {
        if let Some(position) = run.position(&attempt.unit.step) {
            later[position] = run.steps[position].stood_at(checkpoint).is_none();
        }
    }
    (run.each_step().zip(run.graph.downstream(|i| later[i])))
        .filter(|((_, state), undone)| *undone && state.phase != Phase::Skipped)
        .map(|((step, _), _)| step.id.clone())
        .collect()
}
