//! What a check works on: the checkout, the artifacts, and the records, which agents do not write.

use std::cell::Cell;
use std::convert::Infallible;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use fs_err as fs;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::repo::Repo;
use super::tool::Gh;
use super::{CheckError, Result, cannot_run, contract, failed, review};
use crate::git::{CommitId, TreeId};
use crate::journal::{self, Event, Start};
use crate::platform;
use crate::util::error::{OkOrLog, UserError};
use crate::util::{files, term};
use crate::workspace::{RunDir, Workspace};

/// The name of the records folder, in a run's folder or in the worktree's private folder.
const RECORDS: &str = "checks";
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
    pub test_timeout: Duration,
}

pub(crate) struct Context {
    pub(super) repo: Repo,
    pub(super) artifacts: PathBuf,
    pub(super) records: PathBuf,
    pub(super) settings: CheckSettings,
    has_changed: Cell<bool>,
}

/// Runs `check` on the checkout that contains `cwd`, and returns its report.
pub(crate) fn run_check(
    cwd: &Path,
    settings: CheckSettings,
    check: impl FnOnce(&mut Context) -> Result<String>,
) -> Result<String> {
    let mut context = Context::open(cwd, settings)?;
    match check(&mut context) {
        Err(CheckError { kind, error }) if context.has_changed.get() => {
            Err(CheckError { kind, error: UserError::after_changes(error) })
        }
        result => result,
    }
}

impl Context {
    fn open(cwd: &Path, mut settings: CheckSettings) -> Result<Self> {
        let mut workspace = Workspace::discover(cwd, ".orca/artifacts")?;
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
        inherit(&workspace, &mut settings, &records)?;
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
            let run_base = || Some(start_of(&run)?.base.tree?.to_string());
            settings.base = settings.base.or_else(run_base);
            settings.run_dir = Some(run.path);
        }
        *self = Self::open(&self.repo.root, settings)?;
        Ok(())
    }

    /// Notes a change to a record, a file, a branch or GitHub, so that a later error says so.
    pub(super) fn note_change(&self) {
        self.has_changed.set(true);
    }

    pub(super) fn gh(&self) -> Gh<'_> {
        Gh(&self.repo.root)
    }

    /// Returns the file that the user named, or else the artifact `default_name`.
    pub(crate) fn document(&self, named: Option<PathBuf>, default_name: &str) -> PathBuf {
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
        let Some(bytes) = files::if_found(fs::read(&path))? else { return Ok(None) };
        serde_json::from_slice(&bytes).map_err(|error| unusable(&path, error))
    }

    pub(super) fn save(&self, name: &str, record: &impl Serialize) -> Result<()> {
        let json = serde_json::to_vec_pretty(record).map_err(cannot_run)?;
        self.write(&self.records.join(name), &json)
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

/// A run with `--from` or `--only` continues earlier work. For such a run, sets the base to the tree
/// that the work began on, and copies the previous run's records to `records` if that is missing.
/// This base is not always [`Start::origin`], which also reaches back past a run that made commits.
fn inherit(workspace: &Workspace, settings: &mut CheckSettings, records: &Path) -> Result<()> {
    let is_own = |run: &RunDir| Some(&run.path) == settings.run_dir.as_ref();
    let Some(own_run) = workspace.current_run().filter(is_own) else { return Ok(()) };
    let Some(own) = start_of(&own_run).filter(continues_earlier_run) else { return Ok(()) };
    // Earlier runs may have made commits, so an unmoved HEAD does not show that nothing was done.
    settings.base_commit = None;
    let is_here = |run: &&RunDir| run.worktree().is_ok_and(|path| path == workspace.root());
    let is_same_pipeline = |start: &Start| start.plan.source.name == own.plan.source.name;
    let is_earlier = |run: &&RunDir| run.number() < own_run.number();
    for run in workspace.runs()?.iter().filter(is_earlier).filter(is_here) {
        let Some(earlier) = start_of(run).filter(is_same_pipeline) else { break };
        let earlier_records = run.path.join(RECORDS);
        if !records.exists() && earlier_records.exists() {
            copy_folder(&earlier_records, records)?;
        }
        // Anybody may have made the commits between two runs, so they do not count as this work.
        if earlier.base.head != own.base.head {
            break;
        }
        if let Some(tree) = &earlier.base.tree {
            settings.base = Some(tree.to_string());
        }
        if !continues_earlier_run(&earlier) {
            break;
        }
    }
    Ok(())
}

fn continues_earlier_run(start: &Start) -> bool {
    let overrides = &start.invocation.overrides;
    overrides.from.is_some() || !overrides.only.is_empty()
}

/// Returns the first event of a run, if its journal can be read.
fn start_of(run: &RunDir) -> Option<Start> {
    let mut start = None;
    let read = journal::replay(&run.journal(), |record| {
        if let Event::Started(first) = record.event {
            start = Some(*first);
        }
        Ok::<_, Infallible>(())
    });
    read.ok_or_log().and(start)
}

fn copy_folder(from: &Path, to: &Path) -> std::io::Result<()> {
    for entry in walkdir::WalkDir::new(from) {
        let entry = entry?;
        let target = to.join(entry.path().strip_prefix(from).unwrap_or(entry.path()));
        if entry.file_type().is_dir() {
            fs::create_dir(&target)?;
        } else {
            fs::copy(entry.path(), &target)?;
        }
    }
    Ok(())
}
