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

use std::sync::{Mutex, MutexGuard, PoisonError};

pub(crate) use control_server::ControlServer;
pub(crate) use link::Link;
pub(crate) use protocol::{Screen, Task, TurnProgress, TurnResult, WorkerSpec};
pub(crate) use turn_dir::TurnDir;
pub(crate) use worker::{Update, Worker};

/// Locks a mutex, even if a thread panicked while it held the lock.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
