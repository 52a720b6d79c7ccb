//! The coordinator's socket, on which new launchers and people's commands come in.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;

use super::link::{Link, SocketListener, random_name};
use super::protocol::Hello;

type Expected = Arc<Mutex<HashMap<String, oneshot::Sender<Link>>>>;

pub struct ControlServer {
    exe: PathBuf,
    address: PathBuf,
    expected: Expected,
    _answering: AbortOnDropHandle<()>,
}

/// A person's command from another terminal.
pub struct Caller(pub Link);

impl Caller {
    /// Calls the coordinator at `address`.
    pub async fn call(address: &Path) -> io::Result<Link> {
        let mut link = Link::connect(address).await?;
        link.send(&Hello::Caller).await?;
        Ok(link)
    }
}

impl ControlServer {
    pub fn open() -> io::Result<(Self, mpsc::UnboundedReceiver<Caller>)> {
        let door = SocketListener::open()?;
        let (address, expected) = (door.address.clone(), Expected::default());
        let (callers, calls) = mpsc::unbounded_channel();
        let answering =
            AbortOnDropHandle::new(tokio::spawn(answer(door, expected.clone(), callers)));
        Ok((
            Self { exe: std::env::current_exe()?, address, expected, _answering: answering },
            calls,
        ))
    }

    pub fn address(&self) -> &Path {
        &self.address
    }

    /// This program.
    pub fn exe(&self) -> &Path {
        &self.exe
    }

    /// The command line of a new launcher, and its link once it has called in.
    pub(super) fn expect(&self) -> (Vec<String>, oneshot::Receiver<Link>) {
        let (sender, receiver) = oneshot::channel();
        let ticket = random_name();
        if let Ok(mut expected) = self.expected.lock() {
            expected.insert(ticket.clone(), sender);
        }
        let [exe, address] = [&self.exe, &self.address].map(|path| path.display().to_string());
        (vec![exe, "launcher".into(), address, ticket], receiver)
    }
}

async fn answer(door: SocketListener, expected: Expected, callers: mpsc::UnboundedSender<Caller>) {
    loop {
        let Ok(mut link) = door.accept().await else {
            // Out of file descriptors, most likely: the caller waits in the backlog.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let (expected, callers) = (expected.clone(), callers.clone());
        tokio::spawn(async move {
            match link.receive().await? {
                Hello::Launcher { ticket } => {
                    expected.lock().ok()?.remove(&ticket)?.send(link).ok()
                }
                Hello::Caller => callers.send(Caller(link)).ok(),
            }
        });
    }
}
