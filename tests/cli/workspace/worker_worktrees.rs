//! Worker worktrees, and merging them back.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use orca_flow::journal::WorkerWorktree;
use orca_flow::workspace::{Checkpoints, Merge, Removal};

use super::StartedRun;

const LINES: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";

/// Returns a run with a text file, a binary file and a worker worktree.
fn with_worker() -> (StartedRun, WorkerWorktree) {
    let p = StartedRun::new();
    p.write("lines.txt", LINES).write("logo.png", b"\0base").commit("Files");
    let worker = p.checkpoints.open_worker_worktree("item-1").unwrap();
    (p, worker)
}

#[track_caller]
fn conflict(p: &StartedRun, worker: &WorkerWorktree) -> (Vec<String>, WorkerWorktree) {
    match p.checkpoints.merge_worker_worktree(worker).unwrap() {
        Merge::Conflict { files, worker_worktree: worker } => (files, worker),
        Merge::Done => panic!("it merged"),
    }
}

#[test]
fn a_worker_worktree_shows_the_same_uncommitted_work_and_opens_again_as_it_is() {
    let p = StartedRun::new();
    p.write("README.md", "edited").write("new.txt", "new");
    let worker = p.checkpoints.open_worker_worktree("code.item-1").unwrap();
    let status = p.git(&["-C", worker.path.to_str().unwrap(), "status", "--porcelain"]);
    assert_eq!((status, worker.base.clone()), (p.git(&["status", "--porcelain"]), p.tree()));

    p.write(worker.path.join("work.txt"), "work");
    assert_eq!(p.checkpoints.open_worker_worktree("code.item-1").unwrap(), worker);
    let tree = p.checkpoints.take(Some(&worker), &[]).unwrap().tree.unwrap();
    assert_eq!(p.files(&tree), ["README.md", "new.txt", "work.txt"]);
}

#[test]
fn renames_deletions_modes_and_binary_files_merge_and_the_index_stays() {
    let (p, worker) = with_worker();
    p.sh(&worker.path, "git mv lines.txt moved.txt; git commit -qm Move; rm README.md");
    p.sh(&worker.path, "printf '\\0side' > logo.png; echo true > run; chmod +x run");
    p.write("lines.txt", LINES.replace('9', "nine"));
    let index = fs::read(p.path(".git/index")).unwrap();

    assert_eq!(p.checkpoints.merge_worker_worktree(&worker).unwrap(), Merge::Done);
    assert_eq!(p.files(&p.tree()), ["logo.png", "moved.txt", "run"]);
    assert!(p.read("moved.txt").ends_with("nine\n") && p.read("logo.png") == "\0side");
    assert_ne!(p.path("run").metadata().unwrap().permissions().mode() & 0o100, 0);
    assert_eq!(fs::read(p.path(".git/index")).unwrap(), index);

    p.write("run", "changed since");
    assert_eq!(p.checkpoints.merge_worker_worktree(&worker).unwrap(), Merge::Done);
    assert_eq!(p.read("run"), "changed since");
}

#[test]
fn a_conflict_goes_to_the_worker_worktree_and_merges_only_once_its_markers_are_gone() {
    let (p, worker) = with_worker();
    p.write(worker.path.join("lines.txt"), LINES.replace('5', "side"));
    p.write(worker.path.join("extra.txt"), "extra");
    p.write("lines.txt", LINES.replace('5', "main")).write("other.txt", "other");
    let before = p.tree();

    let (files, rebased) = conflict(&p, &worker);
    assert_eq!((files, p.tree()), (vec!["lines.txt".into()], before));
    assert!(p.read(worker.path.join("lines.txt")).contains("main\n=======\nside\n"));
    p.sh(&worker.path, "mv lines.txt renamed.txt");
    assert_eq!(conflict(&p, &rebased).0, ["renamed.txt"]);

    p.write(worker.path.join("renamed.txt"), "both");
    assert_eq!(p.checkpoints.merge_worker_worktree(&rebased).unwrap(), Merge::Done);
    assert_eq!(
        ["renamed.txt", "extra.txt", "other.txt"].map(|f| p.read(f)),
        ["both", "extra", "other"]
    );
}

