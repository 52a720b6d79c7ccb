//! Merges a side worktree's files into the run's worktree. No index or branch is touched.

use std::collections::BTreeSet;

use super::WorkerWorktree;
use super::checkpoints::Checkpoints;
use super::diff::Entry;
use super::disk::{self, guard};
use super::error::{Error, Result};
use super::refs::NAMESPACE;
use super::snapshot::Snapshots;
use super::worker_worktrees::Record;
use crate::git;

/// A worker in the run's worktree may change a file between our look and our write.
const TRIES: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub enum Merge {
    Done,
    /// The run's worktree is untouched. `worker_worktree` now has a new base, and holds the merged files.
    ///
    /// A text file has conflict markers. Beside any other, `<file>.orca-flow-main` and
    /// `<file>.orca-flow-worker_worktree` hold the versions that exist. The next merge is a conflict again
    /// for as long as a marker or such a copy remains.
    Conflict {
        files: Vec<String>,
        worker_worktree: WorkerWorktree,
    },
}

/// The result of merging two trees.
pub(super) struct Merged {
    pub tree: String,
    /// Each version of each conflicting path: 1 is the base's, 2 the main one, 3 the side's.
    versions: Vec<(Vec<u8>, u8, Entry)>,
    pub is_clean: bool,
}

impl Merged {
    pub fn conflicts(&self) -> Vec<String> {
        let paths: BTreeSet<_> = self.versions.iter().map(|(path, ..)| git::text(path)).collect();
        paths.into_iter().collect()
    }
}

impl Checkpoints {
    /// Merges the side's present files, committed or not, into the run's worktree. After a crash
    /// at any point, the same call gives the result that the first would have given.
    pub fn merge_worker_worktree(&self, worker_worktree: &WorkerWorktree) -> Result<Merge> {
        let mut tries = 1;
        loop {
            match self.try_merge(worker_worktree) {
                Err(Error::Git(crate::git::Error::Failed { .. })) if tries < TRIES => tries += 1,
                Ok(Merge::Done) if worker_worktree.path.is_dir() => {
                    return self.collect_ignored(worker_worktree).map(|()| Merge::Done);
                }
                result => return result,
            }
        }
    }

    fn try_merge(&self, worker_worktree: &WorkerWorktree) -> Result<Merge> {
        let main = self.main()?;
        let record = self.record(worker_worktree)?;
        if record.merged.is_none() && worker_worktree.base != record.worker_worktree.base {
            // The caller has not heard of the last conflict, so nobody has resolved it.
            return Ok(Merge::Conflict {
                files: record.conflicts,
                worker_worktree: record.worker_worktree,
            });
        }
        if record.removed && record.saved.is_none() && record.merged.is_some() {
            return Ok(Merge::Done);
        }
        let mut there = self.fresh_snapshots(&worker_worktree.path)?;
        let theirs = there.take(&[])?;
        let unresolved = self.unresolved(&record, &theirs)?;
        if !unresolved.is_empty() {
            return Ok(Merge::Conflict {
                files: unresolved,
                worker_worktree: record.worker_worktree,
            });
        }
        let done = Record { merged: Some(self.keep(theirs.clone())?), ..record.clone() };
        if theirs == record.base() {
            disk::write_json(&self.record_file(worker_worktree), &done)?;
            return Ok(Merge::Done);
        }
        let mut here = self.fresh_snapshots(self.workspace.root())?;
        let mut leave = Vec::new();
        if let Some(main) = main.as_ref().filter(|main| !main.leave.is_empty()) {
            // Another step's temporary additions stay out of it, unless the side changed that file.
            let (altered, added) = self.compare(record.base(), &theirs)?;
            leave.clone_from(&main.leave);
            leave.retain(|path| !altered.contains(path) && !added.contains(path));
            here.previous.clone_from(&main.snapshots.previous);
        }
        let ours = here.take_facing(&theirs, &leave)?;
        let merged = self.merge_trees(record.base(), &ours, &theirs)?;
        if merged.is_clean {
            self.switch_and_record(&mut here, (&ours, &merged.tree), &done)?;
            return Ok(Merge::Done);
        }

        let (tree, copies) = self.with_copies(&there, &merged, &ours)?;
        let worker_worktree = WorkerWorktree {
            path: worker_worktree.path.clone(),
            base: crate::git::TreeId::new(self.keep(ours)?),
        };
        let record =
            Record { conflicts: merged.conflicts(), copies, ..Record::new(worker_worktree) };
        let present = there.take_facing(&tree, &[])?;
        self.switch_and_record(&mut there, (&present, &tree), &record)?;
        Ok(Merge::Conflict { files: record.conflicts, worker_worktree: record.worker_worktree })
    }

