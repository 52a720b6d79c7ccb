//! The GitHub CLI.

use std::path::Path;

use serde::de::DeserializeOwned;

use super::tool::Tool;
use super::{Result, Stop};

const GH: Tool = Tool {
    name: "gh",
    install: "Install it from https://cli.github.com, then run: gh auth login",
    login: "gh auth login",
    logged_out: &["gh auth login", "GH_TOKEN", "HTTP 401"],
};

/// GitHub refuses a body of more than 65,536 characters.
const MAX_BODY: usize = 60_000;

/// `gh`, in the repository that holds this folder.
#[derive(Clone, Copy)]
pub struct Gh<'a>(pub &'a Path);

impl Gh<'_> {
    pub fn run(self, args: &[&str]) -> Result<String> {
        GH.run(self.0, args)
    }

    pub fn json<T: DeserializeOwned>(self, args: &[&str]) -> Result<T> {
        GH.json(self.0, args)
    }

    pub fn create_issue(self, title: &str, body: &str) -> Result<String> {
        self.post(&["issue", "create", "--title", &crate::util::term::one_line(title, 200)], body)
    }

    /// Creates something that has a body, and gives its address.
    pub fn post(self, args: &[&str], body: &str) -> Result<String> {
        let mut text = body[..body.floor_char_boundary(MAX_BODY)].to_owned();
        if text.len() < body.len() {
            text.push_str("\n\n(Cut short to fit GitHub's limit.)");
        }
        let folder = tempfile::tempdir().map_err(Stop::at(&std::env::temp_dir()))?;
        let file = folder.path().join("body.md");
        super::context::write(&file, text)?;
        let output = self.run(&[args, &["--body-file", &file.to_string_lossy()]].concat())?;
        Ok(output.trim().lines().last().unwrap_or_default().to_owned())
    }
}
