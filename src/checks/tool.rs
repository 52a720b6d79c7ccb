//! Calling the user's own CLIs, with a time limit and without ever waiting for a login.

use std::io;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use serde::de::DeserializeOwned;

use super::{Result, Stop};
use crate::platform;
use crate::util::term;

const CALL_LIMIT: Duration = Duration::from_secs(120);

pub struct Tool {
    pub name: &'static str,
    /// A sentence that ends with the command to run.
    pub install: &'static str,
    pub login: &'static str,
    /// What its errors say when nobody is logged in.
    pub logged_out: &'static [&'static str],
}

impl Tool {
    /// Gives stdout. An error never shows stdout, which may hold the values of variables.
    pub fn run(&self, cwd: &Path, args: &[&str]) -> Result<String> {
        let name = self.name;
        let in_project = || which::which_in(name, Some(cwd.join("node_modules/.bin")), cwd);
        let program = which::which(name)
            .or_else(|_| in_project())
            .map_err(|_| Stop::NeedsPerson(format!("{name} is not installed. {}", self.install)))?;
        let mut command = Command::new(&program);
        command.args(args).current_dir(cwd).stdout(Stdio::piped()).stderr(Stdio::piped());
        // Outside CI, vercel starts a login of its own when it finds itself under an agent.
        command.envs([("CI", "1"), ("NO_COLOR", "1"), ("GH_PROMPT_DISABLED", "1")]);
        command.env_remove("CLICOLOR_FORCE").env_remove("GH_FORCE_TTY");
        let line = platform::command_line([&[name], args].concat());
        let Some(output) = finish(command, CALL_LIMIT).map_err(Stop::at(&program))? else {
            return Err(Stop::NeedsPerson(format!("{name} gave no answer in time. Try: {line}")));
        };
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        let said = term::one_line(&String::from_utf8_lossy(&output.stderr), 600);
        Err(Stop::NeedsPerson(if said.contains("none of the git remotes") {
            format!("{said}\nThis repository is not on GitHub. Run: git remote add origin URL")
        } else if self.logged_out.iter().any(|sign| said.contains(sign)) {
            format!("{name} is not logged in. Run: {}", self.login)
        } else {
            format!("{said}\n{name} failed. To see why, run: {line}")
        }))
    }

    /// The JSON that the tool prints, after any lines of notices.
    pub fn json<T: DeserializeOwned>(&self, cwd: &Path, args: &[&str]) -> Result<T> {
        let output = self.run(cwd, args)?;
        let notices = output.split_inclusive('\n').take_while(|l| !l.starts_with(['[', '{']));
        let json = &output[notices.map(str::len).sum()..];
        serde_json::from_str(json).map_err(|error| {
            let line = platform::command_line([&[self.name], args].concat());
            Stop::Refused(format!("`{line}` did not print the JSON that was expected: {error}"))
        })
    }
}

/// Runs `command` with no input. After `limit` it is ended with all that it started, giving `None`.
pub fn finish(mut command: Command, limit: Duration) -> io::Result<Option<Output>> {
    let child = command.stdin(Stdio::null()).spawn()?;
    let process = platform::Process::find(child.id());
    let (sender, ended) = mpsc::channel();
    std::thread::spawn(move || sender.send(child.wait_with_output()));
    let output = ended.recv_timeout(limit).ok().transpose()?;
    if let (None, Some(process)) = (&output, process) {
        process.end_tree();
    }
    Ok(output)
}

/// The last lines of a log, plain and of a bounded size.
pub fn tail(log: &str, lines: usize) -> String {
    let clip = |line: &str| term::plain(line).chars().take(300).collect::<String>();
    let mut last: Vec<String> = log.trim_end().lines().rev().take(lines).map(clip).collect();
    last.reverse();
    last.join("\n")
}
