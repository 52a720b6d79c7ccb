//! What runs when: lists, parallel groups, graphs, and the flags that pick steps.

use crate::support::Project;

#[test]
fn the_built_in_sdlc_completes_with_one_failed_review() {
    let project = Project::new();
    project.stub(r#"if [ "$STEP $ATTEMPT" = "code-review 1" ]; then fail; else pass; fi"#);
    project.run(&["--agent", "*=stub"]).exits(0).says("9 of 9 steps passed");
    let again: Vec<_> =
        project.sorted_log().into_iter().filter(|line| line.ends_with('2')).collect();
    assert_eq!(again, ["code-review 2", "coding 2", "security-review 2"]);
    assert!(!project.prompt("planning", 1).contains("BRAINSTORM.md"));
}

#[test]
fn a_parallel_pair_overlaps_and_the_next_step_waits_for_both() {
    let project = Project::new();
    project.pipeline("", &[("a", ""), ("b", "parallelWith: 'a'"), ("join", "reads: ['a', 'b']")]);
    project.stub("case $STEP in a) hold a ;; b) await at-a; : > $SCRATCH/go-a ;; esac; report; log $STEP done");
    project.run(&[]).exits(0);
    assert_eq!(project.log()[4..], ["join 1", "join done"]);
    assert!(
        project.prompt("join", 1).contains("a (.orca/artifacts/A.md), b (.orca/artifacts/B.md)")
    );
}

#[test]
fn with_after_a_step_starts_while_an_earlier_one_still_works() {
    let project = Project::new();
    let steps = [("slow", ""), ("quick", "after: []"), ("next", "after: ['quick']"), ("last", "")];
    project
        .pipeline("", &steps)
        .stub("case $STEP in slow) hold slow ;; next) : > $SCRATCH/go-slow ;; esac; report");
    project.run(&[]).exits(0);
    assert_eq!(project.log().last().unwrap(), "last 1");
}

#[test]
fn a_failure_lets_its_sibling_finish_and_starts_nothing_more() {
    let project = Project::new();
    project
        .pipeline("", &[("a", "run: 'exit 1'"), ("b", "parallelWith: 'a'"), ("c", "")])
        .stub("hold b; report");
    let live = project.start(&[]);
    live.says("a failed");
    project.release("b");
    live.finish().exits(1).says("b passed");
    assert_eq!(project.log(), ["b 1"]);
}

#[test]
fn from_and_only_keep_the_earlier_artifacts_in_the_reads() {
    let project = Project::new();
    project.pipeline("", &[("a", ""), ("b", "reads: ['a']"), ("c", "")]).stub("report");
    project.run(&["--only", "a"]).exits(0);
    project.run(&["--from", "b"]).exits(0);
    assert_eq!(project.log(), ["a 1", "b 1", "c 1"]);
    assert!(project.prompt("b", 1).contains("Use a (.orca/artifacts/A.md)."));
    assert_eq!(project.status()["steps"][0]["status"], "succeeded");
}

#[test]
fn a_disabled_producer_is_read_only_if_a_person_left_its_file() {
    let project = Project::new();
    project.pipeline("", &[("grill", "enabled: false"), ("b", "reads: ['grill']")]).stub("report");
    project.run(&[]).exits(0);
    assert!(project.prompt("b", 1).contains("Use no earlier input."));
    project.write(".orca/artifacts/GRILL.md", "my notes").run(&[]).exits(0);
    assert!(project.prompt("b", 1).contains("Use grill (.orca/artifacts/GRILL.md)."));
}

#[test]
fn grill_me_turns_the_interview_on_and_only_it_may_ask() {
    let project = Project::new();
    project.pipeline("", &[("grill", "enabled: false"), ("b", "")]).stub("report");
    project.run(&["--grill-me"]).exits(0);
    assert!(project.prompt("grill", 1).contains("one question at a time"));
    assert!(project.prompt("b", 1).contains("ask nothing"));
}
