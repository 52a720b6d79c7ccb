//! Workers' tabs: opened ahead of need, dispatched, and closed off the critical path.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::FutureExt;
use serde::de::IgnoredAny;
use tokio::sync::{OnceCell, oneshot};
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout};
use tokio_util::task::TaskTracker;

use super::Session;
use crate::journal::Tab;
use crate::orca::{self, TaskId, TaskStatus, TerminalHandle};
use crate::runtime::{Link, Worker};
use crate::util::term;

/// How long a tab's shell may take to read its start-up files.
const SHELL_TIME: Duration = Duration::from_secs(60);
/// How soon a tab that is closed before its launcher starts is noticed.
const CHECK_EVERY: Duration = Duration::from_secs(4);
/// How many tabs may stand open for steps that have not started.
const MAX_SPARES: usize = 4;

/// What a tab is for.
#[derive(Clone, PartialEq)]
pub struct Sign {
    pub title: String,
    /// Orca prepares some agents' accounts when their name is a word of a tab's command.
    pub agent: String,
}

/// A tab that has no worker yet, and its task.
pub struct Opened {
    terminal: TerminalHandle,
    task: Arc<OrcaTask>,
}

/// A task in Orca, which the first to need it makes.
struct OrcaTask {
    title: String,
    id: OnceCell<TaskId>,
}

struct Opening {
    sign: Sign,
    task: Arc<OrcaTask>,
    tab: JoinHandle<orca::Result<(TerminalHandle, oneshot::Receiver<Link>)>>,
}

/// A tab to close, its task and how that ended, and what keeps its launcher there until then.
type Shutting<L> = (TerminalHandle, Option<(TaskId, TaskStatus)>, L);

pub struct Tabs {
    pub session: Arc<Session>,
    spares: Mutex<Vec<Opening>>,
    /// By terminal: launchers that keep their tab open until its task is settled.
    lingering: Mutex<HashMap<String, Worker>>,
    /// Tasks that are being settled, which takes the anchor.
    settling: TaskTracker,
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
    pub fn new(session: Session) -> Self {
        let (spares, lingering, settling, closing) = Default::default();
        Self { session: Arc::new(session), spares, lingering, settling, closing }
    }

    fn opening(&self, sign: Sign) -> Opening {
        let title = term::one_line(&sign.title, 80);
        let task = Arc::new(OrcaTask { title: title.clone(), id: OnceCell::new() });
        let (session, early) = (self.session.clone(), task.clone());
        tokio::spawn(async move { early.id(&session).await.is_ok() });
        let (session, agent) = (self.session.clone(), sign.agent.clone());
        let tab = tokio::spawn(async move { session.open_tab(&title, &["--agent", &agent]).await });
        Opening { sign, task, tab }
    }

    /// Opens tabs for steps that are likely to start next, so that a hand-over costs one call.
    pub fn open_ahead(&self, signs: impl IntoIterator<Item = Sign>) {
        let mut spares = lock(&self.spares);
        for sign in signs {
            if spares.len() < MAX_SPARES && spares.iter().all(|spare| spare.sign != sign) {
                spares.push(self.opening(sign));
            }
        }
    }

    /// A tab and its launcher: one opened ahead, or else a new one. The inner error says why that
    /// has no launcher.
    pub async fn open(&self, sign: Sign) -> orca::Result<Result<(Opened, Link), String>> {
        let spare =
            lock(&self.spares).extract_if(.., |spare| spare.sign.title == sign.title).next();
        match spare {
            Some(spare) if spare.sign != sign => self.drop_spare(spare),
            // It may have been closed by hand, or have gone with a restart of Orca.
            Some(spare) => {
                if let Ok(Ok(ready)) = self.ready(spare).await {
                    return Ok(Ok(ready));
                }
            }
            None => {}
        }
        self.ready(self.opening(sign)).await
    }

