//! Every way in which a run ends early, and what is left in Orca afterwards.

use super::{INTERACTIVE, OrcaProject};
use crate::support::in_parallel;

/// Two steps. The first holds in its first attempt, and the second has a tab open ahead.
fn two_steps(fields: &str) -> OrcaProject {
    let project = OrcaProject::new(r#"[ "$STEP $ATTEMPT" = "work 1" ] && hold work; finish"#);
    project.pipeline("", &[("work", fields), ("next", INTERACTIVE)]);
    project
}

fn at_work(project: &OrcaProject) {
    project.held_at("work");
    project.tab("next");
}

#[test]
fn the_hard_cap_pauses_the_run_and_a_resume_rejoins_the_worker() {
    let project = two_steps(&format!("{INTERACTIVE} hardTimeoutMs: 500"));
    project.run(&[]).exits(3).says("still running").says("orca-flow resume");
    project.orca.wait_for("only the worker's tab", |now| {
        now.tabs.iter().all(|tab| tab.open == (tab.title == "work")).then_some(())
    });
    project.release("work");
    project.orca.wait_for("its report", |now| {
        now.tasks.iter().any(|t| t["status"] == "completed").then_some(())
    });
    project.pipeline("", &[("work", INTERACTIVE), ("next", INTERACTIVE)]);
    project.flow(&["resume", "--reload"]).exits(0);
    assert_eq!(project.log(), ["work 1", "next 1"]);
    project.wait_until_tabs_close();
}

#[test]
fn ctrl_c_ends_the_workers_and_closes_every_tab() {
    in_parallel([INTERACTIVE, "agent: 'claude', headless: true"], |fields| {
        let project = two_steps(fields);
        let flow =
            project.orca.start_flow(&project.dir, &["--no-open-status", "--worktree", ".", "Go"]);
        at_work(&project);
        project.orca.type_into(&flow, "\x03");
        project.orca.wait_for_text("orca-flow resume");
        assert!(
            !project.is_alive("pid-work") && !project.orca.tab(&flow).screen.contains("warning")
        );
        project.wait_until_tabs_close();
        project.flow(&["stop"]).exits(0);
        project.resume().finish().exits(0);
        assert_eq!(project.log(), ["work 1", "work 2", "next 1"]);
    });
}

#[test]
fn stop_ends_the_workers_with_or_without_a_coordinator() {
    in_parallel([false, true], |killed| {
        let project = two_steps(INTERACTIVE);
        let mut running = project.start(&[]);
        at_work(&project);
        if killed {
            running.child.kill().unwrap();
        }
        project.flow(&["stop"]).exits(0);
        assert_eq!(running.finish().code, Some(130).filter(|_| !killed));
        assert!(!project.is_alive("pid-work"));
        project.wait_until_tabs_close();
    });
}

#[test]
fn a_closed_terminal_leaves_the_worker_for_a_resume() {
    let project = two_steps(INTERACTIVE);
    let flow =
        project.orca.start_flow(&project.dir, &["--no-open-status", "--worktree", ".", "Go"]);
    at_work(&project);
    let control_terminal = project.tab("orca-flow");
    project.orca.close_tab(&flow);
    project.orca.finish(&control_terminal.handle);
    crate::support::eventually("the run has no coordinator", || {
        project.status()["overall"] != "running"
    });
    let running = project.resume();
    project.orca.wait_for_calls("run-use", 1);
    project.release("work");
    running.finish().exits(0);
    assert_eq!(project.log(), ["work 1", "next 1"]);
    project.wait_until_tabs_close();
}

#[test]
fn a_failure_and_a_gate_close_the_tabs_that_were_opened_ahead() {
    in_parallel([("pass; tell failed", 1), ("finish", 3)], |(script, status)| {
        let project = OrcaProject::new(script);
        project
            .pipeline("", &[("work", &format!("{INTERACTIVE} gate: true")), ("next", INTERACTIVE)]);
        project.run(&["--manual"]).exits(status);
        assert!(project.titles().contains(&"next".into()));
        assert!(project.orca.snapshot().tasks.iter().all(|task| task["status"] != "ready"));
        project.wait_until_tabs_close();
    });
}

#[test]
fn a_resume_without_orca_ends_the_worker_that_it_could_not_hear() {
    let project = two_steps(INTERACTIVE);
    let running = project.start(&[]);
    at_work(&project);
    running.end_with("KILL");
    project.orca.go_down();
    project.flow(&["resume"]).exits(2).says("--runtime local");
    project.flow(&["resume", "--runtime", "local"]).exits(0);
    assert_eq!(project.log(), ["work 1", "work 2", "next 1"]);
    project.wait_until_tabs_close();
}

#[test]
fn a_resume_without_orca_gives_no_work_to_the_launcher_in_a_tab() {
    let project = two_steps("agent: 'claude'");
    let running = project.start(&[]);
    at_work(&project);
    running.end_with("KILL");
    let mut resume = project.command(crate::support::BIN);
    let running = project.spawn(resume.args(["resume", "--runtime", "local"]));
    running.says("Resuming run 0001");
    project.release("work");
    running.finish().exits(0);
    assert_eq!(project.log(), ["work 1", "next 1"]);
}
