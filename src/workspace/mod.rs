//! The worktree, its lock, artifacts, history and git checkpoints. It blocks, and never prints.

mod artifacts;
mod checkpoints;
mod diff;
mod disk;
mod error;
mod history;
mod ignored;
mod kit;
mod layout;
mod lock;
mod merge;
mod prune;
mod refs;
mod restore;
mod runs;
mod snapshot;
mod stored;
mod submodules;
mod switch;
mod worker_worktrees;
mod worktrees;

pub use artifacts::{Files, VIEWER_SCRIPT, changes_between, files_at, is_viewer_script};
pub use checkpoints::Checkpoints;
// REMOVE: use git::{DiffStat, DiffStyle}
pub use crate::git::{DiffStat, DiffStyle};
pub use error::{Error, Result};
pub use kit::KitRun;
pub use layout::Workspace;
pub use lock::Lock;
pub use merge::Merge;
pub use restore::Applied;
pub use runs::{Place, RunDir};
pub use stored::{ArtifactChange, Checkpoint, WorkerWorktree};
pub use worker_worktrees::{Discard, Removal};
pub use worktrees::{Worktree, run_name};
