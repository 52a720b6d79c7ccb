//! A side worktree's submodules, which git leaves empty.

use std::path::Path;

use super::disk;
use super::error::Result;
use crate::git::{self, Git};

/// Checks out in `to` each submodule that is checked out in `from`, with no network.
pub(super) fn fill(from: &Path, to: &Path) -> Result<()> {
    if !disk::exists(&to.join(".gitmodules")) {
        return Ok(());
    }
    let git = Git::bookkeeping(to);
    let index = git.bytes(&["ls-files", "--stage", "-z"])?;
    for entry in git::fields(&index).filter(|entry| entry.starts_with(b"160000 ")).map(git::text) {
        let path = entry.split_once('\t').unwrap_or_default().1;
        let (source, copy) = (from.join(path), to.join(path));
        if disk::exists(&source.join(".git")) {
            git.run(&["clone", "-q", "--shared", "--", &source.to_string_lossy(), path])?;
            fill(&source, &copy)?;
        }
    }
    Ok(())
}

/// Whether a submodule in `root` has files that are changed or new, which no tree of ours holds.
pub(super) fn hold_work(root: &Path) -> Result<bool> {
    if !disk::exists(&root.join(".gitmodules")) {
        return Ok(false);
    }
    let args = ["status", "--porcelain=v2", "-z", "--no-renames", "--ignore-submodules=none"];
    let status = Git::bookkeeping(root).bytes(&args)?;
    // As in `1 .M S.MU`: a submodule, with the same commit, modified files and untracked ones.
    let is_dirty =
        |line: &[u8]| matches!(line, [b'1', _, _, _, _, b'S', _, m, u, ..] if [m, u] != [&b'.'; 2]);
    Ok(git::fields(&status).any(is_dirty))
}
