//! What can go wrong in a call to Orca.

use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;

use crate::util::error::UserError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Orca's reason for refusing a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    RuntimeUnavailable,
    RemoteRuntimeUnavailable,
    /// Every slot for long waits is taken.
    RuntimeBusy,
    RuntimeTimeout,
    /// Orca's code for any other error. Only the message tells what happened.
    RuntimeError,
    /// Orca restarted in the middle of this request.
    OperationUnknown,
    InvalidArgument,
    RequestMismatch,
    SelectorNotFound,
    RepoNotFound,
    RunNotFound,
    TaskNotFound,
    DispatchNotFound,
    TerminalHandleStale,
    TerminalNotWritable,
    TerminalExited,
    TerminalGone,
    /// A wait on a terminal expired.
    Timeout,
    NoActiveSenderTerminal,
    NoActiveTerminal,
    StablePaneRequired,
    RunRequired,
    /// Another terminal holds the run.
    ConsumerFenced,
    WaiterExists,
    StaleDelivery,
    AnswerConflict,
    TaskNotStartable,
    DispatchInactive,
    AgentUnconfigured,
    /// The text was typed, but no turn was seen to begin. The agent may be working anyway.
    AgentPromptStalled,
    /// A dialog is open, so nothing was typed.
    AgentPromptBlocked,
    AgentLaunchReplayUnsupported,
    #[serde(other)]
    Other,
}

/// A failed call. The error names the command, but never its arguments, which may hold secrets.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "ORCA_CLI_COMMAND is `{command}`, which {problem}. Set it to Orca's command, or unset it"
    )]
    Configured { command: String, problem: &'static str },
    #[error("cannot run {}: {cause}", program.display())]
    Spawn { program: PathBuf, cause: std::io::Error },
    #[error("`orca {command}` gave no answer in {} s", limit.as_secs())]
    TimedOut { command: &'static str, limit: Duration },
    #[error("`orca {command}` failed: {message}")]
    Refused {
        command: &'static str,
        code: Code,
        message: String,
        /// The id under which Orca may have applied the call before the connection dropped.
        request_id: Option<String>,
    },
    #[error("cannot read the answer of `orca {command}`: {detail}")]
    Unreadable { command: &'static str, detail: String },
}

impl From<Error> for UserError {
    fn from(error: Error) -> Self {
        Self::new(error.to_string())
    }
}

impl Error {
    pub fn code(&self) -> Option<Code> {
        if let Self::Refused { code, .. } = self { Some(*code) } else { None }
    }

    /// Returns whether the same call may work later.
    pub fn is_transient(&self) -> bool {
        let Some(code) = self.code() else { return matches!(self, Self::TimedOut { .. }) };
        let is_down = matches!(code, Code::RuntimeUnavailable | Code::RemoteRuntimeUnavailable);
        let is_busy = matches!(code, Code::RuntimeBusy | Code::RuntimeTimeout | Code::WaiterExists);
        is_down || is_busy || code == Code::OperationUnknown
    }

    /// Returns whether the call may have taken effect although it failed.
    pub fn may_have_applied(&self) -> bool {
        match self {
            Self::Configured { .. } | Self::Spawn { .. } => false,
            Self::TimedOut { .. } | Self::Unreadable { .. } => true,
            Self::Refused { code, message, .. } => match code {
                // Only the message tells whether the connection never opened, or dropped later.
                Code::RuntimeUnavailable | Code::RemoteRuntimeUnavailable => {
                    !message.starts_with("Could not ")
                }
                Code::RuntimeTimeout | Code::OperationUnknown | Code::AgentPromptStalled => true,
                _ => false,
            },
        }
    }

    /// Returns whether Orca refused the call with a message that contains `words`.
    pub(super) fn mentions(&self, words: &str) -> bool {
        matches!(self, Self::Refused { message, .. } if message.contains(words))
    }
}
