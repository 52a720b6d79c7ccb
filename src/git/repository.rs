//! A repository's checkouts, its own folders and its settings, and the version of git.

use std::io;
use std::path::{Path, PathBuf};

use fs_err as fs;

use super::command::text;
use super::{CommitId, Git, Result};

/// The git folder of one worktree, and the git folder that all worktrees share.
#[derive(Clone, Debug)]
pub(crate) struct GitDirs {
    pub own: PathBuf,
    pub common: PathBuf,
}

impl GitDirs {
    /// Returns the main checkout if this is a linked worktree and the repository has one.
    pub(crate) fn main_checkout(&self) -> Option<&Path> {
        let has_main_checkout = self.own != self.common && self.common.ends_with(".git");
        if has_main_checkout { self.common.parent() } else { None }
    }

    /// Reads HEAD without starting git. Returns `None` if the branch has no file of its own.
    pub(crate) fn read_head(&self) -> Option<CommitId> {
        let mut head = fs::read_to_string(self.own.join("HEAD")).ok()?;
        if let Some(branch) = head.strip_prefix("ref: ") {
            head = fs::read_to_string(self.common.join(branch.trim())).ok()?;
        }
        let id = head.trim();
        let is_id = id.len() >= 40 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_id { Some(CommitId::new(id)) } else { None }
    }
}

/// Returns the git folder of the checkout at `root`, without starting git. In a linked worktree,
/// `.git` is a file that names this folder.
pub(crate) fn git_dir_of(root: &Path) -> io::Result<PathBuf> {
    let dot_git = root.join(".git");
    if dot_git.is_dir() {
        return Ok(dot_git);
    }
    Ok(root.join(fs::read_to_string(dot_git)?.trim_start_matches("gitdir:").trim()))
}

/// Returns the main checkout if `root` is a linked worktree, without starting git.
pub(crate) fn main_checkout_of(root: &Path) -> Option<PathBuf> {
    let own = git_dir_of(root).ok()?;
    let common = fs::read_to_string(own.join("commondir")).ok()?;
    let common = dunce::canonicalize(own.join(common.trim())).ok()?;
    GitDirs { own, common }.main_checkout().map(Path::to_owned)
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Worktree {
    pub path: PathBuf,
    pub branch: Option<String>,
}

impl Git {
    /// Returns a line such as `git version 2.47.3`.
    pub(crate) fn version(&self) -> Result<String> {
        self.run(&["--version"])
    }

    /// Returns the root and the git folders of the worktree, or `None` outside a repository.
    pub(crate) fn find_worktree_root(&self) -> Result<Option<(PathBuf, GitDirs)>> {
        let args = ["rev-parse", "--show-toplevel", "--git-dir", "--git-common-dir"];
        let output = self.output(&args)?;
        // A damaged repository, or a repository of another user, gives the same exit status.
        if text(&output.stderr).contains("not a git repository (or any") {
            return Ok(None);
        }
        let listing = text(&self.checked(&args, output)?);
        let paths = listing.lines().map(|line| dunce::canonicalize(self.dir().join(line)));
        let paths = paths.collect::<io::Result<Vec<_>>>().map_err(|cause| self.io_error(cause))?;
        let Ok([root, own, common]) = <[PathBuf; 3]>::try_from(paths) else {
            return Err(self.io_error(io::Error::other("git does not say where the worktree is")));
        };
        Ok(Some((root, GitDirs { own, common })))
    }

    /// Returns the file `info/exclude`, which all worktrees share, and the pattern that matches
    /// exactly `path` in that file.
    pub(crate) fn exclude_file_and_pattern(&self, path: &str) -> Result<(PathBuf, String)> {
        let answer = self.run(&["rev-parse", "--show-prefix", "--git-path", "info/exclude"])?;
        let (prefix, file) = answer.split_once('\n').unwrap_or(("", &answer));
        Ok((self.dir().join(file), format!("/{prefix}{path}")))
    }

    /// Writes a setting of this repository.
    pub(crate) fn set_config(&self, name: &str, value: &str) -> Result<()> {
        self.run(&["config", name, value]).map(drop)
    }

    /// Adds a worktree with the files of `at`, on a new branch.
    pub(crate) fn add_worktree(&self, path: &Path, at: &CommitId, branch: &str) -> Result<()> {
        let path = path.to_string_lossy();
        self.run(&["worktree", "add", "-q", "-b", branch, &path, at.as_str()]).map(drop)
    }

    /// Adds a worktree with no files and no branch. Takes over an entry that has lost its folder.
    pub(crate) fn add_empty_worktree(&self, path: &Path, at: &CommitId) -> Result<()> {
        let (path, at) = (path.to_string_lossy(), at.as_str());
        self.run(&["worktree", "add", "-qff", "--detach", "--no-checkout", &path, at]).map(drop)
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
