use super::project;
use crate::support::{Project, Running, eventually};

#[test]
fn a_second_invocation_runs_only_what_was_added_and_new_starts_over() {
    let project = project("");
    project.list("a\n").batch(&[]).exits(0);
    project
        .list("['b', { name: 'first', objective: ' a ' }]")
        .batch(&[])
        .exits(0)
        .says("1 succeeded earlier");
    assert_eq!(project.log(), ["a", "b"]);
    project.batch(&["--new"]).exits(0);
    assert_eq!(project.sorted_log(), ["a", "a", "b", "b"]);
}

#[test]
fn a_finished_entry_stays_finished_when_its_worktree_and_run_are_gone() {
    let project = project("");
    project.list("a\n").batch(&[]).exits(0);
    for folder in ["../repo.flow", ".git/orca-flow/runs"] {
        std::fs::remove_dir_all(project.path(folder)).unwrap();
    }
    project.batch(&[]).exits(0);
    assert_eq!(project.log(), ["a"]);
}

#[test]
fn a_second_live_batch_of_the_same_file_is_refused() {
    let project = project("hold $IT");
    let batch = project.list("a\n").start_batch(&[]);
    project.held_at("a");
    project.flow(&["batch", "../repo/../work.txt", "--new"]).exits(2).says("is running already");
    project.release("a");
    batch.finish().exits(0);
}

#[test]
fn runs_outlive_a_killed_batch_and_are_rejoined() {
    let project = project("hold $IT");
    let batch = project.list("a\nb\n").start_batch(&["--max-parallel", "1"]);
    project.held_at("a");
    batch.end_with("KILL");
    project.batch(&["--new"]).exits(2).says("still at work");
    let batch = project.start_batch(&[]);
    project.held_at("b");
    ["a", "b"].iter().for_each(|name| project.release(name));
    batch.finish().exits(0);
    assert_eq!((project.sorted_log(), project.run_count()), (vec!["a".into(), "b".into()], 2));
}

#[test]
fn a_worker_is_rejoined_when_the_batch_and_its_coordinator_were_both_killed() {
    let project = project("hold $IT");
    let batch = project.list("a\n").start_batch(&[]);
    project.held_at("a");
    batch.end_with("KILL");
    let folders = project.path(".git/orca-flow/worktrees").read_dir().unwrap().flatten();
    let holder = folders.map(|it| it.path().join("holder.json")).find(|it| it.exists()).unwrap();
    let holder: serde_json::Value = project.read(holder).parse().unwrap();
    project.write("../pid", holder["pid"].to_string()).signal("pid", "KILL");
    eventually("the coordinator is gone", || !project.is_alive("pid"));
    let batch = project.start_batch(&[]);
    batch.says("a: running");
    project.release("a");
    batch.finish().exits(0);
    assert_eq!((project.log().len(), project.run_count()), (1, 1));
}

/// Starts a batch of three entries, two at a time, and kills it when `reach_moment` returns. The
/// next batch must give each entry exactly one run. Every worker waits for `release`, so the
/// first batch cannot end before it is killed.
#[track_caller]
fn each_entry_gets_one_run(project: Project, reach_moment: impl FnOnce(&Project, &Running)) {
    let batch = project.list("a\nb\nc\n").start_batch(&["--max-parallel", "2"]);
    reach_moment(&project, &batch);
    assert_eq!(batch.end_with("KILL").code, None);
    let batch = project.start_batch(&[]);
    batch.says("3 entries");
    ["git", "a", "b", "c"].iter().for_each(|name| project.release(name));
    batch.finish().exits(0);
    assert_eq!(project.sorted_log(), ["a", "b", "c"]);
    assert_eq!((project.run_count(), project.worktree_count()), (3, 3));
}

#[test]
fn a_batch_is_killed_as_it_starts_its_first_job() {
    each_entry_gets_one_run(project("hold $IT"), |_, batch| {
        batch.says("a: starting");
    });
}

#[test]
fn a_batch_is_killed_just_before_or_just_after_a_job_makes_its_worktree() {
    for order in [r#"hold git; "$GIT" "$@""#, r#""$GIT" "$@" && hold git"#] {
        let project = project("hold $IT");
        let real_git = which::which("git").unwrap();
        project.scripted(
            "git",
            &format!(
                r#"GIT='{}'; case "$*" in *"worktree add"*) {order} ;; *) exec "$GIT" "$@" ;; esac"#,
                real_git.display()
            ),
        );
        each_entry_gets_one_run(project, |project, _| project.held_at("git"));
    }
}

#[test]
fn a_batch_is_killed_before_it_notices_that_a_run_has_ended() {
    each_entry_gets_one_run(project("hold $IT"), |project, batch| {
        ["a", "b"].iter().for_each(|name| project.held_at(name));
        batch.signal("STOP");
        project.release("a");
        eventually("a run has succeeded", || project.flow(&["runs"]).stdout.contains("succeeded"));
    });
}

#[test]
fn a_batch_is_killed_between_one_entry_and_the_next() {
    each_entry_gets_one_run(project("hold $IT"), |project, batch| {
        project.release("a");
        batch.says("a: succeeded");
    });
}

#[test]
fn ctrl_c_ends_the_workers_and_the_same_command_goes_on() {
    let project = project(r#"echo $$ > "$SCRATCH/pid"; hold $IT"#);
    let batch = project.list("a\nb\n").start_batch(&["--max-parallel", "1"]);
    project.held_at("a");
    batch.end_with("INT").exits(130).says("1 interrupted, 1 waiting");
    assert!(!project.is_alive("pid"));
    ["a", "b"].iter().for_each(|name| project.release(name));
    project.batch(&[]).exits(0);
    assert_eq!(project.run_count(), 2);
}

#[test]
fn a_gate_pauses_its_entry_until_it_is_approved() {
    let project = project("");
    project.pipeline("", &[("code", "gate: true")]).list("a\n");
    project.batch(&["--manual"]).exits(3).says("orca-flow approve code --run 1");
    project.flow(&["approve", "code", "--run", "1"]).exits(0);
    project.batch(&["--manual"]).exits(0);
    assert_eq!(project.log(), ["a"]);
}
