//! Terminals: opening, reading, typing, waiting and closing.

use std::time::Duration;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::call::{Call, Effect, or_default};
use super::{Client, Code, Error, Result, Selector, TerminalHandle};

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Terminal {
    pub handle: TerminalHandle,
    pub tab_id: Option<String>,
    pub title: Option<String>,
    /// False once the shell has ended or the tab was closed.
    pub connected: bool,
    /// The last few lines of output.
    #[serde(default, deserialize_with = "or_default")]
    pub preview: String,
    /// Present if Orca sees a dialog. Orca misses some, and may still show one that was answered.
    pub agent_wait: Option<IgnoredAny>,
}

/// How a wait for an idle agent ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Idle {
    /// This is only a hint, because agents also look idle while they start, and at some dialogs.
    Idle,
    /// A dialog is open, for this reason.
    Blocked(String),
    /// The terminal has ended or is gone.
    Exited,
    TimedOut,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WaitResult {
    satisfied: bool,
    status: Option<String>,
    blocked_reason: Option<String>,
}

impl Client {
    /// Opens a shell and types `command` into it. The shell outlives the command.
    pub async fn terminal_create(
        &self,
        worktree: &Selector,
        title: &str,
        command: Option<&str>,
    ) -> Result<TerminalHandle> {
        let call = Call::new(Effect::Once, "terminal create").flag("worktree", worktree);
        let call = call.flag("title", title).optional("command", command);
        self.call(call).await?.at(&["/terminal/handle", "/handle"])
    }

    /// Returns `None` if Orca does not know the handle.
    pub async fn terminal_show(&self, tab: &TerminalHandle) -> Result<Option<Terminal>> {
        match self.call(call_on(Effect::Read, "terminal show", tab)).await {
            Err(error) if error.code() == Some(Code::TerminalHandleStale) => Ok(None),
            reply => reply?.at(&["/terminal"]).map(Some),
        }
    }

    /// Returns the live terminals of a worktree.
    pub(crate) async fn terminal_list(&self, worktree: &Selector) -> Result<Vec<Terminal>> {
        let call = Call::new(Effect::Read, "terminal list").flag("worktree", worktree);
        self.list(call, "/terminals").await
    }

    /// Returns what the terminal shows, which is nothing once the terminal has exited.
    pub async fn read_screen(&self, tab: &TerminalHandle) -> Result<String> {
        self.read(call_on(Effect::Read, "terminal read", tab).switch("screen", true)).await
    }

    /// Returns the first 2,000 lines of output that Orca still holds, or nothing after an exit.
    pub(crate) async fn read_output(&self, tab: &TerminalHandle) -> Result<String> {
        let call = call_on(Effect::Read, "terminal read", tab);
        self.read(call.flag("cursor", 0).flag("limit", 2000)).await
    }

    /// Returns the last `n` lines of output, or `None` once the terminal has exited or is gone.
    pub(crate) async fn read_tail(&self, tab: &TerminalHandle, n: usize) -> Result<Option<String>> {
        let call = call_on(Effect::Read, "terminal read", tab).flag("limit", n);
        let reply = match self.call(call).await {
            Err(error) if is_gone(&error) => return Ok(None),
            reply => reply?,
        };
        let status: Option<String> = reply.at(&["/terminal/status", "/status"])?;
        let lines: Vec<String> = reply.at(&["/terminal/tail", "/tail"])?;
        Ok(if status.as_deref() == Some("exited") { None } else { Some(lines.join("\n")) })
    }

    /// Types `keys` unchanged. Without Enter, Orca does not treat them as a prompt.
    pub async fn terminal_type(&self, tab: &TerminalHandle, keys: &str) -> Result<()> {
        self.send(call_on(Effect::Once, "terminal send", tab).flag("text", keys)).await
    }

    async fn read(&self, call: Call) -> Result<String> {
        let lines: Vec<String> = self.call(call).await?.at(&["/terminal/tail", "/tail"])?;
        Ok(lines.join("\n"))
    }

    /// Types `text` and Enter. This answers any dialog that Orca missed, so read the screen first.
    pub async fn terminal_send(&self, tab: &TerminalHandle, text: &str) -> Result<()> {
        let call = call_on(Effect::Once, "terminal send", tab).flag("text", text);
        self.send(call.switch("enter", true)).await
    }

    /// While its mobile app has the terminal, Orca drops the text and still answers `ok`.
    async fn send(&self, call: Call) -> Result<()> {
        let reply = self.call(call).await?;
        if reply.at::<Option<bool>>(&["/send/accepted", "/accepted"])? != Some(false) {
            return Ok(());
        }
        let message = "the text was not accepted; is the tab open in Orca's mobile app?".into();
        let code = Code::TerminalNotWritable;
        Err(Error::Refused { command: "terminal send", code, message, request_id: None })
    }

    /// Waits until the agent in `tab` looks idle. The wait takes one of Orca's 16 wait slots.
    pub async fn wait_idle(&self, tab: &TerminalHandle, timeout: Duration) -> Result<Idle> {
        let call = call_on(Effect::Idempotent, "terminal wait", tab).flag("for", "tui-idle");
        let wait: WaitResult = match self.call(call.waiting(timeout)).await {
            Err(error) if error.code() == Some(Code::Timeout) => return Ok(Idle::TimedOut),
            Err(error) if is_gone(&error) => return Ok(Idle::Exited),
            reply => reply?.at(&["/wait", ""])?,
        };
        Ok(match wait {
            WaitResult { status: Some(status), .. } if status == "exited" => Idle::Exited,
            WaitResult { blocked_reason: Some(reason), .. } => Idle::Blocked(reason),
            WaitResult { satisfied: true, .. } => Idle::Idle,
            WaitResult { .. } => Idle::TimedOut,
        })
    }

    pub(crate) async fn terminal_rename(&self, tab: &TerminalHandle, title: &str) -> Result<()> {
        let call = call_on(Effect::Idempotent, "terminal rename", tab).flag("title", title);
        self.call(call).await.map(drop)
    }

    /// Closes the terminal's tab, which hangs up on its processes. A missing tab is not an error.
    pub async fn close_tab(&self, tab: &TerminalHandle) -> Result<()> {
        let call = call_on(Effect::Idempotent, "terminal close", tab).switch("tab", true);
        match self.call(call).await {
            Err(error) if is_gone(&error) => Ok(()),
            // Closing an exited terminal gives the same code as a real failure.
            Err(error) if error.code() == Some(Code::RuntimeError) => {
                let alive = self.terminal_show(tab).await?.is_some_and(|t| t.connected);
                if alive { Err(error) } else { Ok(()) }
            }
            reply => reply.map(drop),
        }
    }
}

/// Returns a call that names its terminal. Orca's default, the active terminal, may not be ours.
fn call_on(effect: Effect, command: &'static str, tab: &TerminalHandle) -> Call {
    Call::new(effect, command).flag("terminal", tab)
}

fn is_gone(error: &Error) -> bool {
    use Code::{TerminalExited, TerminalGone, TerminalHandleStale};
    matches!(error.code(), Some(TerminalHandleStale | TerminalExited | TerminalGone))
        || error.mentions("tab_not_found")
}
