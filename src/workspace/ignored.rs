//! Copies the files that git ignores, such as installed dependencies and `.env`. No tree holds
//! them, but a build in a worker worktree needs them. New ones are copied back after a merge.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use fs_err::{self as fs, File};
use walkdir::{DirEntry, WalkDir};

use super::{Checkpoints, Result, WorkerWorktree, disk};
use crate::git::Git;
use crate::platform;
use crate::util::error::OkOrLog;

/// The most that is copied to one worktree. The largest entries are left out first.
const MAX_BYTES: u64 = 2 << 30;

/// A folder with one of these files is not copied. It is a cache, or it works only where it was
/// made: a copy would build and test the code of the other worktree.
const NO_COPY_MARKERS: [&str; 5] =
    ["CACHEDIR.TAG", "pyvenv.cfg", "conda-meta/history", "CMakeCache.txt", ".git"];

/// Every copy gets this old time, so that no build takes an output for newer than its source.
const TIME_OF_COPIES: Duration = Duration::from_secs(500_000_000);

impl Checkpoints {
    /// Copies the ignored files of the run's worktree to a worker worktree. The paths to `skip`
    /// are relative to the run's worktree. A second call does no harm.
    pub(crate) fn copy_ignored_files(&self, to: &WorkerWorktree, skip: &[PathBuf]) -> Result<()> {
        let from = self.workspace.root();
        let mut excluded: Vec<_> = skip.iter().map(|path| from.join(path)).collect();
        excluded.push(self.workspace.artifacts_path());
        let temporary = self.workspace.worktrees_folder().join(self.temporary_name(to));
        Transfer { from, to: &to.path, excluded, temporary }.run(&self.git)
    }

    /// Copies the ignored files that the run's worktree lacks from a worker worktree.
    pub(super) fn collect_ignored(&self, worktree: &WorkerWorktree) -> Result<()> {
        let from = &worktree.path;
        let excluded = vec![from.join(self.workspace.artifacts_dir())];
        let temporary = self.workspace.artifacts_path().join(self.temporary_name(worktree));
        Transfer { from, to: self.workspace.root(), excluded, temporary }.run(&self.git)
    }

    fn temporary_name(&self, worktree: &WorkerWorktree) -> String {
        let name = self.worker_worktree_name(&worktree.path);
        format!("{}{}-{name}", disk::TEMPORARY_PREFIX, self.run.id)
    }
}

/// A copy of ignored entries from one worktree to another. It replaces nothing.
struct Transfer<'a> {
    from: &'a Path,
    to: &'a Path,
    excluded: Vec<PathBuf>,
    /// An entry is copied to this path and then renamed, so that it arrives complete.
    temporary: PathBuf,
}

