//! `<writes>.js`: each artifact as the script that the Node kit's viewer loads.

use std::collections::HashMap;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde_json::json;

use super::document::{SHOWN, modified_ms};
use crate::model::plan::{Plan, Work};
use crate::util::files::write_atomic;
use crate::workspace::{VIEWER_SCRIPT, is_viewer_script};

/// Each one is another file for every checkpoint to walk past.
const MOST: usize = 100;

/// An artifact's size and time; `None` if it is not there.
type Stamp = Option<(u64, u128)>;

pub struct KitScripts {
    folder: PathBuf,
    /// The artifacts that get a script; chosen at the first update.
    names: Option<Vec<String>>,
    written: HashMap<String, Stamp>,
}

impl KitScripts {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, names: None, written: HashMap::new() }
    }

    /// Writes the scripts of the artifacts that have changed.
    pub fn update(&mut self, plan: &Plan) -> io::Result<()> {
        for name in self.names.get_or_insert_with(|| names(plan)) {
            let file =
                self.folder.join(&name).symlink_metadata().ok().filter(|file| file.is_file());
            let stamp = file.map(|file| (file.len(), modified_ms(&file)));
            if self.written.get(name) != Some(&stamp) {
                match write(&self.folder, name, stamp) {
                    // The artifact has just gone, or its folder is not made yet.
                    Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                    result => drop(self.written.insert(name.clone(), result.map(|()| stamp)?)),
                }
            }
        }
        Ok(())
    }
}

/// The kit has only agents' steps. A script must never stand where a step's own file is expected.
fn names(plan: &Plan) -> Vec<String> {
    let declared = plan.steps.iter().flat_map(|step| step.progress.iter().chain([&step.writes]));
    let taken: Vec<String> = declared.map(|path| path.to_lowercase()).collect();
    let is_free = |name: &String| {
        let script = format!("{}.js", name.to_lowercase());
        !taken.iter().any(|path| path.starts_with(&script))
    };
    let by_agents = plan.steps.iter().filter(|step| matches!(step.work, Work::Agent { .. }));
    by_agents.take(MOST).map(|step| step.writes.clone()).filter(is_free).collect()
}

fn write(folder: &Path, name: &str, stamp: Stamp) -> io::Result<()> {
    let script = folder.join(format!("{name}.js"));
    if script.symlink_metadata().is_ok() && !is_viewer_script(&script) {
        return Ok(());
    }
    let mut head = Vec::new();
    if stamp.is_some() {
        fs::File::open(folder.join(name))?.take(SHOWN as u64).read_to_end(&mut head)?;
    }
    let (bytes, mtime) = stamp.unzip();
    let artifact = json!({
        "file": name, "exists": stamp.is_some(), "bytes": bytes.unwrap_or(0), "mtime": mtime,
        "text": String::from_utf8_lossy(&head),
    });
    let key = json!(name);
    let announce = format!("window.__ON_ARTIFACT&&window.__ON_ARTIFACT({key});");
    write_atomic(&script, format!("{VIEWER_SCRIPT}window.__ARTIFACTS[{key}]={artifact};{announce}"))
}
