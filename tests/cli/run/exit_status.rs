//! Exit status 2 means that nothing was changed. An error after a change exits with 1.

use crate::support::Project;

fn project() -> Project {
    let project = Project::new();
    project.pipeline("", &[("code", "")]).stub("echo work > work.txt; pass").commit("Configure");
    project
}

/// Makes every git command that has this word fail.
fn break_git(project: &Project, word: &str) {
    let git = which::which("git").unwrap();
    let fail =
        format!(r#"case " $* " in *" {word} "*) echo "fatal: broken" >&2; exit 128 ;; esac"#);
    project.program("git", &format!("{fail}\nexec '{}' \"$@\"", git.display()));
}

#[test]
fn a_refused_start_exits_2_and_leaves_no_worktree_or_run() {
    let project = project();
    project.flow(&["--create-worktree", "--agent", "code=absent", "Build it"]).exits(2);
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 1);
    project.flow(&["runs"]).says("No runs yet");
}

#[test]
fn a_start_that_fails_after_making_a_worktree_exits_1() {
    let project = project();
    break_git(&project, "write-tree");
    project.flow(&["--create-worktree", "Build it"]).exits(1).says("fatal: broken");
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 2);
}

#[test]
fn a_rewind_that_fails_after_it_is_recorded_exits_1() {
    let project = project();
    project.run(&[]).exits(0);
    project.flow(&["rewind", "nothing"]).exits(2);
    assert_eq!(project.flow(&["runs", "--json"]).json()[0]["verdict"], "succeeded");

    break_git(&project, "--no-sparse-checkout");
    project.flow(&["rewind", "code"]).exits(1).says("the move is recorded");
}
