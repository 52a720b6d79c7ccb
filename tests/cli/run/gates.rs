//! Only a person's explicit yes passes a gate, and an interview gets their terminal.

use std::process::Stdio;

use crate::support::{Keyboard, Project};

fn gated(top: &str) -> Project {
    let project = Project::new();
    project.pipeline(top, &[("plan", "gate: true"), ("code", "")]).stub("report");
    project
}

#[test]
fn in_auto_run_there_is_no_gate() {
    gated("").run(&[]).exits(0).never_says("Approve");
}

#[test]
fn with_nobody_to_ask_a_gate_pauses_until_approve_and_resume() {
    let project = gated("");
    project.run(&["--manual"]).exits(3).says("orca-flow approve plan");
    project.flow(&["resume"]).exits(3);
    project.flow(&["approve", "code"]).exits(2).says("these are: plan");
    project.flow(&["approve", "plan"]).exits(0).says("orca-flow resume");
    project.flow(&["resume"]).exits(0);
    assert_eq!(project.log(), ["plan 1", "code 1"]);
}

#[test]
fn a_piped_answer_passes_only_if_it_is_a_yes() {
    for (answer, status) in [("YES\n", 0), ("y", 0), ("n\n", 1), ("maybe\n", 3), ("\n", 3)] {
        gated("autoRun: false").run_answering(&[], answer).exits(status);
    }
}

#[test]
fn a_rejection_with_words_revises_the_step_and_asks_again() {
    let project = gated("autoRun: false");
    project.run(&[]).exits(3);
    project.flow(&["reject", "plan", "- use $(Postgres), not {out}"]).exits(0);
    project.flow(&["resume"]).exits(3);
    assert_eq!(project.log(), ["plan 1", "plan 2"]);
    assert!(project.prompt("plan", 2).contains("\n- use $(Postgres), not {out}\n"));
}

#[test]
fn after_a_plain_rejection_resume_returns_to_the_gate() {
    let project = gated("autoRun: false");
    project.run_answering(&[], "no\n").exits(1).says("rejected at its gate");
    project.flow(&["resume"]).exits(3);
    assert_eq!(project.log(), ["plan 1"]);
}

#[test]
fn at_a_terminal_a_gate_takes_the_keyboard_or_another_terminals_word() {
    let project = gated("");
    project.pipeline("autoRun: false", &[("plan", "gate: true"), ("code", "gate: true")]);
    let mut terminal = Keyboard::run(project.run_command(&["--no-open-status"]));
    terminal.shows("PLAN.md").shows("revise:").types("huh\r").types("y\r").shows("CODE.md");
    project.flow(&["approve"]).exits(0).says("Approved code");
    terminal.finish().exits(0);
}

#[test]
fn a_gate_that_times_out_pauses_the_run() {
    let project = gated("autoRun: false, defaults: { gateTimeoutMs: 200 }");
    Keyboard::run(project.run_command(&["--no-open-status"])).finish().exits(3);
    assert_eq!(project.log(), ["plan 1"]);
}

#[test]
fn a_worker_cannot_approve_its_own_run() {
    let project = gated("");
    let steps =
        [("plan", "gate: true"), ("sly", "run: 'orca-flow approve plan', parallelWith: 'plan'")];
    project.pipeline("autoRun: false", &steps);
    project
        .spawn(project.run_command(&[]).stdin(Stdio::null()))
        .finish()
        .exits(1)
        .says("a gate is for a person");
}

#[test]
fn an_interview_gets_the_users_terminal() {
    let project = Project::new();
    project.pipeline("autoRun: false", &[("ask", "agent: 'claude', interactive: true")]);
    project.scripted("claude", r#"printf 'Which database? '; read answer; report "$answer""#);
    project.run(&[]).exits(2).says("ask is an interview, which needs a terminal");
    let mut terminal = Keyboard::run(project.run_command(&["--no-open-status"]));
    terminal.shows("Which database?").types("Postgres\r");
    terminal.finish().exits(0);
    assert!(project.read(".orca/artifacts/ASK.md").contains("Postgres"));
}

#[test]
fn words_from_a_gate_reach_the_coder_even_if_another_judge_fails_meanwhile() {
    let project = Project::new();
    let review = ("review", "gate: true, onFailGoto: 'code'");
    let audit = ("audit", "onFailGoto: 'code', parallelWith: 'review'");
    project.pipeline("autoRun: false", &[("code", ""), review, audit]);
    project.stub("if [ $STEP$ATTEMPT = audit1 ]; then hold audit; fail; else pass; fi");
    let live = project.start(&[]);
    live.says("Approve");
    project.flow(&["reject", "review", "Use Postgres"]).exits(0);
    project.release("audit");
    live.finish().exits(3);
    let prompt = project.prompt("code", 2);
    assert!(prompt.contains("Use Postgres") && prompt.contains("AUDIT.md"), "{prompt}");
}
