//! Makes a commit of a job's result, for the jobs that build on it and for another machine to fetch.

use super::dir::read_state;
use super::{JobDir, JobId, JobStart, Result};
use crate::engine::status::RunStatus;
use crate::git::{CommitId, Git};
use crate::util::error::{OkOrLog, UserError};
use crate::util::term::one_line;
use crate::workspace::Workspace;

/// Returns the request's commit or, if the job comes after other jobs, a merge of their results.
pub(super) fn starting_commit(here: &Workspace, start: &JobStart) -> Result<CommitId> {
    let git = Git::bookkeeping(here.root());
    let mut results = start.after.iter().map(|id| result_commit(here, &git, id));
    let Some(first) = results.next() else { return Ok(start.commit.clone()) };
    results.try_fold(first?, |merged, next| merge(&git, &merged, &next?))
}

/// Puts the result on a branch and returns its name, if the run succeeded and changed something.
pub(crate) fn result_branch(here: &Workspace, id: &JobId) -> Option<String> {
    let (base, result) = read_state(&JobDir::of(here, id).run()?)?.span()?;
    if base == result {
        return None;
    }
    let (git, branch) = (Git::bookkeeping(here.root()), format!("{id}-result"));
    let commit = result_commit(here, &git, id).ok_or_log()?;
    // An earlier remote server may have made the branch, and a person may have added commits to it.
    git.create_branch(&branch, &commit).ok_or_log();
    if git.is_ancestor(&commit, &branch) { Some(branch) } else { None }
}

/// A run leaves its work uncommitted, so this function commits it. The commit has the same id each
/// time, so that two jobs that build on it can later be merged.
fn result_commit(here: &Workspace, git: &Git, id: &JobId) -> Result<CommitId> {
    let no_result = || {
        UserError::new(format!("it builds on {id}, which has no successful run on this machine"))
            .hint("take that entry out of `after`, or start over with --new")
    };
    let state = JobDir::of(here, id).run().as_ref().and_then(read_state);
    let state = state.filter(|state| RunStatus::of(state, false) == RunStatus::Succeeded);
    let state = state.ok_or_else(no_result)?;
    let last = &state.checkpoints[state.latest_checkpoint];
    let (Some(tree), Some(head)) = (&last.tree, &last.head) else { return Err(no_result()) };
    if git.tree_of(head.as_str())? == *tree {
        return Ok(head.clone());
    }
    let subject = one_line(state.objective.lines().next().unwrap_or_default(), 72);
    let message = format!("{subject}\n\nThe result of orca-flow run {}.", state.run);
    Ok(git.with_commit_date(state.started_at / 1000).commit_tree(tree, &[head], &message)?)
}

fn merge(git: &Git, ours: &CommitId, theirs: &CommitId) -> Result<CommitId> {
    if let Some(newer) = git.descendant_of(ours, theirs)? {
        return Ok(newer);
    }
    let merged = git.merge(ours.as_str(), theirs.as_str())?;
    if !merged.is_clean {
        let files = one_line(&merged.conflicts().join(", "), 300);
        let problem = format!("the results that it builds on conflict in {files}");
        let fix = "merge and commit them yourself (`orca-flow apply`), take them out of `after`, \
                   and run the batch again";
        return Err(UserError::new(problem).hint(fix));
    }
    Ok(git.commit_tree(&merged.tree, &[ours, theirs], "Merge the results of earlier entries")?)
}
