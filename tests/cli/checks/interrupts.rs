//! No tool and no test command outlives an interrupted check.

use super::CONTRACT;
use crate::support::{BIN, Keyboard, Project, eventually};

const HOLD: &str = "echo $$ > $SCRATCH/child; hold child";

fn press_ctrl_c_during(project: &Project, args: &[&str]) {
    let mut command = project.command(BIN);
    command.args(args);
    let mut keyboard = Keyboard::run(command);
    project.held_at("child");
    keyboard.types("\x03");
    keyboard.finish();
    eventually("the child has ended", || !project.is_alive("child"));
}

fn with_endless_test() -> Project {
    let project = Project::greeter();
    project.scripted("endless", HOLD).write("tests/name.sh", "endless");
    project.write("../contract.md", CONTRACT);
    project
}

#[test]
fn ctrl_c_ends_a_tool_that_ignores_signals() {
    let project = Project::greeter();
    project.scripted("gh", &format!("trap '' INT HUP TERM; {HOLD}"));
    press_ctrl_c_during(&project, &["issue", "show", "1"]);
}

#[test]
fn a_tool_ends_when_only_orca_flow_is_killed() {
    let project = Project::greeter();
    project.scripted("gh", HOLD);
    let running = project.spawn(project.command(BIN).args(["issue", "show", "1"]));
    project.held_at("child");
    running.end_with("KILL");
    eventually("gh has ended", || !project.is_alive("child"));
}

#[test]
fn ctrl_c_ends_a_test_command() {
    let project = with_endless_test();
    project.flow(&["check", "contract", "../contract.md"]).exits(0);
    press_ctrl_c_during(&project, &["check", "red"]);
}

#[test]
fn stop_ends_a_test_command() {
    let project = with_endless_test();
    let run = "run: 'orca-flow check contract ../contract.md && orca-flow check red'";
    let running = project.pipeline("", &[("red", run)]).commit("Add the test").start(&[]);
    project.held_at("child");
    project.flow(&["stop"]).exits(0);
    assert!(!project.is_alive("child"));
    running.finish().exits(130);
}
