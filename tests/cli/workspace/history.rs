//! Archiving one run's artifacts before the next begins.

use std::fs::File;
use std::time::{Duration, SystemTime};

use orca_flow::workspace::{Checkpoints, Files, Workspace, files_at};

use super::{ARTIFACTS, StartedRun, artifact};
use crate::support::{Project, kit_status};

/// Writes these artifacts as a worker would, and returns all artifacts.
fn written(p: &StartedRun, names: &[&str]) -> Files {
    for name in names {
        p.write(artifact(name), "by a worker");
    }
    files_at([&p.checkpoints.take(None, &[]).unwrap()])
}

#[test]
fn a_new_run_clears_what_workers_wrote_and_nothing_that_a_person_touched() {
    let p = StartedRun::new();
    let files = written(&p, &["PLAN.md", "EDITED.md", "mocks/a.html"]);
    p.write(artifact("EDITED.md"), "by hand").write(artifact("NOTES.md"), "by hand");
    p.workspace.archive(Some((&p.run, &files)), false).unwrap();
    p.workspace.archive(Some((&p.run, &files)), false).unwrap();

    assert!(!p.path(artifact("PLAN.md")).exists() && !p.path(artifact("mocks")).exists());
    assert_eq!([p.read(artifact("EDITED.md")), p.read(artifact("NOTES.md"))], ["by hand"; 2]);
    assert_eq!(p.read(artifact(&format!("runs/{}/mocks/a.html", p.run.id))), "by a worker");
}

#[test]
fn inherited_files_are_cleared_by_the_first_run_that_does_not_inherit() {
    let p = StartedRun::new();
    p.workspace.archive(Some((&p.run, &written(&p, &["PLAN.md"]))), true).unwrap();
    let next = p.workspace.new_run(&p.dir).unwrap();
    assert!(p.path(artifact("PLAN.md")).exists());

    p.workspace.archive(Some((&next, &Files::new())), false).unwrap();
    assert!(!p.path(artifact("PLAN.md")).exists());
}

#[test]
fn an_archived_run_comes_back_even_after_a_wipe_and_what_is_in_its_way_is_kept() {
    let p = StartedRun::new();
    p.workspace.archive(Some((&p.run, &written(&p, &["PLAN.md"]))), false).unwrap();
    let second = p.workspace.new_run(&p.dir).unwrap();
    let checkpoints = Checkpoints::open(&p.workspace, &second, []).unwrap();
    checkpoints.take(None, &[]).unwrap();
    p.git(&["clean", "-fdxq"]);
    checkpoints.take(None, &[]).unwrap();
    assert!(p.path(artifact(&format!("runs/{}/PLAN.md", p.run.id))).exists());

    p.write(artifact("PLAN.md"), "by hand");
    p.workspace.archive(Some((&second, &Files::new())), false).unwrap();
    p.workspace.bring_back(&p.run).unwrap();
    assert_eq!(p.read(artifact("PLAN.md")), "by a worker");
    assert_eq!(p.read(artifact("earlier/replaced/PLAN.md")), "by hand");
    assert_eq!(p.workspace.current_run().unwrap(), p.run);
}

#[test]
fn a_worktree_that_the_kit_used_is_archived_listed_and_can_be_brought_back() {
    let p = Project::new();
    for name in ["PLAN.md", "PLAN.md.js", "DESIGN.md", "BRAINSTORM.md"] {
        p.write(artifact(name), "text");
    }
    p.write(artifact("status.js"), kit_status("Present"));
    p.write(artifact("runs/0007-20250101-000000/status.js"), kit_status("Older"));
    let edited = File::options().write(true).open(p.path(artifact("DESIGN.md"))).unwrap();
    edited.set_modified(SystemTime::now() + Duration::from_secs(3600)).unwrap();
    let workspace = Workspace::discover(&p.dir, ARTIFACTS).unwrap();
    workspace.archive(None, false).unwrap();

    let left = |name| p.path(artifact(name)).exists();
    assert!(!left("PLAN.md") && !left("PLAN.md.js") && left("DESIGN.md") && left("BRAINSTORM.md"));
    let runs = workspace.kit_runs().unwrap();
    assert_eq!(runs.iter().map(|run| &run.objective).collect::<Vec<_>>(), ["Present", "Older"]);
    assert_eq!((&runs[0].succeeded, runs[0].total), (&vec!["plan".into(), "design".into()], 3));
    workspace.bring_back_kit(&runs[0]).unwrap();
    assert!(left("PLAN.md") && !left("status.js"));
    assert_eq!(workspace.new_run(&p.dir).unwrap().number(), 9);
}
