//! A FAIL verdict sends the run back, within a budget.

use crate::support::Project;

const REVIEW: (&str, &str) = ("review", "reads: ['code'], onFailGoto: 'code'");

fn code_and_review(top: &str, review: &str) -> Project {
    let project = Project::new();
    project.pipeline(top, &[("code", ""), REVIEW]);
    project.stub(&format!("if [ $STEP = code ]; then report; else {review}; fi"));
    project
}

#[test]
fn a_fix_round_names_its_number_and_the_failing_report() {
    let project = code_and_review("", "if [ $ATTEMPT = 1 ]; then fail; else pass; fi");
    project.run(&[]).exits(0);
    assert_eq!(project.log(), ["code 1", "review 1", "code 2", "review 2"]);
    let prompt = project.prompt("code", 2);
    assert!(
        prompt.contains("Fix round 1") && prompt.contains("review (.orca/artifacts/REVIEW.md)"),
        "{prompt}"
    );
    assert!(project.prompt("review", 1).contains("`VERDICT: PASS` or `VERDICT: FAIL`"));
}

#[test]
fn a_budget_of_one_allows_one_jump() {
    let project = code_and_review("maxRetries: 1", "fail");
    project.run(&[]).exits(1).says("after 1 fix round").says("orca-flow resume --retries 1");
    assert_eq!(project.log().len(), 4);
}

#[test]
fn a_steps_own_budget_wins() {
    let project = code_and_review("", "fail");
    project.pipeline(
        "maxRetries: 1",
        &[("code", ""), ("review", "onFailGoto: 'code', maxRetries: 3")],
    );
    project.run(&[]).exits(1);
    assert_eq!(project.log().len(), 8);
}

#[test]
fn only_a_fail_verdict_spends_a_round() {
    for review in ["true", "exit 1", "report 'no verdict'"] {
        let project = code_and_review("", review);
        project.run(&[]).exits(1);
        assert!(!project.log().contains(&"code 2".into()), "{review}");
    }
}

#[test]
fn a_jump_waits_for_a_live_sibling_and_passes_on_both_reports() {
    let project = Project::new();
    project.pipeline(
        "",
        &[("code", ""), REVIEW, ("audit", "onFailGoto: 'code', parallelWith: 'review'")],
    );
    project.stub(r#"case "$STEP $ATTEMPT" in "review 1") fail ;; "audit 1") hold audit; log audit done; fail ;; *) pass ;; esac"#);
    let live = project.start(&[]);
    live.says("review failed");
    project.release("audit");
    live.finish().exits(0);
    assert_eq!(project.log()[3..5], ["audit done", "code 2"]);
    assert!(
        ["REVIEW.md", "AUDIT.md"].iter().all(|report| project.prompt("code", 2).contains(report))
    );
}

#[test]
fn in_a_graph_only_the_target_and_what_depends_on_it_run_again() {
    let project =
        code_and_review("", "if [ $STEP = review -a $ATTEMPT = 1 ]; then fail; else pass; fi");
    project.pipeline(
        "",
        &[("code", ""), ("docs", "after: []"), ("review", "after: ['code'], onFailGoto: 'code'")],
    );
    project.run(&[]).exits(0);
    assert_eq!(project.sorted_log(), ["code 1", "code 2", "docs 1", "review 1", "review 2"]);
}

#[test]
fn from_at_a_review_keeps_its_fix_round_and_only_does_not() {
    let project = code_and_review("", "if [ $ATTEMPT = 1 ]; then fail; else pass; fi");
    project.write(".orca/artifacts/CODE.md", "x".repeat(300));
    project
        .run(&["--only", "review"])
        .exits(1)
        .says("code, which would fix it, is not part of this run");
    project.run(&["--from", "review"]).exits(0);
    assert_eq!(project.log(), ["review 1", "review 1", "code 1", "review 2"]);
}

#[test]
fn a_fix_round_that_changes_nothing_stops_the_loop() {
    let project = code_and_review("maxRetries: 9", "");
    project.stub("if [ $STEP = code ]; then ATTEMPT=same; report; else fail; fi");
    project.run(&[]).exits(1).says("the fix round changed neither the code nor its report");
    assert_eq!(project.log(), ["code 1", "review 1", "code 2"]);
}

#[test]
fn from_at_a_review_shows_it_the_earlier_runs_work() {
    let project = code_and_review("", "");
    project.stub(
        "if [ $STEP = code ]; then touch app.txt; else orca-flow diff --name-status > $SCRATCH/seen; fi; pass",
    );
    project.commit("Config").run(&[]).exits(0);
    for _ in 0..2 {
        project.run(&["--from", "review"]).exits(0).says("1 file changed");
        assert_eq!(project.read(project.root.join("seen")), "A\tapp.txt\n");
    }
    assert!(project.read(".orca/artifacts/changes.patch").contains("app.txt"));
    project.commit("By hand").run(&["--from", "review"]).exits(0);
    project.flow(&["diff"]).says("changed no code").says("git log");
}

#[test]
fn a_rewind_to_a_review_keeps_the_work_that_it_was_about_to_review() {
    let project = code_and_review("", "if [ $ATTEMPT = 1 ]; then fail; else pass; fi");
    project.run(&[]).exits(0);
    project.flow(&["rewind", "review"]).exits(0).says("Run review again");
    project.flow(&["resume"]).exits(0);
    assert_eq!(project.log()[4..], ["review 3"]);
    assert!(project.read(".orca/artifacts/CODE.md").contains("attempt 1"));
}

#[test]
fn a_rewind_to_a_fix_round_makes_that_round_again() {
    let project = code_and_review("", "if [ $ATTEMPT = 1 ]; then fail; else pass; fi");
    project.run(&[]).exits(0);
    project.flow(&["rewind", "code", "--attempt", "2"]).exits(0);
    project.flow(&["resume"]).exits(0);
    assert!(project.prompt("code", 3).contains("Fix round 1"));
}
