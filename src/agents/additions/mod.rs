//! MCP servers that a CLI takes only from a file in the worktree.
//!
//! They are merged into that file and hidden from git, and only they are taken out again. The
//! record lives in the worktree's ledger folder, and is written before the file is.

mod edit_log;
mod hiding;
mod kit;
mod settings;

use std::path::{Path, PathBuf};

use super::mcp::Fields;
use super::{Request, Result};
use crate::util::error::{OkOrLog, UserError};
use crate::util::paths;
use edit_log::McpEditLog;

/// One turn's additions, which go when it is dropped. Parallel turns share a file and a server.
pub(super) struct Addition {
    worktree: PathBuf,
    ledger: PathBuf,
    /// Locked for as long as this process lives, which tells [`heal`] to leave its additions alone.
    holder: Option<fs_err::File>,
}

impl Addition {
    /// Adds `servers` to `mcpServers` in `file`, a path from the worktree's root.
    pub fn new(request: &Request, file: &str, servers: Fields) -> Result<Self> {
        let mut addition =
            Self { worktree: request.cwd.clone(), ledger: request.ledger.clone(), holder: None };
        // Dropped before `addition` on an error, whose clean-up opens the ledger again.
        let mut ledger = McpEditLog::open(&request.cwd, &request.ledger)?;
        ledger.sweep()?;
        let (name, holder) = ledger.enlist()?;
        addition.holder = Some(holder);
        ledger.add(&name, file, servers)?;
        Ok(addition)
    }
}

impl Drop for Addition {
    fn drop(&mut self) {
        if let Some(holder) = self.holder.take() {
            // A child that is being started still shares the file, and with it the lock.
            holder.unlock().ok_or_log();
            if let Err(error) = sweep(&self.worktree, &self.ledger) {
                tracing::warn!("{error}");
            }
        }
    }
}

/// Takes out what dead turns added to the worktree, and what the Node kit left in it.
pub fn heal(worktree: &Path, ledger: &Path) -> Result<()> {
    if !added_files(ledger).is_empty() {
        sweep(worktree, ledger)?;
    }
    kit::heal(worktree)
}

/// The files, from the worktree's root, that hold our additions now.
pub fn added_files(ledger: &Path) -> Vec<PathBuf> {
    edit_log::read(ledger).ok_or_log().unwrap_or_default().into_keys().map(PathBuf::from).collect()
}

fn sweep(worktree: &Path, ledger: &Path) -> Result<()> {
    McpEditLog::open(worktree, ledger)?.sweep()
}

/// Returns where `file` really is, relative to the worktree. The file does not have to exist.
fn resolve(worktree: &Path, file: &str) -> Result<PathBuf> {
    match paths::real_path_inside(worktree, Path::new(file)).ok_or_log().flatten() {
        Some(inside) if !inside.iter().any(|part| part == ".git") => Ok(inside),
        _ => {
            let worktree = worktree.display();
            let error = UserError::new(format!(
                "{file} leads outside the worktree {worktree}, so it was left alone"
            ));
            Err(error.hint("remove the link or the entry that points there").into())
        }
    }
}
