//! A typed client of the Orca CLI. It hides the differences between Orca's versions, and knows
//! nothing about pipelines.

mod address;
mod call;
mod client;
mod error;
mod find;
mod ids;
mod mail;
mod setup;
mod task;
mod terminal;
mod worktree;

pub(crate) use address::is_same_repository;
pub use client::Client;
pub(crate) use client::{CODE_VARIABLES, withhold_code};
pub use error::{Code, Error, Result};
pub use find::find;
pub(crate) use find::{own_terminal, prepare_codex};
pub use ids::{DeliveryId, DispatchId, MessageId, RunId, TaskId, TerminalHandle};
pub use mail::{Delivery, Message, MessageKind};
pub use setup::SetupEnd;
pub use task::{Dispatch, Outcome, Task, TaskStatus};
pub use terminal::{Idle, Terminal};
pub use worktree::{Created, NewWorktree, Repo, Selector, Setup, Worktree};
