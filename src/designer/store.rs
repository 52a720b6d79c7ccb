//! Lists, reads and saves the configs in `.orca/`, and never leaves that folder.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use axum::http::StatusCode;
use encoding_rs::{Encoding, UTF_8, UTF_16BE};
use fs_err as fs;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::error::RequestError;
use crate::config::{self, MAX_BYTES, syntax};
use crate::util::{files, paths};

pub(crate) struct ConfigStore {
    pub folder: PathBuf,
}

#[derive(Serialize)]
pub(crate) struct OpenedConfig {
    pub text: String,
    /// The digest of the file's bytes. A save must name the version that it replaces.
    pub version: String,
}

#[derive(Deserialize)]
pub(crate) struct SaveRequest {
    path: String,
    text: String,
    version: Option<String>,
}

impl ConfigStore {
    /// Returns the folder that holds `.orca`.
    pub(crate) fn project(&self) -> &Path {
        self.folder.parent().unwrap_or(&self.folder)
    }

    /// Lists the configs as paths from `.orca/`, with `/` separators.
    pub(crate) fn list(&self) -> Vec<String> {
        let walk = WalkDir::new(&self.folder).min_depth(1).max_depth(4).sort_by_file_name();
        let entries = walk.into_iter().filter_entry(|entry| !config::is_output(entry.path()));
        let names = entries.flatten().filter_map(|entry| {
            Some(entry.path().strip_prefix(&self.folder).ok()?.to_str()?.replace('\\', "/"))
        });
        names.filter(|name| self.resolve(name).is_ok_and(|path| path.is_file())).collect()
    }

    pub(crate) fn open(&self, name: &str) -> Result<OpenedConfig, RequestError> {
        let missing = format!("there is no config named {name}");
        let path = self.resolve(name)?;
        let bytes = read(&path)?.ok_or(RequestError(StatusCode::NOT_FOUND, missing))?;
        let text = files::read_text(&bytes[..], MAX_BYTES);
        let text = text.map_err(|reason| RequestError::invalid(format!("{name}: {reason}")))?;
        Ok(OpenedConfig { text, version: version(&bytes) })
    }

    /// Replaces the file, or creates it if the request names no version. Returns the new version.
    pub(crate) fn save(&self, request: &SaveRequest) -> Result<String, RequestError> {
        let SaveRequest { path: name, text, version: expected } = request;
        let path = self.resolve(name)?;
        let old = read(&path)?;
        if old.as_deref().map(version) != *expected {
            let why = if expected.is_none() { "already exists" } else { "has changed on disk" };
            return Err(RequestError(StatusCode::CONFLICT, format!("{name} {why}")));
        }
        let bytes = encode_like(old.as_deref().unwrap_or_default(), text);
        if bytes.len() as u64 > MAX_BYTES {
            return Err(RequestError::too_large());
        }
        if old.as_ref() != Some(&bytes) {
            fs::create_dir_all(path.parent().unwrap_or(&path))?;
            files::write_atomic(&path, &bytes)?;
        }
        Ok(version(&bytes))
    }

    /// Returns the real path of a config, which does not have to exist yet.
    fn resolve(&self, name: &str) -> Result<PathBuf, RequestError> {
        let invalid = |why| RequestError::invalid(format!("{name} cannot be a config: {why}"));
        let relative = paths::inside(name).map_err(invalid)?;
        let broken_link = |_| invalid("a link leads nowhere");
        let real = paths::real_path_inside(&self.folder, relative.as_ref()).map_err(broken_link)?;
        let path = self.folder.join(real.ok_or_else(|| invalid("a link leads out of .orca/"))?);
        if !is_config(&path) {
            return Err(invalid("its name must end in .config.json or .json5"));
        }
        Ok(path)
    }
}

/// A plain `.json` file may hold secrets, so it counts as a config only if it has a pipeline.
fn is_config(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let has_steps =
        |text: String| syntax::parse(&text).is_ok_and(|it| it.member("pipeline").is_some());
    name.ends_with(".config.json")
        || name.ends_with(".json5")
        || (name.ends_with(".json") && files::read_text_file(path, MAX_BYTES).is_ok_and(has_steps))
}

fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
    let Some(file) = files::if_found(fs::File::open(path))? else { return Ok(None) };
    let mut bytes = Vec::new();
    file.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}

fn version(bytes: &[u8]) -> String {
    files::digest(bytes).unwrap_or_default()
}

/// Encodes `text` with the byte order mark and the encoding of the file that it replaces.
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
