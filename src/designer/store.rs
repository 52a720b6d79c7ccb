//! The configs in `.orca/`: listed, read and saved without leaving that folder.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8, UTF_16BE};
use serde::Serialize;

use super::refusal::Refusal;
use crate::config::scaffold;
use crate::config::{self, MAX_BYTES, syntax};
use crate::util::files;

pub struct Store {
    folder: PathBuf,
}

#[derive(Serialize)]
pub struct Opened {
    pub text: String,
    /// Of the file's bytes. A save must name the version that it replaces.
    pub version: String,
}

impl Store {
    pub fn new(cwd: &Path) -> Self {
        Self { folder: scaffold::orca_dir(cwd) }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The folder that holds `.orca`.
    pub fn project(&self) -> &Path {
        self.folder.parent().unwrap_or(&self.folder)
    }

    /// Paths from `.orca/`, with `/` separators.
    pub fn list(&self) -> Vec<String> {
        let walk =
            walkdir::WalkDir::new(&self.folder).min_depth(1).max_depth(4).sort_by_file_name();
        let entries = walk.into_iter().filter_entry(|entry| !config::is_output(entry.path()));
        let names = entries.flatten().filter_map(|entry| {
            Some(entry.path().strip_prefix(&self.folder).ok()?.to_str()?.replace('\\', "/"))
        });
        names.filter(|name| self.resolve(name).is_ok_and(|path| path.is_file())).collect()
    }

    pub fn open(&self, name: &str) -> Result<Opened, Refusal> {
        let bytes = read(&self.resolve(name)?).map_err(failed(name))?;
        let bytes = bytes.ok_or_else(|| Refusal::Missing(name.into()))?;
        let text = files::read_text(&bytes[..], MAX_BYTES);
        let text = text.map_err(|reason| Refusal::Invalid(format!("{name}: {reason}")))?;
        Ok(Opened { text, version: version(&bytes) })
    }

    /// Replaces the version `expected`, or makes a new file if that is `None`. Gives the new version.
    pub fn save(&self, name: &str, text: &str, expected: Option<&str>) -> Result<String, Refusal> {
        let path = self.resolve(name)?;
        let old = read(&path).map_err(failed(name))?;
        if old.as_deref().map(version).as_deref() != expected {
            let what = if expected.is_none() { "already exists" } else { "has changed on disk" };
            return Err(Refusal::Conflict(format!("{name} {what}")));
        }
        let bytes = encode_like(old.as_deref().unwrap_or_default(), text);
        if bytes.len() as u64 > MAX_BYTES {
            return Err(Refusal::TooLarge);
        }
        if old.as_ref() != Some(&bytes) {
            fs::create_dir_all(path.parent().unwrap_or(&path))
                .and_then(|()| files::write_atomic(&path, &bytes))
                .map_err(failed(name))?;
        }
        Ok(version(&bytes))
    }

    /// The real path of a config, which need not exist yet.
    pub fn resolve(&self, name: &str) -> Result<PathBuf, Refusal> {
        let refuse = |why: &str| Refusal::Invalid(format!("{name} cannot be a config: {why}"));
        let path = self.folder.join(crate::util::paths::inside(name).map_err(refuse)?);
        let (folder, path) = (follow_links(&self.folder), follow_links(&path));
        match folder.zip(path) {
            Some((folder, path)) if !path.starts_with(&folder) => {
                Err(refuse("a link leads out of .orca/"))
            }
            Some((_, path)) if is_config(&path) => Ok(path),
            Some(_) => Err(refuse("its name must end in .config.json or .json5")),
            None => Err(refuse("a link leads nowhere")),
        }
    }
}

/// `path` with the links resolved in as much of it as exists.
fn follow_links(path: &Path) -> Option<PathBuf> {
    let there = path.ancestors().find(|part| part.symlink_metadata().is_ok())?;
    let rest = path.strip_prefix(there).ok()?;
    Some(dunce::canonicalize(there).ok()?.iter().chain(rest).collect())
}

/// Any other `.json` may hold secrets, so it counts only if it has a pipeline.
fn is_config(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let has_steps =
        |text: String| syntax::parse(&text).is_ok_and(|top| top.member("pipeline").is_some());
    name.ends_with(".config.json")
        || name.ends_with(".json5")
        || name.ends_with(".json") && files::read_text_file(path, MAX_BYTES).is_ok_and(has_steps)
}

fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    match fs::File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        file => file?.take(MAX_BYTES + 1).read_to_end(&mut bytes).map(|_| Some(bytes)),
    }
}

fn version(bytes: &[u8]) -> String {
    files::digest(bytes).unwrap_or_default()
}

fn failed(name: &str) -> impl Fn(io::Error) -> Refusal {
    move |reason| Refusal::Io { path: name.into(), reason }
}

/// `text` with the byte order mark and the encoding of the file that it replaces.
fn encode_like(old: &[u8], text: &str) -> Vec<u8> {
    let (encoding, mark) = Encoding::for_bom(old).unwrap_or((UTF_8, 0));
    let mut bytes = old[..mark].to_vec();
    if encoding == UTF_8 {
        bytes.extend(text.bytes());
    } else {
        let unit = if encoding == UTF_16BE { u16::to_be_bytes } else { u16::to_le_bytes };
        bytes.extend(text.encode_utf16().flat_map(unit));
    }
    bytes
}
