//! Turns a worktree into a git tree, through an index of our own.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::diff::changes;
use super::disk;
use super::error::{At, Error, Result};
use super::layout::Repo;
use crate::git::{self, Git};

/// A file that goes while git reads the folder is fatal to git, and agents delete files.
const TRIES: usize = 4;

/// One worktree, and a private index that starts as a copy of its own: git then reads only the
/// files that changed.
pub(super) struct Snapshots {
    /// Runs on the private index.
    pub git: Git,
    repo: Repo,
    artifacts_dir: String,
    index: PathBuf,
    /// The size and time of the user's index when ours was copied from it.
    seed: Option<Option<(u64, SystemTime)>>,
    /// What the private index holds.
    tree: Option<String>,
    /// The last tree, which files that are left alone are taken from.
    pub previous: Option<String>,
    /// Git could not read all that it should have, the last time.
    pub partial: bool,
}

impl Snapshots {
    /// The private index is made in `scratch` when it is first needed.
    pub fn new(root: &Path, repo: Repo, artifacts_dir: &str, scratch: &Path) -> Self {
        let index = scratch.join(disk::draft_name());
        let git = Git::bookkeeping(root).env("GIT_INDEX_FILE", &index);
        let artifacts_dir = artifacts_dir.to_owned();
        let (seed, tree, previous) = (None, None, None);
        Self { git, repo, artifacts_dir, index, seed, tree, previous, partial: false }
    }

    /// The tree of all tracked files and all others that are not ignored. The files in `leave`
    /// stay as they were in the previous tree.
    pub fn take(&mut self, leave: &[String]) -> Result<String> {
        let mut tries = 1;
        loop {
            match self.try_take(leave) {
                Ok(tree) => {
                    self.tree = Some(tree.clone());
                    self.previous = Some(tree.clone());
                    return Ok(tree);
                }
                Err(error) => {
                    self.seed = None;
                    if tries == TRIES
                        || !matches!(error, Error::Git(crate::git::Error::Failed { .. }))
                    {
                        return Err(error);
                    }
                    tries += 1;
                }
            }
        }
    }

    fn try_take(&mut self, leave: &[String]) -> Result<String> {
        // The user's index says which ignored files are tracked all the same, so ours follows it.
        let stale = self.seed != Some(stamp(self.repo.own.join("index").metadata()));
        if stale {
            self.reseed(leave)?;
        }
        let report = self.add(leave)?;
        if !stale && report.contains(".gitignore'") {
            // Files that have just become ignored would stay in our index for ever.
            self.reseed(leave)?;
            self.add(leave)?;
        }
        match self.tree.take() {
            Some(tree) if report.is_empty() => Ok(tree),
            _ => Ok(self.git.run(&["write-tree"])?),
        }
    }

    fn reseed(&mut self, leave: &[String]) -> Result<()> {
        self.tree = None;
        disk::remove(&self.index)?;
        // Only a git of ours that was killed can have left this.
        disk::remove(&self.index.with_added_extension("lock"))?;
        let theirs = self.repo.own.join("index");
        let seed = match disk::optional(File::open(&theirs)).at(&theirs)? {
            Some(source) => copy_index(source, &self.index).at(&self.index)?,
            None => None,
        };
        self.distrust_unchanged()?;
        let artifacts = literal(&self.artifacts_dir);
        self.git.run(&["rm", "-rfq", "--cached", "--sparse", "--ignore-unmatch", &artifacts])?;
        if let Some(previous) = self.previous.as_ref().filter(|_| !leave.is_empty()) {
            let mut args = ["reset", "-q", previous, "--"].map(String::from).to_vec();
            args.extend(leave.iter().map(|path| literal(path)));
            self.git.run(&args)?;
        }
        self.seed = Some(seed);
        Ok(())
    }

    /// Git would not look at a file that is marked `assume-unchanged`, and so miss a change to it.
    fn distrust_unchanged(&self) -> Result<()> {
        let listed = self.git.bytes(&["ls-files", "-vz", "--sparse"])?;
        let entries = listed.split_inclusive(|&byte| byte == 0);
        let marked: Vec<&[u8]> = entries.filter_map(|entry| entry.strip_prefix(b"h ")).collect();
        if !marked.is_empty() {
            let unmark = ["update-index", "--no-assume-unchanged", "-z", "--stdin"];
            self.git.feed(&unmark, &marked.concat())?;
        }
        Ok(())
    }

