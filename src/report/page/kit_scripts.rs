//! Writes each artifact as `<artifact>.js`, the script that the Node kit's viewer loads.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::document::{FileStamp, MAX_SHOWN_BYTES, read_start, was_copied};
use crate::model::plan::{Plan, Work};
use crate::util::files::write_atomic;
use crate::workspace::{VIEWER_SCRIPT, is_viewer_script};

/// Every checkpoint has to skip each script, so their number is limited.
const MAX_SCRIPTS: usize = 100;

#[derive(Default)]
pub(crate) struct KitScripts {
    folder: PathBuf,
    /// The first update chooses the artifacts that get a script.
    artifacts: Option<Vec<String>>,
    /// Each artifact as its script shows it. `None` means that the artifact does not exist.
    written: HashMap<String, Option<FileStamp>>,
}

impl KitScripts {
    pub(crate) fn new(folder: PathBuf) -> Self {
        Self { folder, ..Self::default() }
    }

    /// Writes the scripts of the artifacts that have appeared, changed or gone.
    pub(crate) fn update(&mut self, plan: &Plan) -> io::Result<()> {
        for artifact in self.artifacts.get_or_insert_with(|| choose_artifacts(plan)) {
            let stamp = FileStamp::of(&self.folder.join(&artifact));
            let shown = self.written.get(artifact).copied().flatten();
            // If the artifact has just gone or its folder is missing, a later update writes it.
            if stamp != shown && was_copied(write(&self.folder, artifact, stamp))? {
                self.written.insert(artifact.clone(), stamp);
            }
        }
        Ok(())
    }

    /// Writes a script that says "does not exist" for each artifact that has not appeared yet.
    pub(crate) fn write_placeholders(&mut self) -> io::Result<()> {
        for name in self.artifacts.iter().flatten() {
            if !self.written.contains_key(name) && was_copied(write(&self.folder, name, None))? {
                self.written.insert(name.clone(), None);
            }
        }
        Ok(())
    }
}

/// The kit has only agent steps. A script never takes a path that a step declares for itself.
fn choose_artifacts(plan: &Plan) -> Vec<String> {
    let declared = plan.steps.iter().flat_map(|step| step.progress.iter().chain([&step.writes]));
    let taken: Vec<String> = declared.map(|path| path.to_lowercase()).collect();
    let is_free = |artifact: &String| {
        let script = format!("{}.js", artifact.to_lowercase());
        !taken.iter().any(|path| path.starts_with(&script))
    };
    let agent_steps = plan.steps.iter().filter(|step| matches!(step.work, Work::Agent { .. }));
    agent_steps.take(MAX_SCRIPTS).map(|step| step.writes.clone()).filter(is_free).collect()
}

fn write(folder: &Path, artifact: &str, stamp: Option<FileStamp>) -> io::Result<()> {
    let path = folder.join(format!("{artifact}.js"));
    if path.symlink_metadata().is_ok() && !is_viewer_script(&path) {
        return Ok(());
    }
    let content = match stamp {
        Some(_) => read_start(&folder.join(artifact), MAX_SHOWN_BYTES)?,
        None => Vec::new(),
    };
    let value = json!({
        "file": artifact, "exists": stamp.is_some(),
        "bytes": stamp.map_or(0, |stamp| stamp.bytes), "mtime": stamp.map(|stamp| stamp.mtime),
        "text": String::from_utf8_lossy(&content),
    });
    let key = json!(artifact);
    let callback = format!("window.__ON_ARTIFACT&&window.__ON_ARTIFACT({key});");
    write_atomic(&path, format!("{VIEWER_SCRIPT}window.__ARTIFACTS[{key}]={value};{callback}"))
}
