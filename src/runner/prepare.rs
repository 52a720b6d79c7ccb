//! Prepares an attempt for its worker: makes its worktree, takes its first checkpoint, and moves
//! its old artifact away.

use std::sync::Arc;

use super::context::{RunContext, role_of};
use super::{Result, worker_spec};
use crate::agents;
use crate::journal::Event;
use crate::model::{AttemptId, UnitKind};

pub(super) async fn prepare(context: &Arc<RunContext>, id: AttemptId) -> Result {
    let attempt = context.store.attempt(id);
    let (artifact, interactive, needs_worktree, may_start_over, mut worktree) = {
        let run = context.store.state();
        let role = role_of(&run, &attempt)?;
        let interactive = attempt.agent.as_ref().is_some_and(|agent| {
            worker_spec::runs_interactively(role.step, agent, run.invocation.runtime)
        });
        let owner = run.unit(&attempt.unit.sibling(role.part.folder()));
        let needs_worktree =
            role.on_snapshot() || role.on_branch() || matches!(role.part, UnitKind::Check(_));
        let may_start_over =
            role.on_branch() && owner.is_some_and(|unit| unit.conflicts.is_empty());
        let worktree = owner.and_then(|unit| unit.worker_worktree.clone());
        (role.artifact(), interactive, needs_worktree, may_start_over, worktree)
    };
    let label = format!("{}-{}", attempt.unit, attempt.number);
    if needs_worktree {
        let name = format!("{}-{label}", context.run.number());
        let find_or_make = context.blocking(move |context| {
            // A person may have removed a failed worker's worktree. Then the work starts over.
            if let Some(existing) = worktree
                && (!may_start_over || existing.path.is_dir())
            {
                return Ok(existing);
            }
            context.store.sync()?;
            let made = context.checkpoints.open_worker_worktree(&name)?;
            let agent_files = agents::added_files(&context.agent_files(None));
            context.checkpoints.copy_ignored_files(&made, &agent_files)?;
            Result::Ok(made)
        });
        worktree = Some(find_or_make.await?);
    }
    let make_event = move |context: &RunContext| {
        let before = match context.store.reusable_checkpoint(id) {
            Some(checkpoint) if worktree.is_none() => checkpoint,
            _ => context.take_checkpoint(worktree.as_ref())?,
        };
        // The old artifact is the evidence of an earlier turn. If it moved before that turn's end
        // was on the disk, a resume would find the turn without an artifact.
        context.checkpoints.restore_wiped_artifacts()?;
        if context.artifact(&artifact).symlink_metadata().is_ok() {
            context.store.sync()?;
        }
        // After this, an artifact at that path must have been written by this attempt.
        let earlier = context.checkpoints.set_aside(&artifact, &format!("before-{label}"))?;
        Ok(Event::Prepared { attempt: id, interactive, before, worker_worktree: worktree, earlier })
    };
    context.record_with_checkpoint(make_event).await
}
