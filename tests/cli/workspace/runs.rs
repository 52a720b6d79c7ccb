//! Finding worktrees and runs, and the lock.

use std::collections::BTreeSet;
use std::fs::File;

use orca_flow::workspace::Workspace;

use super::{ARTIFACTS, StartedRun, artifact};
use crate::support::Project;

#[test]
fn a_created_worktree_is_found_by_name_branch_and_path_and_its_run_from_where_it_was_typed() {
    let p = StartedRun::new();
    let head = p.workspace.git().head().unwrap();
    let path = p.workspace.create_worktree("flow-x", &head).unwrap();
    assert_eq!(path, p.root.join("repo.flow/flow-x"));
    for selector in ["name:flow-x", "branch:flow-x", &format!("path:{}", path.display())] {
        assert_eq!(p.workspace.find_worktree(selector).unwrap(), path);
    }
    let error = p.workspace.find_worktree("name:nope").unwrap_err().to_string();
    assert!(error.contains("repo.flow/flow-x (flow-x)"), "{error}");

    let linked = Workspace::discover(&path, ARTIFACTS).unwrap();
    assert!(linked.is_linked() && linked.main_checkout() == p.dir);
    let run = linked.new_run(&p.dir).unwrap();
    assert_eq!(p.workspace.find_run(None).unwrap().worktree().unwrap(), path);
    assert_eq!(p.workspace.find_run(Some("2")).unwrap(), run);
    assert_eq!(p.workspace.current_run().unwrap(), p.run);
}

#[test]
fn an_artifacts_folder_that_links_out_of_the_worktree_is_refused() {
    let p = Project::new();
    std::os::unix::fs::symlink(p.root.join("tmp"), p.path(".orca")).unwrap();
    let error = Workspace::discover(&p.dir, ARTIFACTS).unwrap().prepare().unwrap_err();
    assert!(error.to_string().contains("leads out of the worktree"), "{error}");
    assert!(!p.root.join("tmp/artifacts").exists());
}

#[test]
fn runs_made_at_once_get_their_own_numbers_above_the_kits() {
    let p = StartedRun::new();
    p.write(artifact("runs/0041-20250101-000000/PLAN.md"), "");
    let (workspace, dir) = (&p.workspace, &p.dir);
    let numbers: BTreeSet<u64> = std::thread::scope(|scope| {
        let made = [(); 8].map(|()| scope.spawn(|| workspace.new_run(dir).unwrap().number()));
        made.map(|thread| thread.join().unwrap()).into()
    });
    assert_eq!(numbers, (42..50).collect());
    assert_eq!(p.workspace.runs().unwrap()[0].number(), 49);
}

#[test]
fn the_lock_names_its_holder_and_live_workers_let_only_their_own_run_back_in() {
    let p = StartedRun::new();
    let mut lock = p.workspace.lock_for_new_run("run").unwrap();
    lock.set_run(&p.run).unwrap();
    let error = p.workspace.lock_for_resume(&p.run, "resume").unwrap_err().to_string();
    assert!(error.contains(&format!("run {} (pid {}", p.run.id, std::process::id())), "{error}");
    assert!(p.workspace.coordinator_alive(&p.run));

    let worker = File::open(p.workspace.worker_lock_path()).unwrap();
    worker.lock_shared().unwrap();
    drop(lock);
    assert!(!p.workspace.coordinator_alive(&p.run) && p.workspace.workers_alive(&p.run));
    let error = p.workspace.lock_for_new_run("run").unwrap_err().to_string();
    assert!(error.contains("orca-flow resume"), "{error}");
    assert!(p.workspace.lock_for_resume(&p.workspace.new_run(&p.dir).unwrap(), "resume").is_err());
    p.workspace.lock_for_resume(&p.run, "resume").unwrap();
}

#[test]
fn a_probe_never_makes_a_locker_fail() {
    let p = StartedRun::new();
    let (workspace, run) = (&p.workspace, &p.run);
    std::thread::scope(|scope| {
        scope.spawn(|| (0..500).filter(|_| workspace.coordinator_alive(run)).count());
        (0..200).for_each(|_| drop(workspace.lock_for_resume(run, "resume").unwrap()));
    });
}

#[test]
fn a_worktree_needs_a_commit() {
    let p = Project::without_git();
    p.pipeline("", &[("a", "")]).stub("report").git(&["init", "-q"]);
    p.flow(&["--runtime", "local", "--create-worktree", "Build it"]).exits(2).says("commit first");
}
