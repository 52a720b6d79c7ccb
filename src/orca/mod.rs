//! A typed client of the Orca CLI. It hides the differences between Orca's versions, and knows
//! nothing about pipelines.

mod address;
mod call;
mod client;
mod error;
mod find;
mod ids;
mod mail;
mod pairing;
mod reply;
mod setup;
mod status;
mod task;
mod terminal;
mod worktree;

pub use address::is_same_repository;
pub use client::Client;
pub use error::{Code, Error, Result};
pub use find::{find, own_terminal, prepare_codex};
pub use ids::{DeliveryId, DispatchId, MessageId, RunId, TaskId, TerminalHandle};
pub use mail::{Delivery, Message, MessageKind};
pub use pairing::{CODE_VARIABLES, withhold_code};
pub use setup::SetupEnd;
pub use status::Status;
pub use task::{Dispatch, Outcome, Report, Task, TaskStatus};
pub use terminal::{Idle, Terminal};
pub use worktree::{Created, NewWorktree, Repo, Selector, Setup, Worktree};
