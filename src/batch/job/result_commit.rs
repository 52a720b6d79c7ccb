//! An errand's result as a commit: for those that build on it, and for its way to another machine.

use super::dir::state_of;
use super::{Error, JobDir, JobId, Result, Start};
use crate::engine::status::RunStatus;
use crate::git::Git;
use crate::util::term::one_line;
use crate::workspace::Workspace;

/// The order's own commit or, if it comes after other errands, a merge of their results.
pub fn starting_commit(here: &Workspace, start: &Start) -> Result<String> {
    let git = Git::bookkeeping(here.root());
    let mut results = start.after.iter().map(|id| result_of(here, &git, id));
    let Some(first) = results.next() else { return Ok(start.commit.clone()) };
    results.try_fold(first?, |ours, theirs| merge(&git, &ours, &theirs?))
}

/// Puts the result on a branch, if the run has succeeded and changed something.
pub fn result_branch(here: &Workspace, id: &JobId) -> Option<String> {
    let state = state_of(&JobDir::of(here, id).run()?)?;
    state.span().filter(|(base, result)| base != result)?;
    let (git, branch) = (Git::bookkeeping(here.root()), format!("{id}-result"));
    let commit = result_of(here, &git, id).ok()?;
    // An earlier envoy may have made it, and a person may have gone on with it.
    let _ = git.run(&["branch", &branch, &commit]);
    git.run(&["merge-base", "--is-ancestor", &commit, &branch]).ok().map(|_| branch)
}

/// A run leaves its work uncommitted. Its commit is the same each time that it is made, so that
/// two errands that build on it can be merged in their turn.
fn result_of(here: &Workspace, git: &Git, id: &JobId) -> Result<String> {
    let state = JobDir::of(here, id).run().as_ref().and_then(state_of);
    let state = state.filter(|state| RunStatus::of(state, false) == RunStatus::Succeeded);
    let last = state.as_ref().and_then(|state| {
        let checkpoint = state.checkpoints.get(state.latest_checkpoint)?;
        Some((state, checkpoint.tree.as_deref()?, checkpoint.head.as_deref()?))
    });
    let Some((state, tree, head)) = last else {
        return Err(Error::Refused(format!(
            "it builds on {id}, which has no successful run on this machine; \
             take that entry out of `after`, or start over with --new"
        )));
    };
    if git.run(&["rev-parse", &format!("{head}^{{tree}}")])? == tree {
        return Ok(head.to_owned());
    }
    let date = format!("@{} +0000", state.started_at / 1000);
    let git = git.clone().env("GIT_AUTHOR_DATE", &date).env("GIT_COMMITTER_DATE", &date);
    let subject = one_line(state.objective.lines().next().unwrap_or_default(), 72);
    let message = format!("{subject}\n\nThe result of orca-flow run {}.", state.run);
    Ok(git.run(&["commit-tree", "--no-gpg-sign", "-p", head, "-m", &message, tree])?)
}

fn merge(git: &Git, ours: &str, theirs: &str) -> Result<String> {
    let newest = git.run(&["merge-base", "--independent", ours, theirs])?;
    if !newest.contains('\n') {
        return Ok(newest);
    }
    let args = ["merge-tree", "--write-tree", "--name-only", "--no-messages", ours, theirs];
    let output = git.output(&args)?;
    let text = String::from_utf8_lossy(&output.stdout);
    match (output.status.code(), text.split_once('\n')) {
        (Some(0), Some((tree, _))) => {
            let message = "Merge the results of earlier entries";
            let parents = ["-p", ours, "-p", theirs];
            Ok(git.run(
                &[&["commit-tree", "--no-gpg-sign", "-m", message, tree], &parents[..]].concat(),
            )?)
        }
        (Some(1), Some((_, files))) => Err(Error::Refused(format!(
            "the results that it builds on conflict in {}; merge and commit them yourself \
             (`orca-flow apply`), take them out of `after`, and run the batch again",
            one_line(&files.trim().replace('\n', ", "), 300)
        ))),
        _ => Err(git.failure(&args, &output).into()),
    }
}
