//! Undoing what a crashed run of the Node kit left in a worktree.
//!
//! Its manifest lies in the worktree, where anyone may have edited it, so only the files that the
//! kit writes are touched, and in them only what it adds.

use std::path::Path;
use std::time::Duration;

use fs_err as fs;
use serde::Deserialize;

use super::resolve;
use super::settings::{self, Settings};
use crate::agents::Result;
use crate::util::error::UserError;

const MANIFEST: &str = ".orca-agent-config.json";
const BEGIN: &str = "<!-- orca-agent-config BEGIN -->";
const END: &str = "<!-- orca-agent-config END -->";
/// The kit writes a file as it lists it. One that is this much newer was edited by someone else.
const AT_ONCE: Duration = Duration::from_secs(5);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Manifest {
    created: Vec<String>,
    modified: Vec<Change>,
}

#[derive(Deserialize)]
struct Change {
    path: String,
    original: Option<String>,
}

enum Kind {
    /// A JSON file with servers under this key.
    Servers(&'static str),
    /// Markdown with a marked section.
    Section,
    Rule,
    Skill,
    /// A folder that was made to hold the others.
    Parent,
}

fn kind(path: &str) -> Option<Kind> {
    Some(match path.split(['/', '\\']).collect::<Vec<_>>()[..] {
        [".mcp.json"] | [".cursor", "mcp.json"] | [".gemini", "settings.json"] => {
            Kind::Servers("mcpServers")
        }
        ["opencode.json"] => Kind::Servers("mcp"),
        ["AGENTS.md" | "GEMINI.md"] => Kind::Section,
        [".cursor", "rules", name] if name.ends_with(".mdc") => Kind::Rule,
        [".claude", "skills", name] if !matches!(name, "" | "." | "..") => Kind::Skill,
        [".claude" | ".cursor" | ".gemini"] | [".claude", "skills"] | [".cursor", "rules"] => {
            Kind::Parent
        }
        _ => return None,
    })
}

pub(super) fn heal(worktree: &Path) -> Result<()> {
    let path = worktree.join(MANIFEST);
    let Some(text) = settings::read(&path)? else { return Ok(()) };
    undo_all(worktree, &text).map_err(|error| {
        let left = format!("an interrupted run of the Node kit left {}", path.display());
        UserError::new(format!("{left}, which cannot be undone"))
            .caused_by(error)
            .hint("Put the files that it lists right by hand, then delete it")
    })?;
    settings::put(&path, None)
}

fn undo_all(worktree: &Path, manifest: &str) -> Result<()> {
    let manifest = serde_json::from_str(manifest.trim_start_matches('\u{feff}'));
    let Manifest { mut created, modified } = manifest.map_err(|e| UserError::new(e.to_string()))?;
    // A folder goes after what is in it.
    created.sort_by_key(|path| std::cmp::Reverse(path.len()));
    let changes =
        modified.into_iter().chain(created.into_iter().map(|path| Change { path, original: None }));
    // Every entry is checked before any is acted on.
    let checked = changes.map(|Change { path, original }| {
        let real = worktree.join(resolve(worktree, &path)?);
        let foreign = || UserError::new(format!("{path} is not a file that the kit writes"));
        let kind = kind(&path).ok_or_else(foreign)?;
        // Of a skill that is a link, the link goes and not what it points at.
        Ok((if matches!(kind, Kind::Skill) { worktree.join(&path) } else { real }, kind, original))
    });
    let written = |path: &Path| fs::metadata(path)?.modified();
    let listed = written(&worktree.join(MANIFEST))?;
    for (path, kind, original) in checked.collect::<Result<Vec<_>>>()? {
        if path.exists() {
            undo(&path, kind, original.as_deref(), written(&path)? > listed + AT_ONCE)?;
        }
    }
    Ok(())
}

fn undo(path: &Path, kind: Kind, original: Option<&str>, is_edited: bool) -> Result<()> {
    match kind {
        Kind::Parent => {
            // It stays if anything else has come into it.
            let _ = fs::remove_dir(path);
            Ok(())
        }
        Kind::Skill => Ok(fs::remove_dir_all(path)?),
        Kind::Rule => settings::put(path, original),
        Kind::Section => {
            let text = settings::read(path)?.unwrap_or_default();
            let Some((before, rest)) = text.split_once(BEGIN) else { return Ok(()) };
            let after = rest.split_once(END).map_or("", |(_, after)| after.trim_start());
            let kept = format!("{}\n{after}", before.trim_end());
            let unedited = kept.trim() == original.unwrap_or_default().trim();
            settings::put(path, if unedited { original } else { Some(&kept) })
        }
        Kind::Servers(key) => {
            let text = settings::read(path)?;
            // The kit lists a file before it finds that it cannot read it.
            if text.as_deref() == original {
                return Ok(());
            }
            // The manifest does not say which servers are the kit's, and those hold secrets.
            let (now, before) =
                (Settings::parse(path, text.as_deref())?, Settings::parse(path, original)?);
            if is_edited && now.entries(key) != before.entries(key) {
                let message = format!(
                    "{} was edited since, so it is unknown which of its servers ({}) are the kit's",
                    path.display(),
                    now.names(key).join(", ")
                );
                return Err(UserError::new(message).into());
            }
            now.names(key).iter().for_each(|name| now.remove(key, name));
            before.entries(key).iter().for_each(|(name, server)| now.set(key, name, server));
            now.write_or_restore(key, original)
        }
    }
}
