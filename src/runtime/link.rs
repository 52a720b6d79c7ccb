//! A connection between two orca-flow processes, which exchange lines of JSON.

use std::io;
use std::path::{Path, PathBuf};

use interprocess::local_socket::tokio::{Listener, Stream, prelude::*};
use interprocess::local_socket::{GenericFilePath, ListenerOptions};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};

use crate::platform;

pub(crate) struct Link(Lines<BufReader<Stream>>);

impl Link {
    pub(crate) async fn connect(address: &Path) -> io::Result<Self> {
        Stream::connect(address.to_fs_name::<GenericFilePath>()?).await.map(Self::new)
    }

    fn new(stream: Stream) -> Self {
        Self(BufReader::new(stream).lines())
    }

    pub(crate) async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        self.0.get_mut().write_all(&line).await
    }

    /// Returns whether the other side is still connected. A read could return data that was sent
    /// long ago, so this writes a space. The space becomes part of the next line, and JSON allows it.
    pub(crate) async fn is_open(&mut self) -> bool {
        self.0.get_mut().write_all(b" ").await.is_ok()
    }

    /// Returns the next message, or `None` once the other side has gone. It is safe to cancel.
    pub(crate) async fn receive<T: DeserializeOwned>(&mut self) -> Option<T> {
        serde_json::from_str(&self.0.next_line().await.ok()??).ok()
    }
}

/// Listens on a private socket, and removes the socket when it is dropped.
pub(super) struct SocketListener {
    listener: Listener,
    pub address: PathBuf,
}

impl SocketListener {
    pub(crate) fn open() -> io::Result<Self> {
        let address = platform::socket_address(&random_name())?;
        let name = address.as_path().to_fs_name::<GenericFilePath>()?;
        Ok(Self { listener: ListenerOptions::new().name(name).create_tokio()?, address })
    }

    pub(crate) async fn accept(&self) -> io::Result<Link> {
        self.listener.accept().await.map(Link::new)
    }
}

pub(super) fn random_name() -> String {
    format!("{:016x}", uuid::Uuid::new_v4().as_u64_pair().1)
}