#[test]
fn binary_and_delete_conflicts_offer_each_version_and_are_never_dropped() {
    let (p, worker) = with_worker();
    p.sh(&worker.path, "printf '\\0side' > logo.png; rm lines.txt");
    p.write("logo.png", b"\0main").write("lines.txt", "edited");

    let (files, rebased) = conflict(&p, &worker);
    assert_eq!(files, ["lines.txt", "logo.png"]);
    assert_eq!(conflict(&p, &worker), (files, rebased.clone()), "as after a crash");
    let copies = ["lines.txt.orca-flow-main", "logo.png.orca-flow-main", "logo.png.orca-flow-side"];
    assert_eq!(conflict(&p, &rebased).0, copies);

    p.sh(&worker.path, "mv logo.png.orca-flow-side logo.png; rm *.orca-flow-main");
    assert_eq!(p.checkpoints.merge_worker_worktree(&rebased).unwrap(), Merge::Done);
    assert_eq!([p.read("logo.png"), p.read("lines.txt")], ["\0side", "edited"]);
}

#[test]
fn clashing_renames_and_a_file_against_a_folder_are_conflicts_that_keep_all_content() {
    let (p, worker) = with_worker();
    p.sh(&worker.path, "mv lines.txt side.txt; mkdir app; echo inner > app/x");
    p.sh(&p.dir, "mv lines.txt main.txt; echo flat > app");
    let (_, rebased) = conflict(&p, &worker);
    assert!(!conflict(&p, &rebased).0.is_empty());

    p.sh(&worker.path, "rm *.orca-flow-* side.txt; mv app~* app.txt");
    assert_eq!(p.checkpoints.merge_worker_worktree(&rebased).unwrap(), Merge::Done);
    assert_eq!(["app/x", "app.txt", "main.txt"].map(|f| p.read(f)), ["inner\n", "flat\n", LINES]);
}

#[test]
fn a_merge_keeps_what_a_sparse_checkout_hides_and_the_users_line_endings() {
    let p = StartedRun::new();
    p.write(".gitattributes", "*.txt text eol=crlf\n").write("in/a.txt", "a\r\n");
    p.write("out/b", "b").write("far/d", "d").commit("Folders");
    p.git(&["sparse-checkout", "set", "--sparse-index", "in"]);
    let worker = p.checkpoints.open_worker_worktree("item-1").unwrap();
    p.write(worker.path.join("in/a.txt"), "a\r\nb\r\n").write(worker.path.join("new/c"), "c");
    p.write(worker.path.join("far/d"), "changed");

    assert_eq!(p.checkpoints.merge_worker_worktree(&worker).unwrap(), Merge::Done);
    assert_eq!([p.read("in/a.txt"), p.read("new/c")], ["a\r\nb\r\n", "c"]);
    assert_eq!(p.git(&["show", &format!("{}:far/d", p.tree())]), "changed");
    assert!(p.files(&p.tree()).contains(&"out/b".into()) && !p.path("out").exists());
}

#[test]
fn another_steps_temporary_additions_stay_where_they_are() {
    let (p, worker) = with_worker();
    p.write(".mcp.json", "ours")
        .write("lines.txt", "main")
        .write(worker.path.join("lines.txt"), "side");
    p.checkpoints.take(None, &[".mcp.json".into()]).unwrap();
    let (_, rebased) = conflict(&p, &worker);
    assert!(!worker.path.join(".mcp.json").exists());

    p.write(worker.path.join("lines.txt"), "both");
    assert_eq!(p.checkpoints.merge_worker_worktree(&rebased).unwrap(), Merge::Done);
    assert_eq!([p.read("lines.txt"), p.read(".mcp.json")], ["both", "ours"]);
}

