//! Taking, comparing and restoring checkpoints.

use std::fs;

use orca_flow::workspace::{Checkpoints, VIEWER_SCRIPT, files_at};

use super::{StartedRun, artifact};
use crate::support::Project;

#[test]
fn a_tree_holds_untracked_files_but_no_ignored_ones_and_no_artifacts() {
    let p = StartedRun::new();
    p.write(".gitignore", "*.log\n").write("new.txt", "new").write("debug.log", "noise");
    p.write("forced.log", "kept").write(artifact("PLAN.md"), "plan");
    p.git(&["add", "-f", "forced.log", &artifact("PLAN.md")]);
    let index = fs::read(p.path(".git/index")).unwrap();

    assert_eq!(p.files(&p.tree()), [".gitignore", "README.md", "forced.log", "new.txt"]);
    assert_eq!(fs::read(p.path(".git/index")).unwrap(), index);
    assert_eq!(p.git(&["log", "--all", "--format=%s"]), "Start");
}

#[test]
fn every_kind_of_change_gives_a_new_tree_and_survives_gc() {
    let p = StartedRun::new();
    let mut trees = vec![p.tree()];
    for change in ["echo a > f", "echo b > f", "chmod +x f", "mv f g", "rm README.md"] {
        p.sh(&p.dir, change);
        let tree = p.tree();
        assert!(!trees.contains(&tree), "{change} went unseen");
        assert_eq!(p.tree(), tree);
        trees.push(tree);
    }
    p.git(&["gc", "-q", "--prune=now"]);
    assert_eq!(p.git(&["show", &format!("{}:f", trees[1])]), "a");
    let changed = p.checkpoints.compare(&trees[0], &trees[5]).unwrap();
    assert_eq!(changed, (vec!["README.md".into()], vec!["g".into()]));
}

#[test]
fn a_change_to_a_file_that_git_assumes_unchanged_is_seen() {
    let p = StartedRun::new();
    p.git(&["config", "core.ignoreStat", "true"]);
    p.git(&["update-index", "--assume-unchanged", "README.md"]);
    for text in ["edited", "edited again"] {
        p.write("README.md", text);
        assert_eq!(p.git(&["show", &format!("{}:README.md", p.tree())]), text);
    }
    assert_eq!(p.git(&["ls-files", "-v", "README.md"]), "h README.md");
}

#[test]
fn a_file_that_becomes_ignored_leaves_the_tree() {
    let p = StartedRun::new();
    p.write("node_modules/x.js", "x");
    p.tree();
    p.write(".gitignore", "node_modules\n.orca/\n");
    assert_eq!(p.files(&p.tree()), [".gitignore", "README.md"]);
    p.write("later", "");
    assert_eq!(p.files(&p.tree()), [".gitignore", "README.md", "later"]);
}

#[test]
fn files_with_temporary_additions_keep_their_previous_state() {
    let p = StartedRun::new();
    p.write("AGENTS.md", "the user's, uncommitted");
    let before = p.tree();
    p.write("AGENTS.md", "with our skills").write(".mcp.json", "a secret");
    let excluded = ["AGENTS.md".into(), p.path(".mcp.json")];
    assert_eq!(p.checkpoints.take(None, &excluded).unwrap().tree.unwrap(), before);

    p.git(&["add", "-A"]);
    assert_eq!(p.checkpoints.take(None, &excluded).unwrap().tree.unwrap(), before);
}

#[test]
fn nested_repositories_a_held_index_and_odd_names_do_not_stop_a_checkpoint() {
    let p = StartedRun::new();
    p.sh(&p.dir, "git init -q empty; touch empty/x .git/index.lock; mkfifo pipe");
    p.sh(&p.dir, "touch 'a \"é\" *'; echo x > closed; chmod 0 closed");
    let files = p.files(&p.tree());
    assert!(files.iter().any(|name| name.starts_with("\"a ")), "{files:?}");
}