    fn switch_and_record(
        &self,
        snapshots: &mut Snapshots,
        trees: (&str, &str),
        record: &Record,
    ) -> Result<()> {
        let intent = self.switch_file();
        self.switch_for(&intent, snapshots, trees, record)?;
        disk::rename(&intent, &self.record_file(&record.worker_worktree))
    }

    /// A three-way merge, with renames, that touches no file.
    pub(super) fn merge_trees(&self, base: &str, ours: &str, theirs: &str) -> Result<Merged> {
        if base == ours {
            return Ok(Merged { tree: theirs.to_owned(), versions: Vec::new(), is_clean: true });
        }
        // Git labels the markers with the names that it is given, and takes only commits.
        let base = self.commit(base, None)?;
        let name = |name, tree| guard(&self.refs).set(name, &self.commit(tree, Some(&base))?);
        let (ours, theirs) = (name("main", ours)?, name("side", theirs)?);
        let args = ["merge-tree", "--write-tree", "-z", "--no-messages", &ours, &theirs];
        let git = &self.git;
        let output = git.output(&args)?;
        self.git.feed(
            &["update-ref", "--stdin"],
            format!("delete {ours}\ndelete {theirs}\n").as_bytes(),
        )?;
        let mut fields = git::fields(&output.stdout);
        let (Some(code @ (0 | 1)), Some(tree)) = (output.status.code(), fields.next()) else {
            return Err(match output.status.code() {
                Some(129) => Error::Refused("merging needs git 2.38 or later; update git".into()),
                _ => git.failure(&args, &output).into(),
            });
        };
        let versions = fields.filter_map(version).collect();
        Ok(Merged { tree: git::text(tree), versions, is_clean: code == 0 })
    }

    /// The merged tree with a copy of each version that no marker shows, and those copies' paths.
    fn with_copies(
        &self,
        snapshots: &Snapshots,
        merged: &Merged,
        ours: &str,
    ) -> Result<(String, Vec<String>)> {
        let marked = self.marked(ours, &merged.tree)?;
        let (mut entries, mut copies) = (Vec::new(), Vec::new());
        for (path, stage, entry) in &merged.versions {
            if *stage != 1 && !marked.contains(&git::text(path)) {
                let suffix = if *stage == 2 { ".orca-flow-main" } else { ".orca-flow-side" };
                let copy = [path, suffix.as_bytes()].concat();
                entries.extend(entry.at(&copy));
                copies.push(git::text(&copy));
            }
        }
        Ok((snapshots.edited(&merged.tree, &entries)?, copies))
    }

    /// What is left of the last conflict in the side, whose present tree is `tree`.
    fn unresolved(&self, record: &Record, tree: &str) -> Result<Vec<String>> {
        if record.conflicts.is_empty() {
            return Ok(Vec::new());
        }
        let mut files = self.marked(&record.worker_worktree.base, tree)?;
        let copies = record.copies.iter();
        files.extend(
            copies.filter(|copy| disk::exists(&record.worker_worktree.path.join(copy))).cloned(),
        );
        Ok(files.into_iter().collect())
    }

    /// The files in which `tree` adds a conflict marker of ours to `base`.
    fn marked(&self, base: &str, tree: &str) -> Result<BTreeSet<String>> {
        let marker = format!("-G^(<{{7,}}|>{{7,}}) {NAMESPACE}/{}/", self.run.id);
        let args = ["diff-tree", "-r", "-z", "--text", "--name-only", &marker, base, tree, "--"];
        Ok(git::fields(&self.git.bytes(&args)?).map(git::text).collect())
    }
}

/// Reads `<mode> <id> <stage>\t<path>`.
fn version(line: &[u8]) -> Option<(Vec<u8>, u8, Entry)> {
    let tab = line.iter().position(|byte| *byte == b'\t')?;
    let header = git::text(&line[..tab]);
    let mut words = header.split(' ');
    let entry = Entry { mode: words.next()?.to_owned(), id: words.next()?.to_owned() };
    Some((line[tab + 1..].to_owned(), words.next()?.parse().ok()?, entry))
}
