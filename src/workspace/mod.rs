//! A worktree with its lock, artifacts, history and checkpoints. Functions here block, and never
//! print.

mod artifacts;
mod checkpoints;
mod diff;
mod disk;
mod error;
mod history;
mod ignored;
mod layout;
mod legacy;
mod lock;
mod merge;
mod prune;
mod refs;
mod restore;
mod runs;
mod snapshots;
mod stored;
mod switch;
mod worker_worktrees;
mod worktrees;

pub(crate) use artifacts::changes_between;
pub use artifacts::{Files, files_at};
pub use checkpoints::Checkpoints;
pub use error::{Error, Result};
pub use layout::Workspace;
pub use legacy::VIEWER_SCRIPT;
pub(crate) use legacy::{KitRun, is_viewer_script};
pub(crate) use lock::Lock;
pub use merge::Merge;
pub(crate) use restore::Applied;
pub use runs::RunDir;
pub use stored::WorkerWorktree;
pub(crate) use stored::{ArtifactChange, Checkpoint};
pub use worker_worktrees::{Discard, Removal};
pub(crate) use worktrees::run_name;
