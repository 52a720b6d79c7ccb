//! File operations that create missing folders, and for which a missing file is no error.

use std::fs::Metadata;
use std::io::{self, ErrorKind};
use std::path::Path;

use fs_err::{self as fs, File};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::util::error::OkOrLog;
use crate::util::files;

/// The name of every unfinished file or folder starts with this.
pub(crate) const TEMPORARY_PREFIX: &str = ".tmp-";

/// Like [`files::if_found`], but a file is also missing if a file is in the place of its folder.
pub(crate) fn optional<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(e) if matches!(e.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

/// Returns whether anything is at `path`, including a broken link.
pub(crate) fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

pub(crate) fn make_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

/// Removes a file or a whole folder.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    let is_dir = path.symlink_metadata().is_ok_and(|found| found.is_dir());
    optional(if is_dir { fs::remove_dir_all(path) } else { fs::remove_file(path) }).map(drop)
}

pub(crate) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    make_parent(to)?;
    fs::rename(from, to)
}

/// Lets `write` create a temporary file, which then replaces `to`. Nobody sees `to` half written.
pub(crate) fn replace<E: From<io::Error>>(
    to: &Path,
    write: impl FnOnce(&Path) -> Result<(), E>,
) -> Result<(), E> {
    make_parent(to)?;
    let temporary = to.with_file_name(temporary_name());
    let replaced = write(&temporary).and_then(|()| Ok(fs::rename(&temporary, to)?));
    if replaced.is_err() {
        remove(&temporary).ok_or_log();
    }
    replaced
}

pub(crate) fn copy(from: &Path, to: &Path) -> io::Result<()> {
    replace(to, |temporary| fs::copy(from, temporary).map(drop))
}

pub(crate) fn temporary_name() -> String {
    format!("{TEMPORARY_PREFIX}{}", uuid::Uuid::new_v4().simple())
}

/// Returns `None` if the file cannot be read.
pub(crate) fn digest(path: &Path) -> Option<String> {
    optional(File::open(path).and_then(files::digest)).ok_or_log()?
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> io::Result<Option<T>> {
    let Some(bytes) = optional(fs::read(path))? else { return Ok(None) };
    serde_json::from_slice(&bytes)
        .map_err(|cause| io::Error::other(format!("{}: {cause}", path.display())))
}

/// Writes a file whose content may be lost in a power cut.
pub(crate) fn write_json(path: &Path, value: &impl Serialize) -> io::Result<()> {
    make_parent(path)?;
    files::write_atomic(path, serde_json::to_vec(value)?)
}

/// Writes a file that `resume` needs, and so must survive a power cut as the journal does.
pub(crate) fn write_durable_json(path: &Path, value: &impl Serialize) -> io::Result<()> {
    make_parent(path)?;
    files::write_durable(path, serde_json::to_vec(value)?)
}

pub(crate) fn names(folder: &Path) -> io::Result<Vec<String>> {
    let entries = optional(fs::read_dir(folder))?.into_iter().flatten();
    Ok(entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect())
}

/// Lists the regular files under `folder` by their `/`-separated paths. Leaves out temporary
/// files, what cannot be read, and the top-level names for which `skip` returns true.
pub(crate) fn files_in(folder: &Path, skip: impl Fn(&str) -> bool) -> Vec<(String, Metadata)> {
    let mut files = Vec::new();
    let mut prefixes = vec![String::new()];
    while let Some(prefix) = prefixes.pop() {
        for entry in folder.join(&prefix).read_dir().into_iter().flatten().flatten() {
            let Ok(name) = entry.file_name().into_string() else { continue };
            if name.starts_with(TEMPORARY_PREFIX) || prefix.is_empty() && skip(&name) {
                continue;
            }
            // Asking the entry is faster, but on Windows it may give an old size and time.
            match if cfg!(windows) { entry.path().symlink_metadata() } else { entry.metadata() } {
                Ok(found) if found.is_file() => files.push((format!("{prefix}{name}"), found)),
                Ok(found) if found.is_dir() => prefixes.push(format!("{prefix}{name}/")),
                _ => {}
            }
        }
    }
    files
}

/// Returns a relative path with `/` separators, or `None` if it is not UTF-8.
pub(crate) fn with_slashes(path: &Path) -> Option<String> {
    let parts: Option<Vec<&str>> = path.iter().map(|part| part.to_str()).collect();
    Some(parts?.join("/"))
}

/// Encodes `name` so that every system accepts it as a file name, and git as part of a ref.
/// Different names give different results.
pub(crate) fn safe_name(name: &str) -> String {
    let mut safe = String::new();
    for (index, c) in name.char_indices() {
        let rest = &name[index + c.len_utf8()..];
        let is_safe_dot = c == '.' && index > 0 && rest != "lock" && rest.starts_with(|c| c != '.');
        if c.is_alphanumeric() || matches!(c, '-' | '_') || is_safe_dot {
            safe.push(c);
        } else {
            safe.extend(c.to_string().bytes().map(|byte| format!("%{byte:02X}")));
        }
    }
    safe
}
