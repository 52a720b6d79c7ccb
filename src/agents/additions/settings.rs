//! Edits a JSON settings file, and keeps its comments and layout.

use std::path::Path;

use fs_err as fs;
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstObject, CstRootNode};
use serde_json::Value;

use crate::agents::Result;
use crate::util::error::UserError;
use crate::util::{files, json};

/// Returns a file's exact text, which may have to be restored, or `None` if there is no file.
pub(super) fn read(path: &Path) -> Result<Option<String>> {
    Ok(files::if_found(fs::read_to_string(path))?)
}

/// Writes `text` to the file, or removes the file for `None`.
pub(super) fn write_or_remove(path: &Path, text: Option<&str>) -> Result<()> {
    let Some(text) = text else { return Ok(fs::remove_file(path)?) };
    path.parent().map(fs::create_dir_all).transpose()?;
    Ok(files::write_atomic(path, text)?)
}

pub(super) struct SettingsFile<'a> {
    path: &'a Path,
    root: CstRootNode,
    object: CstObject,
}

impl<'a> SettingsFile<'a> {
    pub(crate) fn parse(path: &'a Path, text: Option<&str>) -> Result<Self> {
        let refuse = |why: String| {
            UserError::new(format!("{} is not a JSON object ({why})", path.display()))
                .hint("correct it and try again")
        };
        let text = text.unwrap_or_default().trim_start_matches('\u{feff}');
        let root = CstRootNode::parse(text, &ParseOptions::default());
        let root = root.map_err(|error| refuse(error.to_string()))?;
        let object = root.object_value_or_create();
        let object = object.ok_or_else(|| refuse("it holds another kind of value".to_owned()))?;
        Ok(Self { path, root, object })
    }

    /// Returns the entries of the map under `key`.
    pub(crate) fn entries(&self, key: &str) -> serde_json::Map<String, Value> {
        let map = self.object.object_value(key).and_then(|map| map.to_serde_value());
        map.and_then(|map| map.as_object().cloned()).unwrap_or_default()
    }

    pub(crate) fn names(&self, key: &str) -> Vec<String> {
        self.entries(key).into_iter().map(|(name, _)| name).collect()
    }

    pub(crate) fn set(&self, key: &str, name: &str, value: &Value) {
        self.remove(key, name);
        self.object.object_value_or_set(key).append(name, json::to_cst(value));
    }

    pub(crate) fn remove(&self, key: &str, name: &str) {
        if let Some(entry) = self.object.object_value(key).and_then(|map| map.get(name)) {
            entry.remove();
        }
    }

    pub(crate) fn write(&self) -> Result<()> {
        write_or_remove(self.path, Some(&self.root.to_string()))
    }

    /// Writes the settings, or the exact `original` text if nobody else has changed anything.
    pub(crate) fn write_or_restore(&self, key: &str, original: Option<&str>) -> Result<()> {
        let before = Self::parse(self.path, original)?;
        if before.object.get(key).is_none()
            && self.entries(key).is_empty()
            && let Some(map) = self.object.get(key)
        {
            map.remove();
        }
        // Adding an entry may have moved commas and line breaks, but a new comment is an edit.
        let is_layout = |c: char| c.is_whitespace() || c == ',';
        let content = |root: &CstRootNode| root.to_string().replace(is_layout, "");
        let has_same_values = self.root.to_serde_value() == before.root.to_serde_value();
        if has_same_values && content(&self.root) == content(&before.root) {
            write_or_remove(self.path, original)
        } else {
            self.write()
        }
    }
}
