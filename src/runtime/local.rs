//! The local runtime: a launcher is a child of the coordinator, which it may outlive.

use std::io;
use std::process::{Command, Stdio};

use super::{ControlServer, Screen, Worker, WorkerSpec};
use crate::platform;

/// Starts a job on this machine. `None` if its launcher died before it started anything.
pub async fn start(control_server: &ControlServer, job: WorkerSpec) -> io::Result<Option<Worker>> {
    let (words, called_in) = control_server.expect();
    let mut command = Command::new(control_server.exe());
    command.args(&words[1..]);
    if job.screen == Screen::None {
        command.arg("--detach").stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        platform::detach(&mut command);
    }
    let mut launcher = tokio::process::Command::from(command).spawn()?;
    let link = tokio::select! {
        link = called_in => link.ok(),
        _ = launcher.wait() => None,
    };
    tokio::spawn(async move { launcher.wait().await });
    match link {
        Some(link) => Worker::start(link, job).await,
        None => Ok(None),
    }
}
