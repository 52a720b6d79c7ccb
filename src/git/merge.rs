//! Merges two commits without touching any file, index or branch.

use std::collections::BTreeSet;

use super::command::{fields, text};
use super::{Error, Git, Result, TreeEntry, TreeId};

/// Git's exit status for an option that it does not know.
const USAGE_ERROR: i32 = 129;

pub(crate) struct TreeMerge {
    /// After a conflict, the text files in this tree have conflict markers.
    pub tree: TreeId,
    pub is_clean: bool,
    /// Each version of each path that has a conflict.
    pub versions: Vec<ConflictVersion>,
}

pub(crate) struct ConflictVersion {
    pub raw_path: Vec<u8>,
    pub side: ConflictSide,
    pub entry: TreeEntry,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ConflictSide {
    Base,
    Ours,
    Theirs,
}

impl TreeMerge {
    /// Lists the paths that have a conflict, sorted.
    pub(crate) fn conflicts(&self) -> Vec<String> {
        let paths = self.versions.iter().map(|version| text(&version.raw_path));
        paths.collect::<BTreeSet<_>>().into_iter().collect()
    }
}

impl Git {
    /// Merges two revisions, and follows renames. The conflict markers show the names given here.
    pub(crate) fn merge(&self, ours: &str, theirs: &str) -> Result<TreeMerge> {
        let args = ["merge-tree", "--write-tree", "-z", "--no-messages", ours, theirs];
        let output = self.output(&args)?;
        let mut fields = fields(&output.stdout);
        match (output.status.code(), fields.next()) {
            (Some(0 | 1), Some(tree)) => Ok(TreeMerge {
                tree: TreeId::new(text(tree)),
                is_clean: output.status.success(),
                versions: fields.filter_map(parse_version).collect(),
            }),
            (Some(USAGE_ERROR), _) => Err(Error::TooOldToMerge),
            _ => Err(self.failure(&args, &output)),
        }
    }
}

/// Parses `<mode> <id> <stage>\t<path>`.
fn parse_version(line: &[u8]) -> Option<ConflictVersion> {
    let tab = line.iter().position(|byte| *byte == b'\t')?;
    let header = text(&line[..tab]);
    let mut words = header.split(' ');
    let entry = TreeEntry::parse(words.next()?, words.next()?)?;
    let side = match words.next()? {
        "1" => ConflictSide::Base,
        "2" => ConflictSide::Ours,
        _ => ConflictSide::Theirs,
    };
    Some(ConflictVersion { raw_path: line[tab + 1..].to_owned(), side, entry })
}
