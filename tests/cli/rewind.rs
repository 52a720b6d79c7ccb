//! `diff`, `rewind` and `apply`: looking at a run's changes, taking them back and taking them home.

use crate::support::Project;

const PLAN: &str = ".orca/artifacts/PLAN.md";
const CODE: &str = ".orca/artifacts/CODE.md";

/// `code` copies the plan into a file and adds a line each round; `test` passes the second round.
const PIPELINE: &str = r#"{ pipeline: [
    { id: "plan", writes: "PLAN.md", run: "echo the plan" },
    { id: "code", writes: "CODE.md", reads: ["plan"],
      run: 'cat "$ORCA_FLOW_ARTIFACTS/PLAN.md" >> app.txt; printf "\\0" > logo.png; echo done' },
    { id: "test", writes: "TEST.md", onFailGoto: "code", run: "test $(wc -l < app.txt) -ge 2" },
    { id: "docs", writes: "DOCS.md", run: "echo Usage >> README.md; test ! -e ../../broken" },
] }"#;

fn configured(p: Project) -> Project {
    p.config(PIPELINE);
    p
}

/// A project after a run in place.
fn finished() -> Project {
    let p = configured(Project::new());
    p.commit("Config").flow(&["--worktree", ".", "The task"]).exits(0);
    p
}

/// A project after a run in a worktree of its own, and that worktree.
fn finished_in_a_new_worktree(code: i32) -> (Project, String) {
    let p = configured(Project::new());
    if code != 0 {
        p.write("../broken", "");
    }
    p.commit("Config").flow(&["--create-worktree", "The task"]).exits(code);
    let worktree = p.flow(&["runs", "--json"]).json()[0]["worktree"].as_str().unwrap().to_owned();
    (p, worktree)
}

#[test]
fn diff_shows_a_step_across_its_rounds_one_attempt_or_the_whole_run() {
    let p = finished();
    p.write("later.txt", "the user's own");
    p.flow(&["diff", "code"]).exits(0).says("+the plan\n+the plan").never_says("README");
    p.flow(&["diff", "code", "--attempt", "2"]).says(" the plan\n+the plan").never_says("logo");
    p.flow(&["diff", "plan"]).exits(0).says("plan changed no code");
    let names = p.flow(&["diff", "--name-status"]).stdout;
    assert_eq!(names, "M\tREADME.md\nA\tapp.txt\nA\tlogo.png\n");
}

#[test]
fn diff_of_a_step_that_fans_out_is_what_was_merged_and_a_worker_can_call_it() {
    let p = Project::new();
    p.config(r#"{ pipeline: [
        { id: "plan", writes: "TASKS.md", run: "echo x > planned; printf -- '- [ ] a\\n- [ ] b\\n'" },
        { id: "code", writes: "CODE.md", forEach: "plan", reads: ["plan"],
          run: 'orca-flow diff --name-status > "item-$ORCA_FLOW_ITEM"' },
    ] }"#);
    p.commit("Config").flow(&["--worktree", ".", "The task"]).exits(0);

    assert_eq!(p.read("item-a"), "A\tplanned\n");
    assert_eq!(p.flow(&["diff", "code", "--name-status"]).stdout, "A\titem-a\nA\titem-b\n");
    assert_eq!(p.flow(&["diff", "code.item-2", "--name-status"]).stdout, "A\titem-b\n");
    p.flow(&["rewind", "code"]).exits(0);
    assert_eq!(p.git(&["status", "--porcelain"]), "?? planned");
}

