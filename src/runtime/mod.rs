//! Where workers run: on this machine, or in Orca's tabs. Both runtimes start a worker through the
//! launcher. Neither knows about pipelines or judges a result.

mod control_server;
pub(crate) mod launcher;
mod link;
pub(crate) mod local;
pub(crate) mod orca;
mod protocol;
mod turn_dir;
mod worker;

pub(crate) use control_server::ControlServer;
pub(crate) use link::Link;
pub(crate) use protocol::{Screen, Task, TurnProgress, TurnResult, WorkerSpec};
pub(crate) use turn_dir::TurnDir;
pub(crate) use worker::{Update, Worker};
