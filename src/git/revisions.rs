//! Turns names into commits and trees, and says how commits are related.

use super::{CommitId, Git, Result, TreeId};

impl Git {
    /// Returns the commit that is checked out. Fails before the first commit.
    pub fn head(&self) -> Result<CommitId> {
        self.commit_of("HEAD")
    }

    /// Fails if `revision` names no commit that this repository has.
    pub(crate) fn commit_of(&self, revision: &str) -> Result<CommitId> {
        self.resolve(&format!("{revision}^{{commit}}")).map(CommitId::new)
    }

    pub(crate) fn tree_of(&self, revision: &str) -> Result<TreeId> {
        self.resolve(&format!("{revision}^{{tree}}")).map(TreeId::new)
    }

    /// Returns whether git knows `name`, which may also have the form `<revision>:<path>`.
    pub(crate) fn resolves(&self, name: &str) -> bool {
        self.resolve(name).is_ok()
    }

    fn resolve(&self, name: &str) -> Result<String> {
        self.run(&["rev-parse", "--verify", "--end-of-options", name])
    }

    /// Returns the short name of the ref behind `revision`, such as `main` for `HEAD`.
    pub(crate) fn short_ref_name(&self, revision: &str) -> Result<String> {
        self.run(&["rev-parse", "--abbrev-ref", revision])
    }

    /// Returns whether `revision` contains `commit`. An unknown commit is not an ancestor.
    pub(crate) fn is_ancestor(&self, commit: &CommitId, revision: &str) -> bool {
        self.run(&["merge-base", "--is-ancestor", commit.as_str(), revision]).is_ok()
    }

    /// Returns the commit that contains the other commit, or `None` if they have diverged.
    pub(crate) fn descendant_of(
        &self,
        first: &CommitId,
        second: &CommitId,
    ) -> Result<Option<CommitId>> {
        let tips = self.lines(&["merge-base", "--independent", first.as_str(), second.as_str()])?;
        Ok(if let [only] = &tips[..] { Some(CommitId::new(only)) } else { None })
    }
}
