//! The pipeline designer: a page on the loopback address that edits the configs in `.orca/`.
//!
//! The page holds a config as text and sends it with each edit, so the server keeps no state and
//! undo is a stack of texts. Every judgement comes from `config`, and nothing here starts a run.

mod analysis;
mod api;
pub mod edit;
mod guard;
mod new_project;
mod refusal;
mod store;

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::sync::Arc;

use axum::extract::DefaultBodyLimit;

use guard::Guard;
use store::Store;

const USUAL_PORT: u16 = 7887;

/// Room for the largest config, escaped as a JSON string.
const MAX_BODY: usize = 2 * crate::config::MAX_BYTES as usize + 4096;

/// A designer that listens, but does not answer yet.
pub struct Server {
    listener: TcpListener,
    guard: Guard,
    store: Store,
}

impl Server {
    /// Listens on `port`, or else on the first free one of the usual ten.
    pub fn bind(cwd: &Path, port: Option<u16>) -> io::Result<Self> {
        let ports = port.map_or(USUAL_PORT..=USUAL_PORT + 9, |port| port..=port);
        let addresses: Vec<_> = ports.map(|port| (Ipv4Addr::LOCALHOST, port).into()).collect();
        let listener = TcpListener::bind(&addresses[..])?;
        let guard = Guard::new(listener.local_addr()?.port());
        Ok(Self { listener, guard, store: Store::new(cwd) })
    }

    /// The page's address, with the token that opens it.
    pub fn url(&self) -> String {
        self.guard.url()
    }

    /// An address that works once, for a browser's command line, which other users can read.
    pub fn ticket_url(&self) -> String {
        self.guard.ticket_url()
    }

    /// The folder whose configs it edits.
    pub fn folder(&self) -> &Path {
        self.store.folder()
    }

    /// Answers until the process ends. One thread serves all, so that saves cannot interleave.
    pub fn serve(self) -> io::Result<()> {
        let routes = api::routes()
            .with_state(Arc::new(self.store))
            .layer(DefaultBodyLimit::max(MAX_BODY))
            .layer(axum::middleware::from_fn_with_state(Arc::new(self.guard), guard::admit));
        self.listener.set_nonblocking(true)?;
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            axum::serve(tokio::net::TcpListener::from_std(self.listener)?, routes).await
        })
    }
}
