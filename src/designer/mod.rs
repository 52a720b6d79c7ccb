//! The pipeline designer: a page on the loopback address that edits the configs in `.orca/`.
//!
//! The page holds a config as text and sends the text with each edit. So the server keeps no state,
//! and undo is a stack of texts. All checks come from `config`, and nothing here starts a run.

mod access;
mod analysis;
mod api;
mod edit;
mod error;
mod store;

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::sync::Arc;

use axum::extract::DefaultBodyLimit;
use axum::middleware::from_fn_with_state;

use crate::config::{MAX_BYTES, scaffold};
use crate::util::blocking::block_on;
use access::AccessControl;
use store::ConfigStore;

const DEFAULT_PORT: u16 = 7887;

/// Room for the largest config, escaped as a JSON string.
const MAX_BODY: usize = 2 * MAX_BYTES as usize + 4096;

/// A server that has its port, but does not answer before [`Server::serve`].
pub(crate) struct Server {
    listener: TcpListener,
    port: u16,
    access: AccessControl,
    store: ConfigStore,
}

impl Server {
    /// Listens on `port`, or else on the first free port of the ten default ports.
    pub(crate) fn bind(cwd: &Path, port: Option<u16>) -> io::Result<Self> {
        let ports = port.map_or(DEFAULT_PORT..=DEFAULT_PORT + 9, |port| port..=port);
        let addresses: Vec<_> = ports.map(|port| (Ipv4Addr::LOCALHOST, port).into()).collect();
        let listener = TcpListener::bind(&addresses[..])?;
        let port = listener.local_addr()?.port();
        let store = ConfigStore { folder: scaffold::orca_dir(cwd) };
        Ok(Self { listener, port, access: AccessControl::new(), store })
    }

    /// Returns the page's address, with the token that opens the page.
    pub(crate) fn url(&self) -> String {
        format!("http://127.0.0.1:{}/?t={}", self.port, self.access.token)
    }

    /// Returns an address that works once. Other users can read it on the browser's command line.
    pub(crate) fn ticket_url(&self) -> String {
        format!("http://127.0.0.1:{}/?ticket={}", self.port, self.access.ticket)
    }

    /// Returns the folder that holds the configs.
    pub(crate) fn folder(&self) -> &Path {
        &self.store.folder
    }

    /// Answers requests until the process ends. It uses one thread, so that saves cannot overlap.
    pub(crate) fn serve(self) -> io::Result<()> {
        let check = from_fn_with_state(Arc::new(self.access), access::check_access);
        let routes = api::routes().with_state(Arc::new(self.store));
        let routes = routes.layer(DefaultBodyLimit::max(MAX_BODY)).layer(check);
        self.listener.set_nonblocking(true)?;
        block_on(async {
            axum::serve(tokio::net::TcpListener::from_std(self.listener)?, routes).await
        })
    }
}
