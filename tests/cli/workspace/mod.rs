//! The `workspace` library against real git.

mod checkpoints;
mod durability;
mod history;
mod runs;
mod terminal;
mod worker_worktrees;

use std::ops::Deref;

use orca_flow::git::TreeId;
use orca_flow::workspace::{Checkpoints, RunDir, Workspace};

use crate::support::Project;

const ARTIFACTS: &str = ".orca/artifacts";

/// A project with a run that has just started.
struct StartedRun {
    checkpoints: Checkpoints,
    workspace: Workspace,
    run: RunDir,
    project: Project,
}

impl StartedRun {
    fn new() -> Self {
        Self::in_project(Project::new())
    }

    fn in_project(project: Project) -> Self {
        let workspace = Workspace::discover(&project.dir, ARTIFACTS).unwrap();
        workspace.prepare().unwrap();
        let run = workspace.new_run(&project.dir).unwrap();
        let checkpoints = Checkpoints::open(&workspace, &run, []).unwrap();
        Self { checkpoints, workspace, run, project }
    }

    fn tree(&self) -> TreeId {
        self.checkpoints.take(None, &[]).unwrap().tree.unwrap()
    }

    fn files(&self, tree: &TreeId) -> Vec<String> {
        self.git(&["ls-tree", "-r", "--name-only", tree.as_str()])
            .lines()
            .map(String::from)
            .collect()
    }

    #[track_caller]
    fn sh(&self, dir: &std::path::Path, script: &str) {
        let output = self.command("sh").args(["-ec", script]).current_dir(dir).output().unwrap();
        crate::support::Ran::from(output).exits(0);
    }
}

impl Deref for StartedRun {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

fn artifact(name: &str) -> String {
    format!("{ARTIFACTS}/{name}")
}
