//! The New project tab, which does the work of `orca-flow init` in another folder.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::error::RequestError;
use crate::config::{ORCA_DIR, scaffold};
use crate::platform;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TargetFolder {
    dir: PathBuf,
    exists: bool,
    empty: bool,
    has_orca: bool,
}

#[derive(Serialize)]
pub(crate) struct CreatedProject {
    #[serde(flatten)]
    done: scaffold::Done,
    /// The `cd` command for the new folder.
    enter: String,
}

/// Describes the folder that the user typed. A relative path starts from the parent of `project`.
pub(crate) fn inspect(project: &Path, typed: &str) -> Result<TargetFolder, RequestError> {
    let typed = Path::new(typed.trim());
    if typed.as_os_str().is_empty() {
        return Err(RequestError::invalid("name a folder"));
    }
    let dir = match (typed.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => project.parent().unwrap_or(project).join(typed),
    };
    let dir = dunce::canonicalize(&dir).unwrap_or(dir);
    Ok(TargetFolder {
        exists: dir.exists(),
        empty: dir.read_dir().map_or(!dir.exists(), |mut entries| entries.next().is_none()),
        has_orca: dir.join(ORCA_DIR).exists(),
        dir,
    })
}

pub(crate) fn create(target: TargetFolder, pipeline: &str) -> Result<CreatedProject, RequestError> {
    let TargetFolder { dir, has_orca, .. } = target;
    if has_orca {
        let why = "already has a .orca folder; run `orca-flow init` there";
        return Err(RequestError::invalid(format!("{} {why}", dir.display())));
    }
    let request = scaffold::Request { root: &dir, pipeline: Some(pipeline), force: false };
    let done = scaffold::run(&request).map_err(RequestError::invalid)?;
    Ok(CreatedProject { done, enter: platform::command_line(["cd", &dir.to_string_lossy()]) })
}
