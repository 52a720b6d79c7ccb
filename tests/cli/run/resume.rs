//! Going on after a failure, a changed config or a spent budget.

use crate::support::{BIN, Project};

/// A run whose review has failed for good, and passes once `ok.txt` exists.
fn failed() -> Project {
    let project = Project::new();
    let audit = ("audit", "onFailGoto: 'code', parallelWith: 'review'");
    project
        .pipeline("maxRetries: 0", &[("code", ""), ("review", "onFailGoto: 'code'"), audit])
        .stub(
            "case $STEP in
           code) case $PROMPT in *'Use a mutex'*) touch ok.txt ;; esac; report ;;
           review) if [ -e ok.txt ]; then pass; else fail; fi ;;
           *) pass ;;
         esac",
        );
    project.run(&[]).exits(1);
    std::fs::remove_file(project.root.join("log")).unwrap();
    project
}

#[test]
fn the_failed_judge_looks_again_and_its_counter_holds() {
    let project = failed();
    project.flow(&["resume"]).exits(1);
    assert_eq!(project.log(), ["review 2"]);
}

#[test]
fn after_a_fix_by_hand_every_judge_sees_the_present_tree() {
    let project = failed();
    project.write("ok.txt", "").flow(&["resume"]).exits(0);
    assert_eq!(project.sorted_log(), ["audit 2", "review 2"]);
    project.flow(&["resume"]).exits(0).says("nothing to resume");
}

#[test]
fn retries_add_fix_rounds() {
    let project = failed();
    project.flow(&["resume", "--retries", "2"]).exits(1).says("after 2 fix rounds");
    assert!(project.log().contains(&"code 3".into()));
}

#[test]
fn a_note_reaches_the_coder_and_not_the_judges() {
    let project = failed();
    project.flow(&["resume", "--note", "Use a mutex"]).exits(0);
    assert!(!project.prompt("review", 2).contains("mutex"));
}

#[test]
fn a_changed_config_is_named_and_taken_only_on_request() {
    let project = Project::new();
    project.pipeline("", &[("a", ""), ("b", "run: 'exit 1'")]).stub("report").run(&[]).exits(1);
    project.pipeline("", &[("a", ""), ("b", "run: 'true'"), ("c", "")]);
    project.flow(&["resume"]).exits(1).says("has changed").says("--reload");
    project.flow(&["resume", "--reload"]).exits(0);
    assert_eq!(project.log(), ["a 1", "c 1"]);
}

#[test]
fn a_reload_can_drop_or_disable_the_step_that_failed() {
    for steps in [&[("a", "")][..], &[("a", ""), ("b", "run: 'exit 1', enabled: false")]] {
        let project = Project::new();
        project.pipeline("", &[("a", ""), ("b", "run: 'exit 1'")]).stub("report").run(&[]).exits(1);
        project.pipeline("", steps).flow(&["resume", "--reload"]).exits(0);
    }
}

#[test]
fn overrides_come_from_the_journal() {
    let project = Project::new();
    project
        .pipeline("", &[("a", "agent: 'codex'"), ("b", "agent: 'codex'")])
        .stub("[ $ATTEMPT -gt 3 ] && report");
    project.run(&["--agent", "*=stub --level=a=b", "--only", "a"]).exits(1);
    project.flow(&["resume"]).exits(0).never_says("has changed");
    assert_eq!(project.log().last().unwrap(), "a 4");
}

#[test]
fn a_time_budget_pauses_holds_across_resumes_and_can_be_raised() {
    let project = Project::new();
    project
        .pipeline("budget: { minutes: 0.01, tokens: 9 }", &[("a", "")])
        .stub("hold work; report");
    project
        .run(&[])
        .exits(3)
        .says("budget.tokens cannot see what stub spends")
        .says("--budget-minutes");
    project.release("work");
    project.flow(&["resume"]).exits(3);
    assert!(!project.log().contains(&"a 2".into()));
    project.flow(&["resume", "--budget-minutes", "30"]).exits(0);
}

