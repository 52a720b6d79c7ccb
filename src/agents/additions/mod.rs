//! Adds MCP servers to a file in the worktree, for CLIs that take them in no other way.
//!
//! The servers are merged into the file and hidden from git, and later only they are removed. The
//! edit log is in a private folder of the worktree, and is written before the file is changed.

mod hiding;
mod kit;
mod settings;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use fs_err::{self as fs, File};
use serde::{Deserialize, Serialize};

use super::draft::path_text;
use super::mcp::Fields;
use super::{Error, Request, Result};
use crate::util::error::{OkOrLog, UserError};
use crate::util::{files, paths};
use hiding::Hiding;
use settings::SettingsFile;

/// The servers that one turn added. A drop removes them, unless a parallel turn still needs them.
pub(super) struct AddedServers {
    worktree: PathBuf,
    log_dir: PathBuf,
    /// This file stays locked while the turn lives, so that no other process removes its servers.
    holder: File,
}

impl AddedServers {
    /// Adds `servers` to `mcpServers` in `file`, a path from the worktree's root.
    pub(crate) fn new(request: &Request, file: &str, servers: Fields) -> Result<Self> {
        let (worktree, log_dir) = (request.cwd.clone(), request.edit_log_dir.clone());
        let mut log = McpEditLog::open(&request.cwd, &request.edit_log_dir)?;
        log.remove_unused_servers()?;
        let name = format!("holder-{}", uuid::Uuid::new_v4().simple());
        let added = Self { holder: create_locked(&log_dir.join(&name))?, worktree, log_dir };
        log.add_and_close(&name, file, servers)?;
        Ok(added)
    }
}

impl Drop for AddedServers {
    fn drop(&mut self) {
        // Closing the file is not enough: a child that is starting shares the file and its lock.
        self.holder.unlock().ok_or_log();
        let log = McpEditLog::open(&self.worktree, &self.log_dir);
        if let Err(error) = log.and_then(|mut log| log.remove_unused_servers()) {
            tracing::warn!("{error}");
        }
    }
}

/// Removes what crashed turns added to the worktree, and what the Node kit left there.
pub(crate) fn remove_leftovers(worktree: &Path, log_dir: &Path) -> Result<()> {
    if !added_files(log_dir).is_empty() {
        McpEditLog::open(worktree, log_dir)?.remove_unused_servers()?;
    }
    kit::undo_interrupted_run(worktree)
}

/// Returns the files that hold added servers, relative to the worktree.
pub(crate) fn added_files(log_dir: &Path) -> Vec<PathBuf> {
    read_log(log_dir).ok_or_log().unwrap_or_default().into_keys().map(PathBuf::from).collect()
}

/// Returns where `file` really is, relative to the worktree. The file does not have to exist.
fn resolve(worktree: &Path, file: &str) -> Result<PathBuf> {
    // A worktree that is gone is an error, because adding a server would create it again.
    fs::metadata(worktree)?;
    match paths::real_path_inside(worktree, Path::new(file)).ok_or_log().flatten() {
        Some(inside) if !inside.iter().any(|part| part == ".git") => Ok(inside),
        _ => {
            let problem = format!("{file} leads outside the worktree {}", worktree.display());
            let error = UserError::new(format!("{problem}, so it was left alone"));
            Err(error.hint("remove the link or the entry that points there").into())
        }
    }
}

const LOG_FILE: &str = "agent-files.json";
const KEY: &str = "mcpServers";

/// What the log says about one file: which servers were added, and for which turns.
#[derive(Serialize, Deserialize)]
struct FileEdit {
    /// The file's text before the first addition, or `None` if there was no file.
    original: Option<String>,
    /// The folders that were created for the file, the deepest first.
    folders: Vec<PathBuf>,
    hiding: Hiding,
    /// Each added server, and the turns that need the server.
    servers: BTreeMap<String, BTreeSet<String>>,
}

fn read_log(folder: &Path) -> Result<BTreeMap<String, FileEdit>> {
    let path = folder.join(LOG_FILE);
    let Some(text) = settings::read(&path)? else { return Ok(BTreeMap::new()) };
    serde_json::from_str(&text)
        .map_err(|cause| Error::Failed(UserError::new(path.to_string_lossy()).caused_by(cause)))
}

/// The open log, which is locked against other processes.
struct McpEditLog<'a> {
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
    fn open(worktree: &'a Path, folder: &'a Path) -> Result<Self> {
        fs::create_dir_all(folder)?;
        let lock = create_locked(&folder.join("agent-files.lock"))?;
        Ok(Self { worktree, folder, entries: read_log(folder)?, _lock: lock })
    }

    /// Closes the log even on an error, because the drop of [`AddedServers`] opens the log again.
    fn add_and_close(mut self, holder: &str, file: &str, servers: Fields) -> Result<()> {
        let relative = resolve(self.worktree, file)?;
        let path = self.worktree.join(&relative);
        let file = path_text(&relative).replace('\\', "/");
        let original = settings::read(&path)?;
        let settings = SettingsFile::parse(&path, original.as_deref())?;
        let present = settings.names(KEY);
        let entry = self.entries.entry(file.clone()).or_insert_with(|| {
            let folders = relative.ancestors().skip(1).map(Path::to_owned);
            let folders = folders.take_while(|dir| !self.worktree.join(dir).exists()).collect();
            let hiding = Hiding::choose(self.worktree, &file).ok_or_log().unwrap_or_default();
            FileEdit { original, folders, hiding, servers: BTreeMap::new() }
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
    fn remove_unused_servers(&mut self) -> Result<()> {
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
