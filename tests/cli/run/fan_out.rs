//! `forEach`: one worker for each checklist item, each in a worktree of its own.

use crate::support::Project;

/// `plan` lists `items`, and `code` runs `script` for each with its first word in `$ITEM`.
fn fanned(items: &str, fields: &str, script: &str) -> Project {
    let project = Project::new();
    let code = format!("forEach: 'plan', {fields}");
    project.pipeline("", &[("plan", "run: 'cat $SCRATCH/items'"), ("code", &code)]);
    project.write(project.root.join("items"), items);
    project.scripted(
        "stub",
        &format!("PROMPT=$(cat); ITEM=${{ORCA_FLOW_ITEM%% *}}; log $ITEM $ATTEMPT\n{script}"),
    );
    project
}

fn worktrees(project: &Project) -> usize {
    project.git(&["worktree", "list"]).lines().count()
}

#[test]
fn items_start_from_the_present_tree_and_their_results_are_merged() {
    let script = "case $ITEM in c) cat a b > c ;; *) cat draft > $ITEM; git add -A; git commit -qm $ITEM ;; esac; report";
    let project = fanned("- [ ] a\n- [ ] b\n- [ ] c (needs 1, 2)\n", "", script);
    project.write("draft", "uncommitted\n").run(&[]).exits(0);
    assert_eq!(project.read("c"), "uncommitted\nuncommitted\n");
    assert!(project.read(".orca/artifacts/CODE.md").contains("# Item 3: c (needs 1, 2)"));
    assert_eq!((worktrees(&project), project.git(&["log", "--oneline"]).lines().count()), (1, 1));
}

#[test]
fn no_more_than_max_parallel_work_at_once() {
    let script = "hold $ITEM; log $ITEM done; report";
    let project = fanned("- a\n- b\n- c\n", "maxParallel: 2", script);
    let live = project.start(&[]);
    ["a", "b"].iter().for_each(|item| project.held_at(item));
    project.release("a");
    project.held_at("c");
    ["b", "c"].iter().for_each(|item| project.release(item));
    live.finish().exits(0);
    assert_eq!(project.log()[2..4], ["a done", "c 1"]);
}

/// Both items rewrite README.md and a binary file; `resolve` runs for the one that merges second.
fn colliding(resolve: &str) -> Project {
    let script = format!(
        r#"case $PROMPT in
             *'Merge conflict'*) {resolve} ;;
             *) : > $SCRATCH/go-$ITEM; await go-a; await go-b; echo $ITEM > README.md; printf "\0$ITEM" > logo.bin ;;
           esac; report"#
    );
    fanned("- a\n- b\n", "", &script)
}

#[test]
fn a_conflict_goes_to_an_agent_and_no_change_is_lost() {
    let resolve = "grep '^[ab]$' README.md | sort > both; mv both README.md; cat logo.bin.* > logo.bin; rm logo.bin.*";
    let project = colliding(resolve);
    project.run(&[]).exits(0);
    assert_eq!(project.read("README.md"), "a\nb\n");
    assert_eq!(project.read("logo.bin").len(), 4);
}

#[test]
fn markers_that_an_agent_leaves_never_reach_the_tree_and_its_worktree_stays() {
    let project = colliding("true");
    project.run(&[]).exits(1).says("README.md").says("did not merge");
    assert!(matches!(&project.read("README.md")[..], "a\n" | "b\n"));
    assert_eq!(worktrees(&project), 2);
}

#[test]
fn a_failed_item_is_retried_alone_and_resume_keeps_the_others() {
    let script =
        "echo $ATTEMPT >> $ITEM; if [ $ITEM = b -a $ATTEMPT -lt 3 ]; then fail; else report; fi";
    let project = fanned("- a\n- b\n- c (needs 2)\n", "maxRetries: 1", script);
    project.run(&[]).exits(1).says("item-2");
    assert_eq!(
        (project.sorted_log(), worktrees(&project)),
        (["a 1", "b 1", "b 2"].map(String::from).into(), 2)
    );
    project.flow(&["resume"]).exits(0);
    assert_eq!(project.log()[3..], ["b 3", "c 1"]);
    assert_eq!((project.read("b"), worktrees(&project)), ("1\n2\n3\n".into(), 1));
}

