//! Where workers run: here, or in Orca's tabs. Both start them through the launcher, and neither
//! judges a result.

mod control_server;
mod folder;
pub mod launcher;
mod link;
pub mod local;
pub mod orca;
mod protocol;
mod worker;

pub use control_server::{Caller, ControlServer};
pub use folder::TurnDir;
pub use link::Link;
pub use protocol::{Progress, Screen, Task, TurnResult, WorkerSpec};
pub use worker::{Found, Update, Worker};
