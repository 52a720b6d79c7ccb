//! Where a run's objective comes from.

use std::path::Path;

use anyhow::{Context, Result, bail};
use clap::CommandFactory;

use super::Args;
use crate::checks::issue;
use crate::cli::Cli;
use crate::util::{files, input};

pub const MAX_BYTES: u64 = 1 << 20;

/// The objective that the command line gives, if it gives one.
pub fn given(args: &Args) -> Result<Option<String>> {
    if let Some(which) = &args.issue {
        return of_issue(args, which);
    }
    let text = match &args.objective_file {
        Some(path) if path == Path::new("-") => files::read_text(std::io::stdin(), MAX_BYTES)
            .context("cannot read the objective from stdin")?,
        Some(path) => files::read_text_file(path, MAX_BYTES)
            .with_context(|| format!("cannot read the objective from {}", path.display()))?,
        None if args.objective.is_empty() => return Ok(None),
        None => args.objective.join(" "),
    };
    checked(&text).map(Some)
}

fn of_issue(args: &Args, which: &str) -> Result<Option<String>> {
    // Picking an issue may start an agent.
    if args.dry_run && which.eq_ignore_ascii_case("next") {
        return Ok(None);
    }
    let agent = args.agent.iter().rev().find_map(|choice| choice.strip_prefix("*="));
    checked(&issue::objective(Path::new("."), which, agent)?).map(Some)
}

/// Asks for one, as the Quick Command button in Orca needs.
pub fn ask() -> Result<String> {
    let typed = input::is_terminal().then(|| input::ask("Objective:")).flatten();
    checked(&typed.unwrap_or_default())
}

pub fn checked(text: &str) -> Result<String> {
    if text.trim().is_empty() {
        bail!("there is no objective; give one, as in: orca-flow \"Build a login page\"");
    }
    if text.len() as u64 > MAX_BYTES {
        bail!(
            "the objective is larger than the limit of 1 MiB; put the details in a file, and name that"
        );
    }
    if text.contains('\0') {
        bail!("the objective holds a NUL character, so it is not text; save it as UTF-8");
    }
    Ok(text.trim().replace("\r\n", "\n"))
}

/// A mistyped command must not start hours of paid work.
pub fn refuse_command_name(args: &Args) -> Result<()> {
    let [word] = &args.objective[..] else { return Ok(()) };
    let (word, cli) = (word.trim().to_lowercase(), Cli::command());
    let names =
        cli.get_subcommands().filter(|command| !command.is_hide_set()).map(clap::Command::get_name);
    let distance = |name: &str| strsim::damerau_levenshtein(&word, name);
    let nearest = names
        .chain(["help", "version"])
        .filter(|_| word.len() < 16)
        .min_by_key(|name| distance(name));
    match nearest.filter(|name| distance(name) <= if name.len() > 5 { 2 } else { 1 }) {
        Some(name) => bail!(
            "`{word}` looks like a command; did you mean `orca-flow {}{name}`? A command comes before its flags. \
             To use the word as the objective: orca-flow run {word}",
            if name == "version" { "--" } else { "" }
        ),
        None => Ok(()),
    }
}