#[test]
fn the_users_hooks_do_not_run() {
    let p = StartedRun::new();
    for hook in ["reference-transaction", "post-index-change", "post-checkout"] {
        p.sh(&p.dir, &format!("mkdir -p .git/hooks; ln -s /usr/bin/false .git/hooks/{hook}"));
    }
    p.checkpoints.open_worker_worktree("item-1").unwrap();
    assert_ne!(p.git(&["for-each-ref", "refs/orca-flow"]), "");
}

#[test]
fn a_sparse_checkout_keeps_the_files_that_it_hides() {
    let p = StartedRun::new();
    p.write("in/a", "a").write("out/b", "b").commit("Two folders");
    p.git(&["sparse-checkout", "set", "--sparse-index", "in"]);
    p.write("in/c", "c").write("other/d", "d");
    assert_eq!(p.files(&p.tree()), ["README.md", "in/a", "in/c", "other/d", "out/b"]);
}

#[test]
fn a_repository_without_a_commit_and_a_plain_folder_have_checkpoints() {
    let plain = StartedRun::in_project(Project::without_git());
    plain.write(artifact("PLAN.md"), "plan");
    let checkpoint = plain.checkpoints.take(None, &[]).unwrap();
    assert_eq!((checkpoint.tree, checkpoint.artifacts.len()), (None, 1));

    let project = Project::without_git();
    project.write("a", "a").git(&["init", "-q"]);
    let unborn = StartedRun::in_project(project);
    let checkpoint = unborn.checkpoints.take(None, &[]).unwrap();
    assert_eq!(
        (unborn.files(&checkpoint.tree.unwrap()), checkpoint.head),
        (vec!["a".into()], None)
    );
}

#[test]
fn artifacts_are_recorded_as_changes_without_views() {
    let p = StartedRun::new();
    p.write(artifact("A.md"), "one").write(artifact("mocks/b.html"), "b");
    p.write(artifact("status.js"), "view");
    let first = p.checkpoints.take(None, &[]).unwrap();
    p.write(artifact("A.md"), "two");
    let second = p.checkpoints.take(None, &[]).unwrap();

    assert_eq!(second.artifacts.len(), 1);
    let then = files_at([&first]);
    assert_eq!(then.keys().collect::<Vec<_>>(), ["A.md", "mocks/b.html"]);
    assert_eq!(p.read(p.checkpoints.blob_path(&then["A.md"])), "one");
}

#[test]
fn old_files_are_not_trusted_once_they_change_and_viewer_scripts_are_no_artifacts() {
    let p = StartedRun::new();
    p.write(artifact("A.md"), "one").write(artifact("A.md.js"), VIEWER_SCRIPT);
    p.sh(&p.dir, "touch -t 202001010000 .orca/artifacts/A.*");
    let changed_paths = || -> Vec<String> {
        let changes = p.checkpoints.take(None, &[]).unwrap().artifacts;
        changes.into_iter().map(|change| change.path).collect()
    };
    assert_eq!(changed_paths(), ["A.md"]);
    assert!(changed_paths().is_empty());

    p.write(artifact("A.md"), "two").write(artifact("A.md.js"), "x".repeat(VIEWER_SCRIPT.len()));
    assert_eq!(changed_paths(), ["A.md", "A.md.js"]);
}

#[test]
fn an_artifact_with_a_name_that_windows_refuses_comes_back_after_a_wipe() {
    let p = StartedRun::new();
    p.write(artifact("why: a?.md"), "text");
    p.tree();
    p.git(&["clean", "-fdxq"]);
    p.tree();
    assert_eq!(p.read(artifact("why: a?.md")), "text");
}