    async fn ready(&self, opening: Opening) -> orca::Result<Result<(Opened, Link), String>> {
        let opened = opening.tab.await;
        let (terminal, called_in) =
            opened.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))?;
        let opened = Opened { terminal, task: opening.task };
        if let Some(link) = self.launcher_of(&opened.terminal, called_in).await {
            return Ok(Ok((opened, link)));
        }
        let screen = self.session.read_screen(&opened.terminal).await.unwrap_or_default();
        self.discard(opened);
        Ok(Err(match screen.lines().rfind(|line| !line.trim().is_empty()) {
            Some(line) => format!(
                "the shell of its tab did not run our command; it shows: {}",
                term::one_line(line, 200)
            ),
            None => "its tab ended before the agent started".into(),
        }))
    }

    async fn launcher_of(
        &self,
        terminal: &TerminalHandle,
        mut called_in: oneshot::Receiver<Link>,
    ) -> Option<Link> {
        let began = Instant::now();
        while began.elapsed() < SHELL_TIME {
            if let Ok(link) = timeout(CHECK_EVERY, &mut called_in).await {
                let mut link = link.ok()?;
                // A launcher says nothing until it has a job, so all that can be heard is its end.
                return link.receive::<IgnoredAny>().now_or_never().is_none().then_some(link);
            }
            if let Ok(shown) = self.session.brisk.terminal_show(terminal).await {
                shown.filter(|terminal| terminal.connected)?;
            }
        }
        None
    }

    /// Assigns the tab's task to it, and gives Orca's preamble.
    pub async fn dispatch(&self, opened: &Opened) -> orca::Result<(Tab, String)> {
        let task = opened.task.id(&self.session).await?;
        let dispatch = self.session.dispatch(task, &opened.terminal).await?;
        let tab = Tab {
            terminal: opened.terminal.to_string(),
            task: task.to_string(),
            dispatch: dispatch.id.to_string(),
        };
        Ok((tab, dispatch.preamble))
    }

    /// Keeps a finished worker's tab open until [`Tabs::retire`].
    pub fn keep(&self, tab: &Tab, worker: Worker) {
        lock(&self.lingering).insert(tab.terminal.clone(), worker);
    }

    /// In the background: settles the tab's task, unless its worker has, and closes the tab.
    pub fn retire(&self, tab: Tab, status: Option<TaskStatus>) {
        let worker = lock(&self.lingering).remove(&tab.terminal);
        let settled = status.map(|status| (tab.task.as_str().into(), status));
        self.shut(async move { Some((tab.terminal.as_str().into(), settled, worker)) });
    }

    /// In the background: closes a tab that got no worker.
    pub fn discard(&self, opened: Opened) {
        self.shut(unused(self.session.clone(), opened, ()));
    }

    fn drop_spare(&self, Opening { task, tab, .. }: Opening) {
        let session = self.session.clone();
        self.shut(async move {
            let (terminal, launcher) = tab.await.ok()?.ok()?;
            unused(session, Opened { terminal, task }, launcher).await
        });
    }

    fn shut<L: Send>(&self, tab: impl Future<Output = Option<Shutting<L>>> + Send + 'static) {
        let (session, settling) = (self.session.clone(), self.settling.token());
        self.closing.spawn(async move {
            let Some((terminal, settled, _launcher)) = tab.await else { return };
            if let Some((task, status)) = settled {
                session.settle(&task, status).await;
            }
            drop(settling);
            let _ = session.brisk.close_tab(&terminal).await;
        });
    }

    /// Closes the tabs that were opened ahead, waits for all that are closing, and lifts the anchor.
    pub async fn close(&self) {
        std::mem::take(&mut *lock(&self.spares))
            .into_iter()
            .for_each(|spare| self.drop_spare(spare));
        self.settling.close();
        self.closing.close();
        tokio::join!(self.closing.wait(), async {
            self.settling.wait().await;
            self.session.close().await;
        });
    }
}

async fn unused<L>(session: Arc<Session>, opened: Opened, launcher: L) -> Option<Shutting<L>> {
    let task = opened.task.id(&session).await.ok().cloned();
    Some((opened.terminal, task.map(|task| (task, TaskStatus::Failed)), launcher))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
