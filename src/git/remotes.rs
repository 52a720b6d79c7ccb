//! Chooses a remote, and talks to it. See also [`Git::without_password_prompt`].

use super::{CommitId, Git, Result};

/// Returns the first of these that is among `remotes`: each `preferred` name, `origin`, and the
/// only remote. Returns `None` if that leaves no remote or several.
pub(crate) fn choose_remote<'a>(
    remotes: &[String],
    preferred: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    if let [only] = remotes {
        return Some(only.clone());
    }
    let mut names = preferred.into_iter().chain(["origin"]);
    names.find(|name| remotes.iter().any(|remote| remote == name)).map(str::to_owned)
}

impl Git {
    pub(crate) fn remotes(&self) -> Result<Vec<String>> {
        self.lines(&["remote"])
    }

    /// Returns the remote that the current branch follows.
    pub(crate) fn upstream_remote(&self) -> Result<Option<String>> {
        let lines = self.lines(&["branch", "--list", "--format=%(HEAD)%(upstream:remotename)"])?;
        let current = lines.iter().find_map(|line| line.strip_prefix('*'));
        Ok(current.filter(|name| !name.is_empty()).map(str::to_owned))
    }

    /// Lists the name and the address of each remote. An address may hold a token.
    pub(crate) fn remote_urls(&self) -> Vec<(String, String)> {
        // The command fails if there is no remote.
        let text = self.run(&["config", "--get-regexp", r"^remote\..*\.url$"]).unwrap_or_default();
        let pairs = text.lines().filter_map(|l| l.strip_prefix("remote.")?.split_once(".url "));
        pairs.map(|(name, url)| (name.into(), url.into())).collect()
    }

    pub(crate) fn remote_url(&self, remote: &str) -> Option<String> {
        self.remote_urls().into_iter().rfind(|(name, _)| name == remote).map(|(_, url)| url)
    }

    /// Lists the branches of `remote` that contain the commit, as of the last fetch.
    pub(crate) fn remote_branches_with(&self, remote: &str, id: &CommitId) -> Result<Vec<String>> {
        self.remote_branches(remote, &format!("--contains={id}"))
    }

    /// Lists the branches of `remote` whose last commit is `id`, as of the last fetch.
    pub(crate) fn remote_branches_at(&self, remote: &str, id: &CommitId) -> Result<Vec<String>> {
        self.remote_branches(remote, &format!("--points-at={id}"))
    }

    fn remote_branches(&self, remote: &str, filter: &str) -> Result<Vec<String>> {
        let prefix = format!("refs/remotes/{remote}/");
        let refs = self.lines(&["for-each-ref", "--format=%(refname)", filter, &prefix])?;
        let names = refs.iter().filter_map(|name| name.strip_prefix(&prefix));
        Ok(names.filter(|name| *name != "HEAD").map(str::to_owned).collect())
    }

    /// Asks the remote for its default branch. Fails if the remote does not answer.
    pub(crate) fn remote_default_branch(&self, remote: &str) -> Result<Option<String>> {
        let head = self.run(&["ls-remote", "--symref", remote, "HEAD"])?;
        let branch = head.strip_prefix("ref: refs/heads/").and_then(|rest| rest.split('\t').next());
        Ok(branch.map(str::to_owned))
    }

    /// Asks the remote for the last commit of a branch. Returns `None` if it has no such branch.
    pub(crate) fn remote_branch_tip(&self, remote: &str, branch: &str) -> Result<Option<CommitId>> {
        let listing = self.run(&["ls-remote", remote, &format!("refs/heads/{branch}")])?;
        Ok(listing.split_whitespace().next().map(CommitId::new))
    }

    /// Fetches one remote, or every remote for `--all`.
    pub(crate) fn fetch(&self, remote: &str) -> Result<()> {
        self.run(&["fetch", "--quiet", remote]).map(drop)
    }

    /// Pushes a branch under its own name, and makes the remote branch its upstream.
    pub(crate) fn push_branch(&self, remote: &str, branch: &str) -> Result<()> {
        // Both sides are spelled out, so that no setting can send the push to another branch.
        let refspec = format!("refs/heads/{branch}:refs/heads/{branch}");
        self.run(&["push", "--set-upstream", remote, &refspec]).map(drop)
    }

    pub(crate) fn push_commit(&self, remote: &str, commit: &CommitId, branch: &str) -> Result<()> {
        self.run(&["push", "-q", remote, &format!("{commit}:refs/heads/{branch}")]).map(drop)
    }

    pub(crate) fn delete_remote_branch(&self, remote: &str, branch: &str) -> Result<()> {
        self.run(&["push", "-q", remote, &format!(":refs/heads/{branch}")]).map(drop)
    }
}
