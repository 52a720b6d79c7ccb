//! What a check works on: the checkout, the artifacts, and the records, which agents do not write.

use std::fmt::Display;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use fs_err as fs;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::repo::Repo;
use super::{CheckError, Result, cannot_run, contract, failed, previous_run, review};
use crate::git::{CommitId, TreeId};
use crate::platform;
use crate::util::{files, term};
use crate::workspace::Workspace;

/// The name of the records folder, in a run's folder or in the worktree's private folder.
pub(super) const RECORDS: &str = "checks";
const DEFAULT_ARTIFACTS: &str = ".orca/artifacts";
/// The size in bytes of the largest contract, review or checklist.
const MAX_DOCUMENT: u64 = 1 << 20;

/// What a run tells its steps. Outside a run, a check has a default for each field.
#[derive(Clone, Debug, Default)]
pub(crate) struct CheckSettings {
    pub artifacts: Option<PathBuf>,
    pub run_dir: Option<PathBuf>,
    /// The revision that the work began on.
    pub base: Option<String>,
    pub base_commit: Option<CommitId>,
    pub objective_file: Option<PathBuf>,
    pub step: Option<String>,
    /// How long one test command may take.
    pub test_timeout: Duration,
}

pub(crate) struct Context {
    pub(super) repo: Repo,
    pub(super) artifacts: PathBuf,
    pub(super) records: PathBuf,
    pub(super) settings: CheckSettings,
    has_changed: AtomicBool,
}

impl Context {
    pub(crate) fn open(cwd: &Path, mut settings: CheckSettings) -> Result<Self> {
        let mut workspace = Workspace::discover(cwd, DEFAULT_ARTIFACTS)?;
        if !workspace.is_git() {
            let root = workspace.root().display();
            return Err(cannot_run(format!("{root} is not in a git repository. Run: git init")));
        }
        if let Some(folder) = &settings.artifacts {
            let folder = dunce::canonicalize(folder).unwrap_or_else(|_| folder.clone());
            let relative = folder.strip_prefix(workspace.root()).unwrap_or(&folder);
            workspace = workspace.with_artifacts_dir(&relative.to_string_lossy())?;
        }
        let records = match &settings.run_dir {
            Some(run_dir) => cwd.join(run_dir).join(RECORDS),
            None => workspace.private_dir().join(RECORDS),
        };
        previous_run::inherit(&workspace, &mut settings, &records)?;
        platform::create_private_dir(&records).map_err(|error| unusable(&records, error))?;
        let artifacts = workspace.artifacts_path();
        let repo = Repo::open(workspace, &records)?;
        Ok(Self { repo, artifacts, records, settings, has_changed: false.into() })
    }

    /// Switches to the records of this worktree's last run, unless a person has run checks since.
    pub(super) fn switch_to_last_run(&mut self) -> Result<()> {
        let checked_by_hand = [contract::FILE, review::FILE].map(|name| self.records.join(name));
        let checked_by_hand = checked_by_hand.iter().filter_map(|file| modified(file)).max();
        let (workspace, mut settings) = (&self.repo.workspace, self.settings.clone());
        if settings.run_dir.is_none()
            && let Some(run) = workspace.current_run()
            && modified(&run.journal()) > checked_by_hand
        {
            settings.artifacts.get_or_insert(workspace.workspace_of(&run)?.artifacts_path());
            settings.objective_file.get_or_insert(run.path.join("objective.md"));
            // Changes that were uncommitted before the run are the user's, and not the run's work.
            let run_base = || Some(previous_run::start_of(&run)?.base.tree?.to_string());
            settings.base = settings.base.or_else(run_base);
            settings.run_dir = Some(run.path);
        }
        *self = Self::open(&self.repo.root, settings)?;
        Ok(())
    }

    /// Returns whether the check has changed a record, a file, a branch or anything on GitHub.
    pub(crate) fn has_changed_something(&self) -> bool {
        self.has_changed.load(Ordering::Relaxed)
    }

    /// Notes a change, so that a later error is not reported as if nothing had happened.
    pub(super) fn note_change(&self) {
        self.has_changed.store(true, Ordering::Relaxed);
    }

    /// Returns the file that the user named, or else the artifact `default_name`.
    pub(super) fn document(&self, named: Option<PathBuf>, default_name: &str) -> PathBuf {
        named.unwrap_or_else(|| self.artifacts.join(default_name))
    }

    /// Returns the tree that the work began on.
    pub(super) fn base(&self) -> Result<TreeId> {
        self.repo.tree_of(self.settings.base.as_deref().unwrap_or("HEAD"))
    }

    /// Returns the run's objective, or an empty text if there is none.
    pub(super) fn objective(&self) -> Result<String> {
        let Some(path) = &self.settings.objective_file else { return Ok(String::new()) };
        Ok(files::read_text_file(path, 2 * MAX_DOCUMENT)?)
    }

    pub(super) fn load<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let path = self.records.join(name);
        match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            bytes => serde_json::from_slice(&bytes?).map_err(|error| unusable(&path, error)),
        }
    }

    pub(super) fn save(&self, name: &str, record: &impl Serialize) -> Result<()> {
        let path = self.records.join(name);
        self.write(&path, &serde_json::to_vec_pretty(record).map_err(cannot_run)?)
    }

    pub(super) fn write_artifact(&self, name: &str, content: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.artifacts_folder()?.join(name);
        self.write(&path, content.as_ref())?;
        Ok(path)
    }

    /// Returns the artifacts folder. If the folder is missing, creates it and has git ignore it.
    pub(super) fn artifacts_folder(&self) -> Result<&Path> {
        if !self.artifacts.exists() {
            fs::create_dir_all(&self.artifacts)?;
            self.write(&self.artifacts.join(".gitignore"), b"*\n")?;
        }
        Ok(&self.artifacts)
    }

    fn write(&self, path: &Path, content: &[u8]) -> Result<()> {
        let is_same = fs::read(path).is_ok_and(|old| old == content);
        files::write_atomic(path, content)?;
        if !is_same {
            self.note_change();
        }
        Ok(())
    }
}

/// Reads a file that an agent or a person wrote. A missing or unreadable file is their fault.
pub(super) fn read_document(path: &Path) -> Result<String> {
    let text = files::read_text_file(path, MAX_DOCUMENT).map_err(failed)?;
    // Pasted text often has these invisible characters, which would break a command or a heading.
    Ok(term::plain(&text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " ")))
}

/// Does the same as [`read_document`], but treats a missing file as empty.
pub(super) fn read_optional_document(path: &Path) -> Result<String> {
    if path.exists() { read_document(path) } else { Ok(String::new()) }
}

pub(super) fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}

/// Describes a problem with a file, for a `problem` that does not name the file itself.
pub(super) fn unusable(path: &Path, problem: impl Display) -> CheckError {
    cannot_run(format!("{}: {problem}", path.display()))
}
