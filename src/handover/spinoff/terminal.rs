//! Gives the task to an agent that is already open in a terminal.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Brief, launch};
use crate::agents::screen;
use crate::handover::{Result, fail, fail_with_hint};
use crate::orca::{self, Client, Code, Idle, TerminalHandle};

/// How long an agent may take to start, or to end its turn.
pub(super) const READY_TIMEOUT: Duration = Duration::from_secs(60);

/// A prompt for a terminal in which an agent is ready.
pub(crate) struct TerminalPrompt {
    orca: Client,
    terminal: TerminalHandle,
    title: String,
    prompt: String,
}

impl TerminalPrompt {
    pub(crate) async fn check(
        orca: Client,
        terminal: TerminalHandle,
        brief: Brief,
    ) -> Result<Self> {
        if orca::own_terminal().as_ref() == Some(&terminal) {
            return fail_with_hint(format!("{terminal} is this terminal"), "name another one");
        }
        if brief.handoff.is_some() && !orca.is_local() {
            let problem = "a terminal on another machine cannot read --handoff";
            return fail_with_hint(problem, "use --prompt-file");
        }
        if !orca.terminal_show(&terminal).await?.is_some_and(|shown| shown.connected) {
            let problem = format!("Orca has no open terminal {terminal}");
            return fail_with_hint(problem, "`orca terminal list` shows their handles");
        }
        require_idle_agent(&orca, &terminal).await?;
        let prompt = brief.prompt(|handoff| handoff.source.display().to_string());
        Ok(Self { orca, terminal, title: brief.title, prompt })
    }

    pub(crate) fn describe(&self) -> Value {
        json!({ "terminal": self.terminal, "prompt": self.prompt })
    }

    pub(crate) async fn perform(self) -> Result<Value> {
        let Self { orca, terminal, title, prompt } = &self;
        let (mut is_seen, mut warnings) = (false, Vec::new());
        if send(orca, terminal, prompt).await? {
            // Orca checks that a turn has begun only for claude and codex.
            is_seen = launch::wait_for_title(orca, terminal, title, &mut warnings).await?;
        } else {
            warnings.push("the agent was not seen to begin; look at its tab".into());
        }
        Ok(json!({ "terminal": terminal, "prompt_seen": is_seen, "warnings": warnings }))
    }
}

/// Types `prompt`. Returns false if Orca did not see the agent begin, though it may be working.
pub(super) async fn send(orca: &Client, tab: &TerminalHandle, prompt: &str) -> Result<bool> {
    match orca.terminal_send(tab, prompt).await {
        Ok(()) => Ok(true),
        Err(error) if error.code() == Some(Code::AgentPromptStalled) => Ok(false),
        Err(error) => Err(error.into()),
    }
}

/// Waits for an idle agent. A shell would run a prompt, and a dialog would take it as a yes.
pub(super) async fn require_idle_agent(orca: &Client, tab: &TerminalHandle) -> Result<()> {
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
    let is_zsh =
        last.strip_suffix('%').is_some_and(|it| !it.ends_with(|c: char| c.is_ascii_digit()));
    last.ends_with(['$', '#']) || is_zsh || last.starts_with("PS ") && last.ends_with('>')
}
