//! The calls that a coordinator makes to Orca in the name of its Orca run.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, Semaphore, oneshot};

use crate::journal::OrcaBinding;
use crate::orca::{
    self, Client, Code, Delivery, DeliveryId, Dispatch, Idle, MessageId, Result, RunId, Selector,
    Task, TaskId, TaskStatus, TerminalHandle,
};
use crate::platform;
use crate::runtime::{ControlServer, Link};
use crate::util::error::OkOrLog;
use crate::util::redact::Redactor;
use crate::util::term;

/// This is long enough for Orca to restart or update itself.
const LONG_RETRY_TIME: Duration = Duration::from_secs(600);
/// Cleaning up is not worth a long wait.
const SHORT_RETRY_TIME: Duration = Duration::from_secs(3);
/// Orca has 16 slots for long waits, which mail, workers' questions and other runs need too.
const IDLE_WAITS: usize = 4;
/// How often a tab is requested if Orca's reply is lost, or if Orca does not find the worktree.
const MAX_TAB_REQUESTS: usize = 3;

pub(crate) struct Session {
    pub(super) client: Client,
    /// For calls whose failure is harmless.
    pub(super) quick_client: Client,
    pub(super) worktree: Selector,
    objective: String,
    control_server: Arc<ControlServer>,
    /// The Orca run that was held before a resume.
    earlier: Option<RunId>,
    control_terminal: Mutex<Option<Arc<ControlTerminal>>>,
    idle_waits: Semaphore,
    redactor: Redactor,
}

impl Session {
    /// Makes no call to Orca. `redactor` is applied to every screen that is read.
    pub(crate) fn new(
        client: &Client,
        worktree: Selector,
        control_server: Arc<ControlServer>,
        objective: &str,
        earlier: Option<&OrcaBinding>,
        redactor: Redactor,
    ) -> Self {
        Self {
            client: client.with_retry_time(LONG_RETRY_TIME),
            quick_client: client.with_retry_time(SHORT_RETRY_TIME),
            worktree,
            objective: term::one_line(objective, 500),
            control_server,
            earlier: earlier.map(|binding| binding.run.as_str().into()),
            control_terminal: Mutex::default(),
            idle_waits: Semaphore::new(IDLE_WAITS),
            redactor,
        }
    }

    /// Returns what a worker's tab shows, with secrets redacted.
    pub(crate) async fn read_screen(&self, terminal: &TerminalHandle) -> Result<String> {
        let mut screen = self.quick_client.read_screen(terminal).await?;
        self.redactor.hide(&mut screen);
        Ok(screen)
    }

    /// Opens a tab whose launcher gets `flags`, and also returns a receiver for that launcher's link.
    pub(super) async fn open_tab(
        &self,
        title: &str,
        flags: &[&str],
    ) -> Result<(TerminalHandle, oneshot::Receiver<Link>)> {
        let is_worth_repeating = |error: &orca::Error| {
            let is_reply_lost = error.is_transient() && error.may_have_applied();
            // `git worktree list` can fail while a worker worktree is being added or removed.
            is_reply_lost || error.code() == Some(Code::SelectorNotFound)
        };
        let mut requests = 1;
        loop {
            let (mut words, connected) = self.control_server.expect_launcher();
            words.extend(flags.iter().map(|flag| flag.to_string()));
            let command = platform::last_command(&words);
            match self.client.terminal_create(&self.worktree, title, Some(&command)).await {
                // If the tab did open, nobody takes its launcher's link, so the tab closes.
                Err(error) if is_worth_repeating(&error) && requests < MAX_TAB_REQUESTS => {
                    requests += 1
                }
                opened => return Ok((opened?, connected)),
            }
        }
    }

    /// Returns the control terminal, opening a new one if there is none or it is the `stale` one.
    async fn holder(&self, stale: Option<&Arc<ControlTerminal>>) -> Result<Arc<ControlTerminal>> {
        let mut current = self.control_terminal.lock().await;
        if let Some(terminal) = &*current
            && stale.is_none_or(|stale| !Arc::ptr_eq(stale, terminal))
        {
            return Ok(terminal.clone());
        }
        let run = current.as_ref().map(|old| &old.run).or(self.earlier.as_ref());
        let opened = Arc::new(self.open_control(run).await?);
        Ok(current.insert(opened).clone())
    }

    /// Opens a terminal that takes over the `earlier` Orca run, or creates a run.
    async fn open_control(&self, earlier: Option<&RunId>) -> Result<ControlTerminal> {
        let (terminal, _launcher) = self.open_tab("orca-flow", &["--anchor"]).await?;
        let ownership = Ownership::Own { _launcher };
        let refusal = match self.take_run(&terminal, earlier).await {
            Ok(run) => return Ok(ControlTerminal { terminal, run, ownership }),
            Err(error) => error,
        };
        self.quick_client.close_tab(&terminal).await.ok_or_log();
        // A process in an agent's terminal may call Orca only in the name of that terminal.
        let (Some(Code::ConsumerFenced), Some(terminal)) = (refusal.code(), orca::own_terminal())
        else {
            return Err(refusal);
        };
        let held = self.client.run_current(&terminal).await?;
        let run = self.take_run(&terminal, earlier).await?;
        let ownership = Ownership::Borrowed(held.filter(|held| *held != run));
        Ok(ControlTerminal { terminal, run, ownership })
    }

