//! Workers' tabs. They are opened early and closed in the background, so that a step waits less.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{OnceCell, oneshot};
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout};
use tokio_util::task::TaskTracker;

use super::Session;
use crate::journal::Tab;
use crate::orca::{self, TaskId, TaskStatus, TerminalHandle};
use crate::runtime::{Link, Worker};
use crate::util::blocking::{join, lock};
use crate::util::error::OkOrLog;
use crate::util::term;

/// How long a tab's shell may take to read its start-up files.
const SHELL_START_TIMEOUT: Duration = Duration::from_secs(60);
/// How soon a tab that is closed before its launcher starts is noticed.
const CHECK_INTERVAL: Duration = Duration::from_secs(4);
/// How many tabs may be open for steps that have not started.
const MAX_SPARES: usize = 4;

#[derive(Clone, PartialEq)]
pub(crate) struct TabLabel {
    pub title: String,
    /// Orca prepares some agents' accounts when their name is a word of a tab's command.
    pub agent: String,
}

/// A tab that has no worker yet, and its task.
pub(crate) struct EmptyTab {
    terminal: TerminalHandle,
    task: Arc<OrcaTask>,
}

pub(crate) enum TabStart {
    Ready(EmptyTab, Link),
    NoLauncher { reason: String },
}

/// A task in Orca, which is created when its id is first needed.
struct OrcaTask {
    title: String,
    id: OnceCell<TaskId>,
}

struct Opening {
    label: TabLabel,
    task: Arc<OrcaTask>,
    tab: JoinHandle<orca::Result<(TerminalHandle, oneshot::Receiver<Link>)>>,
}

/// A tab to close, the final status for its task, and a value that keeps its launcher alive.
type TabToClose<L> = (TerminalHandle, Option<(TaskId, TaskStatus)>, L);

pub(crate) struct Tabs {
    pub session: Arc<Session>,
    spares: Mutex<Vec<Opening>>,
    /// Finished workers, by terminal. Each keeps its tab open until its task has a final status.
    kept_open: Mutex<HashMap<String, Worker>>,
    /// The updates of tasks that are under way. They need the control terminal.
    updating_tasks: TaskTracker,
    closing: TaskTracker,
}

impl OrcaTask {
    async fn id(&self, session: &Session) -> orca::Result<&TaskId> {
        let spec = format!(
            "{}: one step of an orca-flow run, whose brief follows. \
             Write the file that it asks for before you report.",
            self.title
        );
        self.id.get_or_try_init(|| session.create_task(&self.title, &spec)).await
    }
}

impl Tabs {
    pub(crate) fn new(session: Session) -> Self {
        let (spares, kept_open, updating_tasks, closing) = Default::default();
        Self { session: Arc::new(session), spares, kept_open, updating_tasks, closing }
    }

    fn opening(&self, label: TabLabel) -> Opening {
        let title = term::one_line(&label.title, 80);
        let task = Arc::new(OrcaTask { title: title.clone(), id: OnceCell::new() });
        let (session, early) = (self.session.clone(), task.clone());
        tokio::spawn(async move { early.id(&session).await.is_ok() });
        let (session, agent) = (self.session.clone(), label.agent.clone());
        let tab = tokio::spawn(async move { session.open_tab(&title, &["--agent", &agent]).await });
        Opening { label, task, tab }
    }

    /// Opens a tab for a step that is likely to start next, so that its start costs only one call.
    pub(crate) fn open_spare(&self, label: TabLabel) {
        let mut spares = lock(&self.spares);
        if spares.len() < MAX_SPARES && spares.iter().all(|spare| spare.label != label) {
            spares.push(self.opening(label));
        }
    }

    /// Returns a spare tab with this label, or else opens a tab.
    pub(crate) async fn open(&self, label: TabLabel) -> orca::Result<TabStart> {
        let spare =
            lock(&self.spares).extract_if(.., |spare| spare.label.title == label.title).next();
        match spare {
            Some(spare) if spare.label != label => self.drop_spare(spare),
            // A person or a restart of Orca may have closed the spare tab.
            Some(spare) => {
                if let Some(ready @ TabStart::Ready(..)) = self.ready(spare).await.ok_or_log() {
                    return Ok(ready);
                }
            }
            None => {}
        }
        self.ready(self.opening(label)).await
    }

