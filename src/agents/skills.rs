//! Copies a turn's skills to its private folder, and names them in its prompt.
//!
//! Every CLI can read a file that its prompt names, so no skill is written to the worktree.

use std::io;
use std::path::{Path, PathBuf};

use fs_err as fs;
use serde_json::json;

use super::draft::LaunchDraft;
use super::{Request, Result};
use crate::model::plan::Skill;
use crate::util::error::UserError;
use crate::util::{files, term};

const MAX_SKILL_BYTES: u64 = 4 << 20;

/// Returns the folder of a turn's skills. Claude looks for this layout in each folder it is given.
pub(super) fn folder(request: &Request) -> PathBuf {
    request.scratch.join("readable").join(".claude").join("skills")
}

/// Gives the request's skills to the agent. A skill that the project has in one of
/// `project_folders` wins over the config's skill of the same name.
pub(super) fn deliver(draft: &mut LaunchDraft, project_folders: &[&str]) -> Result<()> {
    let request = draft.request;
    let mut files = Vec::new();
    for (name, skill) in &request.skills {
        let file_in = |folder| request.cwd.join(folder).join("skills").join(name).join("SKILL.md");
        let file = match project_folders.iter().map(file_in).find(|file| file.is_file()) {
            Some(file) => file,
            None => install(name, skill, &folder(request).join(name))?,
        };
        files.push((name.as_str(), file));
    }
    draft.prompt += &skills_section(&files);
    Ok(())
}

/// Returns the section of a prompt that lists these skills, each with its file.
pub(crate) fn skills_section(files: &[(&str, PathBuf)]) -> String {
    if files.is_empty() {
        return String::new();
    }
    let heading = "\n\n## Skills\n\nRead each of these files before you begin, and follow it where it \
                applies. Paths in a skill start from its own folder.\n";
    let lines = files.iter().map(|(name, file)| format!("\n- {name}: {}", file.display()));
    heading.to_owned() + &lines.collect::<String>()
}

fn install(name: &str, skill: &Skill, to: &Path) -> Result<PathBuf> {
    fs::create_dir_all(to)?;
    let file = to.join("SKILL.md");
    let text = match skill {
        Skill::Inline { description, prompt } => with_front_matter(name, description, prompt),
        Skill::Path(path) => {
            let mut source = path.clone();
            if path.is_dir() {
                copy_folder(path, to)?;
                source.push("SKILL.md");
            }
            let text = files::read_text_file(&source, MAX_SKILL_BYTES)?;
            if text.trim().is_empty() {
                let error = UserError::new(format!("{} is empty", source.display()));
                return Err(error.hint(format!("write skill `{name}` in it")).into());
            }
            with_description(name, &text.replace("\r\n", "\n").replace('\r', "\n"))
        }
    };
    files::write_atomic(&file, text)?;
    Ok(file)
}

/// Uses the first line of a plain file as its description, because CLIs ignore a skill without one.
fn with_description(name: &str, text: &str) -> String {
    let text = text.trim_start();
    if text.starts_with("---") {
        return text.to_owned();
    }
    let first = text.lines().next().unwrap_or(name).trim_start_matches('#');
    with_front_matter(name, &term::one_line(first, 200), text)
}

fn with_front_matter(name: &str, description: &str, body: &str) -> String {
    // Every JSON string is also a valid YAML string.
    format!("---\nname: {}\ndescription: {}\n---\n\n{body}\n", json!(name), json!(description))
}

fn copy_folder(from: &Path, to: &Path) -> io::Result<()> {
    let entries = walkdir::WalkDir::new(from).follow_links(true).min_depth(1).into_iter();
    for entry in entries.filter_entry(|entry| entry.file_name() != ".git") {
        let entry = entry?;
        let target = to.join(entry.path().strip_prefix(from).map_err(io::Error::other)?);
        if entry.file_type().is_dir() {
            fs::create_dir_all(target)?;
        } else if entry.file_type().is_file() {
            fs::copy(entry.path(), target)?;
        }
    }
    Ok(())
}
