//! An Orca that restarts, is busy, hangs or loses its replies, and tabs that a person closes.

use super::{INTERACTIVE, OrcaProject};
use crate::support::{Fault, OrcaSettings, Running, in_parallel};

const ONCE_EACH: [&str; 2] = ["work 1", "next 1"];

fn two_steps(settings: OrcaSettings, script: &str) -> OrcaProject {
    let project = OrcaProject::with(settings, script);
    project.pipeline("", &[("work", INTERACTIVE), ("next", INTERACTIVE)]);
    project
}

/// A run whose first worker holds before it does `then`.
fn held(then: &str) -> (OrcaProject, Running) {
    let script =
        format!(r#"if [ "$STEP $ATTEMPT" = "work 1" ]; then hold work; {then}; else finish; fi"#);
    let project = two_steps(OrcaSettings::default(), &script);
    let running = project.start(&[]);
    project.held_at("work");
    project.orca.wait_for_calls("check", 1);
    (project, running)
}

fn close(project: &OrcaProject, title: &str) {
    let tab = project
        .orca
        .wait_for_tab(title, |tab| tab.title == title && tab.screen.contains("[orca-flow]"));
    project.orca.close_tab(&tab.handle);
    project.orca.finish(&tab.handle);
}

#[test]
fn a_run_outlives_a_restart_of_orca_even_without_its_control_terminal() {
    let (project, running) = held("finish");
    close(&project, "orca-flow");
    project.orca.go_down();
    running.says("workers go on");
    project.orca.come_back();
    project.release("work");
    running.finish().exits(0);
    assert_eq!(project.log(), ONCE_EACH);
    assert_eq!(project.orca.calls_of("run-create").len(), 1);
    project.wait_until_tabs_close();
}

#[test]
fn a_report_that_was_sent_while_orca_was_down_is_made_up_for_by_the_artifact() {
    let project = OrcaProject::one_step("nudgeTimeoutMs: 1000", "hold work; finish; hold sent");
    let running = project.start(&[]);
    project.held_at("work");
    project.orca.go_down();
    project.release("work");
    project.held_at("sent");
    project.orca.come_back();
    running.finish().exits(0);
    assert_eq!(project.log(), ["work 1"]);
}

#[test]
fn a_workers_tab_that_is_closed_by_hand_is_a_crash_even_if_its_agent_exits_cleanly() {
    let (project, running) = held("trap 'exit 0' HUP; pass; hold draft");
    project.release("work");
    project.held_at("draft");
    project.orca.close_tab(&project.tab("work").handle);
    running.finish().exits(0).says("its terminal was closed").never_says("exited unexpectedly");
    assert_eq!(project.log(), ["work 1", "work 2", "next 1"]);
    project.wait_until_tabs_close();
}

#[test]
fn closing_a_spare_tab_or_the_anchor_costs_nothing() {
    let (project, running) = held("finish");
    close(&project, "next");
    close(&project, "orca-flow");
    project.release("work");
    running.finish().exits(0);
    assert_eq!(project.log(), ONCE_EACH);
    project.wait_until_tabs_close();
}

#[test]
fn a_run_that_another_terminal_takes_is_taken_back() {
    let (project, running) = held("finish");
    let run = format!("--id={}", project.orca.calls_of("check")[0].flags["run"]);
    let other = project.orca.open_tab(&project.dir, ":");
    project.orca.cli(Some(&other), &["orchestration", "run-use", &run]).exits(0);
    project.release("work");
    running.finish().exits(0);
    assert_eq!(project.log(), ONCE_EACH);
    project.wait_until_tabs_close();
}

#[test]
fn busy_waits_and_failing_closes_change_nothing() {
    let project = two_steps(OrcaSettings::default(), "finish");
    project.orca.inject("check", Fault::Error("runtime_busy".into()), 3);
    project.orca.inject("terminal wait", Fault::Error("runtime_busy".into()), 1);
    for command in ["terminal close", "task-update", "worktree set"] {
        project.orca.inject(command, Fault::Error("runtime_error".into()), 99);
    }
    project.run(&[]).exits(0);
    assert_eq!(project.log(), ONCE_EACH);
    project.wait_until_tabs_close();
}

#[test]
fn lost_replies_double_nothing_on_either_generation_of_orca() {
    in_parallel([false, true], |later| {
        let project = two_steps(OrcaSettings { later, ..OrcaSettings::default() }, "finish");
        for command in ["terminal create", "run-create", "task-create", "dispatch", "check"] {
            project.orca.inject(command, Fault::LostReply, 2);
        }
        project.run(&[]).exits(0);
        assert_eq!(project.log(), ONCE_EACH);
        assert_eq!(project.orca.snapshot().tasks.len(), 2);
        project.wait_until_tabs_close();
    });
}

#[test]
fn hung_calls_hold_up_neither_the_result_nor_the_end() {
    let project = OrcaProject::one_step("nudgeTimeoutMs: 1000", "hold work; pass; tell failed");
    ["check", "worktree set", "terminal close"]
        .iter()
        .for_each(|command| project.orca.inject(command, Fault::Hang, 9));
    project.release("work");
    project.run(&[]).exits(1).says("reported failure");
    project.wait_until_tabs_close();
}

#[test]
fn an_interrupt_gets_through_a_hung_call() {
    let project = OrcaProject::one_step("", "finish");
    project.orca.inject("dispatch", Fault::Hang, 1);
    let running = project.start(&[]);
    project.orca.wait_for_calls("dispatch", 1);
    running.end_with("INT").exits(130);
    assert_eq!(project.log(), [""; 0]);
    project.wait_until_tabs_close();
}

#[test]
fn a_tab_is_requested_again_if_orca_misses_the_worktree_for_a_moment() {
    let project = OrcaProject::one_step("", "finish");
    project.orca.inject("terminal create", Fault::Error("selector_not_found".into()), 2);
    project.run(&[]).exits(0);
    assert_eq!(project.log().len(), 1);
}

#[test]
fn an_orca_that_opens_no_tabs_pauses_the_run() {
    let project = OrcaProject::one_step("", "finish");
    project.orca.inject("terminal create", Fault::Error("runtime_error".into()), 99);
    project.run(&[]).exits(3).says("terminal create").says("orca-flow resume");
    project.flow(&["resume", "--runtime", "local"]).exits(0);
}
