//! Gives the task to an agent in a terminal, which is either open already or opened for the task.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::Brief;
use crate::agents::{Agent, screen};
use crate::handover::{Result, fail, fail_with_hint};
use crate::orca::{self, Client, Code, Created, Idle, Selector, Terminal, TerminalHandle};
use crate::platform::command_line;

/// How long an agent may take to start, or to end its turn.
const READY_TIMEOUT: Duration = Duration::from_secs(60);
/// How long the prompt may take to appear in the tab.
const PROMPT_TIMEOUT: Duration = Duration::from_secs(10);

/// A prompt for a terminal in which an agent is ready.
pub(crate) struct TerminalPrompt {
    orca: Client,
    terminal: TerminalHandle,
    title: String,
    prompt: String,
}

impl TerminalPrompt {
    pub(crate) async fn check(orca: Client, tab: TerminalHandle, brief: Brief) -> Result<Self> {
        if orca::own_terminal().as_ref() == Some(&tab) {
            return fail_with_hint(format!("{tab} is this terminal"), "name another one");
        }
        if brief.handoff.is_some() && !orca.is_local() {
            let problem = "a terminal on another machine cannot read --handoff";
            return fail_with_hint(problem, "use --prompt-file");
        }
        if !orca.terminal_show(&tab).await?.is_some_and(|shown| shown.connected) {
            let problem = format!("Orca has no open terminal {tab}");
            return fail_with_hint(problem, "`orca terminal list` shows their handles");
        }
        require_idle_agent(&orca, &tab).await?;
        let prompt = brief.prompt(|handoff| handoff.source.display().to_string());
        Ok(Self { orca, terminal: tab, title: brief.title, prompt })
    }

    pub(crate) fn describe(&self) -> Value {
        json!({ "terminal": self.terminal, "prompt": self.prompt })
    }

    pub(crate) async fn perform(self) -> Result<Value> {
        let Self { orca, terminal, title, prompt } = &self;
        let (mut is_seen, mut warnings) = (false, Vec::new());
        if send(orca, terminal, prompt).await? {
            // Orca checks that a turn has begun only for claude and codex.
            is_seen = wait_for_title(orca, terminal, title, &mut warnings).await?;
        } else {
            warnings.push("the agent was not seen to begin; look at its tab".into());
        }
        Ok(json!({ "terminal": terminal, "prompt_seen": is_seen, "warnings": warnings }))
    }
}

/// Types `prompt`. Returns false if Orca did not see the agent begin, though it may be working.
async fn send(orca: &Client, tab: &TerminalHandle, prompt: &str) -> Result<bool> {
    match orca.terminal_send(tab, prompt).await {
        Ok(()) => Ok(true),
        Err(error) if error.code() == Some(Code::AgentPromptStalled) => Ok(false),
        Err(error) => Err(error.into()),
    }
}

/// Waits for an idle agent. A shell would run a prompt, and a dialog would take it as a yes.
async fn require_idle_agent(orca: &Client, tab: &TerminalHandle) -> Result<()> {
    refuse_shell_or_dialog(orca, tab).await?;
    match orca.wait_idle(tab, READY_TIMEOUT).await? {
        Idle::Idle => refuse_shell_or_dialog(orca, tab).await,
        Idle::Blocked(reason) => {
            fail_with_hint(format!("{tab} is waiting at a dialog ({reason})"), "answer it first")
        }
        Idle::Exited => fail(format!("{tab} has closed")),
        Idle::TimedOut => {
            let problem = format!("no idle agent was seen in {tab} for a minute");
            fail_with_hint(problem, "try when its turn has ended")
        }
    }
}

async fn refuse_shell_or_dialog(orca: &Client, tab: &TerminalHandle) -> Result<()> {
    let screen = orca.read_screen(tab).await?;
    if let Some(dialog) = screen::dialog_on(&screen) {
        return fail_with_hint(format!("{tab} is waiting at {dialog}"), "answer it first");
    }
    if ends_with_shell_prompt(&screen) {
        let problem = format!("{tab} shows a shell, which would run the prompt as commands");
        return fail_with_hint(problem, "start an agent there");
    }
    Ok(())
}

fn ends_with_shell_prompt(screen: &str) -> bool {
    let last = screen.trim_end().lines().next_back().unwrap_or_default();
    // The prompt of zsh ends with `%`, but so does an agent's status line that shows a percentage.
    let is_digit = |c: char| c.is_ascii_digit();
    let is_zsh = last.strip_suffix('%').is_some_and(|rest| !rest.ends_with(is_digit));
    last.ends_with(['$', '#']) || is_zsh || last.starts_with("PS ") && last.ends_with('>')
}

/// Runs `command` in a new tab, which replaces Orca's first tab if that tab is an empty shell.
pub(super) async fn start_agent(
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
        orca.wait_idle(&tab, READY_TIMEOUT).await?;
        require_idle_agent(orca, &tab).await?;
        send(orca, &tab, prompt).await?;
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
