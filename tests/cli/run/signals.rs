//! Ending a run on purpose: Ctrl-C, SIGTERM, `stop` and a closed terminal.

use crate::support::{Project, Running, in_parallel};

/// The worker's child ignores SIGTERM and has left its process group, as some agents' tools do.
fn at_work() -> (Project, Running) {
    let project = Project::new();
    project.pipeline("", &[("a", ""), ("b", "")]).stub(
        r#"if [ "$STEP $ATTEMPT" = "b 1" ]; then
             echo $$ > $SCRATCH/worker
             perl -MPOSIX -e 'setsid; $SIG{TERM} = "IGNORE"; print "$$\n"; close STDOUT; sleep 600' > $SCRATCH/tool &
             until [ -s $SCRATCH/tool ]; do sleep 0.02; done
             hold work
           fi; report"#,
    );
    let running = project.start(&[]);
    project.held_at("work");
    (project, running)
}

fn nothing_is_left_and_it_resumes(project: &Project) {
    assert!(!project.is_alive("worker") && !project.is_alive("tool"));
    project.flow(&["resume"]).exits(0);
    assert_eq!(project.log(), ["a 1", "b 1", "b 2"]);
}

#[test]
fn ctrl_c_and_sigterm_end_workers_with_all_their_descendants() {
    in_parallel(["INT", "TERM"], |signal| {
        let (project, running) = at_work();
        running.end_with(signal).exits(130).says("orca-flow resume");
        nothing_is_left_and_it_resumes(&project);
    });
}

#[test]
fn stop_works_from_another_terminal_and_returns_once_all_has_ended() {
    let (project, running) = at_work();
    project.flow(&["stop"]).exits(0).says("Stopped");
    nothing_is_left_and_it_resumes(&project);
    running.finish().exits(130);
    project.flow(&["stop"]).exits(0).says("is not running");
}

#[test]
fn a_closed_terminal_leaves_workers_alive_for_resume() {
    let (project, running) = at_work();
    running.end_with("HUP");
    assert!(project.is_alive("worker"));
    project.release("work");
    project.flow(&["resume"]).exits(0);
    assert_eq!(project.log(), ["a 1", "b 1"]);
}

#[test]
fn a_second_run_or_resume_is_told_who_holds_the_worktree() {
    let (project, running) = at_work();
    let pid = running.child.id().to_string();
    project.run(&[]).exits(2).says("0001").says(&pid);
    project.flow(&["resume"]).exits(2).says(&pid);
    project.release("work");
    running.finish().exits(0);
}
