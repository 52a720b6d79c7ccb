//! Checks the files that steps write: each is inside the artifacts folder, is not a file of
//! orca-flow itself, and belongs to one step.

use std::collections::{HashMap, HashSet};

use super::filled;
use super::step_list::{ListedStep, StepList};
use crate::config::ORCA_DIR;
use crate::config::diagnostic::{JsonPath, Problems, quoted};
use crate::model::plan::{Step, StepId, Work};
use crate::util::paths;

const DEFAULT_FOLDER: &str = ".orca/artifacts";

/// What orca-flow itself keeps in the artifacts folder.
const RESERVED: [&str; 11] = [
    "status.js",
    "status.html",
    "USAGE.md",
    "DECISIONS.md",
    "changes.patch",
    "runs",
    "earlier",
    "parts",
    ".view",
    ".gitignore",
    ".checkpointed",
];

/// Returns the artifacts folder. A new run moves its content away, so it must hold nothing else.
pub(crate) fn folder(typed: Option<&str>, problems: &Problems) -> String {
    let Some(typed) = typed.filter(|typed| !typed.is_empty()) else { return DEFAULT_FOLDER.into() };
    let checked = paths::inside(typed).and_then(|path| match paths::folded(&path).as_str() {
        ORCA_DIR => Err("the configs are there"),
        folded if folded.split('/').any(|part| part == ".git") => Err("it belongs to git"),
        _ => Ok(path),
    });
    checked.unwrap_or_else(|why| {
        let message = format!("`artifactsDir` cannot be {}: {why}", quoted(typed));
        let fix = format!("name a folder of its own inside the worktree, such as {DEFAULT_FOLDER}");
        problems.error(JsonPath::of("artifactsDir"), message, &fix);
        DEFAULT_FOLDER.into()
    })
}

pub(crate) fn resolve(steps: &mut [Step], list: &StepList) {
    let readers = steps.iter().zip(&list.entries).filter(|(_, entry)| entry.enabled);
    let read: HashSet<StepId> = readers.flat_map(|(step, _)| step.reads.clone()).collect();
    for (step, entry) in steps.iter_mut().zip(&list.entries) {
        let writes = match filled(&entry.file.writes) {
            Some(typed) => typed.to_owned(),
            None => unnamed(step, entry, read.contains(&step.id)),
        };
        step.writes = file_name(entry, "writes", &writes).unwrap_or_default();
        step.progress =
            filled(&entry.file.progress).and_then(|it| file_name(entry, "progress", it));
    }
    clashes(steps, list);
}

/// Returns the artifact of a step without `writes`. Reports a config that relies on the name.
fn unnamed(step: &Step, entry: &ListedStep, is_read: bool) -> String {
    if paths::flaw(entry.id).is_some() {
        entry.problems.reject(entry.path.join("writes"));
    }
    let Work::Agent { spec, .. } = &step.work else { return format!("{}.log", step.id) };
    let name = format!("{}.md", step.id);
    let fix = format!("add \"writes\": \"{name}\"");
    if is_read {
        let message = format!("{} has no `writes`, but another step reads it", entry.name());
        entry.problems.error(entry.path.join("writes"), message, &fix);
    } else if spec.contains("{out}") {
        entry.fault("writes", "uses {out}, but has no `writes`", &fix);
    }
    name
}

fn file_name(entry: &ListedStep, field: &str, typed: &str) -> Option<String> {
    let is_reserved = |top: &str| RESERVED.iter().any(|name| name.eq_ignore_ascii_case(top));
    let why = match paths::inside(typed) {
        Ok(path) if !path.split('/').next().is_some_and(is_reserved) => return Some(path),
        Ok(_) => "that name is reserved for orca-flow's own use",
        Err(why) => why,
    };
    let what = format!("cannot have {} as `{field}`: {why}", quoted(typed));
    entry.fault(field, &what, "name a file inside the artifacts folder, such as PLAN.md");
    None
}

/// Reports steps that write the same file. Disabled steps are often alternatives, and do not count.
fn clashes(steps: &[Step], list: &StepList) {
    let live =
        || steps.iter().zip(&list.entries).filter(|(s, e)| e.enabled && !s.writes.is_empty());
    let mut owners: HashMap<String, &ListedStep> = HashMap::new();
    for (step, entry) in live() {
        owners.entry(paths::folded(&step.writes)).or_insert(entry);
    }
    for (step, entry) in live() {
        let name = paths::folded(&step.writes);
        let folders = name.match_indices('/').map(|(end, _)| &name[..end]);
        let mut holders = folders.chain([name.as_str()]).filter_map(|path| owners.get(path));
        if let Some(other) = holders.find(|other| other.id != entry.id) {
            let (file, other) = (quoted(&step.writes), other.name());
            let what = format!("writes {file}, which clashes with the artifact of {other}");
            entry.fault("writes", &what, "give each step a file of its own");
        }
        let fix = "give the checklist a file of its own";
        match step.progress.as_ref().and_then(|progress| owners.get(&paths::folded(progress))) {
            Some(owner) if owner.id == entry.id => {
                entry.fault("progress", "has one file as `progress` and `writes`", fix);
            }
            Some(owner) => {
                let what = format!("will edit the artifact of {} as its `progress`", owner.name());
                entry.warn("progress", &what, fix);
            }
            None => {}
        }
    }
}
