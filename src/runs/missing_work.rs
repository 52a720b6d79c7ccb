//! Notices that the work of finished steps is missing from the worktree, as after a stash or on
//! another branch. If the run resumed, later steps would pass and deliver code that lacks this work.

use std::collections::BTreeSet;

use super::{Result, RunHistory};
use crate::engine;
use crate::git::TreeId;
use crate::util::error::UserError;
use crate::util::term;
use crate::workspace::{Checkpoints, Workspace};

pub(super) struct MissingWork {
    pub description: String,
    fix: String,
}

impl MissingWork {
    pub(crate) fn into_error(self) -> UserError {
        UserError::new(self.description)
            .hint(format!("{}; `orca-flow rewind STEP` has them made again", self.fix))
    }
}

/// Returns what the `present` tree lacks of the run's work, if it lacks anything.
pub(super) fn find(
    history: &RunHistory,
    checkpoints: &Checkpoints,
    present: &TreeId,
    workspace: &Workspace,
) -> Result<Option<MissingWork>> {
    let RunHistory { run, state, .. } = history;
    let (Some((origin, last)), Some(last_good)) = (state.span(), engine::last_good_tree(state))
    else {
        return Ok(None);
    };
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
        return Ok(None);
    }
    let (id, root) = (&run.id, workspace.root().display());
    // A plain stash leaves new files behind, so a part of the work can still be present.
    if let Some((stash_base, stash)) = checkpoints.newest_stash() {
        let stashed = &missing & &changed(&stash_base, &stash)?;
        let not_by_the_run = &changed(last_good, &stash)? & &changed(&last, &stash)?;
        if let Some(file) = stashed.difference(&not_by_the_run).next() {
            let file = term::one_line(file, 200);
            return Ok(Some(MissingWork {
                description: format!(
                    "changes of run {id}, such as to {file}, are in git's stash and not in {root}"
                ),
                fix: "Put them back there with `git stash pop`".into(),
            }));
        }
    }
    let lasting_work = &finished_work & &changed(&origin, &last)?;
    if lasting_work.is_empty() || !lasting_work.is_disjoint(&present_work) {
        return Ok(None);
    }
    Ok(Some(MissingWork {
        description: format!("none of the changes of run {id} is in {root} any more"),
        fix: format!(
            "Go back to their branch or stash, or put them back there with `orca-flow apply --unfinished {}`",
            run.number()
        ),
    }))
}
