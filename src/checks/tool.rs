//! Calls the GitHub CLI and other tools that the user has installed, without ever waiting for a login.

use std::io;
use std::path::Path;
use std::process::Output;
use std::time::Duration;

use serde::de::DeserializeOwned;
use tokio::process::Command;

use super::context::unusable;
use super::{Result, cannot_run, needs_person};
use crate::util::blocking::block_on;
use crate::util::term;
use crate::{git, platform};

const TIME_LIMIT: Duration = Duration::from_secs(120);

pub(crate) struct Tool {
    pub name: &'static str,
    /// A sentence that ends with the command to run.
    pub install_hint: &'static str,
    pub login_command: &'static str,
    /// Parts of the errors that the tool prints when nobody is logged in.
    pub logged_out_errors: &'static [&'static str],
}

impl Tool {
    /// Returns the tool's stdout. An error never shows stdout, which may hold secret values.
    pub(crate) fn run(&self, cwd: &Path, args: &[&str]) -> Result<String> {
        let name = self.name;
        let in_project = || which::which_in(name, Some(cwd.join("node_modules/.bin")), cwd);
        let Ok(program) = which::which(name).or_else(|_| in_project()) else {
            return Err(needs_person(format!("{name} is not installed")).hint(self.install_hint));
        };
        let mut command = Command::new(&program);
        command.args(args).current_dir(cwd);
        // Unless CI is set, vercel starts a login when it notices that an agent runs it.
        command.envs([("CI", "1"), ("NO_COLOR", "1"), ("GH_PROMPT_DISABLED", "1")]);
        command.env_remove("CLICOLOR_FORCE").env_remove("GH_FORCE_TTY");
        git::remove_inherited_variables(command.as_std_mut());
        let line = self.command_line(args);
        let output = output_within(&mut command, TIME_LIMIT)
            .map_err(|error| unusable(&program, error))?
            .ok_or_else(|| needs_person(format!("{name} gave no answer in time. Try: {line}")))?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        let stderr = term::one_line(&String::from_utf8_lossy(&output.stderr), 600);
        Err(if stderr.contains("none of the git remotes") {
            needs_person(format!("{stderr}\nThis repository is not on GitHub"))
                .hint("Run: git remote add origin URL")
        } else if self.logged_out_errors.iter().any(|part| stderr.contains(part)) {
            needs_person(format!("{name} is not logged in. Run: {}", self.login_command))
        } else {
            needs_person(format!("{stderr}\n{name} failed. To see why, run: {line}"))
        })
    }

    /// Returns the JSON that the tool prints. Lines of notices before the JSON are skipped.
    pub(crate) fn json<T: DeserializeOwned>(&self, cwd: &Path, args: &[&str]) -> Result<T> {
        let output = self.run(cwd, args)?;
        let notices = output.split_inclusive('\n').take_while(|line| !line.starts_with(['[', '{']));
        serde_json::from_str(&output[notices.map(str::len).sum()..]).map_err(|error| {
            let line = self.command_line(args);
            cannot_run(format!("`{line}` did not print the JSON that was expected: {error}"))
        })
    }

    fn command_line(&self, args: &[&str]) -> String {
        platform::command_line([&[self.name], args].concat())
    }
}

/// Runs `command` in a process group of its own. The group is killed when orca-flow ends, or when
/// `limit` passes, in which case the result is `None`.
fn output_within(command: &mut Command, limit: Duration) -> io::Result<Option<Output>> {
    let output = platform::output_in_own_group(command);
    block_on(async { tokio::time::timeout(limit, output).await.ok().transpose() })
}

/// Returns the last lines of a log as plain text, with long lines cut.
pub(crate) fn tail(log: &str, lines: usize) -> String {
    let shorten = |line: &str| term::plain(line).chars().take(300).collect::<String>();
    let mut last: Vec<String> = log.trim_end().lines().rev().take(lines).map(shorten).collect();
    last.reverse();
    last.join("\n")
}

const GH: Tool = Tool {
    name: "gh",
    install_hint: "Install it from https://cli.github.com, then run: gh auth login",
    login_command: "gh auth login",
    logged_out_errors: &["gh auth login", "GH_TOKEN", "HTTP 401"],
};

/// GitHub refuses a body of more than 65,536 characters.
const MAX_BODY: usize = 60_000;

/// Runs `gh` for the repository that contains this folder.
#[derive(Clone, Copy)]
pub(crate) struct Gh<'a>(pub &'a Path);

impl Gh<'_> {
    pub(crate) fn run(self, args: &[&str]) -> Result<String> {
        GH.run(self.0, args)
    }

    pub(crate) fn json<T: DeserializeOwned>(self, args: &[&str]) -> Result<T> {
        GH.json(self.0, args)
    }

    pub(crate) fn create_issue(self, title: &str, body: &str) -> Result<String> {
        self.post(&["issue", "create", "--title", &term::one_line(title, 200)], body)
    }

    /// Creates an issue, a comment or a pull request with this body, and returns its URL.
    pub(crate) fn post(self, args: &[&str], body: &str) -> Result<String> {
        let mut text = body[..body.floor_char_boundary(MAX_BODY)].to_owned();
        if text.len() < body.len() {
            text.push_str("\n\n(Cut short to fit GitHub's limit.)");
        }
        let folder = tempfile::tempdir()?;
        let file = folder.path().join("body.md");
        fs_err::write(&file, text)?;
        let output = self.run(&[args, &["--body-file", &file.to_string_lossy()]].concat())?;
        Ok(output.trim().lines().last().unwrap_or_default().to_owned())
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_tool_that_passes_its_time_limit_gives_no_output() {
        let output = output_within(Command::new("sleep").arg("60"), Duration::from_millis(10));
        assert!(output.unwrap().is_none());
    }
}
