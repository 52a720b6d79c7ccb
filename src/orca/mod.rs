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
pub(crate) use ids::{DeliveryId, DispatchId, MessageId};
pub use ids::{RunId, TaskId, TerminalHandle};
pub(crate) use mail::Message;
pub use mail::{Delivery, MessageKind};
pub use setup::SetupEnd;
pub(crate) use task::Task;
pub use task::{Dispatch, Outcome, TaskStatus};
pub use terminal::Idle;
pub(crate) use terminal::Terminal;
pub(crate) use worktree::{Created, Repo, Worktree};
pub use worktree::{NewWorktree, Selector, Setup};
