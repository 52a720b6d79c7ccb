//! Gets a run's objective from the command line, a file or a GitHub issue.

use std::io::stdin;
use std::path::Path;

use anyhow::{Context, Result, bail};
use clap::CommandFactory;

use super::Args;
use crate::checks::issue;
use crate::cli::Cli;
use crate::runs::objective::{MAX_BYTES, checked};
use crate::util::files;

/// Returns the objective that the command line gives, if it gives one.
pub(crate) fn given(args: &Args) -> Result<Option<String>> {
    let text = match (&args.issue, &args.objective_file) {
        // Picking an issue may start an agent, which a dry run must not do.
        (Some(which), _) if args.dry_run && which.eq_ignore_ascii_case("next") => return Ok(None),
        (Some(which), _) => {
            let agent = args.agent.iter().rev().find_map(|choice| choice.strip_prefix("*="));
            issue::objective(Path::new("."), which, agent)?
        }
        (None, Some(path)) if path == Path::new("-") => {
            files::read_text(stdin(), MAX_BYTES).context("cannot read the objective from stdin")?
        }
        (None, Some(path)) => files::read_text_file_unnamed(path, MAX_BYTES)
            .with_context(|| format!("cannot read the objective from {}", path.display()))?,
        (None, None) if args.objective.is_empty() => return Ok(None),
        (None, None) => args.objective.join(" "),
    };
    Ok(Some(checked(&text)?))
}

/// Refuses an objective that looks like a mistyped command, so that it starts no paid work.
pub(crate) fn refuse_command_name(args: &Args) -> Result<()> {
    let [word] = &args.objective[..] else { return Ok(()) };
    let word = word.trim().to_lowercase();
    if word.len() >= 16 {
        return Ok(());
    }
    let cli = Cli::command();
    let commands = cli.get_subcommands().filter(|command| !command.is_hide_set());
    let names = commands.map(clap::Command::get_name).chain(["help", "version"]);
    let distance = |name: &str| strsim::damerau_levenshtein(&word, name);
    let Some(name) = names.min_by_key(|name| distance(name)) else { return Ok(()) };
    let max_typos = if name.len() > 5 { 2 } else { 1 };
    if distance(name) <= max_typos {
        let dashes = if name == "version" { "--" } else { "" };
        bail!(
            "`{word}` looks like a command; did you mean `orca-flow {dashes}{name}`? A command comes before its flags. \
             To use the word as the objective: orca-flow run {word}"
        );
    }
    Ok(())
}
