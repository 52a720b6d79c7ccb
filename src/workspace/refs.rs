//! The refs of a run, which protect its trees and commits from `git gc`.

use std::collections::HashSet;

use crate::git::{CommitId, Git, RefWriter, Result, TreeId};

pub(super) const NAMESPACE: &str = "refs/orca-flow";

pub(super) struct RunRefs {
    writer: RefWriter,
    prefix: String,
    kept: HashSet<TreeId>,
}

impl RunRefs {
    pub(crate) fn new(git: Git, run_id: &str) -> Self {
        let prefix = format!("{NAMESPACE}/{run_id}");
        Self { writer: RefWriter::new(git), prefix, kept: HashSet::new() }
    }

    pub(crate) fn keep(&mut self, tree: &TreeId) -> Result<()> {
        if !self.kept.contains(tree) {
            self.writer.set(&format!("{}/trees/{tree}", self.prefix), tree.as_str())?;
            self.kept.insert(tree.clone());
        }
        Ok(())
    }

    /// Points the run's ref `name` at `commit`, and returns the ref's full name.
    pub(crate) fn set(&mut self, name: &str, commit: &CommitId) -> Result<String> {
        let name = format!("{}/{name}", self.prefix);
        self.writer.set(&name, commit.as_str())?;
        Ok(name)
    }
}
