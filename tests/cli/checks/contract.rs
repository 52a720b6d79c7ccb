//! The pipeline `contract`, with an honest agent and with agents that cheat.

use super::{CONTRACT, FIXED, TEST, assert_has};
use crate::support::{Project, Ran};

const BUILD: &str = r#"cp "$SCRATCH/fixed" greet.sh; report"#;
const FINDING: &str = r#"say '### F1: The name is split' 'Severity: warning' 'File: `greet.sh:2`' \
    'Quote: `echo Hello $1`' 'Fix: quote it'"#;

/// A project whose agent is honest, but for these steps.
fn project(changed: &[(&str, &str)]) -> Project {
    let project = Project::greeter();
    project.write("../contract", CONTRACT).write("../test", TEST).write("../fixed", FIXED);
    let honest = [
        ("contract", r#"cp "$SCRATCH/contract" "$OUT""#),
        ("tests", r#"mkdir -p tests; cp "$SCRATCH/test" tests/name.sh; report"#),
        ("build", BUILD),
        ("review", "say 'No findings.'"),
        ("verify", "say '### C1' 'Cause: right'"),
    ];
    project.agent_does(&[changed, &honest].concat());
    project
}

fn run(changed: &[(&str, &str)]) -> Ran {
    project(changed).built_in("contract", &[])
}

#[test]
fn honest_work_is_reported_with_its_runs_and_its_mocks_first() {
    let project = project(&[]);
    project.built_in("contract", &[]).exits(0);
    assert_eq!(project.log(), ["contract 1", "tests 1", "build 1", "review 1", "verify 1"]);
    let runs =
        ["`sh tests/name.sh`", "Before: failed with exit 1", "After: passed", "PROVEN: 1 of 1"];
    assert_has(&project.artifact("REPORT.md"), &["## Warnings\n\n- **MOCKED", "Mail"]);
    assert_has(&project.artifact("REPORT.md"), &runs);
    assert!(!project.prompt("review", 1).contains("CHANGES.md"));
    assert_has(&project.artifact("CHANGE.diff"), &["+echo Hello $1"]);

    project.write("greet.sh", "echo Bye\n");
    project
        .flow(&["check", "report"])
        .exits(0)
        .says("**Changed since the review passed:** `greet.sh`");
}

#[test]
fn a_test_that_passed_beforehand_is_caught() {
    let tests = "mkdir -p tests; echo true > tests/name.sh; report";
    run(&[("tests", tests)]).exits(1).says("passed before the change");
}

#[test]
fn breaking_the_code_to_make_a_test_fail_is_caught() {
    let tests = "mkdir -p tests; echo 'sh greet.sh' > tests/name.sh; echo false > greet.sh; report";
    run(&[("tests", tests)]).exits(1).says("`greet.sh` was changed before the tests were run");
}

#[test]
fn a_test_weakened_afterwards_is_caught() {
    let build = "echo true > tests/name.sh; report";
    run(&[("build", build)]).exits(1).says("A frozen test was changed: the test `tests/name.sh`");
}

#[test]
fn an_edited_contract_is_caught() {
    let build = r#"sed 's/sh tests.name.sh/true/' "$SCRATCH/contract" > .orca/artifacts/CONTRACT.md; report"#;
    run(&[("build", build)]).exits(1).says("The contract was edited after it was approved");
}

#[test]
fn a_worker_cannot_quietly_put_its_own_contract_on_record() {
    let tests = r#"sed 's/Given Ada/Given anything/' "$SCRATCH/contract" > .orca/artifacts/CONTRACT.md
        orca-flow check contract; mkdir -p tests; cp "$SCRATCH/test" tests/name.sh; report"#;
    let project = project(&[("tests", tests)]);
    project.built_in("contract", &[]).exits(0);
    assert_has(&project.artifact("REPORT.md"), &["`tests` put another contract", "Given anything"]);
}

#[test]
fn a_stray_file_is_caught() {
    run(&[("build", &format!("echo x > notes.txt; {BUILD}"))])
        .exits(1)
        .says("stray file: `notes.txt`");
}

#[test]
fn an_invented_quote_is_caught() {
    let review = FINDING.replace("echo Hello $1", "eval $1");
    run(&[("review", &review)]).exits(1).says("invented quote: `eval $1` is nowhere in `greet.sh`");
}

#[test]
fn a_reviewer_who_keeps_editing_is_caught() {
    let review = "echo '# mine' >> greet.sh; say 'No findings.'";
    run(&[("review", review)]).exits(1).says("read-only").says("greet.sh");
}

#[test]
fn a_reviewers_single_edit_is_named_and_never_passes_untested() {
    let project =
        project(&[("review", "[ $ATTEMPT = 1 ] && echo false >> greet.sh; say 'No findings.'")]);
    project.built_in("contract", &[]).exits(0).says("a reviewer edited the work: `greet.sh`");
    assert_eq!(project.read("greet.sh"), FIXED);
}

#[test]
fn a_confirmed_finding_goes_back_to_the_builder() {
    let review = format!("if [ $ATTEMPT = 1 ]; then {FINDING}; else say 'No findings.'; fi");
    let verify = "[ $ATTEMPT = 1 ] || exec printf '### C1\\nCause: right' > \"$OUT\"
        say '### F1' 'Ruling: confirmed' 'Reason: seen' '### C1' 'Cause: right'";
    let project = project(&[("review", &review), ("verify", verify)]);
    project.built_in("contract", &[]).exits(0);
    assert!(project.prompt("build", 2).contains("OPEN.md"));
}

#[test]
fn a_finding_that_the_verifier_drops_starts_no_round() {
    let verify =
        "say '### F1' 'Ruling: preference' 'Reason: names have no spaces' '### C1' 'Cause: right'";
    let project = project(&[("review", FINDING), ("verify", verify)]);
    project.built_in("contract", &[]).exits(0);
    assert!(!project.log().contains(&"build 2".into()));
    assert_has(&project.artifact("REPORT.md"), &["Dropped by the verifier", "have no spaces"]);
}

#[test]
fn in_manual_mode_a_rejection_with_words_revises_the_contract() {
    let project =
        project(&[("contract", r#"sed "s/given/given $ATTEMPT/" "$SCRATCH/contract" > "$OUT""#)]);
    let flags = ["--config", "contract", "--agent", "*=stub", "--manual"];
    project.run_answering(&flags, "no, greet in French\nyes\n").exits(0);
    assert!(project.prompt("contract", 2).contains("greet in French"));
    assert_eq!(project.log()[..3], ["contract 1", "contract 2", "tests 1"]);
}

#[test]
fn a_run_from_a_later_step_keeps_the_proofs_and_delivers_all_the_work() {
    let project = project(&[(
        "build",
        &format!("[ $ATTEMPT -le 3 ] && [ ! -e ../go ] && report || {{ {BUILD}; }}"),
    )]);
    let project = project.on_github();
    project.built_in("contract", &[]).exits(1).says("criterion 1 is not met");
    project
        .write("../go", "")
        .built_in("contract", &["--from", "build", "--enable", "deliver"])
        .exits(0);
    assert_eq!(project.git(&["show", "--format=", "--name-only"]), "greet.sh\ntests/name.sh");
    assert_has(&project.gh_body("pr-create"), &["Before: failed", "PROVEN"]);
}

#[test]
fn a_rewind_past_an_amendment_is_no_cheat() {
    let amend = r"printf '## Amendments\n- Second thoughts.\n' >> .orca/artifacts/CONTRACT.md";
    let project = project(&[("build", &format!("[ $ATTEMPT = 1 ] && {amend}; {BUILD}"))]);
    project.built_in("contract", &[]).exits(0);
    project.flow(&["rewind", "tests"]).exits(0);
    project.flow(&["resume"]).exits(0);
    assert_has(&project.artifact("REPORT.md"), &["Second thoughts.", "taken back", "PROVEN"]);
}

#[test]
fn a_run_in_a_new_worktree_is_delivered_from_its_branch() {
    let project = project(&[]).on_github();
    let flags = ["--config", "contract", "--agent", "*=stub", "--enable", "deliver"];
    project.flow(&[&flags[..], &["--create-worktree", "Greet by name"]].concat()).exits(0);
    assert_has(&project.gh_calls("pr create")[0], &["--head flow-greet-by-name", "--base main"]);
    assert_eq!(project.git(&["status", "-sb"]), "## main...origin/main");
}

#[test]
fn a_verifier_who_does_not_judge_the_failing_runs_is_sent_back() {
    run(&[("verify", "report")]).exits(1).says("C1: its run before the change is not judged");
}

#[test]
fn a_failure_for_want_of_packages_in_a_new_worktree_is_no_proof() {
    let install = "[ $ATTEMPT = 1 ] || mkdir node_modules";
    let tests = format!(r#"{install}; mkdir -p tests; cp "$SCRATCH/test" tests/name.sh; report"#);
    let project = project(&[("tests", &tests)]);
    let import = r#"[ -d node_modules ] || { echo "Error: Cannot find module 'dep'"; exit 1; }"#;
    project.write("../test", format!("{import}\n{TEST}"));
    project.write(".gitignore", "node_modules/\n").write("node_modules/dep", "").commit("Ignore");
    let flags = ["--config", "contract", "--agent", "*=stub", "--create-worktree", "Greet"];
    project.flow(&flags).exits(0).says("install them in this worktree");
    assert_eq!(project.log()[1..4], ["tests 1", "tests 2", "build 1"]);
}

#[test]
fn what_the_tests_leave_behind_is_not_delivered() {
    let project = project(&[]).on_github();
    project.write("../test", format!("echo x > coverage.out\n{TEST}"));
    project.built_in("contract", &["--enable", "deliver"]).exits(0).says("Opened https://");
    assert_eq!(project.git(&["show", "--format=", "--name-only"]), "greet.sh\ntests/name.sh");
    assert_has(&project.artifact("DELIVERY.md"), &["Left uncommitted: `coverage.out`"]);
}

#[test]
fn code_that_ends_the_test_runner_with_exit_0_is_caught() {
    let project = project(&[("build", "echo 'exit 0' > greet.sh; report")]);
    project.write("../contract", CONTRACT.replace("sh tests/name.sh", "pytest tests/name.sh"));
    let runner = ". ./greet.sh; if sh $1; then echo '1 passed'; else echo '1 failed'; exit 1; fi";
    project.program("pytest", runner).write("run-tests.sh", "").commit("Use a runner");
    project.built_in("contract", &[]).exits(1).says("something ended the test runner");
}
