//! Works out which changes to the code belong to a run or to one of its steps.

use std::collections::BTreeSet;

use super::{Result, RunHistory};
use crate::engine::{Attempt, State};
use crate::git::TreeId;
use crate::workspace::Workspace;

/// The work between two trees.
pub(crate) struct Span {
    pub title: String,
    pub before: TreeId,
    pub after: TreeId,
}

/// Returns the whole run's change. In a worker worktree, returns the change that this worker sees.
pub(crate) fn of_run(here: &Workspace, history: &RunHistory) -> Result<Span> {
    let (before, result) = history.span()?;
    let works_here = |attempt: &&Attempt| {
        attempt.worker_worktree.as_ref().is_some_and(|worktree| worktree.path == here.root())
    };
    let attempt = history.state.attempts.iter().rfind(works_here);
    let checkpoint = attempt.and_then(|attempt| attempt.after.or(attempt.before));
    let after = checkpoint.and_then(|index| history.tree(index).ok()).unwrap_or(result);
    Ok(Span { title: String::new(), before: before.clone(), after: after.clone() })
}

/// Returns the changes of a step's attempts. Two attempts share one span if nothing else changed
/// the code between them.
pub(crate) fn of_step(
    here: &Workspace,
    history: &RunHistory,
    name: &str,
    number: Option<u32>,
) -> Result<Vec<Span>> {
    history.span()?;
    // For a whole step that fanned out, the change is what was merged back. That one span covers
    // all attempts up to the checkpoint at which their work was joined.
    let joined_at = if number.is_none() { history.timeline.joined_at(&name.into()) } else { None };
    let mut spans = Vec::<Span>::new();
    for attempt in history.select_attempts(name, number)? {
        let Some(before) = attempt.before else { continue };
        if !spans.is_empty() && Some(before) <= joined_at {
            continue;
        }
        let after = match joined_at.filter(|joined_at| *joined_at > before).or(attempt.after) {
            Some(after) => history.tree(after)?.clone(),
            None if attempt.is_working() => {
                let checkpoints = history.checkpoints(&here.workspace_of(&history.run)?)?;
                checkpoints.present_tree(attempt.worker_worktree.as_ref())?
            }
            None => continue,
        };
        let before = history.tree(before)?.clone();
        match spans.last_mut() {
            Some(last) if last.after == before => last.after = after,
            _ => {
                let title = format!("{}, from attempt {}", attempt.unit, attempt.number);
                spans.push(Span { title, before, after });
            }
        }
    }
    Ok(spans)
}

/// Returns the other steps that may have written to the worktree while these attempts ran.
pub(crate) fn concurrent_writers<'a>(state: &'a State, attempts: &[&Attempt]) -> BTreeSet<&'a str> {
    let may_write =
        |other: &&Attempt| state.step(&other.unit.step).is_some_and(|(step, _)| !step.read_only);
    let writers = state.attempts.iter().filter(may_write);
    let concurrent = writers.filter(|other| attempts.iter().any(|attempt| overlap(attempt, other)));
    concurrent.map(|other| other.unit.step.as_str()).collect()
}

/// Returns whether attempts of two different steps worked in the run's worktree at the same time.
fn overlap(first: &Attempt, second: &Attempt) -> bool {
    let used_run_worktree = |attempt: &Attempt| {
        attempt.worker_worktree.is_none() && (attempt.after.is_some() || attempt.is_working())
    };
    let began_before_end_of = |attempt: &Attempt, other: &Attempt| {
        attempt.before.is_some_and(|start| other.after.is_none_or(|end| start < end))
    };
    first.unit.step != second.unit.step
        && used_run_worktree(first)
        && used_run_worktree(second)
        && began_before_end_of(first, second)
        && began_before_end_of(second, first)
}
