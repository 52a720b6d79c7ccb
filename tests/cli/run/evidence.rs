//! A step has succeeded when the evidence is on the disk, and only then.

use crate::support::Project;

fn one_step(fields: &str, script: &str) -> Project {
    let project = Project::new();
    project.pipeline("", &[("a", fields)]).stub(script);
    project
}

#[test]
fn a_claim_without_an_artifact_is_nudged_twice_and_fails() {
    let project = one_step("", "echo All done, with great success.");
    project.run(&[]).exits(1).says("A.md is missing after 2 nudges");
    assert_eq!(project.log(), ["a 1", "a 1 nudged", "a 1 nudged"]);
}

#[test]
fn with_nudges_off_a_missing_artifact_still_fails() {
    let project = one_step("nudgeRetries: 0", "true");
    project.run(&[]).exits(1).says("A.md is missing");
    assert_eq!(project.log(), ["a 1"]);
}

#[test]
fn a_nudge_that_brings_the_artifact_saves_the_step() {
    let project = one_step("", "if nudged; then report; else echo tiny > $OUT; fi");
    project.run(&[]).exits(0).says("artifact recovered via nudge (1 sent)");
    assert!(project.prompt("a", 1).contains("[orca-flow] .orca/artifacts/A.md has only 5 bytes"));
}

#[test]
fn the_last_runs_artifact_is_not_this_attempts() {
    let project = one_step("", "pass");
    project.run(&[]).exits(0);
    project.stub(r#"touch -c "$OUT""#);
    project.run(&["--only", "a"]).exits(1).says("A.md is missing");
    project.run(&["--new"]).exits(1).says("A.md is missing");
}

#[test]
fn a_report_that_ends_in_fail_is_no_success_even_from_a_step_that_does_not_judge() {
    one_step("", "fail").run(&[]).exits(1).says("A.md says FAIL");
    one_step("", "report '**Result: FAIL**'").run(&[]).exits(1);
    one_step("", "report 'The review said:' '> VERDICT: FAIL'").run(&[]).exits(0);
}

#[test]
fn a_judge_without_a_verdict_gets_one_nudge_at_least_and_stops_as_unknown() {
    let project = one_step("verdict: true, nudgeRetries: 0", "report 'Looks fine to me.'");
    project.run(&[]).exits(1).says("A.md has no VERDICT line after 1 nudge");
    assert_eq!(project.status()["overall"], "unknown");
}

#[test]
fn an_explicit_verdict_waives_the_size_in_any_encoding() {
    one_step("verdict: true", "echo '**Verdict:** pass' > $OUT").run(&[]).exits(0);
    let utf16 = r"printf '\377\376V\0E\0R\0D\0I\0C\0T\0:\0F\0A\0I\0L\0' > $OUT";
    one_step("verdict: true", utf16).run(&[]).exits(1).says("says FAIL");
}

#[test]
fn a_crash_is_tried_again_and_its_artifact_does_not_count() {
    let project = one_step("", "pass; echo out of memory >&2; exit 7");
    project.run(&[]).exits(1).says("crashed 3 times").says("status 7: out of memory");
    assert_eq!(project.log(), ["a 1", "a 2", "a 3"]);
}

#[test]
fn a_reviewer_who_edits_is_void_and_runs_once_more() {
    let script = "[ $ATTEMPT = 1 ] && echo fixed >> README.md; echo x > notes.txt; pass";
    let project = one_step("verdict: true, readOnly: true", script);
    project.run(&[]).exits(0).says("it is read-only, but changed README.md");
    assert_eq!(project.log(), ["a 1", "a 2"]);
}

#[test]
fn a_reviewer_who_edits_twice_fails_even_if_it_commits() {
    let project =
        one_step("readOnly: true", "echo $ATTEMPT >> README.md; git commit -qam edit; pass");
    project.run(&[]).exits(1).says("changed README.md");
    assert_eq!(project.log(), ["a 1", "a 2"]);
}

#[test]
fn files_that_a_reviewer_adds_are_only_reported() {
    one_step("readOnly: true", "echo x > notes.txt; pass")
        .run(&[])
        .exits(0)
        .says("added notes.txt");
}

#[test]
fn a_reviewer_beside_a_writer_works_on_a_snapshot() {
    let project = Project::new();
    project.pipeline("", &[("write", ""), ("review", "readOnly: true, parallelWith: 'write'")]).stub(
        "if [ $STEP = write ]; then await at-review; echo new > README.md; : > $SCRATCH/go-review; report
         else hold review; report \"$(cat README.md)\"; fi",
    );
    project.run(&[]).exits(0);
    assert!(project.read(".orca/artifacts/REVIEW.md").contains("# A project"));
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 1);
}

#[test]
fn a_silent_worker_is_warned_about_once_and_stopped_at_its_cap() {
    let project =
        one_step("timeoutMs: 100, hardTimeoutMs: 2500", "echo $$ > $SCRATCH/pid; hold forever");
    let ran = project.run(&[]).exits(1).says("stopped at its hard cap");
    assert_eq!(ran.output().matches("has been silent").count(), 1, "{}", ran.output());
    assert!(!project.is_alive("pid"));
}

#[test]
fn nothing_that_a_worker_started_outlives_its_step() {
    let project = one_step("", "(sleep 600 & echo $! > $SCRATCH/pid); report");
    project.run(&[]).exits(0);
    assert!(!project.is_alive("pid"));
}

#[test]
fn on_a_snapshot_an_install_may_rewrite_the_lock_file_and_nothing_else() {
    for (file, status) in [("package-lock.json", 0), ("README.md", 1)] {
        let project = Project::new();
        project
            .pipeline("", &[("write", ""), ("review", "readOnly: true, parallelWith: 'write'")])
            .stub(&format!("[ $STEP = review ] && echo new > {file}; report"));
        project.write("package-lock.json", "old").run(&[]).exits(status);
        assert_eq!(project.read("package-lock.json"), "old");
    }
}
