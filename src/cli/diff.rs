//! `orca-flow diff`: shows what a step, or the whole run, changed in the code.

use anyhow::Result;
use console::Style;

use super::Exit;
use super::relay::Relay;
use crate::git::{DiffStyle, Git};
use crate::model::plan::Selection;
use crate::runs::{self, RunHistory, changes};
use crate::util::words;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A step's id, or one of its workers, such as code.item-2 [default: the whole run]
    step: Option<String>,
    /// The run's number or id [default: the latest here]
    #[arg(long)]
    run: Option<String>,
    /// Only this attempt, from 1
    #[arg(long, value_name = "N", requires = "step")]
    attempt: Option<u32>,
    /// Show how much each file changed
    #[arg(long, group = "style")]
    stat: bool,
    /// Show only the files' names
    #[arg(long, group = "style")]
    name_status: bool,
    /// Include binary files, so that `git apply` takes the patch
    #[arg(long, group = "style")]
    binary: bool,
}

pub(crate) fn run(args: Args) -> Result<Exit> {
    let (here, run) = runs::find(args.run.as_deref())?;
    let history = RunHistory::read(run)?;
    let mut spans = match &args.step {
        Some(step) => changes::of_step(&here, &history, step, args.attempt)?,
        None => vec![changes::of_run(&here, &history)?],
    };
    spans.retain(|span| span.before != span.after);
    if spans.is_empty() {
        errln!("{}", no_change_message(&history, args.step.as_deref()));
    } else if let Some(step) = &args.step {
        let attempts = history.select_attempts(step, args.attempt)?;
        let others = words::list(changes::concurrent_writers(&history.state, &attempts));
        if !others.is_empty() {
            errln!("Some of this may be the work of {others}, which ran at the same time.");
        }
    }
    let style = if args.stat {
        DiffStyle::Stat
    } else if args.name_status {
        DiffStyle::Names
    } else if args.binary {
        DiffStyle::Patch
    } else {
        DiffStyle::Readable
    };
    let git = Git::bookkeeping(here.root());
    for span in &spans {
        if spans.len() > 1 {
            errln!("==> {}", span.title);
        }
        git.diff(&span.before, &span.after, style, &mut Relay::new(colour))?;
    }
    Ok(Exit::Done)
}

fn no_change_message(history: &RunHistory, step: Option<&str>) -> String {
    if let Some(step) = step {
        return format!("{step} changed no code.");
    }
    let mut message = format!("Run {} changed no code.", history.run.id);
    let mut steps = history.state.plan.steps.iter();
    if steps.any(|step| matches!(step.selection, Selection::Earlier | Selection::Excluded)) {
        message += " It leaves steps out: look for their work with `git status`, `git diff HEAD` \
                    and `git log`.";
    }
    message
}

fn colour(line: &str) -> Style {
    let style = Style::new();
    match line.chars().next() {
        _ if ["diff", "+++", "---"].iter().any(|start| line.starts_with(start)) => style.bold(),
        Some('+') => style.green(),
        Some('-') => style.red(),
        Some('@') => style.cyan(),
        _ => style,
    }
}
