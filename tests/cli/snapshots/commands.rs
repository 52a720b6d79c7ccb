//! The console output of the commands that prepare a project or work with a finished run.

use super::runs::{RUN, reviewed_project};
use super::transcript::Transcript;
use crate::support::Project;

/// A project with a stand-in for each agent that the built-in pipelines name. The stand-ins hide
/// any agent that is installed in `/usr/bin`.
fn project_with_agents() -> Project {
    let project = Project::new();
    for agent in ["claude", "codex", "gemini", "opencode"] {
        project.program(agent, "exit 1");
    }
    project
}

#[test]
fn dry_runs() {
    let project = project_with_agents();
    let mut transcript = Transcript::new(&project);
    transcript.run("--dry-run").run("--dry-run --config shipcheck");
    transcript.run("--dry-run --config sdlc-fast --from coding --agent '*=codex'");
    project.pipeline("", &[("plan", "agent: 'claude'"), ("test", "run: 'make test'")]);
    transcript.run("--dry-run 'Build it'").assert_snapshot("dry_run");
}

#[test]
fn status_runs_logs_and_diff() {
    let project = reviewed_project(2);
    let mut transcript = Transcript::new(&project);
    transcript.run("runs").run("status").run(RUN);
    transcript.run("runs").run("logs code").run("logs code --attempt 1").run("logs cod");
    transcript.run("diff").run("diff code --attempt 2").run("diff plan").run("diff --name-status");
    transcript.assert_snapshot("history");
}

#[test]
fn rewind_and_undo() {
    Transcript::new(&reviewed_project(1))
        .run(RUN)
        .run("rewind code")
        .run("status")
        .run("rewind --undo")
        .run("rewind --undo")
        .run("rewind review")
        .run("resume")
        .assert_snapshot("rewind");
}

#[test]
fn apply_with_and_without_a_conflict() {
    let project = reviewed_project(1);
    let mut transcript = Transcript::new(&project);
    transcript.run("--create-worktree 'Build it'");
    project.write("app.txt", "Another text\n").commit("Add another app");
    transcript.run("apply");
    project.git(&["reset", "-q", "--hard", "HEAD~"]);
    transcript.run("apply").run("apply").assert_snapshot("apply");
}

#[test]
fn init_twice() {
    Transcript::new(&project_with_agents()).run("init").run("init").assert_snapshot("init");
}

#[test]
fn doctor_in_a_healthy_and_in_a_broken_project() {
    let project = project_with_agents();
    let mut transcript = Transcript::new(&project);
    transcript.run("doctor");
    project.pipeline("", &[("plan", "agent: 'missing-agent'")]);
    project
        .write(".orca/notify.json", r#"{ "provider": "slak", "url": "https://example.invalid" }"#);
    transcript.run("doctor --runtime orca").assert_snapshot("doctor");
}