    async fn take_run(&self, taker: &TerminalHandle, earlier: Option<&RunId>) -> Result<RunId> {
        if let Some(run) = earlier {
            match self.client.run_use(taker, run).await {
                Err(error) if error.code() == Some(Code::RunNotFound) => {}
                used => return used.map(|()| run.clone()),
            }
        }
        self.client.run_create(taker, &self.objective).await
    }

    /// Makes a call through the control terminal, and repeats it through a new terminal if needed.
    async fn as_holder<T, F>(&self, call: impl Fn(Arc<ControlTerminal>) -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let holder = self.holder(None).await?;
        match call(holder.clone()).await {
            Err(error) if has_lost_run(&error) => call(self.holder(Some(&holder)).await?).await,
            reply => reply,
        }
    }

    pub(crate) async fn binding(&self) -> Result<OrcaBinding> {
        let holder = self.holder(None).await?;
        Ok(OrcaBinding {
            control_terminal: holder.terminal.to_string(),
            run: holder.run.to_string(),
            own: matches!(holder.ownership, Ownership::Own { .. }),
        })
    }

    pub(super) async fn create_task(&self, title: &str, spec: &str) -> Result<TaskId> {
        self.as_holder(|holder| async move {
            self.client.task_create(&holder.terminal, &holder.run, title, spec).await
        })
        .await
    }

    pub(super) async fn dispatch(&self, task: &TaskId, to: &TerminalHandle) -> Result<Dispatch> {
        self.as_holder(|holder| async move {
            self.client.dispatch(&holder.terminal, &holder.run, task, to).await
        })
        .await
    }

    /// Tells Orca how a task ended, unless Orca is unavailable.
    pub(super) async fn set_task_status(&self, task: &TaskId, status: TaskStatus) {
        let update = |holder: Arc<ControlTerminal>| async move {
            self.quick_client.task_update(&holder.terminal, &holder.run, task, status).await
        };
        self.as_holder(update).await.ok_or_log();
    }

    pub(crate) async fn tasks(&self) -> Result<Vec<Task>> {
        self.as_holder(|holder| async move { self.client.task_list(&holder.run).await }).await
    }

    /// Acknowledges `ack`, and waits up to `limit` for mail.
    pub(crate) async fn mail(&self, ack: Option<&DeliveryId>, limit: Duration) -> Result<Delivery> {
        self.as_holder(|holder| async move {
            let mail =
                self.quick_client.check_wait(&holder.terminal, &holder.run, ack, limit).await;
            if mail.as_ref().is_err_and(|error| error.code() == Some(Code::WaiterExists)) {
                // Orca keeps the wait of a caller that has gone until the run is taken over again.
                self.quick_client.run_use(&holder.terminal, &holder.run).await?;
            }
            mail
        })
        .await
    }

    pub(crate) async fn reply(&self, message: &MessageId, text: &str) -> Result<()> {
        self.as_holder(|holder| async move {
            self.client.reply(&holder.terminal, &holder.run, message, text).await
        })
        .await
    }

    /// Waits for an agent to look idle. Returns `None` if no slot is free or Orca cannot tell.
    pub(crate) async fn wait_idle(&self, tab: &TerminalHandle, limit: Duration) -> Option<Idle> {
        let _slot = self.idle_waits.try_acquire().ok()?;
        self.client.with_retry_time(Duration::ZERO).wait_idle(tab, limit).await.ok_or_log()
    }

    /// Releases the Orca run. Workers that are alive can still report to it.
    pub(crate) async fn close(&self) {
        let mut current = self.control_terminal.lock().await;
        let (Some(holder), client) = (current.take(), &self.quick_client) else { return };
        let released = match &holder.ownership {
            Ownership::Own { .. } => client.close_tab(&holder.terminal).await,
            Ownership::Borrowed(Some(held)) => client.run_use(&holder.terminal, held).await,
            Ownership::Borrowed(None) => Ok(()),
        };
        released.ok_or_log();
    }
}

/// The terminal through which the coordinator holds its Orca run. It is a separate tab, because a
/// terminal holds one Orca run at a time, and the user's terminal may already hold one.
struct ControlTerminal {
    terminal: TerminalHandle,
    run: RunId,
    ownership: Ownership,
}

enum Ownership {
    /// The tab stays open until this is dropped.
    Own { _launcher: oneshot::Receiver<Link> },
    /// The coordinator's own terminal, with the Orca run that it held before.
    Borrowed(Option<RunId>),
}

/// Returns whether a call failed because the control terminal has lost its Orca run.
fn has_lost_run(error: &orca::Error) -> bool {
    use Code::{ConsumerFenced, RunNotFound, RunRequired, StablePaneRequired, TerminalHandleStale};
    matches!(
        error.code(),
        Some(ConsumerFenced | RunNotFound | RunRequired | StablePaneRequired | TerminalHandleStale)
    )
}
