//! Notices that the work of finished steps is missing from the worktree, as after a stash or on
//! another branch. If the run resumed, later steps would pass and deliver code that lacks this work.

use std::collections::BTreeSet;

use super::{Questions, Result, RunHistory};
use crate::engine;
use crate::git::TreeId;
use crate::util::error::UserError;
use crate::util::term;
use crate::workspace::{Checkpoints, Workspace};

/// Fails if the `present` tree lacks the run's work, unless the person accepts the loss.
pub(super) fn check(
    history: &RunHistory,
    checkpoints: &Checkpoints,
    present: &TreeId,
    workspace: &Workspace,
    person: &dyn Questions,
) -> Result<()> {
    let confirm = |loss: String, fix: &str| {
        if person.accepts_loss(&loss) {
            return Ok(());
        }
        Err(UserError::new(format!("{loss}. {fix}; `orca-flow rewind STEP` has them made again")))
    };
    let RunHistory { run, state, .. } = history;
    let Some((origin, last)) = state.span() else { return Ok(()) };
    let Some(last_good) = engine::last_good_tree(state) else { return Ok(()) };
    let changed = |before: &TreeId, after: &TreeId| -> Result<BTreeSet<String>> {
        let (altered, added) = checkpoints.compare(before, after)?;
        Ok(altered.into_iter().chain(added).collect())
    };
    let finished_work = changed(&origin, last_good)?;
    let mut present_work = changed(&origin, present)?;
    // Another branch may have its own changes to the same files.
    if workspace.branch() != state.invocation.branch {
        present_work = &present_work - &changed(&last, present)?;
    }
    let missing = &finished_work - &present_work;
    if missing.is_empty() {
        return Ok(());
    }
    let (id, root) = (&run.id, workspace.root().display());
    // A plain stash leaves new files behind, so a part of the work can still be present.
    if let Some((stash_base, stash)) = checkpoints.newest_stash() {
        let stashed = &missing & &changed(&stash_base, &stash)?;
        let not_by_the_run = &changed(last_good, &stash)? & &changed(&last, &stash)?;
        if let Some(file) = stashed.difference(&not_by_the_run).next() {
            let file = term::one_line(file, 200);
            let changes = format!("changes of run {id}, such as to {file}");
            let loss = format!("{changes}, are in git's stash and not in {root}");
            return confirm(loss, "Put them back there with `git stash pop`");
        }
    }
    let lasting_work = &finished_work & &changed(&origin, &last)?;
    if lasting_work.is_empty() || !lasting_work.is_disjoint(&present_work) {
        return Ok(());
    }
    let apply = format!("orca-flow apply --unfinished {}", run.number());
    let fix = format!("Go back to their branch or stash, or put them back there with `{apply}`");
    confirm(format!("none of the changes of run {id} is in {root} any more"), &fix)
}
