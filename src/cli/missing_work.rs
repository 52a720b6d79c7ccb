//! Keeps a resume from going on without the work of finished steps, as after a stash or on another
//! branch. Later steps would pass, and deliver, a tree that lacks it.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use crate::engine::{self, State};
use crate::util::{input, term};
use crate::workspace::{Checkpoints, RunDir, Workspace};

/// Fails if the `present` tree lacks the run's work, unless a person says to do without it.
pub fn check(
    state: &State,
    checkpoints: &Checkpoints,
    present: &str,
    workspace: &Workspace,
    run: &RunDir,
) -> Result<()> {
    let Some(((origin, last), good)) = state.span().zip(engine::last_good_tree(state)) else {
        return Ok(());
    };
    let changed = |before: &str, after: &str| -> Result<BTreeSet<String>> {
        let (altered, added) = checkpoints.compare(before, after)?;
        Ok(altered.into_iter().chain(added).collect())
    };
    let (work, mut here) = (changed(&origin, good)?, changed(&origin, present)?);
    // Another branch may have changes of its own to the same files.
    if workspace.branch() != state.invocation.branch {
        here = &here - &changed(&last, present)?;
    }
    let gone = &work - &here;
    if gone.is_empty() {
        return Ok(());
    }
    let (id, root) = (&run.id, workspace.root().display());
    // A plain stash leaves new files behind, so some of the work is still there.
    if let Some((base, stash)) = checkpoints.newest_stash() {
        let others = &changed(good, &stash)? & &changed(&last, &stash)?;
        if let Some(file) = (&(&gone & &changed(&base, &stash)?) - &others).first() {
            let file = term::one_line(file, 200);
            return confirm(
                &format!(
                    "changes of run {id}, such as to {file}, are in git's stash and not in {root}"
                ),
                "Put them back there with `git stash pop`",
            );
        }
    }
    let work = &work & &changed(&origin, &last)?;
    if work.is_empty() || !work.is_disjoint(&here) {
        return Ok(());
    }
    confirm(
        &format!("none of the changes of run {id} is in {root} any more"),
        &format!(
            "Go back to their branch or stash, or put them back there with `orca-flow apply --unfinished {}`",
            run.number()
        ),
    )
}

fn confirm(loss: &str, remedy: &str) -> Result<()> {
    let prompt = format!("warning: {loss}. Go on without them? [y/N]");
    if !(input::is_terminal() && input::ask(&prompt).is_some_and(|line| input::is_yes(&line))) {
        bail!("{loss}. {remedy}; `orca-flow rewind STEP` has them made again");
    }
    Ok(())
}
