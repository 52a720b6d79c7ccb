//! A reader of stdout that does not read delays neither the run nor its files.

use std::process::Stdio;

use serde_json::Value;

use crate::support::{Project, Ran, eventually};

#[test]
fn a_run_ends_while_stdout_is_full_and_no_event_is_lost() {
    let project = Project::new();
    // The first event holds the objective, which is larger than a pipe's buffer.
    project.write("objective.md", "Build it. ".repeat(20_000));
    project.pipeline("", &[("a", "run: 'seq 5000'"), ("b", "run: 'seq 5000'")]);
    let mut command = project.command(crate::support::BIN);
    command.args(["--runtime", "local", "--worktree", ".", "--json"]);
    command.args(["--objective-file", "objective.md"]);
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();

    eventually("the final files are written", || {
        project.path(".orca/artifacts/DECISIONS.md").exists()
    });
    assert!(project.read(".orca/artifacts/status.js").contains(r#""overall":"succeeded""#));

    let ran = Ran::from(child.wait_with_output().unwrap()).exits(0);
    let events = ran.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let mut names: Vec<_> = events.map(|event| event["event"].clone()).collect();
    names.retain(|name| name != "activity");
    let step = ["step-started", "attempt-started", "attempt-ended", "step-ended"];
    assert_eq!(names, [&["run-started"][..], &step, &step, &["run-ended"]].concat());
}