#[test]
fn after_a_fix_by_hand_a_failed_step_waits_for_the_judges_before_it() {
    let project = Project::new();
    let review = ("review", "onFailGoto: 'code', readOnly: true");
    project
        .pipeline("maxRetries: 0", &[("code", ""), review, ("test", "onFailGoto: 'code'")])
        .stub("case $STEP$ATTEMPT in test1) fail ;; review2) hold review; pass ;; *) pass ;; esac");
    project.run(&[]).exits(1);
    let live = project.spawn(project.write("ok.txt", "").command(BIN).arg("resume"));
    project.held_at("review");
    assert_eq!(project.status()["steps"][2]["status"], "pending");
    project.release("review");
    live.finish().exits(0);
    assert_eq!(project.log()[3..], ["review 2", "test 2"]);
}

#[test]
fn a_run_whose_work_was_stashed_does_not_go_on_without_it() {
    let project = Project::new();
    let ship = ("ship", "run: 'echo ship >> $SCRATCH/log'");
    project.pipeline("autoRun: false", &[("code", "gate: true"), ship]).commit("Add a pipeline");
    project.stub("echo new | tee a > b; report").run(&[]).exits(3);
    project.flow(&["approve"]).exits(0);
    project.git(&["stash", "-uq"]);
    project.flow(&["resume"]).exits(2).says("orca-flow apply --unfinished 1");
    assert_eq!(project.log(), ["code 1"]);
    project.flow(&["apply", "--unfinished", "1"]).exits(0);
    project.git(&["clean", "-fq", "a"]);
    project.write("b", "edited\n").flow(&["resume"]).exits(0);
}

#[test]
fn a_stash_that_leaves_new_files_behind_is_noticed_and_a_persons_own_changes_are_not() {
    let project = Project::new();
    project.pipeline("autoRun: false", &[("code", "gate: true"), ("docs", "")]);
    project.write("lock", "old\n").commit("Add a pipeline");
    project.stub("echo new | tee README.md lock > added; report").run(&[]).exits(3);
    project.flow(&["approve"]).exits(0);
    project.git(&["stash", "-q"]);
    project.flow(&["resume"]).exits(2).says("README.md").says("git stash pop");
    assert_eq!(project.log(), ["code 1"]);

    project.git(&["stash", "pop", "-q"]);
    project.write("lock", "old\n").write("added", "formatted\n").commit("Keep most of it");
    project.write("lock", "an experiment\n").git(&["stash", "-q"]);
    project.flow(&["resume"]).exits(0);
}

#[test]
fn another_branchs_change_to_the_same_file_does_not_pass_for_the_runs() {
    let project = Project::new();
    project.pipeline("autoRun: false", &[("code", "gate: true"), ("ship", "run: 'true'")]);
    project.commit("Add a pipeline").stub("echo new > README.md; report").run(&[]).exits(3);
    project.flow(&["approve"]).exits(0);
    project.git(&["switch", "-qc", "work"]);
    project.commit("Keep the work").git(&["switch", "-qc", "other", "HEAD~"]);
    project.write("README.md", "other\n").commit("Something else");
    project.flow(&["resume"]).exits(2).says("Go back to their branch");

    project.git(&["switch", "-q", "work"]);
    project.flow(&["resume"]).exits(0);
}

#[test]
fn work_that_left_during_a_fix_round_is_missed_too() {
    let project = Project::new();
    let test = ("test", "run: 'test -e fixed', onFailGoto: 'code'");
    project.pipeline("", &[("code", ""), test]).commit("Add a pipeline");
    project.stub("if [ $ATTEMPT = 1 ]; then echo new > a; else hold fix; : > fixed; fi; report");
    let live = project.start(&[]);
    project.held_at("fix");
    project.flow(&["stop"]).exits(0);
    live.finish().exits(130);
    project.release("fix");
    project.git(&["stash", "-uq"]);
    project.flow(&["resume"]).exits(2).says("none of the changes");
    project.git(&["stash", "pop", "-q"]);
    project.flow(&["resume"]).exits(0);
}
