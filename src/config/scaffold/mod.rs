//! Sets a project up for orca-flow, and keeps whatever is already there.

mod writer;

use std::io;
use std::path::{Path, PathBuf};

use crate::config::{self, DEFAULT_FILE, ORCA_DIR, builtin, syntax};
use crate::git::Git;
use crate::platform;
use writer::Writer;
pub use writer::{Action, Change};

const SCHEMA_FILE: &str = "flow.schema.json";
const NOTIFY: &str = ".orca/notify.json";
const IGNORED: [&str; 2] = [".orca/artifacts/", NOTIFY];

pub struct Request<'a> {
    /// The top of the project.
    pub root: &'a Path,
    /// The built-in pipeline to copy; `None` for the usual one, as the project's default.
    pub pipeline: Option<&'a str>,
    /// Replace the config if it differs, after making a copy of it.
    pub force: bool,
}

#[derive(serde::Serialize)]
pub struct Done {
    pub changes: Vec<Change>,
    /// The command that runs the pipeline. It asks for the objective.
    pub command: String,
    pub warning: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no built-in pipeline named `{0}`; use one of {all}", all = built_ins())]
    UnknownPipeline(String),
    #[error("{} is your home folder, whose .orca belongs to Orca; go into a project", .0.display())]
    Home(PathBuf),
    #[error("cannot write {}: {reason}", path.display())]
    Io { path: PathBuf, reason: io::Error },
}

fn built_ins() -> String {
    builtin::names().collect::<Vec<_>>().join(", ")
}

/// Where a project that holds `cwd` has its `.orca`: the top of its checkout, or `cwd` outside git.
pub fn project_root(cwd: &Path) -> &Path {
    config::checkout(cwd).filter(|top| !config::is_home(top)).unwrap_or(cwd)
}

/// The nearest `.orca`, or else the one that `init` would make.
pub fn orca_dir(cwd: &Path) -> PathBuf {
    config::orca_dir(cwd).unwrap_or_else(|| project_root(cwd).join(ORCA_DIR))
}

pub fn run(request: &Request) -> Result<Done, Error> {
    let name = request.pipeline.unwrap_or(builtin::DEFAULT);
    let text = builtin::text(name).ok_or_else(|| Error::UnknownPipeline(name.into()))?;
    if config::is_home(request.root) {
        return Err(Error::Home(request.root.into()));
    }
    let heading = format!("// A copy of the built-in pipeline {name}, yours to change.\n");
    let (top, rest) = text.split_at(syntax::parse(text).map_or(0, |root| root.span.start + 1));
    let config = format!("{heading}{top}\n  \"$schema\": \"./{SCHEMA_FILE}\",{rest}");

    // A project's first pipeline is its default. Later ones go by their own names.
    let default = request.root.join(ORCA_DIR).join(DEFAULT_FILE);
    let is_default = request.pipeline.is_none()
        || !default.exists()
        || crate::util::files::read_text_file(&default, config::MAX_BYTES)
            .is_ok_and(|there| there.starts_with(heading.trim_end()));
    let file = if is_default { DEFAULT_FILE.into() } else { format!("{name}.config.json") };

    let mut writer = Writer::new(request.root);
    // First, so that the file for secrets is never there without being ignored.
    writer.add_lines(".gitignore", &IGNORED)?;
    writer.offer(&format!("{ORCA_DIR}/{file}"), &config, request.force)?;
    writer.refresh(&format!("{ORCA_DIR}/{SCHEMA_FILE}"), &format!("{:#}\n", config::schema()))?;
    writer.offer_private(NOTIFY, include_str!("notify.json"))?;
    writer.offer("orca.yaml", include_str!("orca.yaml"), false)?;

    let words = ["orca-flow", "--config", name];
    let command = platform::command_line(&words[..if is_default { 1 } else { 3 }]);
    Ok(Done { changes: writer.changes, command, warning: tracked_secrets(request.root) })
}

/// An ignore line does nothing for a file that is committed already, as the Node kit's often is.
fn tracked_secrets(root: &Path) -> Option<String> {
    let listed = Git::new(root).run(&["ls-files", "--", NOTIFY]).ok()?;
    (!listed.is_empty()).then(|| {
        format!(
            "git tracks {NOTIFY}, so a secret in it would be committed; \
             run `git rm --cached {NOTIFY}`"
        )
    })
}
