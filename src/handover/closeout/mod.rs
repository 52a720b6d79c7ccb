//! Names finished work, writes down how to pick it up, and closes its tab once nothing runs.

mod conversation;
mod hook_status;
mod name;
mod notes;
mod processes;
mod watch;
mod work;

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

use self::conversation::Conversation;
pub use self::notes::{Notes, Run};
use self::processes::ProcessAncestry;
use self::watch::Watch;
pub use self::watch::watch;
use self::work::Sources;
use super::{Result, at, stop};
use crate::orca::{self, Client, Selector, TerminalHandle};
use crate::util::{files, term};
use crate::workspace::{Workspace, run_name};

pub struct Options {
    pub name: Option<String>,
    pub allow_long: bool,
    pub label: Option<String>,
    /// What the caller adds to the handoff.
    pub notes: Notes,
    pub out: Option<PathBuf>,
    pub close: bool,
    /// How long the tab must stay still before it is closed.
    pub quiet: Duration,
    /// How long to wait for running work.
    pub patience: Duration,
}

/// A closeout that has passed every check.
pub struct Closeout {
    workspace: Workspace,
    orca: Option<Client>,
    /// This tab, if Orca confirms that it is ours.
    tab: Option<TerminalHandle>,
    sources: Sources,
    name: String,
    label: String,
    notes: Notes,
    running: Vec<String>,
    file: PathBuf,
    options: Options,
    warnings: Vec<String>,
}

impl Closeout {
    pub async fn check(
        workspace: Workspace,
        run: Option<Run>,
        mut options: Options,
    ) -> Result<Self> {
        let objective = run.as_ref().map(|run| &*run.state.objective);
        let name = name::choose(options.name.as_deref(), objective, options.allow_long)?;
        let label = options.label.as_deref().map(|label| term::one_line(label, 200));
        let label = label.filter(|label| !label.is_empty()).unwrap_or_else(|| name.clone());

        // What only --close depends on is a refusal with it, and a warning without.
        let (mut warnings, close) = (Vec::new(), options.close);
        let mut doubt = |error: super::Error| match close {
            true => stop!("the tab cannot be closed safely: {error}"),
            false => {
                warnings.push(error.to_string());
                Ok(())
            }
        };
        let orca =
            orca::find()?.map(|path| Client::new(path).with_patience(Duration::from_secs(3)));
        let mut tab = None;
        if close || orca::own_terminal().is_some() {
            own_tab(orca.as_ref()).await.map(|own| tab = Some(own)).or_else(&mut doubt)?;
        }
        let tab_id = variable("ORCA_TAB_ID").unwrap_or_default();
        let mut sources = Sources {
            lineage: ProcessAncestry::of_this_process(&tab_id),
            tab_id,
            conversation: None,
        };
        Conversation::current().map(|found| sources.conversation = found).or_else(&mut doubt)?;
        let mut running = Vec::new();
        sources.running(&workspace).map(|work| running = work).or_else(&mut doubt)?;

        let mut notes = std::mem::take(&mut options.notes);
        notes.add(&workspace, run.as_ref(), sources.conversation.as_ref(), &running)?;
        let file = match &options.out {
            Some(file) => std::path::absolute(file).map_err(at(file))?,
            None => folder(&workspace).join(run_name(&name, chrono::Local::now()) + ".md"),
        };
        Ok(Self {
            workspace,
            orca,
            tab,
            sources,
            name,
            label,
            notes,
            running,
            file,
            options,
            warnings,
        })
    }

    pub fn describe(&self) -> Value {
        json!({
            "name": self.name,
            "label": self.tab.as_ref().map(|_| &self.label),
            "conversation": self.sources.conversation.as_ref().map(|conversation| &conversation.id),
            "handoff": self.file,
            "done": self.notes.done,
            "open": self.notes.open,
            "next": self.notes.next,
            "resume": self.notes.resume,
            "running": self.running,
            "close": if self.options.close { "pending" } else { "no" },
            "warnings": self.warnings,
        })
    }

    /// The handoff in a few lines, for a person.
    pub fn summary(&self) -> String {
        self.notes.summary(&self.name)
    }

    pub async fn perform(mut self) -> Result<Value> {
        if !self.workspace.is_git() {
            self.workspace.prepare()?;
        }
        write(&self.file, &self.notes.page(&self.name, &self.workspace))?;
        if let Some(conversation) = &self.sources.conversation {
            conversation.rename(&self.name)?;
        }
        if let Some(orca) = self.orca.as_ref().filter(|_| self.workspace.is_linked()) {
            // The main checkout outlives any one piece of work, so it keeps its name.
            let named =
                orca.worktree_label(&Selector::path(self.workspace.root()), &self.name).await;
            self.warnings
                .extend(named.err().map(|error| format!("the worktree keeps its name: {error}")));
        }
        let mut result = self.describe();
        let Some((orca, tab)) = self.orca.zip(self.tab) else { return Ok(result) };
        let Options { close, quiet, patience, .. } = self.options;
        let root = self.workspace.root().to_owned();
        let watch = Watch { tab, label: self.label, root, sources: self.sources, quiet, patience };
        let file = folder(&self.workspace).join(format!("{}.json", watch.key()));
        // This closeout takes the place of any that is still waiting in this tab.
        let _ = std::fs::remove_file(&file);
        orca.terminal_rename(&watch.tab, &watch.label).await?;
        if close {
            result["log"] = json!(watch.start(&file)?);
        }
        Ok(result)
    }
}

/// It outlives the worktree, and stays out of git.
fn folder(workspace: &Workspace) -> PathBuf {
    workspace.state_dir().join("handoffs")
}

fn write(file: &Path, text: &str) -> Result<()> {
    let folder = file.parent().map_or(Ok(()), std::fs::create_dir_all);
    folder.and_then(|()| files::write_atomic(file, text)).map_err(at(file))
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// The handle in our environment, once Orca agrees that it is the tab in our environment. Either
/// can be inherited from another tab.
async fn own_tab(orca: Option<&Client>) -> Result<TerminalHandle> {
    if variable("ORCA_STRUCTURED_SESSION").is_some() {
        stop!("this is an Orca chat, which has no tab of its own");
    }
    let Some((handle, tab_id)) = orca::own_terminal().zip(variable("ORCA_TAB_ID")) else {
        stop!("this is not an Orca terminal (ORCA_TERMINAL_HANDLE or ORCA_TAB_ID is not set)");
    };
    let Some(orca) = orca else { stop!("Orca's CLI was not found; set ORCA_CLI_COMMAND to it") };
    let shown = orca.terminal_show(&handle).await?;
    if !shown.is_some_and(|shown| shown.handle == handle && shown.tab_id == Some(tab_id)) {
        stop!("Orca does not confirm that {handle} is the tab in ORCA_TAB_ID, so it is left alone");
    }
    Ok(handle)
}
