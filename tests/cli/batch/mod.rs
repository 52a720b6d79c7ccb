//! `batch`, and runs on other machines.

mod dependencies;
mod entries;
mod interrupts;
mod remote;
mod resuming;

use crate::support::{BIN, Project, Ran, Running};

/// Logs the objective's first word, which names the entry, and leaves a file of that name.
const NAMED: &str =
    r#"read -r IT _ < "$ORCA_FLOW_OBJECTIVE_FILE"; log "$IT"; echo "$IT" > "$IT.txt""#;

/// A project with a one-step pipeline, whose agent knows its entry as `$IT`.
fn project(script: &str) -> Project {
    let project = Project::new();
    project.pipeline("defaults: { startRetries: 0 }", &[("code", "")]).worker(script);
    project
}

impl Project {
    fn worker(&self, script: &str) -> &Self {
        self.scripted("stub", &format!("cat > /dev/null\n{NAMED}\n{script}\npass"))
    }

    fn list(&self, text: &str) -> &Self {
        self.write("../work.txt", text)
    }

    fn start_batch(&self, flags: &[&str]) -> Running {
        self.spawn(self.command(BIN).args(["batch", "../work.txt"]).args(flags))
    }

    fn batch(&self, flags: &[&str]) -> Ran {
        self.start_batch(flags).finish()
    }

    fn run_count(&self) -> usize {
        self.path(".git/orca-flow/runs").read_dir().map_or(0, Iterator::count)
    }

    /// Beside the main checkout.
    fn worktree_count(&self) -> usize {
        self.git(&["worktree", "list"]).lines().count() - 1
    }
}
