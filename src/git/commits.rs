//! Makes commits.

use super::command::text;
use super::{CommitId, Git, Result, TreeId};

impl Git {
    /// Makes an unsigned commit that is on no branch.
    pub(crate) fn commit_tree(
        &self,
        tree: &TreeId,
        parents: &[&CommitId],
        message: &str,
    ) -> Result<CommitId> {
        let mut args = vec!["commit-tree", "--no-gpg-sign", "-m", message, tree.as_str()];
        args.extend(parents.iter().flat_map(|parent| ["-p", parent.as_str()]));
        self.run(&args).map(CommitId::new)
    }

    /// Returns a git whose commits have this date, so that the same commit always has the same id.
    pub(crate) fn with_commit_date(&self, epoch_seconds: i64) -> Self {
        let date = format!("@{epoch_seconds} +0000");
        self.clone().env("GIT_AUTHOR_DATE", &date).env("GIT_COMMITTER_DATE", &date)
    }

    /// Makes a commit on top of `base` that adds one file. No checkout and no branch changes.
    pub(crate) fn commit_new_file(
        &self,
        base: &CommitId,
        path: &str,
        content: &str,
        message: &str,
    ) -> Result<CommitId> {
        let store = ["hash-object", "-w", "--stdin", "--path", path];
        let blob = text(&self.feed(&store, content.as_bytes())?);
        let tree = self.in_temporary_index(base.as_str(), |git| {
            git.run(&["update-index", "--add", "--cacheinfo", "100644", blob.trim(), path])?;
            git.write_tree()
        })?;
        self.commit_tree(&tree, &[base], message)
    }

    /// Commits these files, and nothing else that the user has staged. Git must know each file.
    /// The user's hooks and signing apply.
    pub(crate) fn commit_paths(&self, paths: &[String], message: &str) -> Result<()> {
        self.run_on_paths(&["commit", "--only", "--message", message], paths)
    }

    /// Makes the folder a repository with one commit of all its files. `settings` have the form
    /// `name=value`, and hold for these commands only.
    pub(crate) fn init_with_commit(&self, settings: &[&str], message: &str) -> Result<()> {
        let settings: Vec<&str> = settings.iter().flat_map(|setting| ["-c", setting]).collect();
        for command in [&["init", "-q"][..], &["add", "-f", "."], &["commit", "-q", "-m", message]]
        {
            self.run(&[&settings, command].concat())?;
        }
        Ok(())
    }
}