#[test]
fn a_fix_round_is_one_worker_on_the_merged_tree() {
    let project = fanned("- a\n- b\n", "", "touch ${ITEM:-fixed}; report");
    let test = ("test", "run: 'test -e a -a -e b -a -e fixed', onFailGoto: 'code'");
    project
        .pipeline("", &[("plan", "run: 'cat $SCRATCH/items'"), ("code", "forEach: 'plan'"), test]);
    project.run(&[]).exits(0);
    assert_eq!(project.sorted_log(), ["1", "a 1", "b 1"]);
}

#[test]
fn a_checklist_that_cannot_be_used_says_why() {
    fanned("Nothing here.", "", "report").run(&[]).exits(1).says("PLAN.md").says("no open item");
}

/// A run in which item `a` is merged, and `b` has failed and keeps its worktree.
fn half_done() -> Project {
    let script = "echo $ATTEMPT >> $ITEM; if [ $ITEM$ATTEMPT = b1 ]; then fail; else report; fi";
    let project = fanned("- a\n- b\n", "maxRetries: 0", script);
    project.run(&[]).exits(1);
    project
}

#[test]
fn a_reload_that_changes_max_parallel_keeps_the_items_that_are_done() {
    let project = half_done();
    let code = ("code", "forEach: 'plan', maxParallel: 1");
    project.pipeline("", &[("plan", "run: 'cat $SCRATCH/items'"), code]);
    project.flow(&["resume", "--reload"]).exits(0);
    assert_eq!([project.read("a"), project.read("b")], ["1\n", "1\n2\n"]);
}

#[test]
fn a_reload_that_drops_the_step_keeps_its_unmerged_work_and_no_worktree() {
    let project = half_done();
    project.pipeline("", &[("plan", "run: 'cat $SCRATCH/items'")]);
    project.flow(&["resume", "--reload"]).exits(0).says("is kept as refs/");
    assert_eq!(worktrees(&project), 1);
}

#[test]
fn after_a_rewind_is_undone_a_failed_item_goes_on_in_its_worktree() {
    let project = half_done();
    project.flow(&["rewind", "code"]).exits(0);
    project.flow(&["rewind", "--undo"]).exits(0);
    project.flow(&["resume"]).exits(0);
    assert_eq!(project.read("b"), "1\n2\n");
}

#[test]
fn a_failed_item_whose_worktree_was_removed_begins_again() {
    let project = half_done();
    let list = project.git(&["worktree", "list", "--porcelain"]);
    let worktree = list.lines().filter_map(|line| line.strip_prefix("worktree ")).nth(1).unwrap();
    project.git(&["worktree", "remove", "--force", worktree]);
    project.flow(&["resume"]).exits(0);
    assert_eq!([project.read("a"), project.read("b")], ["1\n", "2\n"]);
}

#[test]
fn outside_git_it_is_refused_before_anything_is_spent() {
    let project = Project::without_git();
    project.pipeline("", &[("plan", ""), ("code", "forEach: 'plan'")]).stub("report '- a'");
    project.run(&[]).exits(2).says("git init");
    assert!(project.log().is_empty());
}

#[test]
fn a_worker_has_its_own_copy_of_ignored_dependencies_that_leads_to_its_own_code() {
    let script = r#"echo mine > lib/code
        log $(cat .env new/.env node_modules/dep/index node_modules/near/code node_modules/far/code)
        ls -d .venv target data .orca/artifacts >> "$SCRATCH/log"
        echo spoilt > node_modules/dep/index; report"#;
    let project = fanned("- a\n", "", script);
    project.write(".gitignore", "node_modules/\n.env\ntarget\ndata\n");
    project.write("lib/code", "old\n").commit("Ignore");
    project.write(".env", "key\n").write("new/.env", "new\n").write("new/file", "");
    project.write("node_modules/dep/index", "dep\n").write(".venv/.gitignore", "*\n");
    project.write(".venv/pyvenv.cfg", "").write("target/CACHEDIR.TAG", "").write("data/set", "");
    std::fs::File::create(project.path("data/set")).unwrap().set_len(3 << 30).unwrap();
    for (name, target) in [("near", "../lib".into()), ("far", project.path("lib"))] {
        std::os::unix::fs::symlink(target, project.path("node_modules").join(name)).unwrap();
    }
    project.run(&[]).exits(0);
    assert_eq!(project.log(), ["a 1", "key new dep mine mine"]);
    assert_eq!(project.read("node_modules/dep/index"), "dep\n");
    assert!(!project.root.join("repo.flow").exists());
}

