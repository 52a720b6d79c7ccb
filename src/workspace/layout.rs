//! Where a worktree, its artifacts and the state of orca-flow are.

use std::path::{Path, PathBuf};

use super::{Result, disk};
use crate::git::{Git, GitDirs};
use crate::platform;
use crate::util::error::UserError;
use crate::util::{files, paths};

/// Outside git, the state folder has this name and is inside the artifacts folder.
pub(super) const STATE_OUTSIDE_GIT: &str = ".orca-flow";

/// A git worktree, or a plain folder, that runs work in.
#[derive(Clone, Debug)]
pub struct Workspace {
    root: PathBuf,
    artifacts_dir: String,
    repo: Option<GitDirs>,
}

impl Workspace {
    /// Returns the worktree that holds `dir`, or `dir` itself outside git. Changes nothing.
    pub fn discover(dir: impl AsRef<Path>, artifacts_dir: &str) -> Result<Self> {
        let dir = canonicalize(dir.as_ref())?;
        let mut workspace = Self { root: dir, artifacts_dir: String::new(), repo: None }
            .with_artifacts_dir(artifacts_dir)?;
        if checkout_of(&workspace.root).is_some()
            && let Some((root, dirs)) = workspace.git().find_worktree_root()?
        {
            workspace.root = root;
            workspace.repo = Some(dirs);
        }
        Ok(workspace)
    }

    pub(crate) fn with_artifacts_dir(&self, artifacts_dir: &str) -> Result<Self> {
        let artifacts_dir = paths::inside(artifacts_dir).map_err(|_| not_inside(artifacts_dir))?;
        Ok(Self { artifacts_dir, ..self.clone() })
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    /// Returns the folder relative to the root, with `/` separators.
    pub(crate) fn artifacts_dir(&self) -> &str {
        &self.artifacts_dir
    }

    pub(crate) fn artifacts_path(&self) -> PathBuf {
        self.artifacts_dir.split('/').fold(self.root.clone(), |path, part| path.join(part))
    }

    pub(crate) fn is_git(&self) -> bool {
        self.repo.is_some()
    }

    /// Returns whether this is a worktree that `git worktree add` made.
    pub fn is_linked(&self) -> bool {
        self.repo.as_ref().is_some_and(|repo| repo.own != repo.common)
    }

    /// Returns the repository's main checkout, or this worktree if the repository has none.
    pub fn main_checkout(&self) -> &Path {
        self.repo.as_ref().and_then(GitDirs::main_checkout).unwrap_or(&self.root)
    }

    /// Returns the folders that a commit here writes to.
    pub(crate) fn git_dirs(&self) -> Vec<PathBuf> {
        let dirs = self.repo.iter().flat_map(|repo| [repo.own.clone(), repo.common.clone()]);
        dirs.take(if self.is_linked() { 2 } else { 1 }).collect()
    }

    /// Returns the user's git, run at the root.
    pub fn git(&self) -> Git {
        Git::new(&self.root)
    }

    pub(crate) fn branch(&self) -> Option<String> {
        if self.is_git() { self.git().current_branch() } else { None }
    }

    /// Returns the folder that holds the runs of every worktree. `git clean` does not delete it.
    pub(crate) fn state_dir(&self) -> PathBuf {
        match &self.repo {
            Some(repo) => repo.common.join("orca-flow"),
            None => self.artifacts_path().join(STATE_OUTSIDE_GIT),
        }
    }

    /// Returns this worktree's own folder in [`Workspace::state_dir`].
    pub(crate) fn private_dir(&self) -> PathBuf {
        self.private_dir_of(&self.root)
    }

    pub(super) fn private_dir_of(&self, root: &Path) -> PathBuf {
        let digest = files::digest(root.as_os_str().as_encoded_bytes()).unwrap_or_default();
        self.state_dir().join("worktrees").join(digest.get(..16).unwrap_or_default())
    }

    pub(super) fn repo(&self) -> Result<&GitDirs> {
        self.repo.as_ref().ok_or_else(|| self.needs_git().into())
    }

    pub(super) fn needs_git(&self) -> UserError {
        let root = self.root.display();
        UserError::new(format!("this needs git, and {root} is not in a repository"))
    }

    /// Creates the state folders and the artifacts folder, which ignores itself in git.
    pub fn prepare(&self) -> Result<()> {
        self.prepare_artifacts()?;
        self.prepare_state()
    }

    pub(super) fn prepare_state(&self) -> Result<()> {
        if !self.is_git() {
            self.prepare_artifacts()?;
        }
        let folder = self.private_dir();
        platform::create_private_dir(&folder).map_err(|cause| error_about(&folder, cause).into())
    }

    pub(super) fn prepare_artifacts(&self) -> Result<()> {
        let folder = self.artifacts_path();
        self.check_is_inside(&folder)?;
        fs_err::create_dir_all(&folder)?;
        let ignore_file = folder.join(".gitignore");
        if !disk::exists(&ignore_file) {
            files::write_atomic(&ignore_file, "*\n")?;
        }
        Ok(())
    }

    /// Refuses a `path` that a symbolic link takes out of the worktree.
    pub(super) fn check_is_inside(&self, path: &Path) -> Result<()> {
        let error = if !self.root.is_dir() {
            UserError::new(format!("the worktree {} is gone", self.root.display()))
        } else if let Ok(Some(_)) = paths::real_path_inside(&self.root, path) {
            return Ok(());
        } else {
            let link = path.ancestors().find(|part| disk::exists(part)).unwrap_or(path).display();
            UserError::new(format!("{link} leads out of the worktree through a link"))
                .hint("remove the link or change artifactsDir")
        };
        Err(error.into())
    }
}

/// Returns the nearest folder, from `dir` upwards, that looks like a checkout.
pub(super) fn checkout_of(dir: &Path) -> Option<&Path> {
    dir.ancestors().find(|folder| disk::exists(&folder.join(".git")))
}

pub(super) fn canonicalize(path: &Path) -> Result<PathBuf> {
    Ok(dunce::canonicalize(path).map_err(|cause| error_about(path, cause))?)
}

/// Names the file in an error that does not come from `fs_err`.
pub(super) fn error_about(path: &Path, cause: std::io::Error) -> UserError {
    UserError::new(path.display().to_string()).caused_by(UserError::from(cause))
}

pub(super) fn not_inside(path: &str) -> UserError {
    UserError::new(format!("{path:?} must be a relative path that stays in the worktree"))
}
