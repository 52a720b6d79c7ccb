//! Commands from another terminal, when the coordinator or another caller does not respond.

use std::io::Write;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use orca_flow::runner::control::Request;
use orca_flow::workspace::{RunDir, Workspace};

use crate::support::{BIN, Project, Running, eventually};

/// Starts a run whose only worker waits at `work`.
fn at_work() -> (Project, Running, RunDir) {
    let project = Project::new();
    let running = project.pipeline("", &[("a", "")]).stub("hold work; report").start(&[]);
    project.held_at("work");
    let run = Workspace::discover(&project.dir, ".orca/artifacts").unwrap().current_run().unwrap();
    (project, running, run)
}

#[test]
fn a_request_to_a_suspended_coordinator_times_out_and_is_never_obeyed() {
    let (project, running, run) = at_work();
    running.signal("STOP");
    let state = || {
        project
            .command("ps")
            .args(["-o", "stat=", "-p"])
            .arg(running.child.id().to_string())
            .output()
    };
    eventually("it is suspended", || state().unwrap().stdout.contains(&b'T'));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    assert!(runtime.block_on(Request::Stop.send_within(&run, Duration::from_secs(1))).is_none());
    running.signal("CONT");
    // The coordinator has read the first request when it replies to a later one.
    project.flow(&["approve"]).exits(2).says("no step of run");
    project.release("work");
    running.finish().exits(0);
}

#[test]
fn a_silent_caller_does_not_block_other_callers() {
    let (project, running, run) = at_work();
    let mut silent = UnixStream::connect(project.read(run.path.join("coordinator"))).unwrap();
    silent.write_all(b"\"Caller\"\n").unwrap();
    let stop = project.spawn(project.command(BIN).arg("stop"));
    stop.finish().exits(0).says("Stopped");
    running.finish().exits(130);
}
