//! Where a worktree, its artifacts and our own state are.

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::disk;
use super::error::{At, Error, Result};
use crate::git::{self, Git};
use crate::platform;
use crate::util::files;

/// Our state folder's name inside the artifacts folder, outside git.
pub(super) const STATE_OUTSIDE_GIT: &str = ".orca-flow";

/// A git worktree, or a plain folder, that runs work in.
#[derive(Clone, Debug)]
pub struct Workspace {
    root: PathBuf,
    artifacts_dir: String,
    repo: Option<Repo>,
}

/// A worktree's own git folder, and the one that all worktrees share.
#[derive(Clone, Debug)]
pub(super) struct Repo {
    pub own: PathBuf,
    pub common: PathBuf,
}

impl Workspace {
    /// The worktree that holds `dir`, or `dir` itself outside git. Changes nothing.
    pub fn discover(dir: impl AsRef<Path>, artifacts_dir: &str) -> Result<Self> {
        let dir = dunce::canonicalize(dir.as_ref()).at(dir.as_ref())?;
        let artifacts_dir = confined(artifacts_dir)?;
        if checkout_of(&dir).is_none() {
            return Ok(Self { root: dir, artifacts_dir, repo: None });
        }
        let git = Git::new(&dir);
        let args = ["rev-parse", "--show-toplevel", "--git-dir", "--git-common-dir"];
        let output = git.output(&args)?;
        if git::text(&output.stderr).contains("not a git repository (or any") {
            return Ok(Self { root: dir, artifacts_dir, repo: None });
        }
        let listed = git::text(&git.checked(&args, output)?);
        let paths = listed.lines().map(|line| dunce::canonicalize(dir.join(line)).at(&dir));
        let [root, own, common] = paths.collect::<Result<Vec<_>>>()?.try_into().map_err(|_| {
            Error::Refused(format!("git does not say where the worktree of {} is", dir.display()))
        })?;
        Ok(Self { root, artifacts_dir, repo: Some(Repo { own, common }) })
    }

    /// The same worktree with another artifacts folder.
    pub fn with_artifacts_dir(&self, artifacts_dir: &str) -> Result<Self> {
        Ok(Self { artifacts_dir: confined(artifacts_dir)?, ..self.clone() })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Relative to the root, with `/` separators.
    pub fn artifacts_dir(&self) -> &str {
        &self.artifacts_dir
    }

    pub fn artifacts_path(&self) -> PathBuf {
        self.artifacts_dir.split('/').fold(self.root.clone(), |path, part| path.join(part))
    }

    pub fn is_git(&self) -> bool {
        self.repo.is_some()
    }

    /// Whether this is a worktree that `git worktree add` made.
    pub fn is_linked(&self) -> bool {
        self.repo.as_ref().is_some_and(|repo| repo.own != repo.common)
    }

    /// The checkout that owns the repository; this one, if there is no other to name.
    pub fn main_checkout(&self) -> &Path {
        let common = self.repo.as_ref().filter(|_| self.is_linked()).map(|repo| &repo.common);
        common.filter(|dir| dir.ends_with(".git")).and_then(|d| d.parent()).unwrap_or(&self.root)
    }

    /// The folders that a commit here writes to.
    pub fn git_dirs(&self) -> Vec<PathBuf> {
        let dirs = self.repo.iter().flat_map(|repo| [repo.own.clone(), repo.common.clone()]);
        dirs.take(if self.is_linked() { 2 } else { 1 }).collect()
    }

    /// The user's git, run at the root.
    pub fn git(&self) -> Git {
        Git::new(&self.root)
    }

    /// The branch that is checked out now.
    pub fn branch(&self) -> Option<String> {
        self.repo.as_ref()?;
        let name = self.git().run(&["symbolic-ref", "-q", "HEAD"]).ok()?;
        name.strip_prefix("refs/heads/").map(str::to_owned)
    }

    /// Holds the runs of every worktree, out of the reach of `git clean`.
    pub fn state_dir(&self) -> PathBuf {
        match &self.repo {
            Some(repo) => repo.common.join("orca-flow"),
            None => self.artifacts_path().join(STATE_OUTSIDE_GIT),
        }
    }

    /// This worktree's own folder in [`Workspace::state_dir`].
    pub fn private_dir(&self) -> PathBuf {
        self.private_dir_of(&self.root)
    }

    pub(super) fn private_dir_of(&self, root: &Path) -> PathBuf {
        let digest = files::digest(root.as_os_str().as_encoded_bytes()).unwrap_or_default();
        self.state_dir().join("worktrees").join(digest.get(..16).unwrap_or_default())
    }

    pub(super) fn repo(&self) -> Result<&Repo> {
        self.repo.as_ref().ok_or_else(|| {
            let root = self.root.display();
            Error::Refused(format!("this needs git, and {root} is not in a repository"))
        })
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
        let private = self.private_dir();
        platform::create_private_dir(&private).at(&private)
    }

    pub(super) fn prepare_artifacts(&self) -> Result<()> {
        let folder = self.artifacts_path();
        stays_inside(&self.root, &folder)?;
        fs::create_dir_all(&folder).at(&folder)?;
        let ignore = folder.join(".gitignore");
        if disk::exists(&ignore) { Ok(()) } else { files::write_atomic(&ignore, "*\n").at(&ignore) }
    }
}

/// The nearest folder, from `dir` upwards, that looks like a checkout.
pub(super) fn checkout_of(dir: &Path) -> Option<&Path> {
    dir.ancestors().find(|folder| disk::exists(&folder.join(".git")))
}

/// Refuses a `path` that a symbolic link takes out of `root`.
pub(super) fn stays_inside(root: &Path, path: &Path) -> Result<()> {
    if !root.is_dir() {
        return Err(Error::Refused(format!("the worktree {} is gone", root.display())));
    }
    let present = path.ancestors().find(|part| disk::exists(part)).unwrap_or(root);
    if dunce::canonicalize(present).is_ok_and(|real| real.starts_with(root)) {
        return Ok(());
    }
    Err(Error::Refused(format!(
        "{} leads out of the worktree through a link; remove the link or change artifactsDir",
        present.display()
    )))
}

/// `path` without its `.` parts, if it names something below the folder that it is relative to.
pub(super) fn confined(path: &str) -> Result<String> {
    let parts: PathBuf = Path::new(path).components().filter(|c| *c != Component::CurDir).collect();
    let below = parts.components().all(|part| matches!(part, Component::Normal(_)));
    disk::slashed(&parts).filter(|path| below && !path.is_empty()).ok_or_else(|| {
        Error::Refused(format!("{path:?} must be a relative path that stays in the worktree"))
    })
}
