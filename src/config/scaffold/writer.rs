//! The ways in which set-up touches a file, none of which loses anything.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

use serde::Serialize;

use super::Error;
use crate::util::files;

#[derive(Debug, Serialize)]
pub struct Change {
    /// From the top of the project.
    pub path: String,
    pub action: Action,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Created,
    Updated,
    /// It already was as we would have written it.
    Unchanged,
    /// The user's own version stays.
    Kept,
    /// A copy of the user's version, made before that was replaced.
    Saved,
}

pub struct Writer<'a> {
    root: &'a Path,
    pub changes: Vec<Change>,
}

impl<'a> Writer<'a> {
    pub fn new(root: &'a Path) -> Self {
        Self { root, changes: Vec::new() }
    }

    /// A file for the user to edit. With `force`, a different one is copied and then replaced.
    pub fn offer(&mut self, name: &str, text: &str, force: bool) -> Result<(), Error> {
        let mut copy = None;
        self.touch(name, |path, old| match old {
            None => files::write_atomic(path, text).map(|()| Action::Created),
            Some(old) if old == text.as_bytes() => Ok(Action::Unchanged),
            Some(_) if !force => Ok(Action::Kept),
            Some(_) => {
                let suffix = free_suffix(path);
                fs::copy(path, path.with_added_extension(&suffix))?;
                copy = Some(format!("{name}.{suffix}"));
                files::write_atomic(path, text).map(|()| Action::Updated)
            }
        })?;
        self.changes.extend(copy.map(|path| Change { path, action: Action::Saved }));
        Ok(())
    }

    /// A file that will hold secrets: only its owner may read it, and it is never replaced.
    pub fn offer_private(&mut self, name: &str, text: &str) -> Result<(), Error> {
        self.touch(name, |path, old| match old {
            Some(old) => Ok(if old == text.as_bytes() { Action::Unchanged } else { Action::Kept }),
            None => {
                let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
                file.write_all(text.as_bytes())?;
                file.persist_noclobber(path)?;
                Ok(Action::Created)
            }
        })
    }

    /// A generated file, which nobody edits.
    pub fn refresh(&mut self, name: &str, text: &str) -> Result<(), Error> {
        self.touch(name, |path, old| match old {
            Some(old) if old == text.as_bytes() => Ok(Action::Unchanged),
            Some(_) => files::write_atomic(path, text).map(|()| Action::Updated),
            None => files::write_atomic(path, text).map(|()| Action::Created),
        })
    }

    /// Appends the patterns that an ignore file lacks, with the line ends that it uses.
    pub fn add_lines(&mut self, name: &str, patterns: &[&str]) -> Result<(), Error> {
        self.touch(name, |path, old| {
            let text = String::from_utf8_lossy(old.unwrap_or_default());
            let bare = |line: &str| line.trim_matches(['\u{feff}', ' ', '/']).to_owned();
            let present: Vec<String> = text.lines().map(bare).collect();
            let end = if text.contains("\r\n") { "\r\n" } else { "\n" };
            let missing = patterns.iter().filter(|pattern| !present.contains(&bare(pattern)));
            let added: String = missing.map(|pattern| format!("{pattern}{end}")).collect();
            if added.is_empty() {
                return Ok(Action::Unchanged);
            }
            let gap = if text.is_empty() || text.ends_with('\n') { "" } else { end };
            write!(OpenOptions::new().create(true).append(true).open(path)?, "{gap}{added}")?;
            Ok(if old.is_some() { Action::Updated } else { Action::Created })
        })
    }

    /// Gives `write` the file's path and present content, and records what it did.
    fn touch(
        &mut self,
        name: &str,
        write: impl FnOnce(&Path, Option<&[u8]>) -> io::Result<Action>,
    ) -> Result<(), Error> {
        let path = self.root.join(name);
        let action = fs::create_dir_all(path.parent().unwrap_or(self.root)).and_then(|()| {
            let old = path.symlink_metadata().is_ok().then(|| fs::read(&path)).transpose()?;
            write(&path, old.as_deref())
        });
        let action = action.map_err(|reason| Error::Io { path, reason })?;
        self.changes.push(Change { path: name.into(), action });
        Ok(())
    }
}

/// `bak`, or the first of `2.bak`, `3.bak` and so on that overwrites no earlier copy.
fn free_suffix(path: &Path) -> String {
    let mut suffixes = std::iter::once("bak".into()).chain((2..).map(|n: u32| format!("{n}.bak")));
    let is_free = |suffix: &String| path.with_added_extension(suffix).symlink_metadata().is_err();
    suffixes.find(is_free).unwrap_or_default()
}
