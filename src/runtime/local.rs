//! The local runtime. A launcher is a child of the coordinator, and may outlive it.

use std::io;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use super::{ControlServer, Link, Screen, Worker, WorkerSpec};
use crate::platform;
use crate::util::blocking::{lock, unblock};

pub(crate) struct LocalLaunchers {
    control_server: Arc<ControlServer>,
    /// A launcher whose worker has finished. It holds no lock, and exits when its link closes.
    idle: Mutex<Option<Link>>,
}

impl LocalLaunchers {
    pub(crate) fn new(control_server: Arc<ControlServer>) -> Self {
        Self { control_server, idle: Mutex::default() }
    }

    /// Keeps the launcher of a worker that has finished, so that the next worker need not start one.
    pub(crate) fn keep_for_reuse(&self, worker: Worker) {
        *lock(&self.idle) = worker.into_idle_launcher();
    }

    pub(crate) fn end_idle(&self) {
        *lock(&self.idle) = None;
    }

    /// Gets a launcher ready for `spec`. Returns `None` if the launcher died.
    pub(crate) async fn prepare(&self, spec: WorkerSpec) -> io::Result<Option<Worker>> {
        let idle = if spec.screen == Screen::None { lock(&self.idle).take() } else { None };
        if let Some(link) = idle
            && let Some(worker) = Worker::prepare(link, spec.clone()).await?
        {
            return Ok(Some(worker));
        }
        match start_launcher(&self.control_server, spec.screen).await? {
            Some(link) => Worker::prepare(link, spec).await,
            None => Ok(None),
        }
    }
}

/// Returns `None` if the launcher exits before it connects.
async fn start_launcher(server: &ControlServer, screen: Screen) -> io::Result<Option<Link>> {
    let (words, connected) = server.expect_launcher();
    let mut command = Command::new(&server.exe);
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
