//! Merges the files of a worker worktree into the run's worktree. No index or branch changes.

use std::collections::BTreeSet;

use super::refs::NAMESPACE;
use super::worker_worktrees::WorktreeRecord;
use super::{Checkpoints, Error, Result, WorkerWorktree, disk};
use crate::git::{self, ConflictSide, TreeEdit, TreeId, TreeMerge};
use crate::util::blocking::lock;

/// Git fails if a worker in the run's worktree changes a file between the snapshot and the switch.
const MAX_TRIES: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub enum Merge {
    Done,
    /// The run's worktree is unchanged. The worker worktree has a new base and the merged files.
    ///
    /// A text file has conflict markers. Beside any other file, `<file>.orca-flow-main` and
    /// `<file>.orca-flow-side` hold the versions that exist. The next merge is a conflict again for
    /// as long as a marker or such a copy remains.
    Conflict {
        files: Vec<String>,
        worker_worktree: WorkerWorktree,
    },
}

impl Checkpoints {
    /// Merges the present files of a worker worktree, committed or not, into the run's worktree.
    /// After a crash at any point, a second call gives the result that the first would have given.
    pub fn merge_worker_worktree(&self, worktree: &WorkerWorktree) -> Result<Merge> {
        let mut tries = 1;
        loop {
            match self.try_merge(worktree) {
                Err(Error::Git(git::Error::Failed { .. })) if tries < MAX_TRIES => tries += 1,
                Ok(Merge::Done) if worktree.path.is_dir() => {
                    return self.collect_ignored(worktree).map(|()| Merge::Done);
                }
                result => return result,
            }
        }
    }

    fn try_merge(&self, worktree: &WorkerWorktree) -> Result<Merge> {
        let main = self.lock_main()?;
        let record = self.read_record(&worktree.path)?;
        if record.merged.is_none() && worktree.base != record.worktree.base {
            // The caller does not know of the last conflict, so nobody has resolved it.
            let files = record.conflicts;
            return Ok(Merge::Conflict { files, worker_worktree: record.worktree });
        }
        if record.removed && record.saved.is_none() && record.merged.is_some() {
            return Ok(Merge::Done);
        }
        let mut source = self.new_snapshots(&worktree.path)?;
        let theirs = source.take()?;
        let unresolved = self.unresolved_conflicts(&record, &theirs)?;
        if !unresolved.is_empty() {
            return Ok(Merge::Conflict { files: unresolved, worker_worktree: record.worktree });
        }
        let done = WorktreeRecord { merged: Some(self.keep(theirs.clone())?), ..record.clone() };
        if theirs == *record.base() {
            self.write_record(&done)?;
            return Ok(Merge::Done);
        }
        let mut target = self.new_snapshots(self.workspace.root())?;
        if let Some(main) = main.as_ref().filter(|main| !main.excluded.is_empty()) {
            // Another step's temporary additions are not merged, unless the worker changed the file.
            let (altered, added) = self.compare(record.base(), &theirs)?;
            target.excluded.clone_from(&main.excluded);
            target.excluded.retain(|path| !altered.contains(path) && !added.contains(path));
            target.previous.clone_from(&main.previous);
        }
        let ours = target.take_before_switch_to(&theirs)?;
        let merged = self.merge_trees(record.base(), &ours, &theirs)?;
        if merged.is_clean {
            self.switch(&self.switch_file(), &mut target, &ours, &merged.tree, Some(&done))?;
            return Ok(Merge::Done);
        }

        let (tree, copies) = self.add_copies(&merged, &ours)?;
        let rebased = WorkerWorktree { path: worktree.path.clone(), base: self.keep(ours)? };
        let conflicts = merged.conflicts();
        let record = WorktreeRecord { conflicts, copies, ..WorktreeRecord::new(rebased) };
        let present = source.take_before_switch_to(&tree)?;
        self.switch(&self.switch_file(), &mut source, &present, &tree, Some(&record))?;
        Ok(Merge::Conflict { files: record.conflicts, worker_worktree: record.worktree })
    }

    /// Performs a three-way merge that follows renames and touches no file.
    pub(super) fn merge_trees(
        &self,
        base: &TreeId,
        ours: &TreeId,
        theirs: &TreeId,
    ) -> Result<TreeMerge> {
        if base == ours {
            return Ok(TreeMerge { tree: theirs.clone(), is_clean: true, versions: Vec::new() });
        }
        // Git merges only commits, and labels the conflict markers with the names that it is given.
        let base = self.commit(base, None)?;
        let make_ref = |name, tree| lock(&self.refs).set(name, &self.commit(tree, Some(&base))?);
        let refs = [make_ref("main", ours)?, make_ref("side", theirs)?];
        let merged = self.git.merge(&refs[0], &refs[1]);
        self.git.delete_refs(&refs)?;
        Ok(merged?)
    }

    /// Adds a copy of each conflicting version that no marker shows to the merged tree. Returns the
    /// new tree and the paths of the copies.
    fn add_copies(&self, merged: &TreeMerge, ours: &TreeId) -> Result<(TreeId, Vec<String>)> {
        let marked = self.files_with_markers(ours, &merged.tree)?;
        let (mut edits, mut copies) = (Vec::new(), Vec::new());
        for version in &merged.versions {
            let suffix = match version.side {
                ConflictSide::Base => continue,
                ConflictSide::Ours => ".orca-flow-main",
                ConflictSide::Theirs => ".orca-flow-side",
            };
            let path = String::from_utf8_lossy(&version.raw_path).into_owned();
            if !marked.contains(&path) {
                let raw_path = [&version.raw_path, suffix.as_bytes()].concat();
                edits.push(TreeEdit { raw_path, entry: Some(version.entry.clone()) });
                copies.push(path + suffix);
            }
        }
        Ok((self.git.edit(&merged.tree, edits, &self.run.path)?, copies))
    }

    /// Lists what is left of the last conflict in a worker worktree whose present tree is `tree`.
    fn unresolved_conflicts(&self, record: &WorktreeRecord, tree: &TreeId) -> Result<Vec<String>> {
        if record.conflicts.is_empty() {
            return Ok(Vec::new());
        }
        let mut files = self.files_with_markers(&record.worktree.base, tree)?;
        let exists = |copy: &&String| disk::exists(&record.worktree.path.join(copy));
        files.extend(record.copies.iter().filter(exists).cloned());
        Ok(files.into_iter().collect())
    }

    /// Lists the files in which `tree` adds a conflict marker of this run to `base`.
    fn files_with_markers(&self, base: &TreeId, tree: &TreeId) -> Result<BTreeSet<String>> {
        let marker = format!("^(<{{7,}}|>{{7,}}) {NAMESPACE}/{}/", self.run.id);
        Ok(self.git.grep_diff(&marker, base, tree)?.into_iter().collect())
    }
}
