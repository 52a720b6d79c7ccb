//! Where a check works: the checkout, the artifacts, and the records that agents do not write.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::repo::{Repo, Tree};
use super::{Result, Stop};
use crate::platform;
use crate::util::files;
use crate::workspace::Workspace;

/// The folder of records, in a run's folder or in the worktree's private one.
pub(super) const RECORDS: &str = "checks";
const DEFAULT_ARTIFACTS: &str = ".orca/artifacts";

/// The largest contract, review or checklist.
const MAX_DOCUMENT: u64 = 1 << 20;

/// What a run tells its steps. A check that is used alone has defaults for all of it.
#[derive(Clone, Debug, Default)]
pub struct Setting {
    pub artifacts: Option<PathBuf>,
    pub run_dir: Option<PathBuf>,
    /// The tree or commit that the work began on.
    pub base: Option<String>,
    pub base_commit: Option<String>,
    pub objective_file: Option<PathBuf>,
    pub step: Option<String>,
    /// How long one test command may take.
    pub command_limit: Duration,
}

pub struct Context {
    pub(super) repo: Repo,
    pub(super) artifacts: PathBuf,
    pub(super) records: PathBuf,
    pub(super) setting: Setting,
}

impl Context {
    pub fn open(cwd: &Path, mut setting: Setting) -> Result<Self> {
        let mut workspace = Workspace::discover(cwd, DEFAULT_ARTIFACTS)?;
        if !workspace.is_git() {
            let root = workspace.root().display();
            return Err(Stop::Refused(format!("{root} is not in a git repository. Run: git init")));
        }
        if let Some(folder) = &setting.artifacts {
            let folder = dunce::canonicalize(folder).unwrap_or_else(|_| folder.clone());
            let inside = folder.strip_prefix(workspace.root()).unwrap_or(&folder);
            workspace = workspace.with_artifacts_dir(&inside.to_string_lossy())?;
        }
        let home =
            setting.run_dir.as_ref().map_or_else(|| workspace.private_dir(), |r| cwd.join(r));
        let records = home.join(RECORDS);
        super::previous_run::inherit(&workspace, &mut setting, &records)?;
        platform::create_private_dir(&records).map_err(Stop::at(&records))?;
        let artifacts = workspace.artifacts_path();
        Ok(Self { repo: Repo::open(workspace, &records)?, artifacts, records, setting })
    }

    /// The context of this worktree's last run, unless checks were made by hand since.
    pub fn of_last_run(&self) -> Result<Self> {
        let changed = |path: PathBuf| path.metadata().and_then(|file| file.modified()).ok();
        let by_hand = ["contract.json", "review.json"].map(|name| changed(self.records.join(name)));
        let by_hand = by_hand.into_iter().max().flatten();
        let run = self.repo.workspace.current_run().filter(|_| self.setting.run_dir.is_none());
        let mut setting = self.setting.clone();
        if let Some(run) = run.filter(|run| changed(run.journal()) > by_hand) {
            setting
                .artifacts
                .get_or_insert(self.repo.workspace.workspace_of(&run)?.artifacts_path());
            setting.objective_file.get_or_insert(run.path.join("objective.md"));
            // What was uncommitted before the run is the user's, and no part of its work.
            setting.base = setting
                .base
                .or_else(|| Some(super::previous_run::start_of(&run)?.base.tree?.to_string()));
            setting.run_dir = Some(run.path);
        }
        Self::open(&self.repo.root, setting)
    }

    /// The file that was named, or else the artifact `name`.
    pub fn document(&self, named: Option<PathBuf>, name: &str) -> PathBuf {
        named.unwrap_or_else(|| self.artifacts.join(name))
    }

    /// The tree that the work began on.
    pub(super) fn base(&self) -> Result<Tree> {
        self.repo.tree_of(self.setting.base.as_deref().unwrap_or("HEAD"))
    }

    pub(super) fn objective(&self) -> Result<Option<String>> {
        let read = |path| files::read_text_file(path, 2 * MAX_DOCUMENT).map_err(Stop::at(path));
        self.setting.objective_file.as_deref().map(read).transpose()
    }

    pub(super) fn load<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let path = self.records.join(name);
        match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => {
                serde_json::from_slice(&read.map_err(Stop::at(&path))?).map_err(Stop::at(&path))
            }
        }
    }

    pub(super) fn save(&self, name: &str, record: &impl Serialize) -> Result<()> {
        let path = self.records.join(name);
        write(&path, serde_json::to_vec_pretty(record).map_err(Stop::at(&path))?)
    }

    pub(super) fn write_artifact(&self, name: &str, content: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.artifacts_folder()?.join(name);
        write(&path, content)?;
        Ok(path)
    }

    /// The artifacts folder. One that a check has to make ignores itself, as a run's does.
    pub(super) fn artifacts_folder(&self) -> Result<&Path> {
        if !self.artifacts.exists() {
            write(&self.artifacts.join(".gitignore"), "*\n")?;
        }
        Ok(&self.artifacts)
    }
}

/// Reads what an agent or a person wrote. A file that is missing or unreadable is their fault.
pub(super) fn read_document(path: &Path) -> Result<String> {
    let text = files::read_text_file(path, MAX_DOCUMENT)
        .map_err(|error| Stop::Failed(format!("cannot read {}: {error}", path.display())))?;
    // Pasted text brings these along, and they would break a command or a heading unseen.
    Ok(crate::util::term::plain(
        &text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " "),
    ))
}

pub(super) fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    path.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| files::write_atomic(path, content))
        .map_err(Stop::at(path))
}
