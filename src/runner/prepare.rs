//! Gets an attempt ready for its worker: its folder, its checkpoint, and a clear place to write.

use std::sync::Arc;

use super::context::RunContext;
use super::{Error, Result, job};
use crate::agents;
use crate::journal::Event;
use crate::model::{AttemptId, Part};

pub(super) async fn prepare(context: &Arc<RunContext>, id: AttemptId) -> Result {
    let attempt = context.store.attempt(id);
    let (artifact, interactive, needs_worker_worktree, worker_worktree) = {
        let run = context.store.state();
        let role = run.role(&attempt.unit).ok_or_else(|| Error::Unplanned(attempt.unit.clone()))?;
        let interactive = (attempt.agent.as_ref())
            .is_some_and(|agent| job::runs_interactively(role.step, agent, run.invocation.runtime));
        let owner = run.unit(&attempt.unit.sibling(role.part.folder()));
        let needs_worker_worktree =
            role.on_snapshot() || role.on_branch() || matches!(role.part, Part::Check(_));
        // A failed worker's worktree may have been removed by hand. Then its work begins again.
        let starts_over = role.on_branch() && owner.is_some_and(|unit| unit.conflicts.is_empty());
        let shared = owner.and_then(|unit| unit.worker_worktree.clone());
        let shared = shared.filter(|worker_worktree| !starts_over || worker_worktree.path.is_dir());
        (role.artifact(), interactive, needs_worker_worktree, shared)
    };
    let label = format!("{}-{}", attempt.unit, attempt.number);
    let worker_worktree = match worker_worktree {
        None if needs_worker_worktree => {
            let name = format!("{}-{label}", context.run.number());
            let open = move |context: &RunContext| {
                let worker_worktree = context.checkpoints.open_worker_worktree(&name)?;
                let leave = agents::added_files(&context.agent_files(None));
                context.checkpoints.lend_ignored(&worker_worktree, &leave)?;
                Ok(worker_worktree)
            };
            Some(context.blocking(open).await?)
        }
        worker_worktree => worker_worktree,
    };
    context
        .with_checkpoint(worker_worktree.clone(), move |context, before| {
            // With the old one gone, an artifact that is there afterwards was written in this attempt.
            let earlier = context.checkpoints.set_aside(&artifact, &format!("before-{label}"))?;
            Ok(Event::Prepared { attempt: id, interactive, before, worker_worktree, earlier })
        })
        .await
}
