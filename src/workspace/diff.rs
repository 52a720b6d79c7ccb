//! How two trees differ. Plumbing commands keep the user's diff settings out of it.

use std::io::{self, Write};
use std::path::Path;
use std::process::Stdio;

use super::checkpoints::Checkpoints;
use super::disk;
use super::error::{At, Result};
use crate::git::{self, DiffStat, DiffStyle, Git};

/// What a tree holds at a path.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Entry {
    pub mode: String,
    pub id: String,
}

impl Entry {
    /// The line of `git update-index -z --index-info` that puts it at `path`.
    pub fn at(&self, path: &[u8]) -> Vec<u8> {
        [format!("{} {}\t", self.mode, self.id).as_bytes(), path, b"\0"].concat()
    }
}

/// A path that differs between two trees.
#[derive(Debug)]
pub(super) struct Change {
    pub path: Vec<u8>,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

impl Change {
    pub fn name(&self) -> String {
        git::text(&self.path)
    }

    /// Whether it ends as a nested repository, of which a tree holds only the commit's id.
    pub fn is_repository(&self) -> bool {
        self.new.as_ref().is_some_and(|entry| entry.mode == "160000")
    }

    /// The line of `git update-index -z --index-info` that takes the change back.
    pub fn undo(&self) -> Vec<u8> {
        let removal = self.new.clone().map(|new| Entry { mode: "0".into(), ..new });
        self.old.clone().or(removal).map(|entry| entry.at(&self.path)).unwrap_or_default()
    }
}

pub(super) fn changes(git: &Git, before: &str, after: &str) -> Result<Vec<Change>> {
    if before == after {
        return Ok(Vec::new());
    }
    let raw = git.bytes(&["diff-tree", "-r", "-z", "--no-renames", before, after, "--"])?;
    let mut fields = git::fields(&raw);
    let mut changes = Vec::new();
    while let (Some(header), Some(path)) = (fields.next(), fields.next()) {
        let header = git::text(header);
        let words: Vec<&str> = header.trim_start_matches(':').split(' ').collect();
        let entry = |at: usize| {
            let mode = words.get(at).filter(|mode| **mode != "000000")?;
            Some(Entry { mode: (*mode).to_owned(), id: (*words.get(at + 2)?).to_owned() })
        };
        changes.push(Change { path: path.to_owned(), old: entry(0), new: entry(1) });
    }
    Ok(changes)
}

impl Checkpoints {
    /// The files of tree `before` that changed or went, and the files that `after` adds.
    pub fn compare(&self, before: &str, after: &str) -> Result<(Vec<String>, Vec<String>)> {
        let (mut altered, mut added) = (Vec::new(), Vec::new());
        for change in changes(&self.git, before, after)? {
            if change.old.is_some() { &mut altered } else { &mut added }.push(change.name());
        }
        Ok((altered, added))
    }

    /// The commit that the user's newest stash was made on, and that stash, if there is one.
    pub fn newest_stash(&self) -> Option<(String, String)> {
        let stash = self.git.run(&["rev-parse", "-q", "--verify", "refs/stash"]).ok()?;
        Some((format!("{stash}^"), stash))
    }

    pub fn diffstat(&self, before: &str, after: &str) -> Result<DiffStat> {
        let mut stat = DiffStat::default();
        if before != after {
            let lines =
                self.git.run(&["diff-tree", "-r", "-M", "--numstat", before, after, "--"])?;
            for line in lines.lines() {
                let mut counts = line.split('\t').map(|count| count.parse().unwrap_or(0));
                stat.files += 1;
                stat.insertions += counts.next().unwrap_or(0);
                stat.deletions += counts.next().unwrap_or(0);
            }
        }
        Ok(stat)
    }

    /// Streams the difference between two trees into `out`. A reader that leaves is no error.
    pub fn diff(
        &self,
        before: &str,
        after: &str,
        style: DiffStyle,
        out: &mut impl Write,
    ) -> Result<()> {
        if before == after {
            return Ok(());
        }
        let style = match style {
            DiffStyle::Patch => "--binary",
            DiffStyle::Readable => "--patch",
            DiffStyle::Stat => "--stat",
            DiffStyle::Names => "--name-status",
        };
        let args = ["diff-tree", "-r", "-M", style, before, after, "--"];
        let mut command = self.git.command(&args)?;
        let dir = self.git.dir();
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().at(dir)?;
        let copied = child.stdout.take().map_or(Ok(0), |mut patch| io::copy(&mut patch, out));
        let output = child.wait_with_output().at(dir)?;
        match copied {
            Ok(_) => Ok(self.git.checked(&args, output).map(drop)?),
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            Err(error) => Err(error).at(dir),
        }
    }

    /// Replaces the file `to` with a patch that `git apply` takes.
    pub fn write_patch(&self, before: &str, after: &str, to: &Path) -> Result<()> {
        disk::make_parent(to)?;
        let draft = to.with_file_name(disk::draft_name());
        let mut file = std::fs::File::create(&draft).at(to)?;
        let written = self.diff(before, after, DiffStyle::Patch, &mut file);
        drop(file);
        written.and_then(|()| disk::rename(&draft, to)).inspect_err(|_| drop(disk::remove(&draft)))
    }
}