#[test]
fn wiped_artifacts_come_back_except_those_set_aside_or_written_anew() {
    let p = StartedRun::new();
    for name in ["PLAN.md", "REVIEW.md", "TASKS.md"] {
        p.write(artifact(name), "old");
    }
    let before = p.checkpoints.take(None, &[]).unwrap();
    let moved = p.checkpoints.set_aside("REVIEW.md", "review-1").unwrap();
    assert_eq!(p.checkpoints.set_aside("REVIEW.md", "review-1").unwrap(), moved);
    assert_eq!(p.read(moved.unwrap()), "old");
    p.git(&["clean", "-fdxq"]);
    p.write(artifact("TASKS.md"), "new");

    let resumed = Checkpoints::open(&p.workspace, &p.run, [&before]).unwrap();
    resumed.take(None, &[]).unwrap();
    assert_eq!([p.read(artifact("PLAN.md")), p.read(artifact("TASKS.md"))], ["old", "new"]);
    assert!(!p.path(artifact("REVIEW.md")).exists());
    assert_eq!(p.git(&["status", "--porcelain"]), "");
}

#[test]
fn restoring_brings_back_code_and_artifacts_and_spares_what_was_ignored() {
    let p = StartedRun::new();
    p.write(".gitignore", ".env\n").write(".env", "KEY=1").write(artifact("PLAN.md"), "one");
    let before = p.checkpoints.take(None, &[]).unwrap();
    p.sh(&p.dir, "rm README.md .gitignore; mkdir src; echo x > src/x");
    p.write(artifact("PLAN.md"), "two").write(artifact("CODE.md"), "code");
    p.tree();

    p.checkpoints.restore(before.tree.as_ref(), &files_at([&before])).unwrap();
    assert_eq!(p.tree(), before.tree.unwrap());
    assert_eq!([p.read(".env"), p.read(artifact("PLAN.md"))], ["KEY=1", "one"]);
    assert!(!p.path("src").exists() && !p.path(artifact("CODE.md")).exists());
}

#[test]
fn a_patch_applies_whatever_the_users_diff_settings() {
    let p = StartedRun::new();
    p.sh(&p.dir, "git config diff.noprefix true; git config color.ui always");
    p.git(&["config", "diff.external", "false"]);
    let before = p.tree();
    p.write("logo.png", b"\0\x01\xff").write("README.md", "# Renamed\n");
    let after = p.tree();
    let patch = p.root.join("changes.patch");
    p.checkpoints.write_patch(&before, &after, &patch).unwrap();

    p.sh(&p.dir, "git checkout -q .; rm logo.png; git apply ../changes.patch");
    assert_eq!(p.tree(), after);
    let stat = p.checkpoints.diffstat(&before, &after).unwrap();
    assert_eq!(stat.to_string(), "2 files changed, +1 -1");
}

#[test]
fn a_checkpoint_is_kept_after_the_git_that_writes_refs_was_killed() {
    let p = Project::new();
    let die_once =
        r#"case "$*" in *update-ref*) mkdir $SCRATCH/killed 2>/dev/null && kill -9 $$ ;; esac"#;
    p.pipeline("", &[("a", "")]).stub("echo work > work.txt; report").commit("Pipeline");
    super::terminal::before_each_git(&p, die_once);
    p.start(&[]).finish().exits(0);
    assert!(p.root.join("killed").is_dir());
}

#[test]
fn an_apply_that_fails_while_it_writes_exits_1_and_takes_its_files_back() {
    let mut p = Project::new();
    p.pipeline("", &[("a", "")]).stub("echo work | tee first.txt > last.stop; report");
    p.commit("Pipeline");
    p.flow(&["--runtime", "local", "--create-worktree", "Build it"]).exits(0);
    p.write(".git/info/attributes", "*.stop filter=stop\n");
    for (name, value) in [("clean", "cat"), ("smudge", "false"), ("required", "true")] {
        p.git(&["config", &format!("filter.stop.{name}"), value]);
    }
    // Taking the files back must not depend on the system's temporary folder.
    p.set_env("TMPDIR", "/missing");
    p.flow(&["apply"]).exits(1).says("last.stop");
    assert!(!p.path("first.txt").exists());
}
