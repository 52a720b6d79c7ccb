//! The terminal through which the coordinator holds its Orca run. It is a separate tab, because a
//! terminal holds one Orca run at a time, and the user's terminal may already hold one.

use tokio::sync::oneshot;

use super::Session;
use crate::orca::{self, Client, Code, RunId, TerminalHandle};
use crate::runtime::Link;
use crate::util::error::OkOrLog;

pub(super) struct ControlTerminal {
    pub terminal: TerminalHandle,
    pub run: RunId,
    ownership: Ownership,
}

enum Ownership {
    /// The tab stays open until this is dropped.
    Own { _launcher: oneshot::Receiver<Link> },
    /// The coordinator's own terminal, with the Orca run that it held before.
    Borrowed(Option<RunId>),
}

impl ControlTerminal {
    /// Opens a terminal that takes over the `earlier` Orca run, or creates a run.
    pub(crate) async fn open(session: &Session, earlier: Option<&RunId>) -> orca::Result<Self> {
        let (terminal, _launcher) = session.open_tab("orca-flow", &["--anchor"]).await?;
        let refusal = match take_run(session, &terminal, earlier).await {
            Ok(run) => return Ok(Self { terminal, run, ownership: Ownership::Own { _launcher } }),
            Err(error) => error,
        };
        session.quick_client.close_tab(&terminal).await.ok_or_log();
        // A process in an agent's terminal may call Orca only in the name of that terminal.
        let (Some(Code::ConsumerFenced), Some(terminal)) = (refusal.code(), orca::own_terminal())
        else {
            return Err(refusal);
        };
        let held = session.client.run_current(&terminal).await?;
        let run = take_run(session, &terminal, earlier).await?;
        Ok(Self { ownership: Ownership::Borrowed(held.filter(|held| *held != run)), terminal, run })
    }

    pub(crate) fn is_own(&self) -> bool {
        matches!(self.ownership, Ownership::Own { .. })
    }

    /// Closes the terminal, or gives a borrowed terminal its Orca run back.
    pub(crate) async fn release(&self, client: &Client) {
        let released = match &self.ownership {
            Ownership::Own { .. } => client.close_tab(&self.terminal).await,
            Ownership::Borrowed(Some(held)) => client.run_use(&self.terminal, held).await,
            Ownership::Borrowed(None) => Ok(()),
        };
        released.ok_or_log();
    }
}

async fn take_run(
    session: &Session,
    terminal: &TerminalHandle,
    earlier: Option<&RunId>,
) -> orca::Result<RunId> {
    if let Some(run) = earlier {
        match session.client.run_use(terminal, run).await {
            Err(error) if error.code() == Some(Code::RunNotFound) => {}
            used => return used.map(|()| run.clone()),
        }
    }
    session.client.run_create(terminal, &session.objective).await
}

/// Returns whether a call failed because the control terminal has lost its Orca run.
pub(super) fn has_lost_run(error: &orca::Error) -> bool {
    use Code::{ConsumerFenced, RunNotFound, RunRequired, StablePaneRequired, TerminalHandleStale};
    matches!(
        error.code(),
        Some(ConsumerFenced | RunNotFound | RunRequired | StablePaneRequired | TerminalHandleStale)
    )
}
