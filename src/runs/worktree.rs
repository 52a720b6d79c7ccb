//! Chooses the worktree that a run works in, and makes a new one when that is wanted.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use super::{Questions, Result, RuntimeBackend};
use crate::git::CommitId;
use crate::model::plan::Plan;
use crate::orca::{self, Client, NewWorktree, Selector, Setup, SetupEnd};
use crate::platform;
use crate::util::blocking::block_on;
use crate::util::error::{OkOrLog, UserError};
use crate::util::term;
use crate::workspace::{self, Workspace};

const SETUP_TIME_LIMIT: Duration = Duration::from_secs(30 * 60);
/// A setup script that takes longer than this is announced.
const SLOW_SETUP: Duration = Duration::from_secs(2);

/// What the caller says about the worktree.
#[derive(Default)]
pub(crate) struct WorktreeRequest {
    /// `.`, a path, `name:X` or `branch:X`.
    pub selector: Option<String>,
    /// `--create-worktree`.
    pub create: bool,
    /// The worktree was made for this run.
    pub is_made_for_run: bool,
}

impl WorktreeRequest {
    /// Returns the request to work in the folder that the run is started from.
    pub(crate) fn here() -> Self {
        Self { selector: Some(".".into()), ..Self::default() }
    }
}

/// What the request, the config and the current folder say, before a person is asked.
pub(crate) enum WorktreeChoice {
    /// The selector, and the flag or key that gave it.
    Named(String, &'static str),
    Here,
    New,
    /// The folder is a main checkout, and nothing says whether to work in it.
    Undecided,
}

impl WorktreeChoice {
    pub(crate) fn of(request: &WorktreeRequest, plan: &Plan, here: &Workspace) -> Self {
        let flag = (&request.selector, "--worktree or ORCA_FLOW_WORKTREE");
        for (selector, named_by) in [flag, (&plan.worktree, "defaults.worktree")] {
            if let Some(selector) = selector.clone().filter(|selector| !selector.is_empty()) {
                return Self::Named(selector, named_by);
            }
        }
        if here.is_linked() || !here.is_git() && !request.create {
            Self::Here
        } else if request.create || plan.auto_create_worktree {
            Self::New
        } else {
            Self::Undecided
        }
    }

    /// Returns the chosen worktree, or `None` if a new one is wanted.
    pub(super) fn existing_worktree(
        self,
        here: &Workspace,
        backend: &RuntimeBackend,
        questions: &dyn Questions,
    ) -> Result<Option<Workspace>> {
        match self {
            Self::Here => Ok(Some(here.clone())),
            Self::New => Ok(None),
            Self::Undecided => match questions.wants_new_worktree() {
                Some(true) => Ok(None),
                Some(false) => Ok(Some(here.clone())),
                None => Err(UserError::new("this is your main checkout, and agents change files").hint(
                    "Add --create-worktree for a new worktree (or set defaults.autoCreateWorktree), \
                     or `--worktree .` to work here",
                )),
            },
            Self::Named(selector, _) if selector == "." => Ok(Some(here.clone())),
            Self::Named(selector, named_by) => {
                // Orca has its own names and ids for worktrees.
                let path_in_orca = || {
                    let shown = block_on(backend.orca()?.worktree_show(&Selector::raw(&selector)));
                    Some(shown.ok_or_log()??.path)
                };
                let path = here.find_worktree(&selector).or_else(|cause| {
                    let unknown = UserError::new(format!("{named_by} names no worktree"));
                    path_in_orca().ok_or(unknown.caused_by(cause))
                })?;
                Ok(Some(Workspace::discover(path, here.artifacts_dir())?))
            }
        }
    }
}

impl fmt::Display for WorktreeChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(selector, named_by) => write!(f, "{selector} (from {named_by})"),
            Self::Here => f.write_str("this folder"),
            Self::New => f.write_str("a new one, from HEAD"),
            Self::Undecided => f.write_str(
                "a new one or this checkout, as you answer (or --create-worktree, --worktree .)",
            ),
        }
    }
}

/// Makes a worktree from HEAD, and names it after the objective.
pub(super) fn create(here: &Workspace, on: &RuntimeBackend, objective: &str) -> Result<Workspace> {
    if !here.is_git() {
        let fix = "run `git init` and commit, or use `--worktree .`";
        return Err(UserError::new("a worktree needs a git repository").hint(fix));
    }
    let Ok(head) = here.git().head() else {
        let fix = "commit first, or use `--worktree .`";
        return Err(UserError::new("a worktree needs a commit to start from").hint(fix));
    };
    let name = workspace::run_name(objective, chrono::Local::now());
    let path = create_at(here, on, &name, &head, None)?;
    warn_of_uncommitted_changes(here);
    Workspace::discover(path, here.artifacts_dir()).map_err(UserError::after_changes)
}

/// Makes a worktree from `commit`. On Orca, also waits for the project's setup script.
/// `retry` replaces the usual advice on how to continue after that script has failed.
pub(crate) fn create_at(
    here: &Workspace,
    backend: &RuntimeBackend,
    name: &str,
    commit: &CommitId,
    retry: Option<&str>,
) -> Result<PathBuf> {
    let Some(orca) = backend.orca() else { return Ok(here.create_worktree(name, commit)?) };
    let repo = block_on(orca.repo_add(here.main_checkout()))?;
    let base = Some(commit.as_str());
    let new = NewWorktree { name, base, setup: Setup::Run, ..Default::default() };
    let create = async {
        let worktree = orca.worktree_create(&repo.selector(), &new).await?.worktree;
        match wait_for_setup(orca, &worktree, name).await? {
            SetupEnd::Failed(output) => return Err(setup_error(&output, &worktree, retry)),
            SetupEnd::Unknown => {
                errln!("warning: the end of the worktree's setup script was not seen")
            }
            SetupEnd::NotRun | SetupEnd::Succeeded => {}
        }
        Ok(worktree.path)
    };
    // Orca may have made the worktree even if the call fails.
    block_on(create).map_err(UserError::after_changes)
}

async fn wait_for_setup(orca: &Client, worktree: &orca::Worktree, name: &str) -> Result<SetupEnd> {
    let mut setup = std::pin::pin!(orca.wait_for_setup(worktree, SETUP_TIME_LIMIT));
    if let Ok(end) = tokio::time::timeout(SLOW_SETUP, &mut setup).await {
        return Ok(end?);
    }
    errln!("[orca-flow] Waiting for the setup script of {name}, in its tab in Orca.");
    Ok(setup.await?)
}

fn setup_error(output: &str, worktree: &orca::Worktree, retry: Option<&str>) -> UserError {
    let selector = platform::quote(&format!("path:{}", worktree.path.display()));
    let by_hand = format!(
        "commit, and run again. Or finish the setup by hand in the new worktree, and run again \
         with --worktree {selector}\n\
         To remove that worktree: orca worktree rm --force --worktree {selector}"
    );
    let (output, retry) = (term::plain(output), retry.unwrap_or(&by_hand));
    let problem = "the setup script in orca.yaml failed";
    UserError::new(format!("{problem}:\n{output}\nFix that, then {retry}"))
}

pub(crate) fn warn_of_uncommitted_changes(here: &Workspace) {
    if here.git().has_changes_outside(".orca").ok_or_log() == Some(true) {
        let missing = "this checkout's uncommitted changes";
        errln!("warning: the new worktree starts from HEAD, without {missing}");
    }
}
