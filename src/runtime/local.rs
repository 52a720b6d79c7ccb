//! The local runtime. A launcher is a child of the coordinator, and may outlive it.

use std::io;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use tokio::task::JoinHandle;

use super::{ControlServer, Link, Screen, Worker, WorkerSpec};
use crate::platform;
use crate::util::blocking::{join, lock, unblock};
use crate::util::error::OkOrLog;

pub(crate) struct LocalLaunchers {
    control_server: Arc<ControlServer>,
    /// A launcher that was started early. It touches nothing until it gets a `WorkerSpec`, and it
    /// exits when its coordinator does.
    spare: Mutex<Option<JoinHandle<io::Result<Option<Link>>>>>,
}

impl LocalLaunchers {
    pub(crate) fn new(control_server: Arc<ControlServer>) -> Self {
        Self { control_server, spare: Mutex::default() }
    }

    /// Starts a launcher in the background, so that the next worker need not wait for one.
    pub(crate) fn start_spare(&self) {
        let start = || tokio::spawn(start_launcher(self.control_server.clone(), Screen::None));
        lock(&self.spare).get_or_insert_with(start);
    }

    /// Gets a launcher ready for `spec`. Returns `None` if the launcher died.
    pub(crate) async fn prepare(&self, spec: WorkerSpec) -> io::Result<Option<Worker>> {
        if spec.screen == Screen::None
            && let Some(link) = self.take_spare().await
        {
            return Worker::prepare(link, spec).await;
        }
        match start_launcher(self.control_server.clone(), spec.screen).await? {
            Some(link) => Worker::prepare(link, spec).await,
            None => Ok(None),
        }
    }

    async fn take_spare(&self) -> Option<Link> {
        let spare = lock(&self.spare).take()?;
        let mut link = join(spare).await.ok_or_log()??;
        if link.is_open().await { Some(link) } else { None }
    }
}

/// Returns `None` if the launcher exits before it connects.
async fn start_launcher(server: Arc<ControlServer>, screen: Screen) -> io::Result<Option<Link>> {
    let (words, connected) = server.expect_launcher();
    let mut command = Command::new(server.exe());
    command.args(&words[1..]);
    if screen == Screen::None {
        command.arg("--detach").stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        platform::detach(&mut command);
    }
    let mut launcher = unblock(|| tokio::process::Command::from(command).spawn()).await?;
    let link = tokio::select! {
        link = connected => link.ok(),
        _ = launcher.wait() => None,
    };
    tokio::spawn(async move { launcher.wait().await });
    Ok(link)
}
