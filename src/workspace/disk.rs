//! File operations whose errors name the file, and for which a missing file is no error.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::error::{At, Result};
use crate::util::files;

/// `None` if the file is not there.
pub fn optional<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(e) if matches!(e.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

/// Whether anything is at `path`, a broken link included.
pub fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

pub fn make_parent(path: &Path) -> Result<()> {
    path.parent().map_or(Ok(()), |parent| fs::create_dir_all(parent).at(parent))
}

/// Removes a file or a whole folder.
pub fn remove(path: &Path) -> Result<()> {
    let is_dir = path.symlink_metadata().is_ok_and(|found| found.is_dir());
    let removed = if is_dir { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    optional(removed).map(drop).at(path)
}

pub fn rename(from: &Path, to: &Path) -> Result<()> {
    make_parent(to)?;
    fs::rename(from, to).at(from)
}

/// Copies a file so that `to` is never seen half-written.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    make_parent(to)?;
    let draft = to.with_file_name(draft_name());
    let copied = fs::copy(from, &draft).and_then(|_| fs::rename(&draft, to));
    copied.inspect_err(|_| drop(fs::remove_file(&draft))).at(to)
}

/// A fresh name for something that is not finished yet.
pub fn draft_name() -> String {
    format!(".tmp-{}", uuid::Uuid::new_v4().simple())
}

pub fn digest(path: &Path) -> io::Result<String> {
    files::digest(File::open(path)?)
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let bytes = optional(fs::read(path)).at(path)?;
    bytes.map(|bytes| serde_json::from_slice(&bytes).map_err(io::Error::from)).transpose().at(path)
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    make_parent(path)?;
    let json = serde_json::to_vec(value).map_err(io::Error::from).at(path)?;
    files::write_atomic(path, json).at(path)
}

/// The names in a folder.
pub fn names(folder: &Path) -> Result<Vec<String>> {
    let entries = optional(fs::read_dir(folder)).at(folder)?.into_iter().flatten();
    Ok(entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect())
}

/// The regular files under `folder`, by `/`-separated path, less the top-level names to `skip`.
pub fn files_in(folder: &Path, skip: impl Fn(&str) -> bool) -> Vec<(String, fs::Metadata)> {
    let wanted = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        !(name.starts_with(".tmp-") || entry.depth() == 1 && skip(&name))
    };
    let entries = walkdir::WalkDir::new(folder).min_depth(1).into_iter().filter_entry(wanted);
    entries
        .filter_map(|entry| entry.ok().filter(|entry| entry.file_type().is_file()))
        .filter_map(|entry| {
            Some((
                slashed(entry.path().strip_prefix(folder).ok()?)?,
                entry.path().symlink_metadata().ok()?,
            ))
        })
        .collect()
}

/// A relative path with `/` separators.
pub fn slashed(path: &Path) -> Option<String> {
    let parts: Option<Vec<&str>> = path.iter().map(|part| part.to_str()).collect();
    Some(parts?.join("/"))
}

/// `name` as one file name that every system, and a git ref, accepts. No two names collide.
pub fn safe_name(name: &str) -> String {
    let mut safe = String::new();
    for (at, c) in name.char_indices() {
        let rest = &name[at + c.len_utf8()..];
        let inner_dot = c == '.' && at > 0 && rest != "lock" && rest.starts_with(|c| c != '.');
        if c.is_alphanumeric() || matches!(c, '-' | '_') || inner_dot {
            safe.push(c);
        } else {
            safe.extend(c.to_string().bytes().map(|byte| format!("%{byte:02X}")));
        }
    }
    safe
}

pub fn open_lock(path: &Path) -> Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).open(path).at(path)
}

/// A locked file. It is unlocked by hand, since a child between fork and exec shares it.
#[derive(Debug)]
pub struct Held(pub File);

impl Held {
    /// Waits for the lock on `path`.
    pub fn wait(path: &Path) -> Result<Self> {
        let file = open_lock(path)?;
        file.lock().at(path)?;
        Ok(Self(file))
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

pub fn guard<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
