//! Writes the scripts under `.view/` that carry data to a page.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use fs_err as fs;
use serde_json::json;

use super::markdown;
use crate::util::files::{if_found, write_atomic};

pub(crate) const VIEW: &str = ".view";
/// How much of a file or a diff the viewer shows.
pub(crate) const MAX_SHOWN_BYTES: usize = 2 << 20;

/// What is compared to notice that a file has changed.
#[derive(Clone, Copy, PartialEq, serde::Serialize)]
pub(crate) struct FileStamp {
    pub bytes: u64,
    /// In milliseconds since 1970.
    pub mtime: u128,
}

impl FileStamp {
    /// Returns `None` unless `path` is a regular file.
    pub(crate) fn of(path: &Path) -> Option<Self> {
        let file = path.symlink_metadata().ok().filter(|file| file.is_file())?;
        let age = file.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        Some(Self { bytes: file.len(), mtime: age.unwrap_or_default().as_millis() })
    }
}

pub(crate) fn read_start(path: &Path, max_bytes: usize) -> io::Result<Vec<u8>> {
    // With some capacity, a small file is read by one system call.
    let mut start = Vec::with_capacity(8192);
    fs::File::open(path)?.take(max_bytes as u64).read_to_end(&mut start)?;
    Ok(start)
}

fn path_and_script(folder: &Path, name: &str, json: &str) -> (PathBuf, String) {
    (folder.join(VIEW).join(format!("{name}.js")), format!("window.__ON_VIEW({json});"))
}

pub(crate) fn write_script(folder: &Path, name: &str, json: &str) -> io::Result<()> {
    let (path, script) = path_and_script(folder, name, json);
    write_atomic(&path, script)
}

/// Writes the document `name` for the viewer. `bytes` is cut at [`MAX_SHOWN_BYTES`], and is
/// rendered if `file` is the name of a Markdown file.
pub(super) fn write_document(dir: &Path, name: &str, file: &str, bytes: &[u8]) -> io::Result<()> {
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes[..bytes.len().min(MAX_SHOWN_BYTES)]);
    let document = if text.contains('\0') {
        json!({ "text": null })
    } else {
        let text = crate::util::term::plain(&text);
        let extension = Path::new(file).extension().unwrap_or_default().to_ascii_lowercase();
        let html = (extension == "md" || extension == "markdown").then(|| markdown::render(&text));
        json!({ "text": text, "html": html, "isCut": bytes.len() > MAX_SHOWN_BYTES })
    };
    let (path, script) = path_and_script(dir, name, &document.to_string());
    match fs::File::create_new(&path) {
        // A page loads a new document only after the index names it, so no rename is needed.
        Ok(mut file) => file.write_all(script.as_bytes()),
        // After a resume nearly all documents are current, and replacing a file waits for the disk.
        Err(_) if fs::read(&path).is_ok_and(|found| found == script.as_bytes()) => Ok(()),
        Err(_) => write_atomic(&path, script),
    }
}

/// Returns whether a copy was made. A file may be deleted between being seen and being read.
pub(crate) fn was_copied(result: io::Result<()>) -> io::Result<bool> {
    Ok(if_found(result)?.is_some())
}
