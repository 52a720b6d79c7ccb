//! The small project that `orca-flow demo` works on. Shell scripts take the place of its agents.

use std::path::PathBuf;

use fs_err as fs;

use super::Result;
use crate::git::Git;
use crate::util::error::UserError;

pub(crate) const OBJECTIVE: &str = "Add slugify, which turns a title into a URL slug";

const FILES: [(&str, &str); 3] = [
    (".orca/flow.config.json", include_str!("project/flow.json5")),
    ("steps.sh", include_str!("project/steps.sh")),
    ("test.sh", include_str!("project/test.sh")),
];

/// Makes the project in a new temporary folder, which is kept so that the user can look at it.
pub(crate) fn create_project() -> Result<PathBuf> {
    let folder = tempfile::Builder::new().prefix("orca-flow-demo-").tempdir()?;
    fs::create_dir(folder.path().join(".orca"))?;
    for (name, text) in FILES {
        fs::write(folder.path().join(name), text.replace("\r\n", "\n"))?;
    }
    // The user's identity, hooks and commit signing must not affect a scratch repository.
    let settings = [
        "user.name=orca-flow demo",
        "user.email=demo@example.invalid",
        "commit.gpgsign=false",
        "core.hooksPath=.git/none",
        "core.autocrlf=false",
    ];
    Git::new(folder.path())
        .init_with_commit(&settings, "Start the demo")
        .map_err(|cause| UserError::new("the demo needs git").caused_by(cause))?;
    Ok(dunce::canonicalize(folder.keep())?)
}
