//! The terminal in whose name we hold an Orca Run. It is a tab of our own, because a terminal holds
//! one Run at a time and the user's may have one.

use tokio::sync::oneshot;

use super::Session;
use crate::orca::{self, Client, Code, RunId, TerminalHandle};
use crate::runtime::Link;

pub(super) struct Anchor {
    pub terminal: TerminalHandle,
    pub run: RunId,
    tenure: Tenure,
}

enum Tenure {
    /// Its tab stays open for as long as this is kept.
    Own { _launcher: oneshot::Receiver<Link> },
    /// The terminal that we run in, and the Run that it held.
    Borrowed(Option<RunId>),
}

impl Anchor {
    /// Takes up the `earlier` Run, or starts one.
    pub async fn cast(session: &Session, earlier: Option<&RunId>) -> orca::Result<Self> {
        let (terminal, _launcher) = session.open_tab("orca-flow", &["--anchor"]).await?;
        let fenced = match hold(session, &terminal, earlier).await {
            Ok(run) => return Ok(Self { terminal, run, tenure: Tenure::Own { _launcher } }),
            Err(error) => error,
        };
        let _ = session.brisk.close_tab(&terminal).await;
        // Orca lets a process under an agent's terminal speak for that terminal alone.
        let own = orca::own_terminal().filter(|_| fenced.code() == Some(Code::ConsumerFenced));
        let terminal = own.ok_or(fenced)?;
        let held = session.client.run_current(&terminal).await?;
        let run = hold(session, &terminal, earlier).await?;
        Ok(Self { tenure: Tenure::Borrowed(held.filter(|held| *held != run)), terminal, run })
    }

    pub fn is_own(&self) -> bool {
        matches!(self.tenure, Tenure::Own { .. })
    }

    /// Closes the terminal, or gives it its Run back.
    pub async fn lift(&self, client: &Client) {
        let _ = match &self.tenure {
            Tenure::Own { .. } => client.close_tab(&self.terminal).await,
            Tenure::Borrowed(Some(held)) => client.run_use(&self.terminal, held).await,
            Tenure::Borrowed(None) => Ok(()),
        };
    }
}

async fn hold(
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

/// Whether a call failed because its anchor no longer holds its Run.
pub(super) fn is_adrift(error: &orca::Error) -> bool {
    use Code::{ConsumerFenced, RunNotFound, RunRequired, StablePaneRequired, TerminalHandleStale};
    matches!(
        error.code(),
        Some(ConsumerFenced | RunNotFound | RunRequired | StablePaneRequired | TerminalHandleStale)
    )
}
