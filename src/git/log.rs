//! Searches the history of the commit that is checked out.

use super::{Git, Result};

/// Prints each commit as `<id> <subject>`.
const LOG: [&str; 5] =
    ["--literal-pathspecs", "log", "HEAD", "--no-show-signature", "--format=%H %s"];

impl Git {
    /// Returns the subject of the last commit.
    pub(crate) fn last_subject(&self) -> Result<String> {
        self.run(&["log", "-1", "--format=%s"])
    }

    /// Returns `<id> <subject>` of the newest commits whose message matches the extended regular
    /// expression.
    pub(crate) fn commits_matching(&self, pattern: &str, limit: usize) -> Result<Vec<String>> {
        let filter = ["-n", &limit.to_string(), "-E", &format!("--grep={pattern}"), "--"];
        self.lines(&[&LOG[..], &filter].concat())
    }

    /// Returns `<id> <subject>` of the newest commits that changed one of `paths` after a date.
    pub(crate) fn commits_changing(
        &self,
        paths: &[&str],
        since: &str,
        limit: usize,
    ) -> Result<Vec<String>> {
        let filter = ["-n", &limit.to_string(), &format!("--since={since}"), "--"];
        self.lines(&[&LOG[..], &filter, paths].concat())
    }

    /// Lists the files that match `pathspecs` and that unpushed commits add or change.
    pub(crate) fn files_in_unpushed_commits(&self, pathspecs: &[&str]) -> Result<Vec<String>> {
        let log = ["log", "--format=", "--name-only", "--diff-filter=d"];
        self.lines(&[&log[..], &["HEAD", "--not", "--remotes", "--"], pathspecs].concat())
    }

    /// Counts the commits of HEAD that are on no local or remote branch other than `branch` and
    /// `remote_branch`, which has the form `origin/name`.
    pub(crate) fn count_commits_only_on(
        &self,
        branch: &str,
        remote_branch: Option<&str>,
    ) -> Result<u64> {
        let mut args = ["rev-list", "--count", "HEAD", "--not"].map(String::from).to_vec();
        args.extend([format!("--exclude={branch}"), "--branches".into()]);
        args.extend(remote_branch.map(|name| format!("--exclude={name}")));
        args.push("--remotes".into());
        Ok(self.run(&args)?.parse().unwrap_or(u64::MAX))
    }
}