#[test]
fn an_ignored_file_is_not_overwritten_by_a_merge() {
    let (p, worker) = with_worker();
    p.write(".gitignore", ".env\n").write(".env", "the user's");
    p.write(worker.path.join(".env"), "the agent's");
    assert_eq!(conflict(&p, &worker).0, [".env"]);
    assert_eq!(p.read(".env"), "the user's");
}

#[test]
fn a_merge_killed_half_way_is_done_again_with_no_change_lost() {
    let (p, worker) = with_worker();
    p.sh(&worker.path, "echo a > a.txt; echo m > m.stop; echo whole > z.txt; rm README.md");
    p.write("lines.txt", "main's own");
    // While `armed` exists, this filter kills the git that checks out m.stop. The config that it
    // breaks then stops the way back too, as the death of orca-flow would.
    let kill = "if [ -e ../armed ]; then echo [ >> .git/config; kill -9 $PPID; fi; cat";
    p.git(&["config", "filter.stop.smudge", kill]);
    p.write(".git/info/attributes", "*.stop filter=stop\n").write("../armed", "");
    let config = p.read(".git/config");
    assert!(p.checkpoints.merge_worker_worktree(&worker).is_err());
    assert!(p.path("a.txt").exists() && !p.path("z.txt").exists(), "it should be half done");

    p.write(".git/config", config).write("z.txt", "wh").write("later.txt", "by hand");
    fs::remove_file(p.root.join("armed")).unwrap();
    let resumed = Checkpoints::open(&p.workspace, &p.run, []).unwrap();
    assert_eq!(resumed.merge_worker_worktree(&worker).unwrap(), Merge::Done);
    assert_eq!(
        p.files(&p.tree()),
        ["a.txt", "later.txt", "lines.txt", "logo.png", "m.stop", "z.txt"]
    );
    assert_eq!([p.read("z.txt"), p.read("lines.txt")], ["whole\n", "main's own"]);
}

#[test]
fn a_worker_worktree_with_unmerged_work_leaves_a_ref() {
    let (p, worker) = with_worker();
    p.write(worker.path.join("work.txt"), "work");
    let removal = p.checkpoints.remove_worker_worktree(&worker).unwrap();
    assert_eq!(p.checkpoints.remove_worker_worktree(&worker).unwrap(), removal);
    let Removal::Saved(name) = removal else { panic!("{removal:?}") };
    assert_eq!(p.git(&["show", &format!("{name}:work.txt")]), "work");
    assert!(!p.root.join("repo.flow").exists());
}

#[test]
fn the_record_of_a_worker_worktree_keeps_its_stored_format() {
    let (p, worker) = with_worker();
    let record: serde_json::Value =
        serde_json::from_str(&p.read(p.run.path.join("sides/item-1.json"))).unwrap();
    let expected = serde_json::json!({
        "side": { "path": worker.path, "base": worker.base },
        "merged": null, "conflicts": [], "copies": [], "removed": false, "saved": null,
    });
    assert_eq!(record, expected);
}

#[test]
fn a_worker_worktree_that_holds_a_nested_repository_is_never_removed() {
    let (p, worker) = with_worker();
    p.sh(&worker.path, "git init -q app; echo x > app/x");
    assert_eq!(p.checkpoints.remove_worker_worktree(&worker).unwrap(), Removal::Kept);
}

#[test]
fn many_worker_worktrees_open_merge_and_go_at_once() {
    let p = StartedRun::new();
    let checkpoints = &p.checkpoints;
    std::thread::scope(|scope| {
        for n in 0..64 {
            scope.spawn(move || {
                let worker = checkpoints.open_worker_worktree(&format!("item-{n}")).unwrap();
                fs::write(worker.path.join(format!("{n}.txt")), "work").unwrap();
                assert_eq!(checkpoints.merge_worker_worktree(&worker).unwrap(), Merge::Done);
                let removal = checkpoints.remove_worker_worktree(&worker).unwrap();
                assert_eq!(removal, Removal::Removed);
            });
        }
    });
    assert_eq!((p.files(&p.tree()).len(), p.git(&["worktree", "list"]).lines().count()), (65, 1));
}
