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

pub use artifacts::{Files, changes_between, files_at};
pub use checkpoints::Checkpoints;
pub use error::{Error, Result};
pub use layout::Workspace;
pub use legacy::{KitRun, VIEWER_SCRIPT, is_viewer_script};
pub use lock::Lock;
pub use merge::Merge;
pub use restore::Applied;
pub use runs::{RunDir, RunLocation};
pub use stored::{ArtifactChange, Checkpoint, WorkerWorktree};
pub use worker_worktrees::{Discard, Removal};
pub use worktrees::run_name;
