//! A run's standing with Orca: the calls that it makes in the name of its Orca Run.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, Semaphore, oneshot};

use super::control_terminal::{Anchor, is_adrift};
use crate::engine::State;
use crate::journal::Binding;
use crate::orca::{
    self, Client, Code, Delivery, DeliveryId, Dispatch, Idle, MessageId, RunId, Selector, Task,
    TaskId, TaskStatus, TerminalHandle,
};
use crate::platform;
use crate::runtime::{ControlServer, Link};
use crate::util::redact::Redactor;
use crate::util::term;

/// Long enough for Orca to restart or update itself.
const PATIENCE: Duration = Duration::from_secs(600);
/// Tidying up is not worth a long wait.
const SHORT_PATIENCE: Duration = Duration::from_secs(3);
/// Orca has 16 slots for long waits, which mail, workers' questions and other runs need too.
const IDLE_WAITS: usize = 4;
/// How often a tab is asked for when the answer gets lost.
const TAB_TRIES: usize = 3;

pub struct Session {
    pub client: Client,
    /// For calls whose failure is harmless.
    pub brisk: Client,
    pub worktree: Selector,
    pub(super) objective: String,
    control_server: Arc<ControlServer>,
    /// The Run that was held before a resume.
    earlier: Option<RunId>,
    control_terminal: Mutex<Option<Arc<Anchor>>>,
    idle_waits: Semaphore,
    redactor: Redactor,
}

impl Session {
    /// Makes no call yet.
    pub fn new(
        client: &Client,
        worktree: Selector,
        control_server: Arc<ControlServer>,
        run: &State,
    ) -> Self {
        Self {
            client: client.with_patience(PATIENCE),
            brisk: client.with_patience(SHORT_PATIENCE),
            worktree,
            objective: term::one_line(&run.objective, 500),
            control_server,
            earlier: run.binding.as_ref().map(|binding| binding.run.as_str().into()),
            control_terminal: Mutex::default(),
            idle_waits: Semaphore::new(IDLE_WAITS),
            redactor: crate::agents::redactor(
                run.plan.mcp_servers.values(),
                &std::env::vars_os().collect(),
            ),
        }
    }

    /// What a worker's tab shows, less the secrets of the run's servers.
    pub async fn read_screen(&self, terminal: &TerminalHandle) -> orca::Result<String> {
        let mut screen = self.brisk.read_screen(terminal).await?;
        self.redactor.hide(&mut screen);
        Ok(screen)
    }

    /// Opens a tab whose launcher gets `flags`, and gives that launcher's link once it calls in.
    pub(super) async fn open_tab(
        &self,
        title: &str,
        flags: &[&str],
    ) -> orca::Result<(TerminalHandle, oneshot::Receiver<Link>)> {
        let mut tries = 1;
        loop {
            let (mut words, called_in) = self.control_server.expect();
            words.extend(flags.iter().map(|flag| flag.to_string()));
            let command = platform::last_command(&words);
            match self.client.terminal_create(&self.worktree, title, Some(&command)).await {
                // If the tab did open, nobody takes its launcher's call, and it ends.
                Err(error)
                    if error.is_transient() && error.may_have_applied() && tries < TAB_TRIES =>
                {
                    tries += 1;
                }
                opened => return Ok((opened?, called_in)),
            }
        }
    }

    /// The anchor, which the first caller casts, and the first to find it `adrift` replaces.
    async fn control_terminal(&self, adrift: Option<&Arc<Anchor>>) -> orca::Result<Arc<Anchor>> {
        let mut control_terminal = self.control_terminal.lock().await;
        let holds = |control_terminal: &&Arc<Anchor>| {
            adrift.is_none_or(|old| !Arc::ptr_eq(old, control_terminal))
        };
        if let Some(control_terminal) = control_terminal.as_ref().filter(holds) {
            return Ok(control_terminal.clone());
        }
        let run = control_terminal.as_ref().map(|old| &old.run).or(self.earlier.as_ref());
        let cast = Arc::new(Anchor::cast(self, run).await?);
        Ok(control_terminal.insert(cast).clone())
    }

    /// Makes a call as the Run's holder, again from a new anchor if the old one has been lost.
    async fn as_holder<T, F>(&self, call: impl Fn(Arc<Anchor>) -> F) -> orca::Result<T>
    where
        F: Future<Output = orca::Result<T>>,
    {
        let control_terminal = self.control_terminal(None).await?;
        match call(control_terminal.clone()).await {
            Err(error) if is_adrift(&error) => {
                call(self.control_terminal(Some(&control_terminal)).await?).await
            }
            reply => reply,
        }
    }

    pub async fn binding(&self) -> orca::Result<Binding> {
        let at = self.control_terminal(None).await?;
        Ok(Binding {
            control_terminal: at.terminal.to_string(),
            run: at.run.to_string(),
            own: at.is_own(),
        })
    }

    pub(super) async fn create_task(&self, title: &str, spec: &str) -> orca::Result<TaskId> {
        self.as_holder(|at| async move {
            self.client.task_create(&at.terminal, &at.run, title, spec).await
        })
        .await
    }

    pub(super) async fn dispatch(
        &self,
        task: &TaskId,
        to: &TerminalHandle,
    ) -> orca::Result<Dispatch> {
        self.as_holder(
            |at| async move { self.client.dispatch(&at.terminal, &at.run, task, to).await },
        )
        .await
    }

    /// Says how a task ended, if Orca is there to hear it.
    pub(super) async fn settle(&self, task: &TaskId, status: TaskStatus) {
        let update = |at: Arc<Anchor>| async move {
            self.brisk.task_update(&at.terminal, &at.run, task, status).await
        };
        let _ = self.as_holder(update).await;
    }

    pub async fn tasks(&self) -> orca::Result<Vec<Task>> {
        self.as_holder(|at| async move { self.client.task_list(&at.run).await }).await
    }

    /// Acknowledges `ack`, and waits up to `limit` for mail.
    pub async fn mail(&self, ack: Option<&DeliveryId>, limit: Duration) -> orca::Result<Delivery> {
        self.as_holder(|at| async move {
            let mail = self.brisk.check_wait(&at.terminal, &at.run, ack, limit).await;
            if mail.as_ref().is_err_and(|error| error.code() == Some(Code::WaiterExists)) {
                // A wait whose caller has gone stays until the Run is taken up again.
                self.brisk.run_use(&at.terminal, &at.run).await?;
            }
            mail
        })
        .await
    }

    pub async fn reply(&self, message: &MessageId, text: &str) -> orca::Result<()> {
        self.as_holder(
            |at| async move { self.client.reply(&at.terminal, &at.run, message, text).await },
        )
        .await
    }

    /// Waits for an agent to look idle. `None` if Orca's slots are too scarce, or it cannot say.
    pub async fn wait_idle(&self, terminal: &TerminalHandle, limit: Duration) -> Option<Idle> {
        let _slot = self.idle_waits.try_acquire().ok()?;
        self.client.with_patience(Duration::ZERO).wait_idle(terminal, limit).await.ok()
    }

    /// Lets go of the Run. Workers that live on can still report to it.
    pub async fn close(&self) {
        if let Some(control_terminal) = self.control_terminal.lock().await.take() {
            control_terminal.lift(&self.brisk).await;
        }
    }
}
