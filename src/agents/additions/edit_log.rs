//! The log of which MCP servers were added to which file, and for which turns.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use fs_err::{self as fs, File};
use serde::{Deserialize, Serialize};

use super::hiding::Hiding;
use super::resolve;
use super::settings::{self, SettingsFile};
use crate::agents::draft::path_text;
use crate::agents::mcp::Fields;
use crate::agents::{Error, Result};
use crate::util::error::{OkOrLog, UserError};
use crate::util::files;

const LOG_FILE: &str = "agent-files.json";
const KEY: &str = "mcpServers";

#[derive(Serialize, Deserialize)]
pub(super) struct FileEdit {
    /// The file's text before the first addition, or `None` if there was no file.
    original: Option<String>,
    /// The folders that were created for the file, the deepest first.
    folders: Vec<PathBuf>,
    hiding: Hiding,
    /// Each added server, and the turns that need the server.
    servers: BTreeMap<String, BTreeSet<String>>,
}

pub(super) fn read(folder: &Path) -> Result<BTreeMap<String, FileEdit>> {
    let path = folder.join(LOG_FILE);
    let Some(text) = settings::read(&path)? else { return Ok(BTreeMap::new()) };
    serde_json::from_str(&text)
        .map_err(|cause| Error::Failed(UserError::new(path.to_string_lossy()).caused_by(cause)))
}

/// The open log, which is locked against other processes.
pub(super) struct McpEditLog<'a> {
    worktree: &'a Path,
    folder: &'a Path,
    entries: BTreeMap<String, FileEdit>,
    _lock: File,
}

fn create_locked(path: &Path) -> Result<File> {
    let file = File::create(path)?;
    file.lock()?;
    Ok(file)
}

impl<'a> McpEditLog<'a> {
    pub(crate) fn open(worktree: &'a Path, folder: &'a Path) -> Result<Self> {
        fs::create_dir_all(folder)?;
        let lock = create_locked(&folder.join("agent-files.lock"))?;
        Ok(Self { worktree, folder, entries: read(folder)?, _lock: lock })
    }

    /// Returns a name for a new turn, and the locked file that shows that the turn is alive.
    pub(crate) fn register_turn(&self) -> Result<(String, File)> {
        let name = format!("holder-{}", uuid::Uuid::new_v4().simple());
        let file = create_locked(&self.folder.join(&name))?;
        Ok((name, file))
    }

    pub(crate) fn add(&mut self, holder: &str, file: &str, servers: Fields) -> Result<()> {
        let relative = resolve(self.worktree, file)?;
        let path = self.worktree.join(&relative);
        let file = path_text(&relative).replace('\\', "/");
        let original = settings::read(&path)?;
        let settings = SettingsFile::parse(&path, original.as_deref())?;
        let present = settings.names(KEY);
        let entry = self.entries.entry(file.clone()).or_insert_with(|| {
            let folders = relative.ancestors().skip(1).map(Path::to_owned);
            FileEdit {
                original,
                folders: folders
                    .take_while(|folder| !self.worktree.join(folder).exists())
                    .collect(),
                hiding: Hiding::choose(self.worktree, &file).ok_or_log().unwrap_or(Hiding::Nothing),
                servers: BTreeMap::new(),
            }
        });
        // A server that the project already has under the same name stays as it is.
        for (name, server) in servers {
            let is_new = !present.contains(&name);
            if is_new {
                settings.set(KEY, &name, &server);
            }
            if is_new || entry.servers.contains_key(&name) {
                entry.servers.entry(name).or_default().insert(holder.to_owned());
            }
        }
        self.save()?;
        self.entries[&file].hiding.hide(self.worktree, &file)?;
        settings.write()
    }

    /// Removes every server that no live turn needs.
    pub(crate) fn remove_unused_servers(&mut self) -> Result<()> {
        let mut alive = BTreeSet::new();
        for found in fs::read_dir(self.folder)?.flatten() {
            let name = found.file_name().to_string_lossy().into_owned();
            if !name.starts_with("holder-") {
                continue;
            }
            if File::open(found.path()).is_ok_and(|file| file.try_lock().is_err()) {
                alive.insert(name);
            } else {
                fs::remove_file(found.path()).ok_or_log();
            }
        }
        for (file, entry) in &mut self.entries {
            let unneeded = entry.servers.extract_if(.., |_, holders| holders.is_disjoint(&alive));
            let unneeded: Vec<String> = unneeded.map(|(name, _)| name).collect();
            if !unneeded.is_empty() || entry.servers.is_empty() {
                entry.remove_servers(self.worktree, file, &unneeded)?;
            }
        }
        self.entries.retain(|_, entry| !entry.servers.is_empty());
        self.save()
    }

    fn save(&self) -> Result<()> {
        let text = serde_json::to_vec(&self.entries).map_err(std::io::Error::from)?;
        Ok(files::write_atomic(&self.folder.join(LOG_FILE), text)?)
    }
}

impl FileEdit {
    fn remove_servers(&self, worktree: &Path, file: &str, names: &[String]) -> Result<()> {
        let path = worktree.join(resolve(worktree, file)?);
        if let Some(text) = settings::read(&path)? {
            let settings = SettingsFile::parse(&path, Some(&text))?;
            names.iter().for_each(|name| settings.remove(KEY, name));
            settings.write_or_restore(KEY, self.original.as_deref())?;
        }
        if self.servers.is_empty() {
            self.hiding.undo(worktree, file)?;
            // This fails for a folder that holds other files by now, and that folder should stay.
            for folder in &self.folders {
                fs::remove_dir(worktree.join(folder)).ok_or_log();
            }
        }
        Ok(())
    }
}