#[test]
fn a_rewound_run_goes_on_from_an_edited_plan() {
    let p = finished();
    p.flow(&["rewind", "code"]).exits(0).says("Run code, test, docs again");
    assert_eq!(p.git(&["status", "--porcelain"]), "");
    assert!(p.path(PLAN).exists() && !p.path(CODE).exists());
    p.flow(&["runs"]).says("rewound");
    assert!(!p.read(".orca/artifacts/status.js").contains(r#""overall":"succeeded""#));
    assert_eq!(p.read(".orca/artifacts/changes.patch"), "");

    p.write(PLAN, "a better plan\n");
    p.flow(&["resume"]).exits(0);
    assert_eq!(p.read("app.txt"), "a better plan\na better plan\n");
    p.flow(&["diff", "code"]).says("+a better plan").never_says("the plan");
    p.flow(&["rewind", "--undo"]).exits(2).says("no rewind to undo");

    p.flow(&["rewind", "code"]).exits(0);
    assert_eq!(p.read(PLAN), "a better plan\n");
}

#[test]
fn undoing_a_rewind_brings_back_hand_edits_which_the_next_run_still_spares() {
    let p = finished();
    p.write("app.txt", "a\nb\n").write(".orca/artifacts/NOTES.md", "mine").git(&["add", "app.txt"]);
    let status = p.git(&["status", "--porcelain"]);
    p.flow(&["rewind", "plan"]).exits(0);
    assert!(!p.path("app.txt").exists() && !p.path(PLAN).exists());

    p.flow(&["rewind", "--undo"]).exits(0);
    assert_eq!([p.read("app.txt"), p.read(CODE)], ["a\nb\n", "done\n"]);
    assert_eq!(p.git(&["status", "--porcelain"]), status);
    p.flow(&["runs"]).says("succeeded");
    p.flow(&["--worktree", ".", "--new", "Another task"]).exits(0);
    assert_eq!(p.read(".orca/artifacts/NOTES.md"), "mine");
}

#[test]
fn a_run_that_a_later_one_replaced_is_not_rewound() {
    let p = finished();
    p.flow(&["--worktree", ".", "--new", "Another task"]).exits(0);
    let before = p.read("app.txt");
    p.flow(&["rewind", "code", "--run", "1"]).exits(2).says("a later run has used");
    assert_eq!(p.read("app.txt"), before);
}

#[test]
fn outside_git_a_rewind_restores_the_artifacts_and_says_that_the_code_stays() {
    let p = configured(Project::without_git());
    p.flow(&["--worktree", ".", "The task"]).exits(0);
    p.flow(&["diff"]).exits(2).says("not in a git repository");
    p.flow(&["rewind", "code"]).exits(0).says("the code stays");
    assert!(p.path("app.txt").exists() && !p.path(CODE).exists());
}

#[test]
fn apply_merges_into_a_checkout_that_has_moved_on_even_when_the_worktree_is_gone() {
    let (p, worktree) = finished_in_a_new_worktree(0);
    p.git(&["worktree", "remove", "--force", &worktree]);
    p.git(&["gc", "-q", "--prune=now"]);
    p.write("README.md", "Badge\n\n# A project\n").commit("Badge").write("mine.txt", "mine");

    p.flow(&["apply"]).exits(0).says("3 files changed");
    assert_eq!([p.read("README.md"), p.read("logo.png")], ["Badge\n\n# A project\nUsage\n", "\0"]);
    assert_eq!(p.git(&["diff", "--cached"]), "");
    p.flow(&["apply", "1"]).exits(0).says("already has");
}

#[test]
fn apply_changes_nothing_on_a_conflict() {
    let (p, _) = finished_in_a_new_worktree(0);
    p.write("app.txt", "my own app");
    p.flow(&["apply"]).exits(1).says("nothing was changed").says("app.txt");
    assert_eq!(
        [p.git(&["status", "--porcelain"]), p.read("app.txt")],
        ["?? app.txt", "my own app"]
    );
}

#[test]
fn apply_takes_a_failed_run_and_later_edits_only_when_asked() {
    let (p, worktree) = finished_in_a_new_worktree(1);
    p.write(format!("{worktree}/fix.txt"), "by hand");
    p.flow(&["apply"]).exits(2).says("orca-flow apply --unfinished 1");
    p.flow(&["apply", "--unfinished"]).exits(0).says("--with-edits");
    assert!(p.path("app.txt").exists() && !p.path("fix.txt").exists());

    p.flow(&["apply", "--unfinished", "--with-edits"]).exits(0);
    assert_eq!(p.read("fix.txt"), "by hand");
}

#[test]
fn a_rewind_undone_on_another_branch_leaves_the_runs_result_as_it_was() {
    let p = finished();
    let result = || (p.flow(&["diff"]).stdout, p.read(".orca/artifacts/changes.patch"));
    let before = result();
    p.commit("The work").git(&["checkout", "-qb", "other", "HEAD^"]);
    p.flow(&["rewind", "docs"]).exits(0);
    p.flow(&["rewind", "--undo"]).exits(0);
    assert_eq!(result(), before);
    p.flow(&["apply"]).exits(0).says("Applied run");
}