impl Transfer<'_> {
    fn run(&self, git: &Git) -> Result<()> {
        let ignored = git.in_worktree(self.from).paths_matching_ignore_rules()?;
        let mut entries: Vec<(u64, PathBuf)> = ignored
            .into_iter()
            .map(PathBuf::from)
            .filter(|entry| !self.is_in_marked_folder(entry))
            .flat_map(|entry| self.missing(entry))
            .filter(|entry| !self.is_journal_of_other_database(entry))
            .filter_map(|entry| Some((self.size(&entry)?, entry)))
            .collect();
        entries.sort();
        let mut total = 0;
        for (bytes, entry) in entries {
            total += bytes;
            if total > MAX_BYTES {
                break;
            }
            disk::remove(&self.temporary)?;
            let copied = self.copy(&entry);
            disk::remove(&self.temporary)?;
            fail_only_if_disk_is_full(copied)?;
        }
        Ok(())
    }

    /// Returns the entry if the other worktree lacks it, or else what has been added to the entry.
    fn missing(&self, entry: PathBuf) -> Vec<PathBuf> {
        let is_dir = |root: &Path| root.join(&entry).symlink_metadata().is_ok_and(|m| m.is_dir());
        if is_dir(self.from) && is_dir(self.to) {
            self.additions(&entry)
        } else if disk::exists(&self.to.join(&entry)) {
            Vec::new()
        } else {
            vec![entry]
        }
    }

    /// Lists what is new in a folder that both worktrees have. Lists nothing if a file that both
    /// have was written too, such as the index of a database or of a package manager: the new files
    /// would not fit the other version of that file.
    fn additions(&self, folder: &Path) -> Vec<PathBuf> {
        let inside = WalkDir::new(self.from.join(folder)).min_depth(1).max_depth(1);
        let inside: Vec<_> = inside.into_iter().flatten().collect();
        let entry = |found: &DirEntry| folder.join(found.file_name());
        let clashes = |found| is_written(found) && disk::exists(&self.to.join(entry(found)));
        if is_marked(&self.from.join(folder)) || inside.iter().any(clashes) {
            return Vec::new();
        }
        let missing = inside.iter().flat_map(|found| self.missing(entry(found)));
        missing.filter(|entry| self.walk(entry).any(|found| is_written(&found))).collect()
    }

    /// SQLite would apply a copied journal to the database beside it, and so damage the database.
    fn is_journal_of_other_database(&self, entry: &Path) -> bool {
        let name = entry.to_string_lossy();
        let database = ["-wal", "-shm", "-journal"].iter().find_map(|end| name.strip_suffix(end));
        database.is_some_and(|database| self.to.join(database).is_file())
    }

    /// A folder that ignores itself, as a Python environment does, is listed entry by entry.
    fn is_in_marked_folder(&self, entry: &Path) -> bool {
        let mut folders = entry.ancestors().skip(1).filter(|folder| folder.file_name().is_some());
        folders.any(|folder| is_marked(&self.from.join(folder)))
    }

    fn walk(&self, entry: &Path) -> impl Iterator<Item = DirEntry> {
        let is_excluded = |found: &DirEntry| {
            self.excluded.iter().any(|path| found.path().starts_with(path))
                || found.file_type().is_dir() && is_marked(found.path())
        };
        let walk = WalkDir::new(self.from.join(entry)).follow_root_links(false);
        walk.into_iter().filter_entry(move |found| !is_excluded(found)).flatten()
    }

    /// Returns `None` if nothing of the entry is to be copied, or if it is too large.
    fn size(&self, entry: &Path) -> Option<u64> {
        let mut sizes = self.walk(entry).map(|found| found.metadata().map_or(0, |m| m.len()));
        let add = |sum: u64, bytes| Some(sum.saturating_add(bytes)).filter(|sum| *sum <= MAX_BYTES);
        let first = add(0, sizes.next()?)?;
        sizes.try_fold(first, add)
    }

    fn copy(&self, entry: &Path) -> io::Result<()> {
        for found in self.walk(entry) {
            let mut copy = self.temporary.clone();
            copy.extend(found.path().strip_prefix(self.from.join(entry)).unwrap_or(entry));
            fail_only_if_disk_is_full(self.copy_one(&found, &copy))?;
        }
        let target = self.to.join(entry);
        fs::create_dir_all(target.parent().unwrap_or(self.to))?;
        fs::rename(&self.temporary, target)
    }

    fn copy_one(&self, found: &DirEntry, copy: &Path) -> io::Result<()> {
        let kind = found.file_type();
        if kind.is_symlink() {
            // A monorepo links its own packages into its dependencies. The copy of such a link must
            // point into the other worktree.
            let target = fs::read_link(found.path())?;
            let moved = target.strip_prefix(self.from).map(|inside| self.to.join(inside));
            platform::link(&moved.unwrap_or(target), copy)?;
        } else if kind.is_dir() {
            fs::create_dir(copy)?;
            let permissions = found.path().metadata()?.permissions();
            if !permissions.readonly() {
                fs::set_permissions(copy, permissions)?;
            }
        } else if kind.is_file() {
            fs::copy(found.path(), copy)?;
            let copy = File::options().read(true).write(cfg!(windows)).open(copy)?;
            copy.set_modified(SystemTime::UNIX_EPOCH + TIME_OF_COPIES)?;
        }
        Ok(())
    }
}

/// Returns whether `found` is a file, and not an unchanged copy that orca-flow made.
fn is_written(found: &DirEntry) -> bool {
    let modified = || found.metadata().ok()?.modified().ok();
    found.file_type().is_file() && modified() != Some(SystemTime::UNIX_EPOCH + TIME_OF_COPIES)
}

fn is_marked(folder: &Path) -> bool {
    NO_COPY_MARKERS.iter().any(|mark| folder.join(mark).is_file())
}

/// Only a full disk stops a run. Caches change while they are read, and some belong to root.
fn fail_only_if_disk_is_full(result: io::Result<()>) -> io::Result<()> {
    let is_full = |kind| matches!(kind, ErrorKind::StorageFull | ErrorKind::QuotaExceeded);
    if result.as_ref().is_err_and(|error| is_full(error.kind())) {
        return result;
    }
    result.ok_or_log();
    Ok(())
}
