//! The coordinator's socket. New launchers and people's commands connect to it.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::sync::oneshot;
use tokio_util::task::AbortOnDropHandle;

use super::link::{Link, SocketListener, random_name};
use super::protocol::Hello;
use crate::util::blocking::lock;
use crate::util::error::OkOrLog;

/// For each ticket, the receiver of the link of the launcher that has the ticket.
type Expected = Arc<Mutex<HashMap<String, oneshot::Sender<Link>>>>;

pub(crate) struct ControlServer {
    /// The path of this program.
    pub exe: PathBuf,
    pub address: PathBuf,
    expected: Expected,
    _accepting: AbortOnDropHandle<()>,
}

impl ControlServer {
    /// Also returns a channel with one link for each command that a person sends.
    pub(crate) fn open() -> io::Result<(Self, UnboundedReceiver<Link>)> {
        let listener = SocketListener::open()?;
        let (address, expected) = (listener.address.clone(), Expected::default());
        let (sender, callers) = mpsc::unbounded_channel();
        let _accepting =
            AbortOnDropHandle::new(tokio::spawn(accept(listener, expected.clone(), sender)));
        Ok((Self { exe: std::env::current_exe()?, address, expected, _accepting }, callers))
    }

    /// Connects to the coordinator at `address`, to send it a person's command.
    pub(crate) async fn call(address: &Path) -> io::Result<Link> {
        let mut link = Link::connect(address).await?;
        link.send(&Hello::Caller).await?;
        Ok(link)
    }

    /// Returns the command line for a new launcher, and a receiver for that launcher's link.
    pub(super) fn expect_launcher(&self) -> (Vec<String>, oneshot::Receiver<Link>) {
        let (sender, receiver) = oneshot::channel();
        let ticket = random_name();
        lock(&self.expected).insert(ticket.clone(), sender);
        let [exe, address] = [&self.exe, &self.address].map(|path| path.display().to_string());
        (vec![exe, "launcher".into(), address, ticket], receiver)
    }
}

async fn accept(listener: SocketListener, expected: Expected, callers: UnboundedSender<Link>) {
    loop {
        let Some(mut link) = listener.accept().await.ok_or_log() else {
            // The likely cause is a lack of file descriptors. The connection waits in the backlog.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let (expected, callers) = (expected.clone(), callers.clone());
        tokio::spawn(async move {
            match link.receive().await? {
                Hello::Launcher { ticket } => lock(&expected).remove(&ticket)?.send(link).ok(),
                Hello::Caller => callers.send(link).ok(),
            }
        });
    }
}
