//! Tests of turns, in a temporary home and worktree, with a stand-in for the CLI on PATH.

mod commands;
mod recorded;
mod screens;

use std::path::Path;

use super::{Env, Launch, Request, Turn};
use crate::model::plan::AgentChoice;

struct TestTurn {
    root: tempfile::TempDir,
    request: Request,
    env: Env,
}

impl TestTurn {
    fn new(agent: &str) -> Self {
        let root = tempfile::tempdir().unwrap();
        let at = |name: &str| root.path().join(name);
        let command = shlex::split(agent).unwrap();
        for folder in ["bin", "work"] {
            std::fs::create_dir(at(folder)).unwrap();
        }
        for program in [&command[0], "cursor-agent"] {
            std::os::unix::fs::symlink("/bin/sh", at("bin").join(program)).unwrap();
        }
        let request = Request {
            choice: AgentChoice { command, ..AgentChoice::default() },
            unattended: true,
            prompt: "Do it.".into(),
            cwd: at("work"),
            artifacts: at("work/out"),
            scratch: at("scratch"),
            edit_log_dir: at("edit-log"),
            ..Request::default()
        };
        let env = [("PATH".into(), at("bin").into()), ("HOME".into(), at("home").into())].into();
        Self { root, request, env }
    }

    fn begin(&self) -> (Launch, Turn) {
        Turn::prepare(&self.request, &self.env).unwrap()
    }

    /// Returns the arguments, joined with spaces.
    fn line(&self) -> String {
        self.begin().0.args.join(" ")
    }
}

fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(path).unwrap()
}
