//! The calls that a coordinator makes to Orca in the name of its Orca run.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, Semaphore, oneshot};

use super::control_terminal::{ControlTerminal, has_lost_run};
use crate::journal::OrcaBinding;
use crate::orca::{
    self, Client, Code, Delivery, DeliveryId, Dispatch, Idle, MessageId, RunId, Selector, Task,
    TaskId, TaskStatus, TerminalHandle,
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
/// How often a tab is requested if Orca's reply is lost.
const MAX_TAB_REQUESTS: usize = 3;

pub(crate) struct Session {
    pub(super) client: Client,
    /// For calls whose failure is harmless.
    pub(super) quick_client: Client,
    pub(super) worktree: Selector,
    pub(super) objective: String,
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
    pub(crate) async fn read_screen(&self, terminal: &TerminalHandle) -> orca::Result<String> {
        let mut screen = self.quick_client.read_screen(terminal).await?;
        self.redactor.hide(&mut screen);
        Ok(screen)
    }

    /// Opens a tab whose launcher gets `flags`, and also returns a receiver for that launcher's link.
    pub(super) async fn open_tab(
        &self,
        title: &str,
        flags: &[&str],
    ) -> orca::Result<(TerminalHandle, oneshot::Receiver<Link>)> {
        let mut requests = 1;
        loop {
            let (mut words, connected) = self.control_server.expect_launcher();
            words.extend(flags.iter().map(|flag| flag.to_string()));
            let command = platform::last_command(&words);
            match self.client.terminal_create(&self.worktree, title, Some(&command)).await {
                // If the tab did open, nobody takes its launcher's link, so the tab closes.
                Err(error)
                    if error.is_transient()
                        && error.may_have_applied()
                        && requests < MAX_TAB_REQUESTS =>
                {
                    requests += 1;
                }
                opened => return Ok((opened?, connected)),
            }
        }
    }

    /// Returns the control terminal, opening a new one if there is none or it is the `stale` one.
    async fn control_terminal(
        &self,
        stale: Option<&Arc<ControlTerminal>>,
    ) -> orca::Result<Arc<ControlTerminal>> {
        let mut current = self.control_terminal.lock().await;
        if let Some(terminal) = &*current
            && stale.is_none_or(|stale| !Arc::ptr_eq(stale, terminal))
        {
            return Ok(terminal.clone());
        }
        let run = current.as_ref().map(|old| &old.run).or(self.earlier.as_ref());
        let opened = Arc::new(ControlTerminal::open(self, run).await?);
        Ok(current.insert(opened).clone())
    }

    /// Makes a call through the control terminal, and repeats it through a new terminal if needed.
    async fn as_holder<T, F>(&self, call: impl Fn(Arc<ControlTerminal>) -> F) -> orca::Result<T>
    where
        F: Future<Output = orca::Result<T>>,
    {
        let control_terminal = self.control_terminal(None).await?;
        match call(control_terminal.clone()).await {
            Err(error) if has_lost_run(&error) => {
                call(self.control_terminal(Some(&control_terminal)).await?).await
            }
            reply => reply,
        }
    }

    pub(crate) async fn binding(&self) -> orca::Result<OrcaBinding> {
        let holder = self.control_terminal(None).await?;
        Ok(OrcaBinding {
            control_terminal: holder.terminal.to_string(),
            run: holder.run.to_string(),
            own: holder.is_own(),
        })
    }

    pub(super) async fn create_task(&self, title: &str, spec: &str) -> orca::Result<TaskId> {
        self.as_holder(|holder| async move {
            self.client.task_create(&holder.terminal, &holder.run, title, spec).await
        })
        .await
    }

    pub(super) async fn dispatch(
        &self,
        task: &TaskId,
        to: &TerminalHandle,
    ) -> orca::Result<Dispatch> {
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

    pub(crate) async fn tasks(&self) -> orca::Result<Vec<Task>> {
        self.as_holder(|holder| async move { self.client.task_list(&holder.run).await }).await
    }

    /// Acknowledges `ack`, and waits up to `limit` for mail.
    pub(crate) async fn mail(
        &self,
        ack: Option<&DeliveryId>,
        limit: Duration,
    ) -> orca::Result<Delivery> {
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

    pub(crate) async fn reply(&self, message: &MessageId, text: &str) -> orca::Result<()> {
        self.as_holder(|holder| async move {
            self.client.reply(&holder.terminal, &holder.run, message, text).await
        })
        .await
    }

    /// Waits for an agent to look idle. Returns `None` if no slot is free or Orca cannot tell.
    pub(crate) async fn wait_idle(
        &self,
        terminal: &TerminalHandle,
        limit: Duration,
    ) -> Option<Idle> {
        let _slot = self.idle_waits.try_acquire().ok()?;
        self.client.with_retry_time(Duration::ZERO).wait_idle(terminal, limit).await.ok_or_log()
    }

    /// Releases the Orca run. Workers that are alive can still report to it.
    pub(crate) async fn close(&self) {
        if let Some(control_terminal) = self.control_terminal.lock().await.take() {
            control_terminal.release(&self.quick_client).await;
        }
    }
}
