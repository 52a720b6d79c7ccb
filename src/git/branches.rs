//! Finds, creates and deletes local branches.

use super::{CommitId, Git, Result};

impl Git {
    /// Returns the branch that is checked out, or `None` if HEAD is detached.
    pub(crate) fn current_branch(&self) -> Option<String> {
        let name = self.run(&["symbolic-ref", "-q", "HEAD"]).ok()?;
        name.strip_prefix("refs/heads/").map(str::to_owned)
    }

    pub(crate) fn is_valid_branch_name(&self, name: &str) -> bool {
        self.run(&["check-ref-format", "--branch", name]).is_ok()
    }

    /// Fails if the branch exists.
    pub(crate) fn create_branch(&self, name: &str, commit: &CommitId) -> Result<()> {
        self.run(&["branch", name, commit.as_str()]).map(drop)
    }

    /// Creates a branch at HEAD, with no upstream, and checks it out.
    pub(crate) fn switch_to_new_branch(&self, name: &str) -> Result<()> {
        self.run(&["switch", "--no-track", &format!("--create={name}")]).map(drop)
    }

    /// Deletes a branch and its settings, merged or not. Fails if it is missing or checked out.
    pub(crate) fn delete_branch(&self, name: &str) -> Result<()> {
        self.run(&["branch", "-D", name]).map(drop)
    }
}
