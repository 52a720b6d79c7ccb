//! The new-project tab: what `init` does, in another folder.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::refusal::Refusal;
use crate::config::ORCA_DIR;
use crate::config::scaffold;
use crate::platform;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Target {
    dir: PathBuf,
    exists: bool,
    empty: bool,
    has_orca: bool,
}

#[derive(Serialize)]
pub struct Made {
    #[serde(flatten)]
    done: scaffold::Done,
    /// The command that goes there.
    enter: String,
}

/// What is at the folder that the user typed. A relative one is a neighbour of `project`.
pub fn inspect(project: &Path, typed: &str) -> Result<Target, Refusal> {
    let typed = Path::new(typed.trim());
    if typed.as_os_str().is_empty() {
        return Err(Refusal::Invalid("name a folder".into()));
    }
    let dir = match (typed.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => project.parent().unwrap_or(project).join(typed),
    };
    let dir = dunce::canonicalize(&dir).unwrap_or(dir);
    Ok(Target {
        exists: dir.exists(),
        empty: dir.read_dir().map_or(!dir.exists(), |mut entries| entries.next().is_none()),
        has_orca: dir.join(ORCA_DIR).exists(),
        dir,
    })
}

pub fn create(project: &Path, typed: &str, pipeline: &str) -> Result<Made, Refusal> {
    let Target { dir, has_orca, .. } = inspect(project, typed)?;
    if has_orca {
        let message =
            format!("{} already has a .orca folder; run `orca-flow init` there", dir.display());
        return Err(Refusal::Invalid(message));
    }
    let request = scaffold::Request { root: &dir, pipeline: Some(pipeline), force: false };
    let done = scaffold::run(&request).map_err(|error| Refusal::Invalid(error.to_string()))?;
    Ok(Made { done, enter: platform::command_line(["cd", &dir.to_string_lossy()]) })
}