    /// Brings the index up to date, and gives git's line for each file that differed.
    fn add(&mut self, leave: &[String]) -> Result<String> {
        let mut args = ["add", "-Av", "--sparse", "--ignore-errors"].map(String::from).to_vec();
        let left_out = leave.iter().chain([&self.artifacts_dir]);
        args.extend(left_out.map(|path| format!(":(exclude,literal){path}")));
        let output = self.git.output(&args)?;
        let complaints = git::text(&output.stderr);
        // Status 1: it passed over an unreadable file, an empty nested repository or an ignored path.
        if !matches!(output.status.code(), Some(0 | 1)) || complaints.contains("into database") {
            return Err(self.git.failure(&args, &output).into());
        }
        self.partial = complaints.contains("error: ") || complaints.contains("could not open");
        Ok(git::text(&output.stdout))
    }

    /// The present tree, with the ignored files that a checkout of `other` would overwrite.
    pub fn take_facing(&mut self, other: &str, leave: &[String]) -> Result<String> {
        let tree = self.take(leave)?;
        let root = self.git.dir();
        let is_file = |path: &Path| path.symlink_metadata().is_ok_and(|found| !found.is_dir());
        let mut hidden = Vec::new();
        for change in changes(&self.git, &tree, other)?.iter().filter(|c| c.old.is_none()) {
            let name = change.name();
            // A file may also stand where `other` has a folder, or a folder where it has a file.
            let blocker = Path::new(&name).ancestors().find(|part| is_file(&root.join(part)));
            let blocked = blocker
                .and_then(disk::slashed)
                .or_else(|| (root.join(&name).is_dir() && !change.is_repository()).then_some(name));
            hidden.extend(
                blocked.iter().flat_map(|path| format!("{}\0", literal(path)).into_bytes()),
            );
        }
        if hidden.is_empty() {
            return Ok(tree);
        }
        self.seed = None;
        let add = ["add", "-f", "--sparse", "--pathspec-from-file=-", "--pathspec-file-nul"];
        self.git.feed(&add, &hidden)?;
        Ok(self.git.run(&["write-tree"])?)
    }

    /// Takes the files from `from`, which is the last snapshot, to `to`. Git refuses before it
    /// writes anything if one of the files concerned has changed since.
    pub fn check_out(&mut self, from: &str, to: &str) -> Result<()> {
        self.seed = None;
        // A change that a sparse checkout hid would be only in this index, and so be lost.
        Ok(self.git.run(&["read-tree", "-m", "-u", "--no-sparse-checkout", from, to]).map(drop)?)
    }

    /// `tree` with `entries`, as `git update-index -z --index-info` reads them, laid over it.
    pub fn edited(&self, tree: &str, entries: &[u8]) -> Result<String> {
        let index = self.index.with_file_name(disk::draft_name());
        let git = self.git.clone().env("GIT_INDEX_FILE", &index);
        git.run(&["read-tree", tree])?;
        git.feed(&["update-index", "-z", "--index-info"], entries)?;
        let tree = git.run(&["write-tree"]);
        disk::remove(&index)?;
        Ok(tree?)
    }

    /// The commit that is checked out.
    pub fn head(&self) -> Option<String> {
        // Two small reads answer nearly always, and a process would double a checkpoint's cost.
        let loose = || {
            let mut head = fs::read_to_string(self.repo.own.join("HEAD")).ok()?;
            if let Some(name) = head.strip_prefix("ref: ") {
                head = fs::read_to_string(self.repo.common.join(name.trim())).ok()?;
            }
            let id = head.trim();
            (id.len() >= 40 && id.bytes().all(|b| b.is_ascii_hexdigit())).then(|| id.to_owned())
        };
        loose().or_else(|| self.git.run(&["rev-parse", "-q", "--verify", "HEAD"]).ok())
    }
}

impl Drop for Snapshots {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.index);
    }
}

fn literal(path: &str) -> String {
    format!(":(literal){path}")
}

fn stamp(metadata: io::Result<fs::Metadata>) -> Option<(u64, SystemTime)> {
    metadata.and_then(|found| Ok((found.len(), found.modified()?))).ok()
}

/// The copy keeps the time, by which git knows the entries that it must not trust.
fn copy_index(mut source: File, to: &Path) -> io::Result<Option<(u64, SystemTime)>> {
    let mut copy = File::create(to)?;
    io::copy(&mut source, &mut copy)?;
    copy.set_modified(source.metadata()?.modified()?)?;
    Ok(stamp(source.metadata()))
}
