//! Entries that wait for other entries, with `after`.

use super::project;

const DIAMOND: &str = "[
    { objective: 'last', after: ['left', 'right'] },
    { name: 'left', objective: 'left', after: 'base' },
    { name: 'right', objective: 'right', after: 'base' },
    { name: 'base', objective: 'base' },
]";

#[test]
fn a_later_entry_starts_from_the_merged_results_of_those_it_waits_for() {
    let project = project(
        r#"case $IT in
            left) echo changed > base.txt; git add -A; git commit -qm 'By the agent' ;;
            right) rm README.md ;;
            last) log $(ls) $(cat base.txt); git log --format=%s > "$SCRATCH/history" ;;
        esac"#,
    );
    project.list(DIAMOND).batch(&[]).exits(0);
    assert_eq!(project.log().last().unwrap(), "base.txt last.txt left.txt right.txt changed");
    assert!(project.read("../history").contains("By the agent"));
    assert_eq!(project.git(&["log", "--format=%s"]), "Start");
}

#[test]
fn results_that_conflict_keep_the_later_entry_from_starting() {
    let project = project("echo $IT > README.md");
    project.list(DIAMOND).batch(&[]).exits(1).says("conflict in README.md");
    assert_eq!((project.run_count(), project.worktree_count()), (3, 3));
}

#[test]
fn a_failure_blocks_only_what_builds_on_it() {
    let project = project("[ $IT != left ] || exit 1");
    project.list(DIAMOND).batch(&[]).exits(1).says("last: blocked").says("after left");
    assert_eq!(project.sorted_log(), ["base", "left", "right"]);
}

#[test]
fn a_run_that_is_resumed_by_hand_frees_those_that_wait_for_it() {
    let project =
        project("case $IT$ATTEMPT in a1) exit 1 ;; slow*) hold slow ;; b*) hold b ;; esac");
    project.list("[{ name: 'a', objective: 'a' }, 'slow', { objective: 'b', after: 'a' }]");
    let batch = project.start_batch(&[]);
    batch.says("a: failed");
    project.held_at("slow");
    let runs = ["1", "2"].map(|run| project.flow(&["status", run, "--json"]).json());
    let failed = if runs[0]["overall"] == "failed" { "1" } else { "2" };
    project.flow(&["resume", failed]).exits(0);
    project.held_at("b");
    ["slow", "b"].iter().for_each(|name| project.release(name));
    batch.finish().exits(0);
}
