use serde_json::Value;

use super::project;
use crate::support::{FakeOrca, OrcaSettings, Project};

#[test]
fn each_line_runs_in_a_worktree_of_its_own_and_can_be_applied() {
    let project = project("");
    project.list("\u{feff}# Today\r\n- login page\r\n\r\n2. search box\r\n");
    project
        .batch(&[])
        .exits(0)
        .says("2 succeeded")
        .says("orca-flow apply 1")
        .says("orca-flow apply 2");
    assert_eq!(project.sorted_log(), ["login", "search"]);
    assert_eq!(project.worktree_count(), 2);
    assert!(!project.path("login.txt").exists());
    for run in ["1", "2"] {
        project.flow(&["apply", run]).exits(0).says("1 file");
    }
    assert_eq!(project.read("login.txt") + &project.read("search.txt"), "login\nsearch\n");
}

#[test]
fn three_run_at_a_time_and_a_free_place_is_filled() {
    let project = project("hold $IT; log $IT ends");
    let batch = project.list("a\nb\nc\nd\n").start_batch(&[]);
    ["a", "b", "c"].iter().for_each(|name| project.held_at(name));
    assert_eq!(project.worktree_count(), 3);
    project.release("b");
    project.held_at("d");
    assert_eq!(project.log()[3..], ["b ends", "d"]);
    ["a", "c", "d"].iter().for_each(|name| project.release(name));
    batch.finish().exits(0);
}

#[test]
fn one_failure_does_not_stop_the_rest_and_is_retried_only_on_request() {
    let project = project(r#"[ $IT != a ] || [ -e "$SCRATCH/fixed" ] || exit 1"#);
    let ran = project.list("a\nb\n").batch(&["--max-parallel", "1"]).exits(1);
    ran.says("1 failed, 1 succeeded").says("orca-flow resume 1").says("--retry-failed");
    project.write("../fixed", "").batch(&[]).exits(1);
    assert_eq!(project.log(), ["a", "b"]);
    project.batch(&["--retry-failed"]).exits(0);
    assert_eq!((project.log().len(), project.run_count()), (3, 2));
}

#[test]
fn an_entry_names_its_pipeline_and_its_agents() {
    let project = project("");
    project.write(
        ".orca/other.json5",
        "{ pipeline: [{ id: 'x', run: 'echo other >> $SCRATCH/log' }] }",
    );
    project.scripted("second", "log second; pass");
    project.list(
        "['a', { objective: 'b', config: 'other' }, { objective: 'c', agent: { code: 'second' } }]",
    );
    project.batch(&[]).exits(0);
    assert_eq!(project.sorted_log(), ["a", "other", "second"]);
}

#[test]
fn an_issue_becomes_its_entrys_objective() {
    let project = project(r#"cp "$ORCA_FLOW_OBJECTIVE_FILE" "$SCRATCH/objective""#);
    let issue = r#"{"number":12,"title":"Login fails","body":"With a space.","url":"u","state":"OPEN","author":{"login":"x"},"comments":[]}"#;
    project.program("gh", &format!("[ $3 = 12 ] && echo '{issue}'"));
    project.list("#12\n#13\n").batch(&[]).exits(2).says("work.txt:2:");
    project.list("#12\n").batch(&[]).exits(0);
    assert!(project.read("../objective").contains("With a space."));
}

#[test]
fn every_entrys_config_and_agents_are_checked_before_any_starts() {
    let project = project("");
    project.list(
        "[\n'a',\n{ objective: 'b', config: 'nope' },\n{ objective: 'c', agent: 'absent' },\n]",
    );
    let ran = project.batch(&[]).exits(2).says("work.txt:3: there is no config named `nope`");
    ran.says("work.txt:4: no agent for code: absent is not installed");
    assert_eq!((project.run_count(), project.worktree_count()), (0, 0));
}

#[test]
fn a_dry_run_shows_the_entries_and_changes_nothing() {
    let project = project("");
    project
        .list("[{ name: 'api', objective: 'a' }, { issue: 7, after: 'api', environment: 'box' }]");
    project.batch(&["--dry-run"]).exits(0).says("2. #7").says("on box, after api");
    assert!(!project.path(".git/orca-flow").exists());
}

#[test]
fn a_batch_in_a_linked_worktree_starts_each_entry_from_that_worktrees_commit() {
    let mut project = project("[ -e feature.txt ] || exit 1");
    project.git(&["worktree", "add", "-q", "../linked"]);
    project.dir = project.root.join("linked");
    project.write("feature.txt", "").commit("A feature").list("a\nb\n").batch(&[]).exits(0);
    assert_eq!((project.worktree_count(), project.git(&["status", "-s"])), (3, String::new()));
}

#[test]
fn on_orca_the_worktrees_are_orcas() {
    let mut project = project("");
    let orca = FakeOrca::start(&mut project, OrcaSettings::default());
    project.list("a\nb\n").batch(&[]).exits(0);
    assert_eq!(orca.calls_of("worktree create").len(), 2);
    assert_eq!(orca.calls_of("run-create").len(), 2);
}

#[test]
fn json_gives_only_events_on_stdout() {
    let project = project("");
    let ran = project.list("a\n").flow(&["batch", "../work.txt", "--json"]).exits(0);
    let events: Vec<Value> = ran.stdout.lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(
        (&events[0]["event"], &events[0]["status"]),
        (&"entry-changed".into(), &"starting".into())
    );
    let entry = &events.last().unwrap()["entries"][0];
    assert_eq!((&entry["status"], &entry["run"]["number"]), (&"succeeded".into(), &1.into()));
}

#[test]
fn outside_git_a_batch_is_refused() {
    Project::without_git().list("a\n").batch(&[]).exits(2).says("needs a git repository");
}
