//! Git commands at a terminal: Ctrl-C spares a checkpoint, and a command can still ask the user.

use crate::support::{Keyboard, Project};

fn one_step() -> Project {
    let project = Project::new();
    project.pipeline("", &[("a", "")]).stub("echo work > work.txt; report").commit("Pipeline");
    project
}

/// Replaces git with a script that runs `script` and then the real git.
pub(super) fn before_each_git(project: &Project, script: &str) {
    let git = which::which("git").unwrap();
    project.scripted("git", &format!("{script}\nexec '{}' \"$@\"", git.display()));
}

#[test]
fn ctrl_c_does_not_reach_the_git_of_a_checkpoint() {
    let p = one_step();
    // Git LFS is set up for all repositories on many machines.
    p.git(&["config", "--global", "filter.lfs.process", "git-lfs filter-process"]);
    before_each_git(
        &p,
        r#"case "$*" in *" add -Av "*) if [ -e work.txt ] && [ ! -e $SCRATCH/at-add ]; then
             hold add; echo survived > $SCRATCH/result
           fi ;; esac"#,
    );
    let mut terminal = Keyboard::run(p.run_command(&[]));
    p.held_at("add");
    // The terminal sends the signal before it shows the key.
    terminal.types("\x03").shows("^C");
    p.release("add");
    terminal.finish();
    assert_eq!(p.read(p.root.join("result")), "survived\n");
}

#[test]
fn a_filter_can_ask_for_a_passphrase_during_a_checkpoint() {
    let p = one_step();
    p.scripted(
        "encrypt",
        r#"if [ ! -e $SCRATCH/answer ]; then
             echo Passphrase? > /dev/tty; read -r answer < /dev/tty; echo $answer > $SCRATCH/answer
           fi; cat"#,
    );
    p.write(".git/info/attributes", "work.txt filter=secret\n");
    p.git(&["config", "filter.secret.clean", "encrypt"]);
    let mut terminal = Keyboard::run(p.run_command(&[]));
    terminal.shows("Passphrase?").types("sesame\n");
    terminal.finish().exits(0);
    assert_eq!(p.read(p.root.join("answer")), "sesame\n");
}

#[test]
fn a_hook_can_ask_a_question_when_a_worktree_is_created() {
    let p = one_step();
    p.program("ask", "echo Continue? > /dev/tty; read -r answer < /dev/tty; [ $answer = yes ]");
    std::fs::create_dir_all(p.path(".git/hooks")).unwrap();
    std::os::unix::fs::symlink(p.root.join("bin/ask"), p.path(".git/hooks/post-checkout")).unwrap();
    let mut command = p.command(crate::support::BIN);
    command.args(["--runtime", "local", "--create-worktree", "Build it"]);
    let mut terminal = Keyboard::run(command);
    terminal.shows("Continue?").types("yes\n");
    terminal.finish().exits(0);
}

#[test]
fn a_run_stops_in_good_order_if_ctrl_c_kills_its_git() {
    let p = Project::new();
    p.pipeline("", &[("a", "candidates: 2")]).stub("report").commit("Pipeline");
    // With a filter, git stays with the terminal.
    p.git(&["config", "filter.secret.smudge", "cat"]);
    before_each_git(
        &p,
        r#"case "$*" in *" read-tree "*) [ -e $SCRATCH/at-checkout ] || hold checkout ;; esac"#,
    );
    let mut terminal = Keyboard::run(p.run_command(&[]));
    p.held_at("checkout");
    terminal.types("\x03");
    terminal.finish().exits(130);
}
