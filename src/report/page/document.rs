//! The scripts under `.view/` that carry data to the page.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use serde_json::json;

use super::markdown;
use crate::util::files::write_atomic;

pub const VIEW: &str = ".view";
/// How much of a file or a diff the viewer shows.
pub const SHOWN: usize = 2 << 20;

fn script(folder: &Path, name: &str, json: &str) -> (PathBuf, String) {
    (folder.join(VIEW).join(format!("{name}.js")), format!("window.__ON_VIEW({json});"))
}

pub fn modified_ms(file: &Metadata) -> u128 {
    let age = file.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    age.unwrap_or_default().as_millis()
}

pub fn write_script(folder: &Path, name: &str, json: &str) -> io::Result<()> {
    let (path, script) = script(folder, name, json);
    write_atomic(&path, script)
}

/// Writes the start of `source` as the document `name`. `path` says what kind of file it is.
pub fn write_file(folder: &Path, name: &str, source: &Path, path: &str) -> io::Result<()> {
    let mut head = Vec::new();
    File::open(source)?.take(SHOWN as u64 + 1).read_to_end(&mut head)?;
    let extension = Path::new(path).extension().unwrap_or_default().to_ascii_lowercase();
    write_text(folder, name, &head, extension == "md" || extension == "markdown")
}

/// Writes a document whose content, if it is longer than [`SHOWN`], is said to be cut.
pub fn write_text(folder: &Path, name: &str, content: &[u8], is_markdown: bool) -> io::Result<()> {
    let (text, ..) = encoding_rs::UTF_8.decode(&content[..content.len().min(SHOWN)]);
    let document = if text.contains('\0') {
        json!({ "text": null })
    } else {
        let text = crate::util::term::plain(&text);
        let html = is_markdown.then(|| markdown::render(&text));
        json!({ "text": text, "html": html, "isCut": content.len() > SHOWN })
    };
    let (path, script) = script(folder, name, &document.to_string());
    // A resume finds nearly all documents as they should be, and replacing a file waits for the disk.
    if fs::read(&path).is_ok_and(|found| found == script.as_bytes()) {
        return Ok(());
    }
    write_atomic(&path, script)
}
