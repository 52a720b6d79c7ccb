//! Sets up a project for orca-flow without losing any existing file.

mod writer;

use std::path::{Path, PathBuf};

use crate::config::{self, DEFAULT_FILE, ORCA_DIR, builtin, locate, syntax};
use crate::git::{Git, Tracking};
use crate::platform;
use crate::util::error::{OkOrLog, UserError};
use crate::util::{files, words};
use writer::Writer;
pub(crate) use writer::{FileAction, FileChange};

const SCHEMA_FILE: &str = "flow.schema.json";
const NOTIFY: &str = ".orca/notify.json";
const IGNORED: [&str; 2] = [".orca/artifacts/", NOTIFY];

pub(crate) struct Request<'a> {
    /// The root folder of the project.
    pub root: &'a Path,
    /// The built-in pipeline to copy. `None` copies the default pipeline as the project's default.
    pub pipeline: Option<&'a str>,
    /// Replace a config that differs, after making a backup of it.
    pub force: bool,
}

#[derive(serde::Serialize)]
pub(crate) struct Done {
    pub changes: Vec<FileChange>,
    /// The command that runs the pipeline. It asks for the objective.
    pub command: String,
    pub warning: Option<String>,
}

/// Returns the folder in which `.orca` belongs: the root of the checkout, or `cwd` outside git.
pub(crate) fn project_root(cwd: &Path) -> &Path {
    locate::checkout(cwd).filter(|top| !locate::is_home(top)).unwrap_or(cwd)
}

/// Returns the nearest `.orca` folder, or else the folder that `init` would create.
pub(crate) fn orca_dir(cwd: &Path) -> PathBuf {
    config::orca_dir(cwd).unwrap_or_else(|| project_root(cwd).join(ORCA_DIR))
}

pub(crate) fn run(request: &Request) -> Result<Done, UserError> {
    let name = request.pipeline.unwrap_or(builtin::DEFAULT);
    let Some(text) = builtin::text(name) else {
        let error = UserError::new(format!("there is no built-in pipeline named `{name}`"));
        return Err(error.hint(format!("use one of {}", words::list(builtin::names()))));
    };
    if locate::is_home(request.root) {
        let home = request.root.display();
        let message = format!("{home} is your home folder, whose .orca belongs to Orca");
        return Err(UserError::new(message).hint("go into a project"));
    }
    let heading = format!("// A copy of the built-in pipeline {name}, yours to change.\n");
    let (top, rest) = text.split_at(syntax::parse(text).map_or(0, |root| root.span.start + 1));
    let config = format!("{heading}{top}\n  \"$schema\": \"./{SCHEMA_FILE}\",{rest}");

    // A project's first pipeline is its default. A later pipeline gets a file with its own name.
    let default = request.root.join(ORCA_DIR).join(DEFAULT_FILE);
    let is_default = request.pipeline.is_none()
        || !default.exists()
        || files::read_text_file(&default, config::MAX_BYTES)
            .is_ok_and(|there| there.starts_with(heading.trim_end()));
    let file = if is_default { DEFAULT_FILE } else { &format!("{name}.config.json") };
    let file = format!("{ORCA_DIR}/{file}");
    let schema_file = format!("{ORCA_DIR}/{SCHEMA_FILE}");

    let mut writer = Writer { root: request.root, changes: Vec::new() };
    let mut write_all = || {
        // This comes first, so that the file for secrets never exists without being ignored.
        writer.add_lines(".gitignore", &IGNORED)?;
        if request.force {
            writer.replace_with_backup(&file, &config)?;
        } else {
            writer.offer(&file, &config)?;
        }
        writer.refresh(&schema_file, &format!("{:#}\n", config::schema()))?;
        writer.offer_private(NOTIFY, include_str!("notify.json"))?;
        writer.offer("orca.yaml", include_str!("orca.yaml"))
    };
    if let Err(error) = write_all() {
        let mut actions = writer.changes.iter().map(|change| change.action);
        let has_changes = actions.any(|it| !matches!(it, FileAction::Unchanged | FileAction::Kept));
        return Err(if has_changes { UserError::after_changes(error) } else { error.into() });
    }

    let words = ["orca-flow", "--config", name];
    let command = platform::command_line(&words[..if is_default { 1 } else { 3 }]);
    Ok(Done { changes: writer.changes, command, warning: tracked_secrets(request.root) })
}

/// Warns if git tracks the file for secrets, as it often does in projects of the Node kit. An
/// ignore pattern has no effect on a tracked file.
fn tracked_secrets(root: &Path) -> Option<String> {
    if matches!(Git::new(root).tracking_of(NOTIFY).ok_or_log()?, Tracking::Untracked) {
        return None;
    }
    let fix = format!("run `git rm --cached {NOTIFY}`");
    Some(format!("git tracks {NOTIFY}, so a secret in it would be committed; {fix}"))
}
