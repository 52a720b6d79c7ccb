//! The watcher: a process that keeps running after `closeout` in order to close the tab. `closeout`
//! cannot close the tab itself, because the agent that runs it has not ended its turn yet.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use fs_err as fs;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::work::WorkSources;
use super::{own_tab, write};
use crate::agents::screen;
use crate::handover::{Error, Result, fail};
use crate::orca::{self, Client, Idle, TerminalHandle};
use crate::platform::{self, Signals};
use crate::util::blocking::unblock;
use crate::util::error::OkOrLog;
use crate::workspace::Workspace;

/// The longest pause between two checks while work is running.
const MAX_PAUSE: Duration = Duration::from_secs(15);

#[derive(Serialize, Deserialize)]
pub(super) struct Watcher {
    pub tab: TerminalHandle,
    pub label: String,
    pub root: PathBuf,
    pub sources: WorkSources,
    #[serde(rename = "quiet")]
    pub min_wait: Duration,
    #[serde(rename = "patience")]
    pub timeout: Duration,
}

impl Watcher {
    /// Saves the watcher in `file`, starts its process, and returns the path of its log.
    pub(crate) fn start(&self, file: &Path) -> Result<PathBuf> {
        write(file, &serde_json::to_string(self).map_err(io::Error::from)?)?;
        let log = file.with_extension("log");
        platform::detached_orca_flow(&log)?.args(["closeout", "--watch"]).arg(file).spawn()?;
        Ok(log)
    }

    /// Waits until no work is running and the screen has not changed for `min_wait`.
    async fn wait_for_quiet(&mut self, orca: &Client, is_current: impl Fn() -> bool) -> Result<()> {
        let workspace = Workspace::discover(&self.root, ".orca/artifacts")?;
        let prompts = |sources: &WorkSources| sources.conversation.as_ref().map(|it| it.prompts);
        let (start, prompts_at_start) = (Instant::now(), prompts(&self.sources));
        let (mut last_screen, mut is_marked, mut pause) = (None, false, self.min_wait);
        loop {
            let screen = self.idle_screen(orca).await?;
            let work = self.sources.running(&workspace)?.join(", ");
            if !is_current() {
                return fail("a later closeout has taken over");
            } else if prompts(&self.sources) != prompts_at_start {
                return fail("a new prompt was typed");
            } else if self.sources.ancestry.agent_has_ended() {
                return fail("the agent has ended");
            }
            let screen = if work.is_empty() { screen } else { None };
            if screen.is_some() && screen == last_screen {
                return Ok(());
            }
            // A tab that has only just become idle gets one more check, even after the timeout.
            if start.elapsed() > self.timeout && (screen.is_none() || last_screen.is_some()) {
                let cause = if work.is_empty() { "the tab is in use" } else { &work };
                return fail(format!("the time ran out while waiting for: {cause}"));
            }
            // The first check may still find the `closeout` command itself.
            if !work.is_empty() && !is_marked && start.elapsed() >= self.min_wait {
                is_marked = true;
                orca.terminal_rename(&self.tab, &format!("[running] {}", self.label)).await?;
            }
            sleep(if screen.is_some() { self.min_wait } else { pause }).await;
            pause = MAX_PAUSE.min(pause.mul_f32(1.2));
            last_screen = screen;
        }
    }

    /// Returns the screen, unless an agent is working in the tab or is waiting for a person.
    async fn idle_screen(&self, orca: &Client) -> Result<Option<String>> {
        if !orca.terminal_show(&self.tab).await?.is_some_and(|shown| shown.connected) {
            return fail("it is no longer open");
        }
        let has_agent = self.sources.ancestry.agent.is_some();
        if has_agent && orca.wait_idle(&self.tab, MAX_PAUSE).await? != Idle::Idle {
            return Ok(None);
        }
        let screen = orca.read_screen(&self.tab).await?;
        Ok(if has_agent && screen::dialog_on(&screen).is_some() { None } else { Some(screen) })
    }
}

/// Runs the watcher that is saved in `file`. An error says why the tab was not closed.
pub(crate) async fn watch(file: &Path) -> Result<Value> {
    platform::leave_terminal();
    let mut interrupts = Signals::interrupts()?;
    let saved = fs::read(file)?;
    let mut watcher: Watcher = serde_json::from_slice(&saved)
        .or_else(|error| fail(format!("{}: {error}", file.display())))?;
    let Some(cli) = unblock(orca::find).await? else { return fail("Orca's CLI was not found") };
    let orca = Client::new(cli);
    let is_current = || fs::read(file).is_ok_and(|content| content == saved);
    let mut result = tokio::select! {
        () = interrupts.next() => Err(Error::Interrupted),
        result = watcher.wait_for_quiet(&orca, is_current) => result,
    };
    if result.is_ok() {
        result = async { Ok(orca.close_tab(&own_tab(Some(&orca)).await?).await?) }.await;
    }
    if is_current() {
        fs::remove_file(file).ok_or_log();
        if result.is_err() {
            // This removes `[running]` from the label, if the tab is still there.
            orca.terminal_rename(&watcher.tab, &watcher.label).await.ok_or_log();
        }
    }
    result.map(|()| json!({ "close": "done" }))
}
