//! Adds MCP servers to a file in the worktree, for CLIs that take them in no other way.
//!
//! The servers are merged into the file and hidden from git, and later only they are removed. The
//! edit log is in a private folder of the worktree, and is written before the file is changed.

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

/// The servers that one turn added. A drop removes them, unless a parallel turn still needs them.
pub(super) struct AddedServers {
    worktree: PathBuf,
    log_dir: PathBuf,
    /// This file stays locked while the turn lives, so that no other process removes its servers.
    holder: Option<fs_err::File>,
}

impl AddedServers {
    /// Adds `servers` to `mcpServers` in `file`, a path from the worktree's root.
    pub(crate) fn new(request: &Request, file: &str, servers: Fields) -> Result<Self> {
        let mut added_servers = Self {
            worktree: request.cwd.clone(),
            log_dir: request.edit_log_dir.clone(),
            holder: None,
        };
        // On an error, the log must be dropped before `added_servers`, whose drop opens the log
        // again.
        let mut log = McpEditLog::open(&request.cwd, &request.edit_log_dir)?;
        log.remove_unused_servers()?;
        let (name, holder) = log.register_turn()?;
        added_servers.holder = Some(holder);
        log.add(&name, file, servers)?;
        Ok(added_servers)
    }
}

impl Drop for AddedServers {
    fn drop(&mut self) {
        if let Some(holder) = self.holder.take() {
            // Closing the file is not enough: a child that is starting shares the file and its
            // lock.
            holder.unlock().ok_or_log();
            let log = McpEditLog::open(&self.worktree, &self.log_dir);
            if let Err(error) = log.and_then(|mut log| log.remove_unused_servers()) {
                tracing::warn!("{error}");
            }
        }
    }
}

/// Removes what crashed turns added to the worktree, and what the Node kit left there.
pub(crate) fn remove_leftovers(worktree: &Path, log_dir: &Path) -> Result<()> {
    if !added_files(log_dir).is_empty() {
        McpEditLog::open(worktree, log_dir)?.remove_unused_servers()?;
    }
    kit::undo_interrupted_run(worktree)
}

/// Returns the files that hold added servers, relative to the worktree.
pub(crate) fn added_files(log_dir: &Path) -> Vec<PathBuf> {
    edit_log::read(log_dir).ok_or_log().unwrap_or_default().into_keys().map(PathBuf::from).collect()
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
