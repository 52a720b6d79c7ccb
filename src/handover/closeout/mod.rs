//! Names finished work, writes down how to continue it, and closes its tab when nothing runs.

mod conversation;
mod notes;
mod watch;
mod work;

use std::path::{Path, PathBuf};
use std::time::Duration;

use fs_err as fs;
use serde_json::{Value, json};

use self::conversation::Conversation;
pub(crate) use self::notes::Notes;
use self::watch::Watcher;
pub(crate) use self::watch::watch;
use self::work::{ProcessAncestry, WorkSources};
use super::{Result, fail, fail_with_hint};
use crate::orca::{self, Client, Selector, TerminalHandle};
use crate::runs::{self, RunHistory};
use crate::util::blocking::unblock;
use crate::util::error::OkOrLog;
use crate::util::{files, term};
use crate::workspace::{Workspace, run_name};

/// How much of a name Orca's history shows, in UTF-16 units.
const SHOWN_UNITS: usize = 96;
/// How many characters of a name Claude Code keeps.
const MAX_CHARACTERS: usize = 200;

pub(crate) struct CloseoutOptions {
    pub name: Option<String>,
    /// The run to describe, if it is not the latest run of this worktree.
    pub run: Option<String>,
    pub allow_long: bool,
    pub label: Option<String>,
    /// What the caller adds to the handoff.
    pub notes: Notes,
    pub out: Option<PathBuf>,
    pub close: bool,
    /// How long the tab's screen must stay unchanged before the tab is closed.
    pub min_wait: Duration,
    /// How long to wait for running work.
    pub timeout: Duration,
}

/// A closeout that has passed every check.
pub(crate) struct Closeout {
    workspace: Workspace,
    orca: Option<Client>,
    /// The tab that this command runs in, if Orca has confirmed it.
    tab: Option<TerminalHandle>,
    sources: WorkSources,
    name: String,
    running: Vec<String>,
    file: PathBuf,
    options: CloseoutOptions,
    warnings: Vec<String>,
}

/// Handles a result that only `--close` depends on. Without that flag, an error is a warning.
fn needed_if<T>(close: bool, result: Result<T>, warnings: &mut Vec<String>) -> Result<Option<T>> {
    match result {
        Err(error) if close => fail(format!("the tab cannot be closed safely: {error}")),
        result => Ok(result.map_err(|error| warnings.push(error.to_string())).ok()),
    }
}

impl Closeout {
    pub(crate) async fn check(mut options: CloseoutOptions) -> Result<Self> {
        let workspace = runs::current_workspace()?;
        let run = match workspace.find_run(options.run.as_deref()) {
            Err(_) if options.run.is_none() => None,
            found => Some(RunHistory::read(found?)?),
        };
        let objective = run.as_ref().map(|run| &*run.state.objective);
        let name = choose_name(options.name.as_deref(), objective)?;
        if !options.allow_long {
            require_fully_shown(&name)?;
        }
        let cli = unblock(orca::find).await?;
        let orca = cli.map(|path| Client::new(path).with_retry_time(Duration::from_secs(3)));
        let (mut tab, mut warnings) = (None, Vec::new());
        if options.close || orca::own_terminal().is_some() {
            tab = needed_if(options.close, own_tab(orca.as_ref()).await, &mut warnings)?;
        }
        let tab_id = variable("ORCA_TAB_ID").unwrap_or_default();
        let ancestry = ProcessAncestry::of_this_process(&tab_id);
        let conversation = needed_if(options.close, Conversation::current(), &mut warnings)?;
        let mut sources = WorkSources { tab_id, ancestry, conversation: conversation.flatten() };
        let running = needed_if(options.close, sources.running(&workspace), &mut warnings)?;
        let running = running.unwrap_or_default();
        options.notes.add(&workspace, run.as_ref(), sources.conversation.as_ref(), &running)?;
        let file = match &options.out {
            Some(file) => std::path::absolute(file)?,
            None => handoffs_folder(&workspace).join(run_name(&name, chrono::Local::now()) + ".md"),
        };
        Ok(Self { workspace, orca, tab, sources, name, running, file, options, warnings })
    }

    pub(crate) fn describe(&self) -> Value {
        let Notes { done, open, next, resume } = &self.options.notes;
        json!({
            "name": self.name,
            "label": self.tab.as_ref().map(|_| self.label()),
            "conversation": self.sources.conversation.as_ref().map(|conversation| &conversation.id),
            "handoff": self.file,
            "done": done,
            "open": open,
            "next": next,
            "resume": resume,
            "running": self.running,
            "close": if self.options.close { "pending" } else { "no" },
            "warnings": self.warnings,
        })
    }

    /// Returns the handoff in a few lines, for a person.
    pub(crate) fn summary(&self) -> String {
        self.options.notes.summary(&self.name)
    }

    fn label(&self) -> String {
        let typed = term::one_line(self.options.label.as_deref().unwrap_or_default(), 200);
        if typed.is_empty() { self.name.clone() } else { typed }
    }

