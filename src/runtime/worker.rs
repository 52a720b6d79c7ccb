//! The coordinator's handle on one worker. It starts, finds again, follows and stops the worker.

use std::io;
use std::time::Duration;

use tokio::time::{sleep, timeout};

use super::protocol::{Instruction, LauncherMessage};
use super::{Link, Screen, TurnDir, TurnProgress, TurnResult, WorkerSpec};
use crate::model::Ending;
use crate::platform::Process;
use crate::util::blocking::unblock;
use crate::util::error::OkOrLog;

/// How often the folder of a silent or unreachable launcher is checked. A launcher is unreachable
/// after its socket file was deleted.
const CHECK_INTERVAL: Duration = Duration::from_millis(200);

pub(crate) struct Worker {
    folder: TurnDir,
    link: Option<Link>,
    stopping: bool,
    /// This coordinator started the launcher, with no screen. A launcher that was found may be in a
    /// tab, and has the version and the environment of an earlier coordinator.
    is_reusable: bool,
    /// The launcher sends the result only once, and may then stay in its tab.
    result: Option<Box<TurnResult>>,
}

pub(crate) enum Update {
    Progress(TurnProgress),
    Ended(TurnResult),
}

impl Worker {
    fn new(folder: TurnDir, link: Option<Link>) -> Self {
        Self { folder, link, stopping: false, is_reusable: false, result: None }
    }

    /// Gives `spec` to the launcher on `link`. The launcher locks its folder and waits for
    /// [`Worker::go`]. Returns `None` if the launcher has gone.
    pub(crate) async fn prepare(mut link: Link, spec: WorkerSpec) -> io::Result<Option<Self>> {
        let (folder, is_reusable) = (TurnDir(spec.folder.clone()), spec.screen == Screen::None);
        link.send(&Instruction::Prepare(Box::new(spec))).await.ok_or_log();
        match link.receive().await {
            Some(LauncherMessage::Ready) => {
                Ok(Some(Self { is_reusable, ..Self::new(folder, Some(link)) }))
            }
            Some(LauncherMessage::Unable(why)) => Err(io::Error::other(why)),
            _ => Ok(None),
        }
    }

    /// Lets the launcher start the worker.
    pub(crate) async fn go(&mut self) {
        if let Some(link) = &mut self.link {
            link.send(&Instruction::Go).await.ok_or_log();
        }
    }

    /// Returns the link to the launcher, if that launcher can start another worker.
    pub(super) fn into_idle_launcher(self) -> Option<Link> {
        let has_finished = self.result.is_some_and(|result| result.ending == Ending::Finished);
        if self.is_reusable && has_finished && !self.stopping { self.link } else { None }
    }

    /// Finds a worker that is alive, or whose result is waiting. Returns `None` if no worker has
    /// started in `folder` and no launcher is about to start one.
    pub(crate) async fn find(folder: TurnDir) -> Option<Self> {
        loop {
            let probe = folder.clone();
            // The lock is read first: without it, no launcher can still start a worker.
            match unblock(move || (probe.is_locked(), probe.was_started())).await {
                (_, true) => return Some(Self::new(folder, None)),
                (false, false) => return None,
                (true, false) => timeout(CHECK_INTERVAL, wait_for_launcher(&folder)).await.ok(),
            };
        }
    }

    /// Waits for the next update. After `Ended`, no process of the worker is alive. It is safe to
    /// cancel.
    pub(crate) async fn next(&mut self) -> Update {
        loop {
            if let Some(result) = &self.result {
                return Update::Ended(*result.clone());
            }
            let Some(link) = &mut self.link else {
                self.reconnect().await;
                continue;
            };
            match link.receive().await {
                Some(LauncherMessage::Progress(progress)) => return Update::Progress(progress),
                Some(LauncherMessage::Done(result)) => self.result = Some(result.into()),
                _ => self.link = None,
            }
        }
    }

    /// Connects to the launcher, or sets the result if the launcher has gone.
    async fn reconnect(&mut self) {
        let folder = self.folder.clone();
        let (is_locked, info, result) =
            unblock(move || (folder.is_locked(), folder.launcher_info(), folder.result())).await;
        if is_locked {
            self.link = Link::connect(&info.address).await.ok_or_log();
            match (&self.link, self.stopping) {
                (Some(_), true) => self.stop().await,
                (Some(_), false) => {}
                (None, true) => end_tree(info.launcher).await,
                (None, false) => sleep(CHECK_INTERVAL).await,
            }
        } else if let Some(result) = result {
            self.result = Some(result.into());
        } else {
            // The launcher was killed. Its worker may still be writing, and nobody reads the output.
            end_tree(info.worker).await;
            let ending = if self.stopping { Ending::Stopped } else { Ending::Lost };
            self.result = Some(TurnResult { session: info.session, ..ending.into() }.into());
        }
    }

    /// Asks the launcher to end the worker. [`Worker::next`] then returns the result.
    pub(crate) async fn stop(&mut self) {
        self.stopping = true;
        if let Some(link) = &mut self.link {
            link.send(&Instruction::Stop).await.ok_or_log();
        }
    }

    /// Waits until the worker has ended. It is safe to cancel.
    pub(crate) async fn wait(&mut self) -> TurnResult {
        loop {
            if let Update::Ended(result) = self.next().await {
                return result;
            }
        }
    }

    /// Ends the worker, and returns its result.
    pub(crate) async fn end(&mut self) -> TurnResult {
        self.stop().await;
        self.wait().await
    }
}

/// Waits until a launcher that has locked its folder starts its worker or exits. In the first case
/// the launcher sends its progress, and in the second case the connection closes.
async fn wait_for_launcher(folder: &TurnDir) {
    let folder = folder.clone();
    let info = unblock(move || folder.launcher_info()).await;
    match Link::connect(&info.address).await.ok_or_log() {
        Some(mut link) => drop(link.receive::<LauncherMessage>().await),
        None => std::future::pending().await,
    }
}

async fn end_tree(process: Option<Process>) {
    unblock(move || process.map(Process::end_tree)).await;
}
