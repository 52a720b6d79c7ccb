//! MCP servers that a CLI takes only from a file in the worktree.
//!
//! They are merged into that file and hidden from git, and only they are taken out again. The
//! record lives in the worktree's ledger folder, and is written before the file is.

mod edit_log;
mod hiding;
mod kit;
mod settings;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::error::at;
use super::mcp::Fields;
use super::{Error, Request, Result};
use edit_log::McpEditLog;

/// One turn's additions, which go when it is dropped. Parallel turns share a file and a server.
pub(super) struct Addition {
    worktree: PathBuf,
    ledger: PathBuf,
    /// Locked for as long as this process lives, which tells [`heal`] to leave its additions alone.
    holder: Option<File>,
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
            let _ = holder.unlock();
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
    edit_log::read(ledger).unwrap_or_default().into_keys().map(PathBuf::from).collect()
}

fn sweep(worktree: &Path, ledger: &Path) -> Result<()> {
    McpEditLog::open(worktree, ledger)?.sweep()
}

/// Where `file` really is, from the worktree's root, once links are followed. It need not exist.
fn resolve(worktree: &Path, file: &str) -> Result<PathBuf> {
    let root = dunce::canonicalize(worktree).map_err(at(worktree))?;
    let path = root.join(file);
    let existing =
        path.ancestors().find(|part| fs::symlink_metadata(part).is_ok()).unwrap_or(&root);
    let missing = path.strip_prefix(existing).unwrap_or(Path::new(""));
    let real = dunce::canonicalize(existing).map(|real| real.join(missing));
    let inside = real.ok().and_then(|real| Some(real.strip_prefix(&root).ok()?.iter().collect()));
    let strays = |inside: &PathBuf| inside.iter().any(|part| part == ".." || part == ".git");
    inside.filter(|inside| !strays(inside)).ok_or_else(|| {
        let worktree = worktree.display();
        Error::Refused(format!(
            "{file} leads outside the worktree {worktree}, so it was left alone; \
             remove the link or the entry that points there"
        ))
    })
}