    async fn ready(&self, opening: Opening) -> orca::Result<TabStart> {
        let (terminal, connected) = join(opening.tab).await?;
        let opened = EmptyTab { terminal, task: opening.task };
        if let Some(link) = self.launcher_of(&opened.terminal, connected).await {
            return Ok(TabStart::Ready(opened, link));
        }
        let screen = self.session.read_screen(&opened.terminal).await.unwrap_or_default();
        self.discard(opened);
        let last_line = screen.lines().rfind(|line| !line.trim().is_empty());
        let reason = match last_line.map(|line| term::one_line(line, 200)) {
            Some(line) => format!("the shell of its tab did not run our command; it shows: {line}"),
            None => "its tab ended before the agent started".into(),
        };
        Ok(TabStart::NoLauncher { reason })
    }

    async fn launcher_of(
        &self,
        terminal: &TerminalHandle,
        mut connected: oneshot::Receiver<Link>,
    ) -> Option<Link> {
        let began = Instant::now();
        while began.elapsed() < SHELL_START_TIMEOUT {
            if let Ok(link) = timeout(CHECK_INTERVAL, &mut connected).await {
                let mut link = link.ok()?;
                return if link.is_open().await { Some(link) } else { None };
            }
            if let Ok(shown) = self.session.quick_client.terminal_show(terminal).await
                && !shown.is_some_and(|terminal| terminal.connected)
            {
                return None;
            }
        }
        None
    }

    /// Assigns the tab's task to the tab, and returns Orca's preamble.
    pub(crate) async fn dispatch(&self, opened: &EmptyTab) -> orca::Result<(Tab, String)> {
        let task = opened.task.id(&self.session).await?;
        let dispatch = self.session.dispatch(task, &opened.terminal).await?;
        let (terminal, task) = (opened.terminal.to_string(), task.to_string());
        Ok((Tab { terminal, task, dispatch: dispatch.id.to_string() }, dispatch.preamble))
    }

    /// Keeps a finished worker's tab open until [`Tabs::close_finished`].
    pub(crate) fn keep_open(&self, tab: &Tab, worker: Worker) {
        lock(&self.kept_open).insert(tab.terminal.clone(), worker);
    }

    /// Gives the tab's task its final `status`, and closes the tab. This happens in the background.
    pub(crate) fn close_finished(&self, tab: Tab, status: Option<TaskStatus>) {
        let worker = lock(&self.kept_open).remove(&tab.terminal);
        let final_status = status.map(|status| (tab.task.as_str().into(), status));
        let terminal = tab.terminal.as_str().into();
        self.close_in_background(async move { Some((terminal, final_status, worker)) });
    }

    /// Closes a tab that got no worker, in the background.
    pub(crate) fn discard(&self, opened: EmptyTab) {
        self.close_in_background(unused(self.session.clone(), opened, ()));
    }

    fn drop_spare(&self, Opening { task, tab, .. }: Opening) {
        let session = self.session.clone();
        self.close_in_background(async move {
            let (terminal, launcher) = join(tab).await.ok_or_log()?;
            unused(session, EmptyTab { terminal, task }, launcher).await
        });
    }

    fn close_in_background<L: Send>(
        &self,
        tab: impl Future<Output = Option<TabToClose<L>>> + Send + 'static,
    ) {
        let (session, updating_tasks) = (self.session.clone(), self.updating_tasks.token());
        self.closing.spawn(async move {
            let Some((terminal, final_status, _launcher)) = tab.await else { return };
            if let Some((task, status)) = final_status {
                session.set_task_status(&task, status).await;
            }
            drop(updating_tasks);
            session.quick_client.close_tab(&terminal).await.ok_or_log();
        });
    }

    /// Closes the spare tabs, waits until all tabs have closed, and releases the control terminal.
    pub(crate) async fn close(&self) {
        lock(&self.spares).drain(..).for_each(|spare| self.drop_spare(spare));
        self.updating_tasks.close();
        self.closing.close();
        tokio::join!(self.closing.wait(), async {
            self.updating_tasks.wait().await;
            self.session.close().await;
        });
    }
}

async fn unused<L>(session: Arc<Session>, opened: EmptyTab, launcher: L) -> Option<TabToClose<L>> {
    let task = opened.task.id(&session).await.ok_or_log().cloned();
    Some((opened.terminal, task.map(|task| (task, TaskStatus::Failed)), launcher))
}
