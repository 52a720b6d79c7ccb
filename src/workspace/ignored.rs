//! The files that git ignores, such as installed dependencies and `.env`. No tree holds them, so
//! they are copied to a side worktree, whose build needs them, and back if it made new ones.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use walkdir::{DirEntry, WalkDir};

use super::WorkerWorktree;
use super::checkpoints::Checkpoints;
use super::disk;
use super::error::{At, Result};
use crate::git::{self, Git};
use crate::platform;

/// The most that one worktree is given. The largest entries are left out first.
const MAX_BYTES: u64 = 2 << 30;

/// Files that mark a folder as a cache, or as one that works only where it was made: a copy of
/// it would build and test the other worktree's code.
const MARKS: [&str; 5] =
    ["CACHEDIR.TAG", "pyvenv.cfg", "conda-meta/history", "CMakeCache.txt", ".git"];

/// The age of every copy, so that no build takes an output for newer than its source.
const LONG_AGO: Duration = Duration::from_secs(500_000_000);

impl Checkpoints {
    /// Gives a side the ignored files of the run's worktree, but for those in `leave`, which are
    /// relative to it. It can be called again.
    pub fn lend_ignored(&self, worker_worktree: &WorkerWorktree, leave: &[PathBuf]) -> Result<()> {
        let from = self.workspace.root();
        let mut leave: Vec<_> = leave.iter().map(|path| from.join(path)).collect();
        leave.push(self.workspace.artifacts_path());
        let draft = self.workspace.worktrees_folder().join(self.draft_of(worker_worktree));
        Transfer { from, to: &worker_worktree.path, leave, draft }.run()
    }

    /// Gives the run's worktree the side's ignored files and folders that it lacks.
    pub(super) fn collect_ignored(&self, worker_worktree: &WorkerWorktree) -> Result<()> {
        let leave = vec![worker_worktree.path.join(self.workspace.artifacts_dir())];
        let draft = self.workspace.artifacts_path().join(self.draft_of(worker_worktree));
        Transfer { from: &worker_worktree.path, to: self.workspace.root(), leave, draft }.run()
    }

    fn draft_of(&self, worker_worktree: &WorkerWorktree) -> String {
        format!(".tmp-{}-{}", self.run.id, self.worker_worktree_name(worker_worktree))
    }
}

/// A copy of ignored entries from one worktree to another. It replaces nothing.
struct Transfer<'a> {
    from: &'a Path,
    to: &'a Path,
    leave: Vec<PathBuf>,
    /// Where an entry is put together, so that it arrives whole.
    draft: PathBuf,
}

