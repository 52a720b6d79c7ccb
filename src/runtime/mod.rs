//! Where workers run: on this machine, or in Orca's tabs. Both runtimes start a worker through the
//! launcher. Neither knows about pipelines or judges a result.

mod control_server;
pub mod launcher;
mod link;
pub mod local;
pub mod orca;
mod protocol;
mod turn_dir;
mod worker;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use control_server::ControlServer;
pub use link::Link;
pub use protocol::{Screen, Task, TurnProgress, TurnResult, WorkerSpec};
pub use turn_dir::TurnDir;
pub use worker::{Update, Worker};

/// Locks a mutex, even if a thread panicked while it held the lock.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
