//! What starting or resuming a run may have to ask a person.

use super::earlier::EarlierRun;

/// Each default method gives the answer that holds when no person is there.
pub(crate) trait Questions {
    fn objective(&self) -> Option<String> {
        None
    }

    /// In a main checkout: returns `true` for a new worktree, and `false` to work in the checkout.
    fn wants_new_worktree(&self) -> Option<bool> {
        None
    }

    /// Returns the index of the run to resume, or `None` to start a new run.
    fn pick_earlier_run(&self, _runs: &[EarlierRun]) -> Option<usize> {
        None
    }

    /// Returns whether to resume although the work that `loss` describes is missing.
    fn accepts_loss(&self, _loss: &str) -> bool {
        false
    }
}

/// For a run that no person attends.
pub(crate) struct Nobody;

impl Questions for Nobody {}
