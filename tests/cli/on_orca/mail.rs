//! Workers' questions and other mail.

use super::{INTERACTIVE, OrcaProject};
use crate::support::{OrcaSettings, in_parallel};

const ASK: &str = r#"log "$(orca orchestration ask --question 'Which colour?' --options red,blue --json | grep -o '"answer": *"[^".]*')"; finish"#;

fn heard(project: &OrcaProject, words: &str) -> bool {
    project.log().iter().any(|line| line.contains(words))
}

#[test]
fn in_auto_run_a_question_is_shown_and_answered_at_once() {
    let project = OrcaProject::one_step("", ASK);
    project.run(&[]).exits(0).says("Which colour?");
    assert!(heard(&project, "Nobody is here to answer"), "{:?}", project.log());
}

#[test]
fn a_question_is_answered_from_another_terminal_on_both_generations_of_orca() {
    in_parallel([false, true], |later| {
        let project = OrcaProject::with(OrcaSettings { later, ..OrcaSettings::default() }, ASK);
        project.pipeline("", &[("work", INTERACTIVE)]);
        let running = project.start(&["--manual"]);
        running.says("red | blue").says("orca-flow answer");
        project.flow(&["answer", "--", "--teal", "$(really)"]).exits(0);
        running.finish().exits(0);
        assert!(heard(&project, "--teal $(really)"), "{:?}", project.log());
    });
}

#[test]
fn a_question_is_answered_at_the_keyboard() {
    let project = OrcaProject::one_step("", ASK);
    let flow = project
        .orca
        .start_flow(&project.dir, &["--manual", "--no-open-status", "--worktree", ".", "Go"]);
    project.orca.wait_for_text("Your answer:");
    project.orca.type_into(&flow, "blue\r");
    project.orca.finish(&flow).exits(0);
    assert!(heard(&project, "blue"), "{:?}", project.log());
}

#[test]
fn a_question_outlives_its_coordinator() {
    let project = OrcaProject::one_step("", ASK);
    let running = project.start(&["--manual"]);
    running.says("Which colour?");
    running.end_with("KILL");
    project.flow(&["answer", "green"]).exits(0);
    project.resume().finish().exits(0);
    assert!(heard(&project, "green"), "{:?}", project.log());
}

#[test]
fn the_answer_to_mail_that_nobody_waits_on_is_typed_into_its_resting_sender() {
    in_parallel(["escalation", "decision_gate"], |kind| {
        let project = OrcaProject::one_step(
            "",
            &format!("send {kind} --subject 'Drop the table?'; listen; finish"),
        );
        let running = project.start(&["--manual"]);
        running.says("Drop the table?");
        project.flow(&["answer", "Keep it"]).exits(0);
        running.finish().exits(0);
        assert_eq!(project.typed(), ["[orca-flow] The answer to \"Drop the table?\": Keep it"]);
        assert_eq!(project.orca.calls_of("reply")[0].flags["body"], "Keep it");
    });
}

#[test]
fn merge_ready_is_shown_and_answerable_and_holds_nothing_up() {
    let script = "send heartbeat --subject alive; send merge_ready --subject 'Branch is green'; hold sent; finish";
    let project = OrcaProject::one_step("", script);
    let running = project.start(&[]);
    running.says("Branch is green");
    project.flow(&["answer", "Thanks"]).exits(0);
    project.orca.wait_for_calls("reply", 1);
    project.release("sent");
    running.finish().exits(0).never_says("alive");
    let unanswered =
        OrcaProject::one_step("", "send merge_ready --subject 'Branch is green'; finish");
    unanswered.run(&["--manual"]).exits(0).says("Branch is green");
}
