//! Calls the GitHub CLI.

use std::path::Path;

use serde::de::DeserializeOwned;

use super::Result;
use super::tool::Tool;
use crate::util::term;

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
