//! A run survives the death of any process, its own included.

use crate::support::{Project, eventually};

fn killed_mid_step(fields: &str) -> Project {
    let project = Project::new();
    let script = "echo $$ > $SCRATCH/worker; echo $PPID > $SCRATCH/launcher; [ $ATTEMPT = 1 ] && hold work; report";
    project
        .pipeline("", &[("a", fields)])
        .stub(script)
        .scripted("job", &format!("log job; {script}"));
    let running = project.start(&[]);
    project.held_at("work");
    running.end_with("KILL");
    project
}

fn resume(project: &Project) -> crate::support::Running {
    project.spawn(project.command(crate::support::BIN).arg("resume"))
}

#[test]
fn resume_rejoins_a_worker_that_is_still_at_work() {
    let project = killed_mid_step("");
    let running = resume(&project);
    running.says("Resuming run 0001");
    project.release("work");
    running.finish().exits(0);
    assert_eq!(project.log(), ["a 1"]);
}

#[test]
fn resume_collects_a_worker_that_finished_meanwhile() {
    let project = killed_mid_step("");
    project.release("work");
    eventually("the launcher has gone", || !project.is_alive("launcher"));
    project.flow(&["resume"]).exits(0);
    assert_eq!(project.log(), ["a 1"]);
}

#[test]
fn a_worker_whose_socket_was_swept_away_is_still_waited_for() {
    let project = killed_mid_step("");
    std::fs::remove_dir_all(project.root.join("tmp")).unwrap();
    let running = resume(&project);
    running.says("Resuming run 0001");
    project.release("work");
    running.finish().exits(0);
    assert_eq!(project.log(), ["a 1"]);
}

#[test]
fn the_orphan_of_a_killed_launcher_is_ended_before_its_step_restarts() {
    let project = killed_mid_step("");
    std::fs::copy(project.root.join("worker"), project.root.join("orphan")).unwrap();
    project.signal("launcher", "KILL");
    project.flow(&["resume"]).exits(0);
    assert!(!project.is_alive("orphan"));
    assert_eq!(project.log(), ["a 1", "a 2"]);
}

#[test]
fn a_command_of_unknown_outcome_is_not_repeated_unasked() {
    let project = killed_mid_step("run: ['job']");
    project.signal("launcher", "KILL");
    project.flow(&["resume"]).exits(3).says("its outcome is unknown").says("orca-flow approve a");
    assert_eq!(project.log(), ["job"]);
    project.flow(&["approve", "a"]).exits(0);
    project.flow(&["resume"]).exits(0);
    assert_eq!(project.log(), ["job", "job"]);
}

#[test]
fn a_live_worker_keeps_the_worktree_locked_without_its_coordinator() {
    let project = killed_mid_step("");
    project.run(&["--new"]).exits(2).says("0001");
    project.flow(&["rewind", "a"]).exits(2).says("0001");
    project.flow(&["stop"]).exits(0).says("Stopped");
    assert!(!project.is_alive("worker"));
    project.flow(&["resume"]).exits(0);
}
