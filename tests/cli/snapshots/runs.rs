//! The console output of runs and batches.

use super::transcript::{Transcript, remove_lines, sort_parallel_lines};
use crate::support::{FakeOrca, OrcaSettings, Project};

pub const RUN: &str = "--worktree . 'Build it'";

/// A project whose steps are `plan`, `code` and the judge `review`. The review passes from the
/// attempt `first_pass` on. Each attempt of `code` adds a line to `app.txt`.
pub fn reviewed_project(first_pass: u32) -> Project {
    let project = Project::new();
    let steps = [
        ("plan", "gate: true"),
        ("code", "reads: ['plan']"),
        ("review", "reads: ['code'], onFailGoto: 'code', readOnly: true"),
    ];
    project.pipeline("maxRetries: 1", &steps).commit("Add the pipeline");
    project.stub(&format!(
        r#"echo "Working on $STEP, attempt $ATTEMPT."
        case $STEP in
          plan) report ;;
          code) echo "round $ATTEMPT" >> app.txt; report ;;
          review) if [ $ATTEMPT -ge {first_pass} ]; then pass; else fail; fi ;;
        esac"#
    ));
    project
}

#[test]
fn the_demo() {
    let is_parallel = |line: &str| line.contains("] lint ") || line.contains("] test ");
    let project = Project::without_git();
    // The name of the first branch depends on the version of git.
    project.git(&["config", "--global", "init.defaultBranch", "main"]);
    Transcript::new(&project)
        .run_with("demo", |ran| sort_parallel_lines(&mut ran.stdout, is_parallel))
        .assert_snapshot("demo");
}

#[test]
fn a_passing_run() {
    Transcript::new(&reviewed_project(1)).run(RUN).run("resume").assert_snapshot("passing_run");
}

#[test]
fn a_fix_round() {
    Transcript::new(&reviewed_project(2)).run(RUN).run("status").assert_snapshot("fix_round");
}

#[test]
fn a_run_that_fails_its_review() {
    Transcript::new(&reviewed_project(9)).run(RUN).run("status").assert_snapshot("failed_review");
}

#[test]
fn a_run_whose_command_fails() {
    let project = Project::new();
    project.pipeline("", &[("build", "run: 'echo No compiler >&2; exit 7'")]);
    Transcript::new(&project).run(RUN).run("logs build").assert_snapshot("failed_command");
}

#[test]
fn a_run_whose_agent_ignores_its_nudges() {
    let project = Project::new();
    project.pipeline("", &[("plan", "")]).stub("true");
    Transcript::new(&project).run(RUN).assert_snapshot("ignored_nudges");
}

#[test]
fn a_gate_with_reject_approve_and_resume() {
    Transcript::new(&reviewed_project(1))
        .run(&format!("--manual {RUN}"))
        .run("status")
        .run("reject plan 'Use Postgres'")
        .run("resume")
        .run("approve code")
        .run("approve plan")
        .run("resume")
        .assert_snapshot("gate");
}

#[test]
fn a_step_with_items() {
    let project = Project::new();
    let list = ("plan", "run: 'echo - left; echo - right'");
    project.pipeline("", &[list, ("code", "forEach: 'plan', maxParallel: 1")]);
    project.stub("echo done > $ORCA_FLOW_ITEM.txt; report");
    Transcript::new(&project).run(RUN).run("status").assert_snapshot("items");
}

#[test]
fn a_step_with_candidates() {
    let project = Project::new();
    let fields = "agent: ['one', 'two'], candidates: 2, pick: { run: 'grep -q two result' }";
    project.pipeline("", &[("code", fields)]);
    for name in ["one", "two"] {
        project.scripted(name, &format!("echo {name} > result; report"));
    }
    Transcript::new(&project)
        .run_with(RUN, |ran| sort_parallel_lines(&mut ran.stdout, |line| line.contains("] code.")))
        .assert_snapshot("candidates");
}

#[test]
fn json_events() {
    let project = reviewed_project(2);
    Transcript::new(&project)
        .run_with(&format!("--json {RUN}"), |ran| {
            // The number of activity events depends on timing.
            remove_lines(&mut ran.stdout, r#""event":"activity""#);
        })
        .run("status --json")
        .run("runs --json")
        .assert_snapshot("json");
}

#[test]
fn a_batch_with_a_passed_a_failed_and_a_blocked_entry() {
    let project = Project::new();
    let code = r#"run: 'grep -v broken "$ORCA_FLOW_OBJECTIVE_FILE" > app.txt'"#;
    project.pipeline("", &[("code", code)]).commit("Add the pipeline");
    project.write(
        "../work.json5",
        "[
            { name: 'first', objective: 'Add a page' },
            { name: 'second', objective: 'Add a broken page', after: 'first' },
            { name: 'third', objective: 'Link the pages', after: 'second' },
        ]",
    );
    Transcript::new(&project)
        .run("batch ../work.json5 --dry-run")
        .run_with("batch ../work.json5", |ran| {
            // A batch reports an entry as running only if the entry is slow enough to be seen.
            remove_lines(&mut ran.stdout, ": running");
        })
        .assert_snapshot("batch");
}

#[test]
fn a_run_on_orca() {
    let mut project = reviewed_project(2);
    let _orca = FakeOrca::start(&mut project, OrcaSettings::default());
    Transcript::new(&project).run(RUN).run("status").run("doctor").assert_snapshot("run_on_orca");
}

#[test]
fn refused_starts() {
    let project = Project::new();
    project.pipeline("", &[("plan", "agent: 'missing-agent'"), ("code", "run: 'true'")]);
    Transcript::new(&project)
        .run(RUN)
        .run("--only code --worktree .")
        .run("--only code 'Build it'")
        .run(&format!("--only cod {RUN}"))
        .run(&format!("--config fixbog {RUN}"))
        .run(&format!("--only code --runtime orca {RUN}"))
        .run("resume")
        .assert_snapshot("refused_starts");
}

#[test]
fn a_bad_config() {
    let project = Project::new();
    let mut transcript = Transcript::new(&project);
    project.config("{ pipeline: [\n  { id: 'plan' run: 'true' },\n] }\n");
    transcript.run(RUN);
    project.pipeline("maxRetries: 'two'", &[("plan", "onFailGoTo: 'plan'")]);
    transcript.run(RUN);
    project.pipeline("", &[("plan", "reads: ['code']"), ("code", "onFailGoto: 'plam'")]);
    transcript.run(RUN).assert_snapshot("bad_config");
}
