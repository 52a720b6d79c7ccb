//! The checkout as the checks see it: trees, and how they differ.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::markdown::inline;
use super::{Result, Stop};
use crate::git::Git;
use crate::platform;
use crate::workspace::{self, Checkpoints, DiffStyle, RunDir, Workspace};

/// The id of a git tree.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tree(String);

impl Tree {
    pub fn short(&self) -> &str {
        short(&self.0)
    }
}

/// A git id as it is shown.
pub fn short(id: &str) -> &str {
    id.get(..12).unwrap_or(id)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    Added,
    Changed,
    Deleted,
}

#[derive(Debug)]
pub struct Change {
    pub path: String,
    pub status: Status,
}

impl Change {
    /// A sentence on how to bring the file back to what it is in `tree`.
    pub fn undo(&self, tree: &Tree) -> String {
        if self.status == Status::Added {
            return "Delete it.".into();
        }
        let source = format!("--source={}", tree.short());
        let restore = platform::command_line(["git", "restore", &source, "--", &self.path]);
        format!("Put it back with {}.", inline(&restore))
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} was {}", inline(&self.path), format!("{:?}", self.status).to_lowercase())
    }
}

impl From<crate::git::Error> for Stop {
    fn from(error: crate::git::Error) -> Self {
        Self::Refused(error.to_string())
    }
}

impl From<workspace::Error> for Stop {
    fn from(error: workspace::Error) -> Self {
        Self::Refused(error.to_string())
    }
}

pub struct Repo {
    pub root: PathBuf,
    pub workspace: Workspace,
    pub git: Git,
    trees: Checkpoints,
}

impl Repo {
    /// `scratch` is a private folder for passing files.
    pub fn open(workspace: Workspace, scratch: &Path) -> Result<Self> {
        let scratch = RunDir { id: "checks".into(), path: scratch.to_owned() };
        Ok(Self {
            root: workspace.root().to_owned(),
            git: workspace.git().env("GIT_TERMINAL_PROMPT", "0"),
            trees: Checkpoints::open(&workspace, &scratch, [])?,
            workspace,
        })
    }

    /// The checkout as it is now, without artifacts and ignored files.
    pub fn tree(&self) -> Result<Tree> {
        Ok(Tree(self.trees.present_tree(None)?.to_string()))
    }

    pub fn tree_of(&self, revision: &str) -> Result<Tree> {
        self.resolve(revision, "tree").map(Tree)
    }

    pub fn commit_of(&self, revision: &str) -> Result<String> {
        self.resolve(revision, "commit")
    }

    fn resolve(&self, revision: &str, kind: &str) -> Result<String> {
        let name = format!("{revision}^{{{kind}}}");
        self.git.run(&["rev-parse", "--verify", "--end-of-options", &name]).map_err(|_| {
            Stop::Refused(format!("{} is no commit of this repository", inline(revision)))
        })
    }

    pub fn changes(&self, before: &Tree, after: &Tree) -> Result<Vec<Change>> {
        if before == after {
            return Ok(Vec::new());
        }
        let args = ["diff-tree", "-r", "-z", "--no-renames", "--name-status", &before.0, &after.0];
        let listing = self.git.run(&args)?;
        let fields: Vec<&str> = listing.split_terminator('\0').collect();
        let change = |[letter, path]: &[&str; 2]| {
            let status = match *letter {
                "A" => Status::Added,
                "D" => Status::Deleted,
                _ => Status::Changed,
            };
            Change { path: (*path).to_owned(), status }
        };
        Ok(fields.as_chunks().0.iter().map(change).collect())
    }

    pub fn patch(&self, before: &Tree, after: &Tree) -> Result<Vec<u8>> {
        let mut patch = Vec::new();
        self.trees.diff(&before.0, &after.0, DiffStyle::Readable, &mut patch)?;
        Ok(patch)
    }

    pub fn files(&self, tree: &Tree) -> Result<Vec<String>> {
        let listing = self.git.run(&["ls-tree", "-r", "-z", "--name-only", &tree.0])?;
        Ok(listing.split_terminator('\0').map(str::to_owned).collect())
    }

    /// A file's text in `tree`, if it is there.
    pub fn show(&self, tree: &Tree, path: &str) -> Option<String> {
        self.git.run(&["cat-file", "blob", &format!("{}:{path}", tree.0)]).ok()
    }

    /// Writes `tree` into the empty `folder`, with `paths` as they are in `donor`.
    pub fn export(
        &self,
        tree: &Tree,
        (donor, paths): (&Tree, &[String]),
        folder: &Path,
    ) -> Result<()> {
        let index = folder.join(".orca-flow-index");
        let git = self.git.clone().env("GIT_INDEX_FILE", &index);
        git.run(&["read-tree", &tree.0])?;
        if !paths.is_empty() {
            on_paths(&git, &["reset", "-q", &donor.0], paths)?;
        }
        git.run(&["checkout-index", "-a", &format!("--prefix={}/", folder.display())])?;
        std::fs::remove_file(&index).map_err(Stop::at(&index))
    }
}

/// Runs a git command on exactly these files, however many and however named.
pub fn on_paths(git: &Git, args: &[&str], paths: &[String]) -> crate::git::Result<()> {
    let list: String = paths.iter().map(|path| format!(":(literal){path}\0")).collect();
    let args = [args, &["--pathspec-from-file=-", "--pathspec-file-nul"]].concat();
    git.feed(&args, list.as_bytes()).map(drop)
}
