//! Installed packages. Git ignores them, so a new worktree and a clean copy both lack them.

use std::collections::BTreeSet;
use std::path::Path;

use super::TestOutcome;
use super::output::{Sign, TestOutput};
use crate::checks::Result;
use crate::checks::repo::Repo;
use crate::git::TreeId;

const NODE: &[&str] = &["node_modules"];
const PYTHON: &[&str] = &[".venv", "venv"];
const ALL: &[&str] = &["node_modules", ".venv", "venv", "vendor"];

/// Returns whether a test failed because packages are missing, as it would with any code.
pub(crate) fn are_missing(repo: &Repo, outcome: TestOutcome, output: &TestOutput) -> bool {
    let has = |folder: &Path, names: &[&str]| names.iter().any(|name| folder.join(name).is_dir());
    let only_in_main =
        |names| has(repo.workspace.main_checkout(), names) && !has(&repo.root, names);
    match outcome {
        TestOutcome::MissingCommand => [NODE, PYTHON, &["vendor"]].into_iter().any(only_in_main),
        // The message alone is not enough, because the change may be what adds that module.
        TestOutcome::Failed => {
            output.has(Sign::MissingNodePackage) && only_in_main(NODE)
                || output.has(Sign::MissingPythonModule) && only_in_main(PYTHON)
        }
        _ => false,
    }
}

/// Returns the checkout's ignored folders of packages. Build output is left out: a copy of older
/// code would write to it, and the checkout would then use that output as its own.
pub(crate) fn folders(repo: &Repo, present: &TreeId) -> Result<Vec<String>> {
    // A folder that ignores its own entries, as a Python environment does, is listed by them.
    let ignored = repo.git.paths_matching_ignore_rules()?;
    let parents = ignored.iter().flat_map(|path| Path::new(path).ancestors());
    let named = parents.filter(|folder| ALL.iter().any(|name| folder.ends_with(name)));
    let mut folders = Vec::new();
    for folder in named.filter_map(Path::to_str).collect::<BTreeSet<_>>() {
        if !repo.git.has_path(present.as_str(), folder)? {
            folders.push(folder.to_owned());
        }
    }
    Ok(folders)
}
