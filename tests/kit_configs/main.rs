//! The Node kit's own configs, unchanged. Run with `cargo test --test kit_configs`.
//!
//! The configs are not part of this repository. They are in the folder `kit-configs`, inside
//! `$ORCA_FLOW_SHARED` or else inside `../shared`.

#![cfg(unix)]

#[path = "../support/mod.rs"]
mod support;

use std::fs;
use std::path::{Path, PathBuf};

use orca_flow::config::{self, builtin};
use orca_flow::model::plan::Overrides;
use serde_json::json;
use support::{Designer, Project, Ran};

/// The kit's pipelines, each with the built-in that stands for it.
const PIPELINES: [(&str, &str); 3] =
    [("flow.config.json", "sdlc"), ("fixbug.config.json", "fixbug"), ("cr.config.json", "cr")];

const INVALID: [(&str, &str); 20] = [
    ("bad-forward-read", "names `late`, which runs later"),
    ("bad-mcp-both", "both `command` and `url`"),
    ("bad-mcp-none", "neither `command` nor `url`"),
    ("bad-mcp-unknown-ref", "unknown MCP server `ghost`"),
    ("bad-nudge-negative", "`nudgeRetries` must be a whole number of 0 or more"),
    ("bad-nudge-zero-timeout", "`nudgeTimeoutMs` must be a whole number of 1 or more"),
    ("bad-parallel-chain", "itself parallel"),
    ("bad-parallel-gap", "`mid` stands between"),
    ("bad-parallel-reads", "runs in parallel with it"),
    ("bad-parallel-unknown", "unknown step `ghost`"),
    ("bad-reads-no-writes", "`ghost` has no `writes`"),
    ("bad-retry-global", "`maxRetries` must be a whole number"),
    ("bad-retry-per-step", "`maxRetries` must be a whole number"),
    ("bad-skill-both", "both `path` and `prompt`"),
    ("bad-skill-name", "path separator"),
    ("bad-skill-no-desc", "no `description`"),
    ("bad-skill-none", "neither `path` nor `prompt`"),
    ("bad-skill-path-missing", "does not exist"),
    ("bad-skill-unknown-ref", "unknown skill `ghost`"),
    ("bad-skills-type", "`skills` must be a list"),
];

fn kit() -> PathBuf {
    let shared = match std::env::var_os("ORCA_FLOW_SHARED") {
        Some(folder) if !folder.is_empty() => PathBuf::from(folder),
        _ => Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared"),
    };
    let kit = shared.join("kit-configs");
    assert!(
        kit.is_dir(),
        "{} is not a folder; set ORCA_FLOW_SHARED to the folder that holds kit-configs",
        kit.display()
    );
    kit
}

fn files(folder: &str, count: usize) -> Vec<PathBuf> {
    let entries = fs::read_dir(kit().join(folder)).unwrap();
    let files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    assert_eq!(files.len(), count);
    files
}

fn sound_files() -> Vec<PathBuf> {
    PIPELINES.iter().map(|(file, _)| kit().join(file)).chain(files("valid", 18)).collect()
}

/// A project with this file as its config, and the kit's skills where its configs expect them.
fn project_with(file: &Path) -> Project {
    let project = Project::new();
    project.write(".orca/flow.config.json", fs::read(file).unwrap());
    fs::create_dir_all(project.path("test/configs")).unwrap();
    std::os::unix::fs::symlink(
        kit().canonicalize().unwrap().join("skills"),
        project.path("test/configs/skills"),
    )
    .unwrap();
    project
}

fn dry_run(file: &Path) -> Ran {
    project_with(file).flow(&["--dry-run"])
}

#[test]
fn the_sound_ones_load_without_a_warning() {
    for file in sound_files() {
        dry_run(&file).exits(0).says("writes=").never_says("warning");
    }
}

#[test]
fn each_faulty_one_is_refused_for_its_own_fault() {
    for file in files("invalid", INVALID.len()) {
        let (_, cause) =
            INVALID.iter().find(|(name, _)| file.file_stem().unwrap() == *name).unwrap();
        dry_run(&file).exits(2).says(": 1 error").says(cause);
    }
}

#[test]
fn a_steps_own_budget_shows_in_a_dry_run() {
    dry_run(&kit().join("valid/retry-per-step.config.json"))
        .says("onFail->coder x3")
        .never_says("x1");
}

#[test]
fn the_built_ins_have_the_kits_steps_files_and_order() {
    let outline = |text: &str| {
        let steps = config::check(text, "", None, &Overrides::default()).draft.steps.into_iter();
        let kept = steps.filter(|step| step.id.as_str() != "deliver");
        kept.map(|s| (s.id, s.writes, s.progress, s.after, s.on_fail_goto, s.selection))
            .collect::<Vec<_>>()
    };
    for (file, name) in PIPELINES {
        let theirs = fs::read_to_string(kit().join(file)).unwrap();
        assert_eq!(outline(builtin::text(name).unwrap()), outline(&theirs));
    }
}

#[test]
fn the_designer_changes_no_byte_unasked_and_can_take_its_edits_back() {
    let there_and_back = json!([
        { "op": "set", "path": ["pipeline", 0, "verdict"], "value": true },
        { "op": "remove", "path": ["pipeline", 0, "verdict"] },
    ]);
    for file in sound_files().into_iter().chain(files("invalid", INVALID.len())) {
        let project = project_with(&file);
        let designer = Designer::start(&project);
        for edits in [json!([]), there_and_back.clone()] {
            designer.edit("flow.config.json", edits);
            assert_eq!(project.read(".orca/flow.config.json"), fs::read_to_string(&file).unwrap());
        }
    }
}