#[test]
fn ignored_files_that_an_item_makes_reach_the_tree_and_the_items_after_it() {
    let script = r#"case $ITEM in
        a) printf 'lib/\nnotes\n' > .gitignore; mkdir -p src/lib; echo made > src/lib/code ;;
        b) cp src/lib/code seen ;; esac; report"#;
    let project = fanned("- a\n- b (needs 1)\n", "", script);
    project.write("notes", "a person's\n").run(&[]).exits(0);
    assert_eq!(["src/lib/code", "seen"].map(|file| project.read(file)), ["made\n"; 2]);
    assert_eq!(project.read("notes"), "a person's\n", "newly ignored is not deleted");
}

#[test]
fn a_worker_has_the_submodules_and_its_worktree_stays_if_it_changes_one() {
    let script =
        "cp vendor/README.md $ITEM; [ $ITEM = a ] || echo more >> vendor/README.md; report";
    let (project, library) = (fanned("- a\n- b\n", "", script), Project::new());
    let library = library.dir.to_str().unwrap();
    project.git(&["-c", "protocol.file.allow=always", "submodule", "add", library, "vendor"]);
    project.commit("Add a library").run(&[]).exits(0).says("item-2-1 stays");
    assert_eq!(["a", "b", "vendor/README.md"].map(|file| project.read(file)), ["# A project\n"; 3]);
    assert_eq!(worktrees(&project), 2);
}

#[test]
fn items_that_were_merged_before_a_stop_are_part_of_the_runs_work() {
    let script = "[ $ITEM = a ] || hold b; echo made > $ITEM; report";
    let project = fanned("- a\n- b (needs 1)\n", "", script);
    let live = project.commit("Add a pipeline").start(&[]);
    project.held_at("b");
    project.flow(&["stop"]).exits(0);
    live.finish().exits(130);
    project.release("b");
    assert_eq!(project.flow(&["diff", "--name-status"]).stdout, "A\ta\n");
    assert!(project.read(".orca/artifacts/changes.patch").contains("+made"));
    project.git(&["clean", "-fq", "a"]);
    project.flow(&["resume"]).exits(2).says("apply --unfinished");
    project.flow(&["apply", "--unfinished"]).exits(0);
    project.flow(&["resume"]).exits(0);
    assert_eq!(["a", "b"].map(|file| project.read(file)), ["made\n"; 2]);
}

#[test]
fn items_add_to_one_ignored_folder_but_never_to_a_persons_database() {
    let script = r#": > $SCRATCH/go-$ITEM; await go-a; await go-b
        mkdir -p out/pages; echo $ITEM | tee out/pages/$ITEM data/$ITEM store/index store/$ITEM > dev.db-wal
        rm -f $SCRATCH/repo/data/stale; report"#;
    let project = fanned("- a\n- b\n", "", script);
    project.write(".gitignore", "out/\ndata/\nstore/\ndev.db*\n").commit("Ignore");
    project.write("dev.db", "mine").write("store/index", "mine").write("data/stale", "");
    project.run(&[]).exits(0);
    let added = ["out/pages/a", "out/pages/b", "data/a", "data/b"];
    assert_eq!(added.map(|file| project.read(file)).concat(), "a\nb\na\nb\n");
    assert_eq!(project.read("store/index"), "mine");
    for file in ["store/a", "store/b", "dev.db-wal", "data/stale"] {
        assert!(!project.path(file).exists(), "{file}");
    }
}
