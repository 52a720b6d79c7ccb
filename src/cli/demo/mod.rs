//! `orca-flow demo`: the real engine on a scratch repository, with scripts in place of agents.

use std::fs;

use anyhow::{Context, Result};

use super::Exit;
use super::host::RuntimeChoice;
use super::run::{self, Watching};
use crate::git::Git;

const PROJECT: [(&str, &str); 3] = [
    (".orca/flow.config.json", include_str!("project/flow.json5")),
    ("steps.sh", include_str!("project/steps.sh")),
    ("test.sh", include_str!("project/test.sh")),
];

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    watching: Watching,
}

pub fn run(args: Args) -> Result<Exit> {
    let folder = tempfile::Builder::new().prefix("orca-flow-demo-").tempdir()?.keep();
    fs::create_dir(folder.join(".orca"))?;
    for (name, text) in PROJECT {
        fs::write(folder.join(name), text.replace("\r\n", "\n"))?;
    }
    // The user's identity, hooks and signing have no business in a scratch repository.
    let settings = [
        "user.name=orca-flow demo",
        "user.email=demo@example.invalid",
        "commit.gpgsign=false",
        "core.hooksPath=.git/none",
        "core.autocrlf=false",
    ];
    for command in
        [&["init", "-q"][..], &["add", "-f", "."], &["commit", "-q", "-m", "Start the demo"]]
    {
        let words: Vec<&str> = settings
            .iter()
            .flat_map(|setting| ["-c", setting])
            .chain(command.iter().copied())
            .collect();
        Git::new(&folder).run(&words).context("the demo needs git")?;
    }
    errln!(
        "[orca-flow] This is a demo, and no model is involved: shell scripts stand in for the agents."
    );
    errln!(
        "[orca-flow] The engine, the failing test and the fix loop are real. It works in {}",
        folder.display()
    );
    std::env::set_current_dir(&folder)?;
    run::run(run::Args {
        objective: vec!["Add slugify, which turns a title into a URL slug".into()],
        runtime: RuntimeChoice::Local,
        worktree: Some(".".into()),
        watching: args.watching,
        ..Default::default()
    })
}
