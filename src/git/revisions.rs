//! Turns names into commits and trees, and searches the history.

use super::{CommitId, Git, Result, TreeId};

/// Prints each commit as `<id> <subject>`.
const LOG: [&str; 5] =
    ["--literal-pathspecs", "log", "HEAD", "--no-show-signature", "--format=%H %s"];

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
    pub(crate) fn descendant_of(&self, a: &CommitId, b: &CommitId) -> Result<Option<CommitId>> {
        let tips = self.lines(&["merge-base", "--independent", a.as_str(), b.as_str()])?;
        Ok(if let [only] = &tips[..] { Some(CommitId::new(only)) } else { None })
    }

    pub(crate) fn last_subject(&self) -> Result<String> {
        self.run(&["log", "-1", "--format=%s"])
    }

    /// Returns `<id> <subject>` of the 20 newest commits whose message matches the extended regex.
    pub(crate) fn commits_matching(&self, pattern: &str) -> Result<Vec<String>> {
        let filter = ["-n", "20", "-E", &format!("--grep={pattern}"), "--"];
        self.lines(&[&LOG[..], &filter].concat())
    }

    /// Returns `<id> <subject>` of the 10 newest commits that changed one of `paths` after a date.
    pub(crate) fn commits_changing(&self, paths: &[&str], since: &str) -> Result<Vec<String>> {
        let filter = ["-n", "10", &format!("--since={since}"), "--"];
        self.lines(&[&LOG[..], &filter, paths].concat())
    }

    /// Lists the files that match `pathspecs` and that unpushed commits add or change.
    pub(crate) fn files_in_unpushed_commits(&self, pathspecs: &[&str]) -> Result<Vec<String>> {
        let log = ["log", "--format=", "--name-only", "--diff-filter=d"];
        self.lines(&[&log[..], &["HEAD", "--not", "--remotes", "--"], pathspecs].concat())
    }

    /// Counts the commits of HEAD that are on no local or remote branch other than `branch` and
    /// `remote`, which has the form `origin/name`.
    pub(crate) fn count_commits_only_on(&self, branch: &str, remote: Option<&str>) -> Result<u64> {
        let local = format!("--exclude={branch}");
        let remote = remote.map(|name| format!("--exclude={name}"));
        let mut args = vec!["rev-list", "--count", "HEAD", "--not", &local, "--branches"];
        args.extend(remote.as_deref().into_iter().chain(["--remotes"]));
        Ok(self.run(&args)?.parse().unwrap_or(u64::MAX))
    }
}
