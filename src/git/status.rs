//! What a worktree holds that is not committed.

use super::command::fields;
use super::{Git, Result};

const STATUS: [&str; 5] = ["status", "--porcelain", "-z", "--no-renames", "-unormal"];

/// A changed, deleted or new file. A new folder counts as one change, and its path ends with `/`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct UncommittedChange {
    pub path: String,
    pub is_untracked: bool,
}

impl Git {
    pub(crate) fn uncommitted_changes(&self) -> Result<Vec<UncommittedChange>> {
        let lines = self.paths(&STATUS)?;
        let entries = lines.iter().filter_map(|line| line.split_at_checked(3));
        let changes = entries.map(|(state, path)| UncommittedChange {
            path: path.to_owned(),
            is_untracked: state == "?? ",
        });
        Ok(changes.collect())
    }

    /// Returns whether `git status` shows a change that is not in the folder `excluded`.
    pub(crate) fn has_changes_outside(&self, excluded: &str) -> Result<bool> {
        Ok(!self.run(&["status", "--porcelain", "--", ".", &format!(":!{excluded}")])?.is_empty())
    }

    /// Lists the files and folders that match an ignore rule, without what those folders hold.
    pub(crate) fn paths_matching_ignore_rules(&self) -> Result<Vec<String>> {
        let lines = self.paths(&[&STATUS[..], &["--ignored=matching"]].concat())?;
        let paths = lines.iter().filter_map(|line| line.strip_prefix("!! "));
        Ok(paths.map(|path| path.trim_end_matches('/').to_owned()).collect())
    }

    /// Returns whether a submodule has changed or untracked files.
    pub(crate) fn has_changes_in_submodules(&self) -> Result<bool> {
        let args = ["status", "--porcelain=v2", "-z", "--no-renames", "--ignore-submodules=none"];
        // In `1 .M S.MU`, S marks a submodule, M its modified files and U its untracked files.
        let has_changes = |line: &[u8]| match line {
            [b'1', _, _, _, _, b'S', _, modified, untracked, ..] => {
                *modified != b'.' || *untracked != b'.'
            }
            _ => false,
        };
        Ok(fields(&self.bytes(&args)?).any(has_changes))
    }
}