    pub(crate) async fn perform(mut self) -> Result<Value> {
        if !self.workspace.is_git() {
            self.workspace.prepare()?;
        }
        write(&self.file, &self.options.notes.page(&self.name, &self.workspace))?;
        if let Some(conversation) = &self.sources.conversation {
            conversation.rename(&self.name)?;
        }
        let root = self.workspace.root().to_owned();
        // The main checkout outlives any one piece of work, so it keeps its name.
        if self.workspace.is_linked()
            && let Some(orca) = &self.orca
            && let Err(error) = orca.worktree_label(&Selector::path(&root), &self.name).await
        {
            self.warnings.push(format!("the worktree keeps its name: {error}"));
        }
        let (mut result, label) = (self.describe(), self.label());
        let (Some(orca), Some(tab)) = (self.orca, self.tab) else { return Ok(result) };
        let file_name = tab.as_str().replace(|c: char| !c.is_ascii_alphanumeric(), "-") + ".json";
        let file = handoffs_folder(&self.workspace).join(file_name);
        // The watcher of an earlier closeout in this tab stops when its file is gone.
        fs::remove_file(&file).ok_or_log();
        orca.terminal_rename(&tab, &label).await?;
        let CloseoutOptions { close, min_wait, timeout, .. } = self.options;
        if close {
            let watcher = Watcher { tab, label, root, sources: self.sources, min_wait, timeout };
            result["log"] = json!(watcher.start(&file)?);
        }
        Ok(result)
    }
}

/// Returns a folder that outlives the worktree and that git does not track.
fn handoffs_folder(workspace: &Workspace) -> PathBuf {
    workspace.state_dir().join("handoffs")
}

fn write(file: &Path, text: &str) -> Result<()> {
    file.parent().map_or(Ok(()), fs::create_dir_all)?;
    Ok(files::write_atomic(file, text)?)
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// Returns the terminal handle in the environment, if Orca confirms that it belongs to the tab id in
/// the environment. Either variable may have been inherited from another tab.
async fn own_tab(orca: Option<&Client>) -> Result<TerminalHandle> {
    if variable("ORCA_STRUCTURED_SESSION").is_some() {
        return fail("this is an Orca chat, which has no tab of its own");
    }
    let (Some(handle), Some(tab_id)) = (orca::own_terminal(), variable("ORCA_TAB_ID")) else {
        let reason = "ORCA_TERMINAL_HANDLE or ORCA_TAB_ID is not set";
        return fail(format!("this is not an Orca terminal ({reason})"));
    };
    let Some(orca) = orca else {
        return fail_with_hint("Orca's CLI was not found", "set ORCA_CLI_COMMAND to it");
    };
    let shown = orca.terminal_show(&handle).await?;
    if !shown.is_some_and(|shown| shown.handle == handle && shown.tab_id == Some(tab_id)) {
        let problem = format!("Orca does not confirm that {handle} is the tab in ORCA_TAB_ID");
        return fail(format!("{problem}, so it is left alone"));
    }
    Ok(handle)
}

/// Returns the name that was typed, or else as much of the run's objective as Orca shows.
fn choose_name(typed: Option<&str>, objective: Option<&str>) -> Result<String> {
    let first_line = objective.unwrap_or_default().trim_start().lines().next().unwrap_or_default();
    let mut shortened = (1..=SHOWN_UNITS).rev().map(|length| term::one_line(first_line, length));
    let name = match typed {
        Some(typed) => term::one_line(typed, usize::MAX),
        None => shortened.find(|name| require_fully_shown(name).is_ok()).unwrap_or_default(),
    };
    if name.is_empty() {
        let reason = "no run here has an objective to name it after";
        return fail_with_hint("name the work with --name", reason);
    } else if name.chars().count() > MAX_CHARACTERS {
        let problem = format!("the name has more than {MAX_CHARACTERS} characters");
        return fail_with_hint(problem, "shorten it");
    }
    Ok(name)
}

fn require_fully_shown(name: &str) -> Result<()> {
    let units = name.encode_utf16().count();
    if units > SHOWN_UNITS {
        let problem = format!("the name is {units} UTF-16 units long and Orca shows {SHOWN_UNITS}");
        return fail_with_hint(problem, "shorten it, or add --allow-long");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn length_is_counted_as_orca_counts_it() {
        let rockets = |count| "🚀".repeat(count);
        assert!(require_fully_shown(&rockets(48)).is_ok());
        assert!(require_fully_shown(&rockets(49)).is_err());
        assert!(choose_name(Some(&rockets(200)), None).is_ok());
        assert!(choose_name(Some(&rockets(201)), None).is_err());
    }

    proptest! {
        #![proptest_config(crate::seeded(128))]

        #[test]
        fn a_name_from_an_objective_always_fits(rest in "(?s).{0,300}") {
            let name = choose_name(None, Some(&format!("x{rest}"))).unwrap();
            prop_assert!(name.encode_utf16().count() <= SHOWN_UNITS && !name.contains(char::is_control));
        }
    }
}
