//! Finds the project's `.orca` folder, and the config that the user means.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use fs_err as fs;

use super::diagnostic::quoted;
use super::{MAX_BYTES, builtin, spelling};
use crate::git;
use crate::util::error::{OkOrLog, UserError};
use crate::util::{files, words};

pub(crate) const ORCA_DIR: &str = ".orca";
/// The config that runs when `--config` is not given.
pub(crate) const DEFAULT_FILE: &str = "flow.config.json";
const SUFFIXES: [&str; 4] = [".config.json", ".config.json5", ".json5", ".json"];
/// The Node kit's folder of pipelines that end by delivering.
const TEMPLATES: &str = "workflow-template/";

pub(crate) struct ConfigText {
    pub name: String,
    pub path: Option<PathBuf>,
    pub text: Cow<'static, str>,
    pub warning: Option<String>,
}

/// Returns the project's `.orca` folder. A folder that holds only the output of runs is used only
/// if no farther folder holds more.
pub(crate) fn orca_dir(cwd: &Path) -> Option<PathBuf> {
    let folders = orca_dirs(cwd);
    let is_set_up = |folder: &&PathBuf| entries(folder).any(|entry| !is_output(&entry.path()));
    folders.iter().find(is_set_up).or(folders.first()).cloned()
}

fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> {
    fs::read_dir(folder).ok_or_log().into_iter().flatten().flatten()
}

/// Returns whether runs made this entry of `.orca`. An artifacts folder has its own `.gitignore`.
pub(crate) fn is_output(path: &Path) -> bool {
    path.ends_with("artifacts")
        || path.ends_with("status-preview")
        || path.join(".gitignore").exists()
}

/// Returns every `.orca` folder that may apply to `cwd`, nearest first. After a linked worktree,
/// the search continues in the main checkout, which has the files that git ignores.
pub(crate) fn orca_dirs(cwd: &Path) -> Vec<PathBuf> {
    let top = checkout(cwd);
    let mut places: Vec<PathBuf> = cwd.ancestors().map(Path::to_owned).collect();
    if let Some(top) = top
        && let Some(main) = git::main_checkout_of(top)
        && let Ok(inside) = cwd.strip_prefix(top)
    {
        places.retain(|place| place.starts_with(top));
        places.extend(main.join(inside).ancestors().map(Path::to_owned));
    }
    places.retain(|place| place.join(ORCA_DIR).is_dir() && (place == cwd || !is_home(place)));
    places.iter().map(|place| place.join(ORCA_DIR)).collect()
}

/// Returns the root of the git checkout that contains `dir`.
pub(crate) fn checkout(dir: &Path) -> Option<&Path> {
    dir.ancestors().find(|folder| folder.join(".git").exists())
}

/// Returns whether this is the user's home folder, whose `.orca` holds Orca's own settings.
pub(crate) fn is_home(folder: &Path) -> bool {
    let home = std::env::home_dir().and_then(|home| dunce::canonicalize(home).ok());
    home.is_some() && dunce::canonicalize(folder).ok() == home
}

pub(crate) fn find(
    choice: Option<&str>,
    cwd: &Path,
    orca: Option<&Path>,
) -> Result<ConfigText, UserError> {
    let in_orca = |name: String| orca.map(|folder| folder.join(name));
    let mut paths = Vec::new();
    match choice {
        None => paths.extend([DEFAULT_FILE.into(), format!("{DEFAULT_FILE}5")].map(in_orca)),
        Some(choice) => {
            paths.extend([in_orca(choice.into()), Some(cwd.join(choice))]);
            paths.extend(SUFFIXES.map(|suffix| in_orca(format!("{choice}{suffix}"))));
        }
    }
    // A broken link counts, so that it is reported and not replaced by a built-in pipeline.
    let is_there = |path: &PathBuf| path.symlink_metadata().is_ok() && !path.is_dir();
    if let Some(path) = paths.into_iter().flatten().find(is_there) {
        let text = files::read_text_file(&path, MAX_BYTES)?.into();
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let path = Some(std::path::absolute(path)?);
        return Ok(ConfigText { name, path, text, warning: None });
    }
    let choice = choice.unwrap_or(builtin::DEFAULT);
    built_in(choice).ok_or_else(|| not_found(choice, cwd, orca))
}

/// Finds a built-in pipeline by its name, or by the name of its file in the Node kit.
fn built_in(choice: &str) -> Option<ConfigText> {
    let choice = choice.replace('\\', "/");
    let file = choice.strip_prefix(TEMPLATES).unwrap_or(&choice);
    let name = match file {
        DEFAULT_FILE => builtin::DEFAULT,
        _ => file.strip_suffix(SUFFIXES[0]).unwrap_or(file),
    };
    let warning = choice.starts_with(TEMPLATES).then(|| {
        format!("warning: {choice} is the built-in {name}, which pushes only with --enable deliver")
    });
    Some(ConfigText { name: name.into(), path: None, text: builtin::text(name)?.into(), warning })
}

fn not_found(choice: &str, cwd: &Path, orca: Option<&Path>) -> UserError {
    let files = orca.into_iter().flat_map(entries);
    let mut own: Vec<String> = files.flat_map(|file| file.file_name().into_string()).collect();
    own.retain(|name| name.contains(SUFFIXES[0]));
    own.sort();
    own.extend(builtin::names().map(String::from));
    let places = words::list(orca.into_iter().chain([cwd]).map(Path::display));
    let name = quoted(choice);
    let fix = spelling::choose(choice, own.iter().map(String::as_str), "");
    UserError::new(format!(
        "there is no config named {name}\n  looked in: {places}, and the built-in pipelines\n  fix: {fix}"
    ))
}
