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

/// Returns the artifacts folder. A new run moves the folder's content away, so it must hold nothing
/// else.
pub(crate) fn folder(typed: Option<&str>, problems: &mut Problems) -> String {
    let Some(typed) = typed.filter(|typed| !typed.is_empty()) else { return DEFAULT_FOLDER.into() };
    let checked = paths::inside(typed).and_then(|path| match paths::folded(&path).as_str() {
        ORCA_DIR => Err("the configs are there"),
        folded if folded.split('/').any(|part| part == ".git") => Err("it belongs to git"),
        _ => Ok(path),
    });
    checked.unwrap_or_else(|why| {
        let message = format!("`artifactsDir` cannot be {}: {why}", quoted(typed));
        let fix = format!("name a folder of its own inside the worktree, such as {DEFAULT_FOLDER}");
        problems.error(JsonPath::of("artifactsDir"), message, fix);
        DEFAULT_FOLDER.into()
    })
}

pub(crate) fn resolve(steps: &mut [Step], list: &StepList, problems: &mut Problems) {
    let readers = steps.iter().zip(&list.entries).filter(|(_, entry)| entry.enabled);
    let read: HashSet<StepId> = readers.flat_map(|(step, _)| step.reads.clone()).collect();
    for (step, entry) in steps.iter_mut().zip(&list.entries) {
        let writes = match filled(&entry.file.writes) {
            Some(typed) => typed.to_owned(),
            None => unnamed(step, entry, read.contains(&step.id), problems),
        };
        let mut checked = |field, typed: &str| file_name(entry, field, typed, problems);
        step.writes = checked("writes", &writes).unwrap_or_default();
        step.progress = filled(&entry.file.progress).and_then(|typed| checked("progress", typed));
    }
    clashes(steps, list, problems);
}

/// Returns the artifact of a step without `writes`. Reports a fault if the config relies on the
/// name.
fn unnamed(step: &Step, entry: &ListedStep, is_read: bool, problems: &mut Problems) -> String {
    if paths::flaw(entry.id).is_some() {
        problems.reject(entry.path.join("writes"));
    }
    let Work::Agent { spec, .. } = &step.work else { return format!("{}.log", step.id) };
    let name = format!("{}.md", step.id);
    let fix = format!("add \"writes\": \"{name}\"");
    if is_read {
        let message = format!("{} has no `writes`, but another step reads it", entry.name());
        problems.error(entry.path.join("writes"), message, fix);
    } else if spec.contains("{out}") {
        entry.fault(problems, "writes", "uses {out}, but has no `writes`", fix);
    }
    name
}

fn file_name(
    entry: &ListedStep,
    field: &str,
    typed: &str,
    problems: &mut Problems,
) -> Option<String> {
    let checked = paths::inside(typed).and_then(|path| {
        let top = path.split('/').next().unwrap_or_default();
        let is_ours = RESERVED.iter().any(|name| name.eq_ignore_ascii_case(top));
        if is_ours { Err("that name is reserved for orca-flow's own use") } else { Ok(path) }
    });
    let refuse = |why: &&str| {
        let what = format!("cannot have {} as `{field}`: {why}", quoted(typed));
        let fix = "name a file inside the artifacts folder, such as PLAN.md";
        entry.fault(problems, field, &what, fix);
    };
    checked.inspect_err(refuse).ok()
}

/// Reports steps that write the same file. Disabled steps are ignored, because they are often
/// alternatives.
fn clashes(steps: &[Step], list: &StepList, problems: &mut Problems) {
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
            entry.fault(problems, "writes", &what, "give each step a file of its own");
        }
        let fix = "give the checklist a file of its own";
        match step.progress.as_ref().and_then(|progress| owners.get(&paths::folded(progress))) {
            Some(owner) if owner.id == entry.id => {
                entry.fault(problems, "progress", "has one file as `progress` and `writes`", fix);
            }
            Some(owner) => {
                let what = format!("will edit the artifact of {} as its `progress`", owner.name());
                entry.warn(problems, "progress", &what, fix);
            }
            None => {}
        }
    }
}
