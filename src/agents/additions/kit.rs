//! Undoes what a crashed run of the Node kit left in a worktree.
//!
//! The kit's manifest is in the worktree, where anyone may have edited it. So this module changes
//! only the files that the kit writes, and in those files only what the kit adds.

use std::path::Path;
use std::time::Duration;

use fs_err as fs;
use serde::Deserialize;

use super::resolve;
use super::settings::{self, SettingsFile};
use crate::agents::Result;
use crate::util::error::{OkOrLog, UserError};

const MANIFEST: &str = ".orca-agent-config.json";
const BEGIN: &str = "<!-- orca-agent-config BEGIN -->";
const END: &str = "<!-- orca-agent-config END -->";
/// The kit writes a file when it lists the file. A file this much newer was edited by someone else.
const WRITE_DELAY: Duration = Duration::from_secs(5);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Manifest {
    created: Vec<String>,
    modified: Vec<ChangedFile>,
}

#[derive(Deserialize)]
struct ChangedFile {
    path: String,
    original: Option<String>,
}

enum KitFile {
    /// A JSON file with servers under this key.
    Servers(&'static str),
    /// Markdown with a marked section.
    Section,
    Rule,
    Skill,
    /// A folder that was created to hold the other files.
    ParentFolder,
}

fn kind(path: &str) -> Option<KitFile> {
    Some(match path.split(['/', '\\']).collect::<Vec<_>>()[..] {
        [".mcp.json"] | [".cursor", "mcp.json"] | [".gemini", "settings.json"] => {
            KitFile::Servers("mcpServers")
        }
        ["opencode.json"] => KitFile::Servers("mcp"),
        ["AGENTS.md" | "GEMINI.md"] => KitFile::Section,
        [".cursor", "rules", name] if name.ends_with(".mdc") => KitFile::Rule,
        [".claude", "skills", name] if !matches!(name, "" | "." | "..") => KitFile::Skill,
        [".claude" | ".cursor" | ".gemini"] | [".claude", "skills"] | [".cursor", "rules"] => {
            KitFile::ParentFolder
        }
        _ => return None,
    })
}

pub(super) fn undo_interrupted_run(worktree: &Path) -> Result<()> {
    let path = worktree.join(MANIFEST);
    let Some(text) = settings::read(&path)? else { return Ok(()) };
    undo_all(worktree, &text).map_err(|error| {
        let left = format!("an interrupted run of the Node kit left {}", path.display());
        UserError::new(format!("{left}, which cannot be undone"))
            .caused_by(error)
            .hint("Put the files that it lists right by hand, then delete it")
    })?;
    settings::write_or_remove(&path, None)
}

fn undo_all(worktree: &Path, manifest: &str) -> Result<()> {
    let manifest = serde_json::from_str(manifest.trim_start_matches('\u{feff}'));
    let Manifest { mut created, mut modified } = manifest.map_err(std::io::Error::from)?;
    // A folder must be removed after its contents.
    created.sort_by_key(|path| std::cmp::Reverse(path.len()));
    modified.extend(created.into_iter().map(|path| ChangedFile { path, original: None }));
    // Every entry is checked before anything is changed.
    let mut checked = Vec::new();
    for ChangedFile { path, original } in modified {
        let real = worktree.join(resolve(worktree, &path)?);
        let not_from_kit = || UserError::new(format!("{path} is not a file that the kit writes"));
        let kind = kind(&path).ok_or_else(not_from_kit)?;
        // If a skill is a link, the link is removed and its target stays.
        let path = if matches!(kind, KitFile::Skill) { worktree.join(&path) } else { real };
        checked.push((path, kind, original));
    }
    let modified_at = |path: &Path| fs::metadata(path)?.modified();
    let listed_at = modified_at(&worktree.join(MANIFEST))?;
    for (path, kind, original) in checked {
        if path.exists() {
            undo(&path, kind, original.as_deref(), modified_at(&path)? > listed_at + WRITE_DELAY)?;
        }
    }
    Ok(())
}

fn undo(path: &Path, kind: KitFile, original: Option<&str>, is_edited: bool) -> Result<()> {
    match kind {
        KitFile::ParentFolder => {
            // This fails for a folder that holds other files by now, and that folder should stay.
            fs::remove_dir(path).ok_or_log();
            Ok(())
        }
        KitFile::Skill => Ok(fs::remove_dir_all(path)?),
        KitFile::Rule => settings::write_or_remove(path, original),
        KitFile::Section => {
            let text = settings::read(path)?.unwrap_or_default();
            let Some((before, rest)) = text.split_once(BEGIN) else { return Ok(()) };
            let after = rest.split_once(END).map_or("", |(_, after)| after.trim_start());
            let kept = format!("{}\n{after}", before.trim_end());
            let unedited = kept.trim() == original.unwrap_or_default().trim();
            settings::write_or_remove(path, if unedited { original } else { Some(&kept) })
        }
        KitFile::Servers(key) => {
            let text = settings::read(path)?;
            // The kit lists a file even if it then fails to read the file.
            if text.as_deref() == original {
                return Ok(());
            }
            // The manifest does not say which servers are the kit's, and those hold secrets.
            let now = SettingsFile::parse(path, text.as_deref())?;
            let before = SettingsFile::parse(path, original)?;
            if is_edited && now.entries(key) != before.entries(key) {
                let names = now.names(key).join(", ");
                let unknown = format!("it is unknown which of its servers ({names}) are the kit's");
                let message = format!("{} was edited since, so {unknown}", path.display());
                return Err(UserError::new(message).into());
            }
            now.names(key).iter().for_each(|name| now.remove(key, name));
            before.entries(key).iter().for_each(|(name, server)| now.set(key, name, server));
            now.write_or_restore(key, original)
        }
    }
}
