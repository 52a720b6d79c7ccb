//! Finding the project's `.orca` folder, and the config that the user means.

use std::borrow::Cow;
use std::fs;
use std::path::{Path, PathBuf};

use super::diagnostic::quoted;
use super::{ConfigError, MAX_BYTES, builtin, spelling};
use crate::git;
use crate::util::files;

pub const ORCA_DIR: &str = ".orca";
/// The config that runs when `--config` is not given.
pub const DEFAULT_FILE: &str = "flow.config.json";
const SUFFIXES: [&str; 4] = [".config.json", ".config.json5", ".json5", ".json"];
/// The Node kit's folder of pipelines that end by delivering.
const TEMPLATES: &str = "workflow-template/";

pub struct Found {
    pub name: String,
    pub path: Option<PathBuf>,
    pub text: Cow<'static, str>,
    pub warning: Option<String>,
}

/// The project's `.orca` folder. One that holds only the output of runs yields to a farther one.
pub fn orca_dir(cwd: &Path) -> Option<PathBuf> {
    let folders = orca_dirs(cwd);
    let is_set_up = |folder: &&PathBuf| {
        fs::read_dir(folder).into_iter().flatten().flatten().any(|entry| !is_output(&entry.path()))
    };
    folders.iter().find(is_set_up).or(folders.first()).cloned()
}

/// Whether this entry of `.orca` was made by runs. An artifacts folder ignores itself in git.
pub fn is_output(path: &Path) -> bool {
    path.ends_with("artifacts")
        || path.ends_with("status-preview")
        || path.join(".gitignore").exists()
}

/// Every `.orca` folder that may serve `cwd`, nearest first. Above the top of a linked worktree
/// the search goes on in its main checkout, where the files that git ignores are.
pub fn orca_dirs(cwd: &Path) -> Vec<PathBuf> {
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

/// The top of the git checkout that holds `dir`.
pub fn checkout(dir: &Path) -> Option<&Path> {
    dir.ancestors().find(|folder| folder.join(".git").exists())
}

/// Whether this is the user's home folder, whose `.orca` holds Orca's own settings.
pub fn is_home(folder: &Path) -> bool {
    let home = std::env::home_dir().and_then(|home| dunce::canonicalize(home).ok());
    home.is_some() && dunce::canonicalize(folder).ok() == home
}

pub fn find(choice: Option<&str>, cwd: &Path, orca: Option<&Path>) -> Result<Found, ConfigError> {
    let in_orca = |name: String| orca.map(|folder| folder.join(name));
    let mut paths = Vec::new();
    match choice {
        None => paths.extend([DEFAULT_FILE.into(), format!("{DEFAULT_FILE}5")].map(in_orca)),
        Some(choice) => {
            paths.extend([in_orca(choice.into()), Some(cwd.join(choice))]);
            paths.extend(SUFFIXES.map(|suffix| in_orca(format!("{choice}{suffix}"))));
        }
    }
    // A dangling link counts, so that it is reported and not silently replaced by a built-in.
    let is_there = |path: &PathBuf| path.symlink_metadata().is_ok() && !path.is_dir();
    if let Some(path) = paths.into_iter().flatten().find(is_there) {
        return read(path);
    }
    let choice = choice.unwrap_or(builtin::DEFAULT);
    built_in(choice).ok_or_else(|| not_found(choice, cwd, orca))
}

fn read(path: PathBuf) -> Result<Found, ConfigError> {
    match files::read_text_file_unnamed(&path, MAX_BYTES) {
        Ok(text) => {
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let path = std::path::absolute(&path).unwrap_or(path);
            Ok(Found { name, path: Some(path), text: text.into(), warning: None })
        }
        Err(reason) => Err(ConfigError::Unreadable { path, reason }),
    }
}

/// A built-in pipeline by its name, or by the name of its file in the Node kit.
fn built_in(choice: &str) -> Option<Found> {
    let choice = choice.replace('\\', "/");
    let file = choice.strip_prefix(TEMPLATES).unwrap_or(&choice);
    let name = match file {
        DEFAULT_FILE => builtin::DEFAULT,
        _ => file.strip_suffix(SUFFIXES[0]).unwrap_or(file),
    };
    let warning = choice.starts_with(TEMPLATES).then(|| {
        format!("warning: {choice} is the built-in {name}, which pushes only with --enable deliver")
    });
    Some(Found { name: name.into(), path: None, text: builtin::text(name)?.into(), warning })
}

fn not_found(choice: &str, cwd: &Path, orca: Option<&Path>) -> ConfigError {
    let entries = orca.and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten();
    let mut own: Vec<String> = entries.flat_map(|entry| entry.file_name().into_string()).collect();
    own.retain(|name| name.contains(SUFFIXES[0]));
    own.sort();
    own.extend(builtin::names().map(String::from));
    let places: Vec<_> = orca.into_iter().chain([cwd]).map(Path::to_string_lossy).collect();
    ConfigError::NotFound {
        name: quoted(choice),
        places: format!("{}, and the built-in pipelines", places.join(", ")),
        fix: spelling::choose(choice, own.iter().map(String::as_str), ""),
    }
}
