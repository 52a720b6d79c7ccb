//! Errands on other machines, through Orca's paired runtimes.
//!
//! All that Orca offers there is a terminal. The envoy, which is orca-flow itself, is started in
//! one; requests are typed to it, and its reports are read back. The run does not depend on the
//! envoy, so a new one can take over at any time.

mod directions;
mod follow;
mod frame;
mod line;
mod machine;
mod message;
mod seal;
pub mod server;

pub use follow::{News, check, follow};
pub use machine::{Machine, RemoteRepo};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Orca(#[from] crate::orca::Error),
    /// The text says why, and what to do.
    #[error("{0}")]
    Refused(String),
    #[error("orca-flow's terminal there was closed, or stopped answering")]
    CutOff,
    #[error("the request cannot be encrypted: {0}")]
    Seal(#[from] rustls::Error),
}

pub type Result<T = ()> = std::result::Result<T, Error>;
