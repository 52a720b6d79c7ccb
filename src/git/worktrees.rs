//! Adds, lists and removes the checkouts of a repository.

use std::path::{Path, PathBuf};

use super::{CommitId, Git, Result};

/// One checkout of a repository.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Worktree {
    pub path: PathBuf,
    pub branch: Option<String>,
}

/// What a new worktree holds.
#[derive(Clone, Copy)]
pub(crate) enum NewCheckout<'a> {
    /// The commit's files, on a new branch with this name.
    OnBranch(&'a str),
    /// No files and no branch.
    EmptyAndDetached,
}

impl Git {
    pub(crate) fn add_worktree(
        &self,
        path: &Path,
        commit: &CommitId,
        checkout: NewCheckout,
    ) -> Result<()> {
        let options = match checkout {
            NewCheckout::OnBranch(branch) => vec!["-b", branch],
            // With `-ff`, git takes over an entry that a crash left without its folder.
            NewCheckout::EmptyAndDetached => vec!["-ff", "--detach", "--no-checkout"],
        };
        let target = [&path.to_string_lossy(), commit.as_str()];
        self.run(&[&["worktree", "add", "-q"], &options[..], &target].concat()).map(drop)
    }

    /// Lists the checkouts that are on disk. The main checkout comes first.
    pub(crate) fn worktrees(&self) -> Result<Vec<Worktree>> {
        let listing = self.run(&["worktree", "list", "--porcelain"])?;
        let entries = listing.split("\n\n").filter(|entry| !entry.lines().any(|l| l == "bare"));
        let worktrees = entries.filter_map(|entry| {
            let field = |name| entry.lines().find_map(|line| line.strip_prefix(name));
            let path = dunce::canonicalize(field("worktree ")?).ok()?;
            Some(Worktree { path, branch: field("branch refs/heads/").map(str::to_owned) })
        });
        Ok(worktrees.collect())
    }

    /// Removes a worktree, even if it is locked or has changes.
    pub(crate) fn remove_worktree(&self, path: &Path) -> Result<()> {
        self.run(&["worktree", "remove", "-ff", &path.to_string_lossy()]).map(drop)
    }

    /// Makes git forget the worktrees whose folders are gone.
    pub(crate) fn prune_worktrees(&self) -> Result<()> {
        self.run(&["worktree", "prune"]).map(drop)
    }

    /// Clones a repository of this machine into `path`. The clone uses the objects of `source`.
    pub(crate) fn clone_shared(&self, source: &Path, path: &str) -> Result<()> {
        self.run(&["clone", "-q", "--shared", "--", &source.to_string_lossy(), path]).map(drop)
    }
}