impl Transfer<'_> {
    fn run(&self) -> Result<()> {
        let args =
            ["status", "--porcelain", "-z", "--no-renames", "--ignored=matching", "-unormal"];
        let status = Git::bookkeeping(self.from).bytes(&args)?;
        let mut entries: Vec<(u64, PathBuf)> = git::fields(&status)
            .filter_map(|line| line.strip_prefix(b"!! "))
            .map(|entry| PathBuf::from(git::text(entry).trim_end_matches('/')))
            .filter(|entry| !self.is_in_marked_folder(entry))
            .flat_map(|entry| self.missing(entry))
            .filter(|entry| !self.is_journal_of_another(entry))
            .filter_map(|entry| Some((self.size(&entry)?, entry)))
            .collect();
        entries.sort();
        let mut total = 0;
        for (bytes, entry) in entries {
            total += bytes;
            if total > MAX_BYTES {
                break;
            }
            disk::remove(&self.draft)?;
            let copied = self.copy(&entry);
            disk::remove(&self.draft)?;
            fatal(copied).at(&self.to.join(entry))?;
        }
        Ok(())
    }

    /// The entry if the other worktree lacks it, or else what has been added to it.
    fn missing(&self, entry: PathBuf) -> Vec<PathBuf> {
        let is_folder =
            |root: &Path| root.join(&entry).symlink_metadata().is_ok_and(|it| it.is_dir());
        match is_folder(self.from) && is_folder(self.to) {
            true => self.additions(&entry),
            false => {
                Vec::from_iter(Some(entry).filter(|entry| !disk::exists(&self.to.join(entry))))
            }
        }
    }

    /// What is new in a folder that both have. If a file that both have in it was written too, as
    /// a database's or a package manager's index is, the new ones would not fit the other version.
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

    /// SQLite would play such a file into the database beside it, and so damage that.
    fn is_journal_of_another(&self, entry: &Path) -> bool {
        let name = entry.to_string_lossy();
        let database = ["-wal", "-shm", "-journal"].iter().find_map(|end| name.strip_suffix(end));
        database.is_some_and(|database| self.to.join(database).is_file())
    }

    /// A folder that ignores itself, as a Python environment does, is listed by its entries.
    fn is_in_marked_folder(&self, entry: &Path) -> bool {
        let mut folders = entry.ancestors().skip(1).filter(|folder| folder.file_name().is_some());
        folders.any(|folder| is_marked(&self.from.join(folder)))
    }

    fn walk(&self, entry: &Path) -> impl Iterator<Item = DirEntry> {
        let stays = |found: &DirEntry| {
            self.leave.iter().any(|path| found.path().starts_with(path))
                || found.file_type().is_dir() && is_marked(found.path())
        };
        let walk = WalkDir::new(self.from.join(entry)).follow_root_links(false);
        walk.into_iter().filter_entry(move |found| !stays(found)).flatten()
    }

    /// `None` if none of it is to be copied, or too much.
    fn size(&self, entry: &Path) -> Option<u64> {
        let mut sizes = self.walk(entry).map(|found| found.metadata().map_or(0, |it| it.len()));
        let add = |sum: u64, bytes| Some(sum.saturating_add(bytes)).filter(|sum| *sum <= MAX_BYTES);
        let first = add(0, sizes.next()?)?;
        sizes.try_fold(first, add)
    }

    fn copy(&self, entry: &Path) -> io::Result<()> {
        for found in self.walk(entry) {
            let mut copy = self.draft.clone();
            copy.extend(found.path().strip_prefix(self.from.join(entry)).unwrap_or(entry));
            fatal(self.copy_one(&found, &copy))?;
        }
        let place = self.to.join(entry);
        fs::create_dir_all(place.parent().unwrap_or(self.to))?;
        fs::rename(&self.draft, place)
    }

    fn copy_one(&self, found: &DirEntry, copy: &Path) -> io::Result<()> {
        let kind = found.file_type();
        if kind.is_symlink() {
            // A workspace's packages are linked into its dependencies, and must be this worktree's.
            let target = fs::read_link(found.path())?;
            let ours = target.strip_prefix(self.from).map(|inside| self.to.join(inside));
            platform::link(&ours.unwrap_or(target), copy)?;
        } else if kind.is_dir() {
            fs::create_dir(copy)?;
            let permissions = found.path().metadata()?.permissions();
            if !permissions.readonly() {
                fs::set_permissions(copy, permissions)?;
            }
        } else if kind.is_file() {
            fs::copy(found.path(), copy)?;
            let copy = File::options().read(true).write(cfg!(windows)).open(copy)?;
            copy.set_modified(SystemTime::UNIX_EPOCH + LONG_AGO)?;
        }
        Ok(())
    }
}

/// Whether it is a file, and not an untouched copy of ours.
fn is_written(found: &DirEntry) -> bool {
    let modified = || found.metadata().ok()?.modified().ok();
    found.file_type().is_file() && modified() != Some(SystemTime::UNIX_EPOCH + LONG_AGO)
}

fn is_marked(folder: &Path) -> bool {
    MARKS.iter().any(|mark| folder.join(mark).is_file())
}

/// Only a full disk stops a run: caches come and go as they are read, and some are root's.
fn fatal(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => Err(error),
        _ => Ok(()),
    })
}
