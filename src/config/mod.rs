//! Turns a JSON5 file into a checked [`Plan`], and reports all problems together.
//!
//! `syntax` parses, `shape` checks the tree against the schema from `format`, and `resolve` makes
//! the plan. The last two stages report a bad value and then continue without that value.

pub mod builtin;
mod describe;
mod diagnostic;
mod format;
mod locate;
mod resolve;
pub(crate) mod scaffold;
pub(crate) mod shape;
pub(crate) mod spelling;
pub(crate) mod syntax;
#[cfg(test)]
mod tests;

use std::path::Path;

pub(crate) use describe::{describe, preview};
pub use diagnostic::refusal;
pub(crate) use diagnostic::{Diagnostic, JsonPath, Key, Severity, quoted, render};
pub(crate) use format::schema;
pub(crate) use locate::{DEFAULT_FILE, ORCA_DIR, is_output, orca_dir, orca_dirs};

use crate::model::plan::{Overrides, Plan, Source};
use crate::util::error::UserError;
use crate::util::files;
use diagnostic::Problems;

/// The largest config, in bytes.
pub(crate) const MAX_BYTES: u64 = 4 << 20;

/// A config that can run.
#[derive(Debug)]
pub struct Loaded {
    pub plan: Plan,
    /// Each warning is ready to print and begins with `warning:`.
    pub warnings: Vec<String>,
}

/// What [`check`] found.
#[derive(Debug)]
pub struct Checked {
    /// As much of the plan as could be resolved. The draft can run only if there is no error.
    pub draft: Plan,
    /// In the order of the text.
    pub diagnostics: Vec<Diagnostic>,
}

impl Checked {
    pub(crate) fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(|found| found.severity == Severity::Error)
    }
}

/// Finds the config that `--config` names, or the default config, and makes the plan for this run.
pub fn load(choice: Option<&str>, cwd: &Path, overrides: &Overrides) -> Result<Loaded, UserError> {
    let orca_dir = orca_dir(cwd);
    let found = locate::find(choice, cwd, orca_dir.as_deref())?;
    let folder = orca_dir.as_deref().or(found.path.as_deref().and_then(Path::parent));
    let checked = check(&found.text, &found.name, folder, overrides);

    let relative = found.path.as_deref().map(|path| path.strip_prefix(cwd).unwrap_or(path));
    let origin = relative.map_or(found.name.clone(), |path| path.display().to_string());
    if checked.has_errors() {
        return Err(UserError::new(refusal(&checked, &found.text, &origin)));
    }
    let rendered = checked.diagnostics.iter().map(|warning| render(warning, &found.text, &origin));
    let warnings = found.warning.into_iter().chain(rendered).collect();
    let mut plan = checked.draft;
    plan.source.path = found.path;
    Ok(Loaded { plan, warnings })
}

/// Checks a config's text. The paths of skills are relative to `orca_dir`.
pub fn check(text: &str, name: &str, orca_dir: Option<&Path>, overrides: &Overrides) -> Checked {
    let root = match syntax::parse(text) {
        Ok(root) => root,
        Err(error) => return Checked { draft: Plan::default(), diagnostics: vec![error] },
    };
    let problems = Problems::new(&root);
    let file = shape::read(&root, &problems);
    let mut draft = resolve::plan(&file, orca_dir, overrides, &problems);
    let digest = files::digest(text.as_bytes()).unwrap_or_default();
    draft.source = Source { name: name.to_owned(), path: None, digest };
    Checked { draft, diagnostics: problems.into_sorted() }
}
