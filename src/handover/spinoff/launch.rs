//! Starts an agent in a worktree that Orca made without an agent, and looks for its prompt.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::terminal;
use crate::agents::{Agent, screen};
use crate::handover::Result;
use crate::orca::{Client, Created, Selector, Terminal, TerminalHandle};
use crate::platform::command_line;

/// How long the prompt may take to appear in the tab.
const PROMPT_TIMEOUT: Duration = Duration::from_secs(10);

/// Runs `command` in a new tab, which replaces Orca's first tab if that tab is an empty shell.
pub(super) async fn start(
    orca: &Client,
    created: &Created,
    command: &[String],
    title: &str,
    prompt: &str,
) -> Result<TerminalHandle> {
    let selector = created.worktree.selector();
    let with_prompt = Agent::command_with_prompt(command, prompt);
    let line = with_prompt.as_ref().map_or_else(|| command_line(command), command_line);
    let tab = orca.terminal_create(&selector, title, Some(&line)).await?;
    if created.opens_empty {
        close_shell(orca, &selector, &tab).await?;
    }
    if with_prompt.is_none() {
        // The shell's prompt stays on the screen while the agent starts, so it is no error yet.
        orca.wait_idle(&tab, terminal::READY_TIMEOUT).await?;
        terminal::require_idle_agent(orca, &tab).await?;
        terminal::send(orca, &tab, prompt).await?;
    }
    Ok(tab)
}

/// Closes the only tab beside the agent's tab, unless Orca has split it to run the setup script.
async fn close_shell(orca: &Client, worktree: &Selector, agent: &TerminalHandle) -> Result<()> {
    let panes = orca.terminal_list(worktree).await?;
    let others = without_setup(orca, panes.iter().filter(|pane| pane.handle != *agent)).await?;
    let [shell] = others.as_slice() else { return Ok(()) };
    if panes.iter().all(|pane| pane.handle == shell.handle || pane.tab_id != shell.tab_id) {
        orca.close_tab(&shell.handle).await?;
    }
    Ok(())
}

/// Returns all of `tabs` except the tab that runs the setup script.
pub(super) async fn without_setup<'a>(
    orca: &Client,
    tabs: impl IntoIterator<Item = &'a Terminal>,
) -> Result<Vec<&'a Terminal>> {
    let mut others = Vec::new();
    for tab in tabs {
        if !orca.runs_setup(tab).await? {
            others.push(tab);
        }
    }
    Ok(others)
}

/// Returns whether the start of `title` appears in the tab. The prompt is never sent again.
pub(super) async fn wait_for_title(
    orca: &Client,
    tab: &TerminalHandle,
    title: &str,
    warnings: &mut Vec<String>,
) -> Result<bool> {
    // Only letters and digits are compared, because agents wrap lines and shells add quotes.
    let letters = |text: &str| text.chars().filter(|c| c.is_alphanumeric()).collect::<String>();
    let (start, wanted) = (Instant::now(), letters(&title.chars().take(30).collect::<String>()));
    let is_seen = loop {
        let is_seen = letters(&orca.read_output(tab).await?).contains(&wanted);
        if is_seen || start.elapsed() > PROMPT_TIMEOUT {
            break is_seen;
        }
        sleep(Duration::from_millis(250)).await;
    };
    if let Some(dialog) = screen::dialog_on(&orca.read_screen(tab).await?) {
        warnings.push(format!("the agent is waiting at {dialog}; answer it in its tab"));
    } else if !is_seen {
        warnings.push("the prompt has not appeared in the agent's tab; look there".into());
    }
    Ok(is_seen)
}
