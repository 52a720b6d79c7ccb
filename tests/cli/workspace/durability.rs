//! Which files are synced, so that they survive a power cut. The debug log names each sync.

use crate::support::Project;

#[test]
fn the_files_that_find_a_run_are_synced_before_its_first_step_and_no_others() {
    let mut p = Project::new();
    p.set_env("ORCA_FLOW_LOG", "orca_flow::util::files=debug");
    p.pipeline("", &[("a", ""), ("b", "")]).stub("[ $STEP = b ] || hold a; report");
    let running = p.start(&[]);
    p.held_at("a");
    running.says("/place.json").says("/current.json").says("/typed.json");
    p.release("a");

    let log = running.finish().exits(0).stdout.clone();
    let synced = log.lines().filter_map(|line| line.split_once("synced /")?.1.rsplit('/').next());
    let (files, folders): (Vec<_>, Vec<_>) = synced.partition(|name| name.ends_with(".json"));
    assert_eq!(files, ["place.json", "current.json", "typed.json"]);
    // Each file's own folder comes first. The last folder is the run's, which holds the journal.
    assert_eq!(folders[3..7], ["runs", "worktrees", "orca-flow", ".git"]);
    assert!(folders.len() == 8 && folders[7].starts_with("0001-"), "{folders:?}");
}
