//! Takes the code and the artifacts back to just before a step, or takes that rewind back.

use super::coordinate::remove_agent_leftovers;
use super::{Result, RunHistory};
use crate::engine;
use crate::git::{DiffStat, TreeId};
use crate::journal::{Checkpoint, Event, Journal};
use crate::model::plan::StepId;
use crate::util::error::UserError;
use crate::workspace::{Lock, RunDir, Workspace, changes_between, files_at};

/// A run that is open for a rewind, with its worktree locked.
pub(crate) struct Rewind {
    pub history: RunHistory,
    pub workspace: Workspace,
    journal: Journal,
    _lock: Lock,
}

/// What a move to another checkpoint changed.
pub(crate) struct Move {
    /// The last tree that the run had recorded. It differs from `from` if a person edited files.
    pub recorded_tree: Option<TreeId>,
    /// The state that the worktree was in before.
    pub from: Checkpoint,
    /// `None` outside git.
    pub code: Option<DiffStat>,
    pub changed_artifacts: usize,
}

pub(crate) struct Rewound {
    pub moved: Move,
    /// The number of the attempt that the worktree is now just before.
    pub attempt: u32,
    /// The steps that run again on resume.
    pub reopened: Vec<StepId>,
    pub has_later_commits: bool,
}

impl Rewind {
    pub(crate) fn open(here: &Workspace, run: RunDir) -> Result<Self> {
        let workspace = here.workspace_of(&run)?;
        let lock = workspace.lock_for_new_run("rewind")?;
        let (history, journal) = RunHistory::open(run)?;
        if workspace.current_run().as_ref() != Some(&history.run) {
            let (root, id) = (workspace.root().display(), &history.run.id);
            let diff = history.command(&["diff", "--run"]);
            return Err(UserError::new(format!(
                "a later run has used {root}, and a rewind of run {id} would take its work away too"
            ))
            .hint(format!("rewind the later run, or see what this one changed with: {diff}")));
        }
        Ok(Self { history, workspace, journal, _lock: lock })
    }

    /// Goes back to just before the given attempt of the step, or before its first attempt.
    pub(crate) fn back_to(&mut self, name: &str, attempt: Option<u32>) -> Result<Rewound> {
        let attempts = self.history.select_attempts(name, attempt)?;
        let step = attempts[0].unit.step.clone();
        if step.as_str() != name {
            return Err(UserError::new("a rewind takes a whole step").hint(format!("name {step}")));
        }
        let starts = attempts.iter().filter_map(|attempt| Some((attempt.before?, attempt.number)));
        let never_began = format!("{step} never began its work, so there is nothing to take back");
        let (target, attempt) = starts.min().ok_or(UserError::new(never_began))?;
        let reopened = engine::undone_by(&self.history.state, target);
        let place = Some(target);
        let event = |from, to| Event::Rewound { step, reopened: reopened.clone(), place, from, to };
        let moved = self.move_to(target, event)?;
        let has_later_commits = moved.from.head != self.history.state.checkpoints[target].head;
        Ok(Rewound { moved, attempt, reopened, has_later_commits })
    }

    pub(crate) fn undo(&mut self) -> Result<Move> {
        let Some(target) = self.history.state.undo else {
            return Err(UserError::new("there is no rewind to undo since the run last ran"));
        };
        self.move_to(target, |from, to| Event::RewindUndone { from, to })
    }

    /// Moves the worktree to the checkpoint with index `target`, and records `event(from, to)`.
    fn move_to(
        &mut self,
        target: usize,
        event: impl FnOnce(Checkpoint, Checkpoint) -> Event,
    ) -> Result<Move> {
        let recorded = &self.history.state.checkpoints;
        let recorded_tree = recorded[self.history.state.latest_checkpoint].tree.clone();
        let tree = recorded[target].tree.clone();
        let checkpoints = self.history.checkpoints(&self.workspace)?;
        remove_agent_leftovers(&self.workspace)?;
        let mut from = checkpoints.take(None, &[])?;
        let mut code = None;
        from.tree = None;
        if let Some(tree) = &tree {
            let present = checkpoints.tree_before_restoring(tree)?;
            code = Some(checkpoints.diffstat(&present, tree)?);
            from.tree = Some(present);
        }
        let wanted = files_at(&recorded[..=target]);
        let artifacts = changes_between(&files_at(recorded.iter().chain([&from])), &wanted);
        let changed_artifacts = artifacts.len();

        // The journal is written first. In the other order, a crash would leave steps marked as
        // passed although their work is gone.
        let to = Checkpoint { tree: tree.clone(), head: from.head.clone(), artifacts };
        let event = event(from.clone(), to);
        self.history.record(&mut self.journal, event).map_err(UserError::after_changes)?;
        checkpoints.restore(tree.as_ref(), &wanted).map_err(|cause| {
            let message =
                "the move is recorded and nothing is lost, but the files could not all be put back";
            UserError::after_changes(UserError::new(message).caused_by(cause))
        })?;
        if let Some((origin, result)) = self.history.state.span() {
            let patch = self.workspace.artifacts_path().join("changes.patch");
            checkpoints.write_patch(&origin, &result, &patch).map_err(UserError::after_changes)?;
        }
        self.history.refresh_page(&self.workspace);
        Ok(Move { recorded_tree, from, code, changed_artifacts })
    }
}
