//! Which worktree a run works in.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::Args;
use crate::cli::host::RuntimeBackend;
use crate::model::plan::Plan;
use crate::orca::{NewWorktree, Selector, Setup, SetupEnd};
use crate::util::input;
use crate::workspace::{self, Workspace};

const SETUP_TIME: Duration = Duration::from_secs(30 * 60);

/// What the flags, the config and the current folder say, before anybody is asked.
pub enum Choice {
    Pinned {
        selector: String,
        by: &'static str,
    },
    Here,
    New,
    /// A main checkout, and no word on what to do with it.
    Open,
}

impl Choice {
    pub fn of(args: &Args, plan: &Plan, here: &Workspace) -> Self {
        let pins = [
            (&args.worktree, "--worktree or ORCA_FLOW_WORKTREE"),
            (&plan.worktree, "defaults.worktree"),
        ];
        match pins
            .into_iter()
            .find_map(|(pin, by)| Some((pin.clone().filter(|pin| !pin.is_empty())?, by)))
        {
            Some((selector, by)) => Self::Pinned { selector, by },
            None if here.is_linked() => Self::Here,
            None if args.create_worktree => Self::New,
            None if !here.is_git() => Self::Here,
            None if plan.auto_create_worktree => Self::New,
            None => Self::Open,
        }
    }

    /// The worktree, if it exists; `None` if a new one is wanted.
    pub async fn settle(
        self,
        here: &Workspace,
        host: &RuntimeBackend,
    ) -> Result<Option<Workspace>> {
        let path = match self {
            Self::Here => return Ok(Some(here.clone())),
            Self::New => return Ok(None),
            Self::Open => return ask(here),
            Self::Pinned { selector, .. } if selector == "." => return Ok(Some(here.clone())),
            Self::Pinned { selector, by } => match (here.find_worktree(&selector), host.orca()) {
                // Orca has names and ids of its own.
                (Err(error), Some(orca)) => {
                    match orca.worktree_show(&Selector::raw(&selector)).await {
                        Ok(Some(worktree)) => Ok(worktree.path),
                        _ => Err(error),
                    }
                }
                (found, _) => found,
            }
            .with_context(|| format!("{by} names no worktree"))?,
        };
        Ok(Some(Workspace::discover(path, here.artifacts_dir())?))
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pinned { selector, by } => write!(f, "{selector} (from {by})"),
            Self::Here => f.write_str("this folder"),
            Self::New => f.write_str("a new one, from HEAD"),
            Self::Open => f.write_str(
                "a new one or this checkout, as you answer (or --create-worktree, --worktree .)",
            ),
        }
    }
}

fn ask(here: &Workspace) -> Result<Option<Workspace>> {
    let prompt = "This is your main checkout. Work in a [n]ew worktree, or [h]ere? [N/h]";
    while let Some(answer) = input::is_terminal().then(|| input::ask(prompt)).flatten() {
        match answer.to_lowercase().as_str() {
            "" | "n" | "new" => return Ok(None),
            "h" | "here" => return Ok(Some(here.clone())),
            _ => {}
        }
    }
    bail!(
        "this is your main checkout, and agents change files. Add --create-worktree for a new worktree \
         (or set defaults.autoCreateWorktree), or `--worktree .` to work here"
    )
}

/// Makes a worktree from HEAD, through Orca where the run will use it.
pub async fn create(here: &Workspace, host: &RuntimeBackend, objective: &str) -> Result<Workspace> {
    if !here.is_git() {
        bail!(
            "a worktree needs a git repository; run `git init` and commit, or use `--worktree .`"
        );
    }
    let name = workspace::run_name(objective, chrono::Local::now());
    let head = here.git().run(&["rev-parse", "--verify", "HEAD"]).ok();
    let head = head
        .context("a worktree needs a commit to start from; commit first, or use `--worktree .`")?;
    let path = create_at(here, host, &name, &head, None).await?;
    warn_of_uncommitted(here);
    Ok(Workspace::discover(path, here.artifacts_dir())?)
}

/// Makes a worktree from `commit`, and lets Orca's setup script finish in it. `retry` says how to
/// try again if that fails, where a run in that worktree is not the way.
pub async fn create_at(
    here: &Workspace,
    host: &RuntimeBackend,
    name: &str,
    commit: &str,
    retry: Option<&str>,
) -> Result<PathBuf> {
    Ok(match host.orca() {
        None => here.create_worktree_at(name, commit)?,
        Some(orca) => {
            let repo = orca.repo_add(here.main_checkout()).await?;
            let new =
                NewWorktree { name, base: Some(commit), setup: Setup::Run, ..Default::default() };
            let worktree = orca.worktree_create(&repo.selector(), &new).await?.worktree;
            let place = crate::platform::quote(&format!("path:{}", worktree.path.display()));
            let retry = retry.map_or_else(
                || {
                    format!(
                        "commit, and run again. Or finish the setup by hand in the new worktree, and run \
                         again with --worktree {place}\nTo remove that worktree: orca worktree rm --force --worktree {place}"
                    )
                },
                str::to_owned,
            );
            let setup = orca.wait_for_setup(&worktree, SETUP_TIME);
            let slow = async {
                tokio::time::sleep(Duration::from_secs(2)).await;
                errln!("[orca-flow] Waiting for the setup script of {name}, in its tab in Orca.");
                std::future::pending().await
            };
            match tokio::select! { end = setup => end?, never = slow => never } {
                SetupEnd::Failed(output) => bail!(
                    "the setup script in orca.yaml failed:\n{}\nFix that, then {retry}",
                    crate::util::term::plain(&output)
                ),
                SetupEnd::Unknown => {
                    errln!("warning: the end of the worktree's setup script was not seen")
                }
                SetupEnd::NotRun | SetupEnd::Succeeded => {}
            }
            worktree.path
        }
    })
}

pub fn warn_of_uncommitted(here: &Workspace) {
    let changed =
        here.git().run(&["--no-optional-locks", "status", "--porcelain", "--", ".", ":!.orca"]);
    if changed.is_ok_and(|changed| !changed.is_empty()) {
        errln!(
            "warning: the new worktree starts from HEAD, without this checkout's uncommitted changes"
        );
    }
}
