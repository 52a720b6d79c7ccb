//! Steps that fan out, on Orca.

use super::{INTERACTIVE, OrcaProject};

/// A pipeline whose `work` has a worker for each of `count` items.
fn for_each(count: usize, script: &str) -> OrcaProject {
    let project = OrcaProject::new(script);
    let list = format!("run: 'seq {count} | sed \"s/^/- [ ] /\"'");
    let work = format!("{INTERACTIVE} forEach: 'list', maxParallel: {count}");
    project.pipeline("", &[("list", &list), ("work", &work)]);
    project
}

#[test]
fn items_in_tabs_are_rejoined_after_a_kill_and_merged() {
    let project = for_each(3, "ITEM=$ORCA_FLOW_ITEM; hold $ITEM; echo $ITEM > $ITEM.txt; finish");
    let running = project.start(&[]);
    ["1", "2", "3"].iter().for_each(|item| project.held_at(item));
    project.release("1");
    running.says("passed");
    running.end_with("KILL");
    project.release("2");
    let running = project.resume();
    project.orca.wait_for_calls("run-use", 1);
    project.release("3");
    running.finish().exits(0);
    assert_eq!(project.log(), ["work 1"; 3]);
    assert_eq!(["1.txt", "2.txt", "3.txt"].map(|file| project.read(file)), ["1\n", "2\n", "3\n"]);
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 1);
    project.wait_until_tabs_close();
}

#[test]
fn candidates_in_tabs_are_rejoined_after_a_kill_and_one_is_kept() {
    let project = OrcaProject::new("hold claude; echo slow > sort.txt; finish");
    project.agent("codex", "hold codex; echo fast > sort.txt; finish");
    let fields = "agent: ['claude', 'codex'], headless: false, candidates: 2, pick: { run: 'grep -q fast sort.txt' }";
    project.pipeline("", &[("work", fields)]);
    let running = project.start(&[]);
    ["claude", "codex"].iter().for_each(|agent| project.held_at(agent));
    running.end_with("KILL");
    ["claude", "codex"].iter().for_each(|agent| project.release(agent));
    project.resume().finish().exits(0).says("keeps candidate 2");
    assert_eq!((project.read("sort.txt"), project.log().len()), ("fast\n".into(), 2));
    project.wait_until_tabs_close();
}
