//! `orca-flow init`: gives a project a config of its own.

use super::Exit;
use crate::config::builtin;
use crate::config::scaffold::{self, FileAction, Request};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The built-in pipeline to start from [default: sdlc]
    #[arg(value_parser = clap::builder::PossibleValuesParser::new(builtin::names()))]
    pipeline: Option<String>,
    /// Replace an edited config, keeping a copy of it
    #[arg(long)]
    force: bool,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let cwd = std::env::current_dir()?;
    let root = scaffold::project_root(&cwd);
    let request = Request { root, pipeline: args.pipeline.as_deref(), force: args.force };
    let done = scaffold::run(&request)?;

    outln!("In {}:", root.display());
    for change in &done.changes {
        let (verb, note) = match change.action {
            FileAction::Created => ("created", ""),
            FileAction::Updated => ("updated", ""),
            FileAction::Unchanged => ("unchanged", ""),
            FileAction::Saved => ("saved", " (your version)"),
            FileAction::Kept if change.path.ends_with(".config.json") => {
                ("kept", " (yours; --force replaces it and keeps a copy)")
            }
            FileAction::Kept => ("kept", " (yours)"),
        };
        outln!("  {verb:<9} {}{note}", change.path);
    }
    done.warning.iter().for_each(|warning| errln!("warning: {warning}"));
    let command = done.command;
    outln!("\nSee the plan:  {command} --dry-run");
    outln!("Change it:     orca-flow design");
    outln!("Run it:        {command} \"Build a login page\"");
    let advice = "For a button in Orca, add this Quick Command in its settings.";
    outln!("\n{advice} It asks for the objective:\n  {command}");
    Ok(Exit::Done)
}
