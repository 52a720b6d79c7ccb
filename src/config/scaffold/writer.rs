//! Writes the files of a new project, and records what happened to each file.

use std::io::{self, Write};
use std::path::Path;

use fs_err::{self as fs, OpenOptions};
use serde::Serialize;

use crate::util::files;

#[derive(Debug, Serialize)]
pub(crate) struct FileChange {
    /// Relative to the root folder of the project.
    pub path: String,
    pub action: FileAction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum FileAction {
    Created,
    Updated,
    /// The file already had the right content.
    Unchanged,
    /// The user's own version stays.
    Kept,
    /// This file is a backup of the user's version, which was replaced.
    Saved,
}

pub(crate) struct Writer<'a> {
    pub root: &'a Path,
    pub changes: Vec<FileChange>,
}

impl Writer<'_> {
    /// Creates a file for the user to edit, and keeps an existing file.
    pub(crate) fn offer(&mut self, name: &str, text: &str) -> io::Result<()> {
        self.touch(name, |path, old| match old {
            Some(old) if old == text.as_bytes() => Ok(FileAction::Unchanged),
            Some(_) => Ok(FileAction::Kept),
            None => files::write_atomic(path, text).map(|()| FileAction::Created),
        })
    }

    /// Like [`Self::refresh`], but first copies a file that has other content.
    pub(crate) fn replace_with_backup(&mut self, name: &str, text: &str) -> io::Result<()> {
        let path = self.root.join(name);
        if !path.exists() || fs::read(&path)? == text.as_bytes() {
            return self.refresh(name, text);
        }
        let suffix = free_suffix(&path);
        fs::copy(&path, path.with_added_extension(&suffix))?;
        self.refresh(name, text)?;
        let path = format!("{name}.{suffix}");
        self.changes.push(FileChange { path, action: FileAction::Saved });
        Ok(())
    }

    /// Like [`Self::offer`], for a file that will hold secrets. Only its owner may read the file.
    pub(crate) fn offer_private(&mut self, name: &str, text: &str) -> io::Result<()> {
        self.touch(name, |path, old| match old {
            Some(old) if old == text.as_bytes() => Ok(FileAction::Unchanged),
            Some(_) => Ok(FileAction::Kept),
            None => {
                let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
                file.write_all(text.as_bytes())?;
                file.persist_noclobber(path)?;
                Ok(FileAction::Created)
            }
        })
    }

    /// Creates or replaces a file.
    pub(crate) fn refresh(&mut self, name: &str, text: &str) -> io::Result<()> {
        self.touch(name, |path, old| match old {
            Some(old) if old == text.as_bytes() => Ok(FileAction::Unchanged),
            Some(_) => files::write_atomic(path, text).map(|()| FileAction::Updated),
            None => files::write_atomic(path, text).map(|()| FileAction::Created),
        })
    }

    /// Appends the patterns that an ignore file lacks, with the line ends that it uses.
    pub(crate) fn add_lines(&mut self, name: &str, patterns: &[&str]) -> io::Result<()> {
        self.touch(name, |path, old| {
            let text = String::from_utf8_lossy(old.unwrap_or_default());
            let bare = |line: &str| line.trim_matches(['\u{feff}', ' ', '/']).to_owned();
            let present: Vec<String> = text.lines().map(bare).collect();
            let end = if text.contains("\r\n") { "\r\n" } else { "\n" };
            let missing = patterns.iter().filter(|pattern| !present.contains(&bare(pattern)));
            let added: String = missing.map(|pattern| format!("{pattern}{end}")).collect();
            if added.is_empty() {
                return Ok(FileAction::Unchanged);
            }
            let gap = if text.is_empty() || text.ends_with('\n') { "" } else { end };
            write!(OpenOptions::new().create(true).append(true).open(path)?, "{gap}{added}")?;
            Ok(if old.is_some() { FileAction::Updated } else { FileAction::Created })
        })
    }

    /// Calls `write` with the file's path and current content, and records the result.
    fn touch(
        &mut self,
        name: &str,
        write: impl FnOnce(&Path, Option<&[u8]>) -> io::Result<FileAction>,
    ) -> io::Result<()> {
        let path = self.root.join(name);
        fs::create_dir_all(path.parent().unwrap_or(self.root))?;
        let old = if path.symlink_metadata().is_ok() { Some(fs::read(&path)?) } else { None };
        let action = write(&path, old.as_deref())?;
        self.changes.push(FileChange { path: name.into(), action });
        Ok(())
    }
}

/// Returns the first of `bak`, `2.bak`, `3.bak` and so on that overwrites no earlier backup.
fn free_suffix(path: &Path) -> String {
    let mut suffixes = std::iter::once("bak".into()).chain((2..).map(|n: u32| format!("{n}.bak")));
    let is_free = |suffix: &String| path.with_added_extension(suffix).symlink_metadata().is_err();
    suffixes.find(is_free).unwrap_or_default()
}
