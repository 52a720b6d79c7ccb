//! How two trees differ. `git diff-tree` ignores the user's settings for `git diff`.

use std::fmt;
use std::io::{self, BufRead, BufReader, Write};
use std::process::Stdio;

use super::command::{fields, text};
use super::{Git, Result, TreeEdit, TreeEntry, TreeId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DiffStyle {
    /// For `git apply`, binary files included.
    Patch,
    /// A patch for reading, which only names binary files.
    Readable,
    Stat,
    Names,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DiffStat {
    pub files: u64,
    pub insertions: u64,
    pub deletions: u64,
}

impl fmt::Display for DiffStat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { files, insertions, deletions } = self;
        match files {
            0 => write!(f, "no files changed"),
            1 => write!(f, "1 file changed, +{insertions} -{deletions}"),
            _ => write!(f, "{files} files changed, +{insertions} -{deletions}"),
        }
    }
}

/// A path that differs between two trees. `old` is `None` if it was added, and `new` if deleted.
#[derive(Debug)]
pub(crate) struct TreeChange {
    /// Git allows paths that are not UTF-8.
    pub raw_path: Vec<u8>,
    pub old: Option<TreeEntry>,
    pub new: Option<TreeEntry>,
}

impl TreeChange {
    pub(crate) fn path(&self) -> String {
        text(&self.raw_path)
    }

    /// Returns whether the path ends as a nested repository, whose files are in no tree.
    pub(crate) fn is_repository(&self) -> bool {
        self.new.as_ref().is_some_and(TreeEntry::is_repository)
    }

    /// Returns the edit that takes this change back.
    pub(crate) fn undo(&self) -> TreeEdit {
        TreeEdit { raw_path: self.raw_path.clone(), entry: self.old.clone() }
    }
}

impl Git {
    /// Lists the paths that differ. A renamed file counts as one deleted and one added path.
    pub(crate) fn changes(&self, before: &TreeId, after: &TreeId) -> Result<Vec<TreeChange>> {
        let listing = self.diff_tree(&["-z", "--no-renames"], before, after)?;
        let mut fields = fields(&listing);
        let mut changes = Vec::new();
        while let (Some(header), Some(path)) = (fields.next(), fields.next()) {
            let header = text(header);
            let words: Vec<&str> = header.trim_start_matches(':').split(' ').collect();
            if let [old_mode, new_mode, old_id, new_id, ..] = words[..] {
                let old = TreeEntry::parse(old_mode, old_id);
                let new = TreeEntry::parse(new_mode, new_id);
                changes.push(TreeChange { raw_path: path.to_owned(), old, new });
            }
        }
        Ok(changes)
    }

    /// Lists the files in which a line that matches the regular expression was added or removed.
    pub(crate) fn grep_diff(&self, regex: &str, old: &TreeId, new: &TreeId) -> Result<Vec<String>> {
        let options = ["-z", "--text", "--name-only", &format!("-G{regex}")];
        Ok(fields(&self.diff_tree(&options, old, new)?).map(text).collect())
    }

    pub fn diffstat(&self, before: &TreeId, after: &TreeId) -> Result<DiffStat> {
        let mut stat = DiffStat::default();
        for line in text(&self.diff_tree(&["-M", "--numstat"], before, after)?).lines() {
            // The counts of a binary file are `-`.
            let mut counts = line.split('\t').map(|count| count.parse().unwrap_or(0));
            stat.files += 1;
            stat.insertions += counts.next().unwrap_or(0);
            stat.deletions += counts.next().unwrap_or(0);
        }
        Ok(stat)
    }

    fn diff_tree(&self, options: &[&str], before: &TreeId, after: &TreeId) -> Result<Vec<u8>> {
        if before == after {
            return Ok(Vec::new());
        }
        let trees = [before.as_str(), after.as_str(), "--"];
        self.bytes(&[&["diff-tree", "-r"], options, &trees].concat())
    }

    /// Streams the difference into `out`. It is no error if `out` is a pipe that has been closed.
    ///
    /// Call it on [`Git::bookkeeping`], so that no setting of the user changes the patch.
    pub(crate) fn diff(
        &self,
        before: &TreeId,
        after: &TreeId,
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
        let args = ["diff-tree", "-r", "-M", style, before.as_str(), after.as_str(), "--"];
        let mut child = self.spawn(&args, Stdio::piped())?;
        let copied = child.stdout.take().map_or(Ok(0), |mut patch| io::copy(&mut patch, out));
        let output = child.wait_with_output().map_err(|cause| self.io_error(cause))?;
        match copied {
            Ok(_) => self.checked(&args, output).map(drop),
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            Err(error) => Err(self.io_error(error)),
        }
    }

    /// Gives `read` the patches of several pairs of trees, from one git process.
    ///
    /// Each patch follows a line `<before> <after>`. Git leaves out a pair whose trees it does not
    /// have. All pairs are written before `read` starts, so they must fit into a pipe.
    pub(crate) fn read_patches<'a>(
        &self,
        pairs: impl IntoIterator<Item = (&'a TreeId, &'a TreeId)>,
        read: impl FnOnce(&mut dyn BufRead) -> io::Result<()>,
    ) -> io::Result<()> {
        let args = ["-c", "core.quotePath=false", "diff-tree", "--stdin", "-r", "-M", "--patch"];
        let mut child = self.spawn(&args, Stdio::null()).map_err(io::Error::other)?;
        let request: String = pairs.into_iter().map(|(a, b)| format!("{a} {b}\n")).collect();
        let written = child.stdin.take().map_or(Ok(()), |mut to| to.write_all(request.as_bytes()));
        let result = child.stdout.take().map_or(Ok(()), |from| read(&mut BufReader::new(from)));
        child.wait().and(written).and(result)
    }
}
