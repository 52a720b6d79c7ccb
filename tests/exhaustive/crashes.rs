//! A run that is killed after an event, and again while it resumes, ends as if nothing had happened.
//!
//! The suites `exhaustive` and `cli` both include this file, each with its own `CRASH_POINTS`.

use crate::CRASH_POINTS;
use crate::support::{
    BIN, CRASH_LOG, CRASH_SCRIPT, CRASH_STEPS, INTERACTIVE, OrcaProject, Project, crash_and_resume,
};

#[track_caller]
fn assert_every_turn_happened_once(project: &Project, event: u32) {
    assert_eq!(project.sorted_log(), CRASH_LOG, "killed after event {event}");
    assert_eq!(project.read("shipped.txt"), "round 1\nround 2\n");
}

#[test]
fn on_the_local_runtime() {
    let make = || {
        let project = Project::new();
        project.pipeline("autoRun: false", &CRASH_STEPS).stub(CRASH_SCRIPT);
        let run = project.run_command(&[]);
        (project, run, ())
    };
    crash_and_resume(CRASH_POINTS, make, |project, (), event| {
        assert_every_turn_happened_once(project, event);
    });
}

fn crash_on_orca(set_up: impl Fn(&OrcaProject) + Sync) {
    let make = || {
        let on_orca = OrcaProject::new("");
        set_up(&on_orca);
        let mut run = on_orca.command(BIN);
        run.args(["--manual", "--worktree", ".", "Build it"]);
        (on_orca.project, run, on_orca.orca)
    };
    crash_and_resume(CRASH_POINTS, make, |project, orca, event| {
        assert_every_turn_happened_once(project, event);
        orca.wait_until_launcher_tabs_close();
    });
}

#[test]
fn on_orca_with_headless_agents() {
    crash_on_orca(|project| {
        project.pipeline("", &CRASH_STEPS).stub(CRASH_SCRIPT);
    });
}

#[test]
fn on_orca_with_interactive_agents() {
    // The script also logs `overlap` if the step's previous agent is still alive after its report.
    let script = format!(
        r#"kill -0 "$(cat "$SCRATCH/last-$STEP")" 2> /dev/null && log overlap; echo $$ > "$SCRATCH/last-$STEP"
        while :; do {CRASH_SCRIPT} tell succeeded; title ✳; read -r PROMPT || exit; title ⠋; log "$STEP $ATTEMPT nudged"; done"#
    );
    let steps = CRASH_STEPS.map(|(id, fields)| {
        if fields.starts_with("run:") {
            (id, fields.to_owned())
        } else {
            (id, format!("{INTERACTIVE} {fields}"))
        }
    });
    crash_on_orca(|project| {
        project.agent("claude", &script);
        project.pipeline("", &steps.each_ref().map(|(id, fields)| (*id, fields.as_str())));
    });
}

#[test]
fn no_item_is_lost_or_repeated() {
    // Each item waits for the other item, so that both start from the same tree.
    let script = r#"PROMPT=$(cat); ITEM=$ORCA_FLOW_ITEM; log $ITEM $ATTEMPT
        : > $SCRATCH/go-$ITEM; await go-a; await go-b
        case $ITEM in a) git mv README.md MOVED.md ;; b) echo more >> README.md; rm gone ;; esac
        report"#;
    let make = || {
        let project = Project::new();
        let plan = ("plan", "run: 'echo - a; echo - b'");
        project.pipeline("", &[plan, ("code", "forEach: 'plan', maxParallel: 2")]);
        project.scripted("stub", script).write("gone", "x").commit("Add a file");
        let run = project.run_command(&[]);
        (project, run, ())
    };
    crash_and_resume(CRASH_POINTS, make, |project, (), event| {
        assert_eq!(project.sorted_log(), ["a 1", "b 1"], "killed after event {event}");
        assert_eq!(project.read("MOVED.md"), "# A project\nmore\n");
        assert!(!project.path("gone").exists() && !project.path("README.md").exists());
        assert_eq!(project.git(&["worktree", "list"]).lines().count(), 1);
    });
}

#[test]
fn the_same_candidate_wins() {
    let make = || {
        let project = Project::new();
        for name in ["one", "two"] {
            project.scripted(name, &format!("log {name}; echo {name} > result; report"));
        }
        let fields = "agent: ['one', 'two'], candidates: 2, pick: { run: 'grep -q t result' }";
        let run = project.pipeline("", &[("code", fields)]).run_command(&[]);
        (project, run, ())
    };
    crash_and_resume(CRASH_POINTS, make, |project, (), event| {
        assert_eq!(project.sorted_log(), ["one", "two"], "killed after event {event}");
        assert_eq!(project.read("result"), "two\n");
    });
}
