//! Checks that a path stays inside a folder, and that a name works on Linux, macOS and Windows.

use std::io;
use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

const MAX_NAME_BYTES: usize = 120;
const MAX_PATH_BYTES: usize = 4 * MAX_NAME_BYTES;

/// Returns why `name` cannot be the name of one file or folder on every system.
pub(crate) fn flaw(name: &str) -> Option<&'static str> {
    let stem = name.split('.').next().unwrap_or(name).to_ascii_lowercase();
    let is_port = matches!(stem.strip_suffix(|c| matches!(c, '1'..='9')), Some("com" | "lpt"));
    let is_device = is_port || matches!(stem.as_str(), "con" | "prn" | "aux" | "nul");
    let flaws = [
        (name.is_empty(), "it is empty"),
        (name.contains(['/', '\\']), "it holds a path separator"),
        (name.contains(char::is_control), "it holds a control character"),
        (name.contains([':', '*', '?', '"', '<', '>', '|']), "it holds one of : * ? \" < > |"),
        (name.trim() != name, "it begins or ends with a space"),
        (name.ends_with('.'), "it ends with a dot"),
        (name.len() > MAX_NAME_BYTES, "it is too long"),
        (is_device, "Windows keeps that name for a device"),
    ];
    flaws.into_iter().find(|(applies, _)| *applies).map(|(_, reason)| reason)
}

/// Returns `path` with `/` separators and without empty or `.` parts, or the reason why it is not a
/// relative path that stays inside its folder. The result is empty for the folder itself.
pub(crate) fn relative(path: &str) -> Result<String, &'static str> {
    if path.starts_with(['/', '\\']) || path.get(1..2) == Some(":") {
        return Err("it is absolute");
    }
    let parts: Vec<_> = path.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
    if parts.contains(&"..") {
        return Err("`..` leads out of its folder");
    }
    Ok(parts.join("/"))
}

/// Like [`relative`], but the path must also name something, and no part may have a [`flaw`].
pub(crate) fn inside(path: &str) -> Result<String, &'static str> {
    if path.starts_with("~/") {
        return Err("it is absolute");
    }
    let normalized = relative(path)?;
    if normalized.is_empty() {
        return Err("it names nothing");
    }
    if path.len() > MAX_PATH_BYTES {
        return Err("it is too long");
    }
    match normalized.split('/').find_map(flaw) {
        Some(reason) => Err(reason),
        None => Ok(normalized),
    }
}

/// Returns a key that is equal for two names that are the same file on macOS or Windows.
pub(crate) fn folded(name: &str) -> String {
    name.nfc().collect::<String>().to_lowercase()
}

/// Returns `path` with the symbolic links resolved in the part of it that exists.
/// Fails if a link leads nowhere.
pub(crate) fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let existing = path.ancestors().find(|part| part.symlink_metadata().is_ok()).unwrap_or(path);
    let missing = path.strip_prefix(existing).unwrap_or(Path::new(""));
    Ok(dunce::canonicalize(existing)?.iter().chain(missing).collect())
}

/// Returns where `path` really is, relative to `root`, or `None` if that is outside `root`.
/// The file does not have to exist.
pub(crate) fn real_path_inside(root: &Path, path: &Path) -> io::Result<Option<PathBuf>> {
    let real = follow_links(&root.join(path))?;
    let Ok(relative) = real.strip_prefix(follow_links(root)?) else { return Ok(None) };
    Ok(if relative.iter().any(|part| part == "..") { None } else { Some(relative.to_owned()) })
}
