//! `runs` and `logs`, and what one run leaves for the next.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::support::{BIN, Project, kit_status};

const PLAN: &str = ".orca/artifacts/PLAN.md";

/// A project whose pipeline runs `plan`, then the given command as `code`.
fn project(code: &str) -> Project {
    let p = Project::new();
    let pipeline = serde_json::json!([
        { "id": "plan", "run": "cat \"$ORCA_FLOW_OBJECTIVE_FILE\"", "writes": "PLAN.md" },
        { "id": "code", "run": code, "writes": "CODE.md", "reads": ["plan"] },
    ]);
    p.config(&serde_json::json!({ "pipeline": pipeline }).to_string()).commit("Config");
    p
}

fn run(p: &Project, objective: &str) -> crate::support::Ran {
    p.flow(&["--worktree", ".", "--new", objective])
}

fn archive(p: &Project, place: usize, file: &str) -> String {
    let runs = p.flow(&["runs", "--json"]).json();
    format!(".orca/artifacts/runs/{}/{file}", runs[place]["id"].as_str().unwrap())
}

#[test]
fn runs_are_listed_newest_first_with_their_verdicts() {
    let p = project("test ! -e broken");
    p.flow(&["runs"]).exits(0).says("No runs yet");
    run(&p, "First \x1b[31mtask").exits(0);
    p.write("broken", "");
    run(&p, "Second task").exits(1);

    let listed = p.flow(&["runs"]).exits(0).never_says("\x1b").stdout;
    let lines: Vec<_> = listed.lines().collect();
    assert!(
        lines[1].starts_with("* 0002") && lines[1].ends_with("failed          1/2  Second task")
    );
    assert!(
        lines[2].starts_with("  0001") && lines[2].ends_with("succeeded       2/2  First task")
    );
    p.flow(&["runs", "-n", "1"]).says("1 older not shown").never_says("First");
}

#[test]
fn a_damaged_journal_does_not_hide_the_other_runs() {
    let p = project("true");
    run(&p, "First task").exits(0);
    run(&p, "Second task").exits(0);
    let id = p.flow(&["runs", "--json"]).json()[1]["id"].as_str().unwrap().to_owned();
    p.write(format!(".git/orca-flow/runs/{id}/journal.jsonl"), "rubbish\n");
    p.flow(&["runs"]).exits(0).says("unreadable").says("is damaged").says("Second task");
}

#[test]
fn a_new_run_starts_without_the_last_ones_output_but_with_every_file_a_person_touched() {
    let p = project(
        r#"ls "$ORCA_FLOW_ARTIFACTS" > seen; cd "$ORCA_FLOW_ARTIFACTS"; echo x | tee OLD.md >> KEPT.md"#,
    );
    run(&p, "First task").exits(0);
    p.write(".orca/artifacts/KEPT.md", "edited\n").write(".orca/artifacts/NOTES.md", "mine");
    p.write(PLAN, "my plan");
    run(&p, "Second task").exits(0);

    let seen = p.read("seen");
    assert!(seen.contains("NOTES.md") && !seen.contains("OLD.md"), "{seen}");
    assert_eq!(p.read(".orca/artifacts/KEPT.md"), "edited\nx\n");
    assert_eq!(p.read(archive(&p, 1, "PLAN.md")), "my plan");
}

#[test]
fn an_agent_that_cleans_the_worktree_loses_neither_artifacts_nor_history() {
    // git fails if the status page is written while git deletes its folder.
    let p = project("until git clean -fdxq 2> /dev/null; do :; done");
    run(&p, "First task").exits(0);
    run(&p, "Second task").exits(0);

    assert_eq!(p.read(PLAN).trim(), "Second task");
    assert_eq!(p.read(archive(&p, 1, "PLAN.md")).trim(), "First task");
    assert_eq!(p.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_worktree_that_the_kit_used_opens_with_its_history() {
    let p = project("test ! -e \"$ORCA_FLOW_ARTIFACTS/DESIGN.md\"");
    p.write(".orca/artifacts/DESIGN.md", "the kit's design");
    p.write(".orca/artifacts/status.js", kit_status("The kit's last"));
    p.write(".orca/artifacts/runs/0001-20250101-000000/status.js", kit_status("The kit's first"));
    p.flow(&["runs"]).says("2/3  The kit's last  (Node kit)");
    run(&p, "Our first").exits(0);

    let runs = p.flow(&["runs", "--json"]).json();
    let objectives = [0, 1, 2].map(|place| runs[place]["objective"].as_str().unwrap());
    assert_eq!(objectives, ["Our first", "The kit's last", "The kit's first"]);
    assert_eq!(p.read(archive(&p, 1, "DESIGN.md")), "the kit's design");
}

#[test]
fn pruning_deletes_old_runs_with_their_refs_and_spares_the_current_one() {
    let p = project("true");
    run(&p, "First task").exits(0);
    run(&p, "Second task").exits(0);
    let old = archive(&p, 1, "PLAN.md");
    p.flow(&["runs", "--prune"]).exits(2).says("--keep");
    p.flow(&["runs", "--prune", "--keep", "0", "--dry-run"]).says("Would delete 0001");
    assert!(p.path(&old).exists());

    p.flow(&["runs", "--prune", "--keep", "0"]).exits(0).says("Deleted 0001").says("Keeping 0002");
    p.flow(&["runs"]).never_says("First").says("Second");
    let refs = p.git(&["for-each-ref", "refs/orca-flow"]);
    assert!(!p.path(&old).exists() && !refs.contains("/0001-") && refs.contains("/0002-"));
}

#[test]
fn logs_show_the_latest_attempt_or_the_one_asked_for() {
    let p = project("echo \"try $ORCA_FLOW_ATTEMPT\"; test $ORCA_FLOW_ATTEMPT = 2");
    run(&p, "The task").exits(1);
    p.flow(&["resume"]).exits(0);

    assert_eq!(p.flow(&["logs", "code"]).exits(0).stdout, "try 2\n");
    assert_eq!(p.flow(&["logs", "code", "--attempt", "1", "--run", "1"]).stdout, "try 1\n");
    p.flow(&["logs", "code", "--attempt", "3"]).exits(2).says("its last is 2");
    p.flow(&["logs", "cod"]).exits(2).says("its steps are plan, code");
    p.flow(&["logs", "code", "--run", "7"]).exits(2).says("no run matches");
}

#[test]
fn following_a_live_step_ends_with_it_and_a_rewind_meanwhile_is_refused() {
    let p = project(r#"echo early; echo > "$SCRATCH/began"; cat "$SCRATCH/go"; echo late"#);
    assert!(p.command("mkfifo").args(["../began", "../go"]).status().unwrap().success());
    let spawn = |args: &[&str]| {
        p.command(BIN).args(args).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap()
    };
    let flow = spawn(&["--worktree", ".", "The task"]);
    p.read("../began");
    let mut logs = spawn(&["logs", "code", "--follow"]);
    let mut lines = BufReader::new(logs.stdout.take().unwrap()).lines().map(Result::unwrap);
    let first = lines.next();
    let (listed, rewind) = (p.flow(&["runs"]), p.flow(&["rewind", "plan"]));
    p.write("../go", "");

    assert_eq!(first.into_iter().chain(lines).collect::<Vec<_>>(), ["early", "late"]);
    listed.says("running");
    rewind.exits(2).says("in use by run 0001").says(&format!("pid {}", flow.id()));
    assert!(logs.wait().unwrap().success() && flow.wait_with_output().unwrap().status.success());
}
