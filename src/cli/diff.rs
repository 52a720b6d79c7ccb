//! `orca-flow diff`: shows what a step, or the whole run, changed in the code.

use anyhow::Result;
use console::Style;

use super::Exit;
use super::past::{self, RunHistory};
use super::relay::Relay;
use crate::engine::Attempt;
use crate::model::plan::Selection;
use crate::workspace::{DiffStyle, Workspace};

#[derive(clap::Args)]
pub struct Args {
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

/// A stretch of work, between two trees.
struct Span {
    title: String,
    before: String,
    after: String,
}

pub fn run(args: Args) -> Result<Exit> {
    let here = past::here()?;
    let past = RunHistory::read(past::find(&here, args.run.as_deref())?)?;
    let (base, result) = past.span()?;
    let mut spans = match &args.step {
        Some(step) => step_spans(&here, &past, step, args.attempt)?,
        None => {
            let after = own_tree(&here, &past).unwrap_or(result).into();
            vec![Span { title: String::new(), before: base.into(), after }]
        }
    };
    spans.retain(|span| span.before != span.after);
    if spans.is_empty() {
        let began_midway = past
            .state
            .plan
            .steps
            .iter()
            .any(|step| matches!(step.selection, Selection::Earlier | Selection::Excluded));
        match args.step {
            Some(step) => errln!("{step} changed no code."),
            None if began_midway => errln!(
                "Run {} changed no code. It leaves steps out: look for their work with `git status`, \
                 `git diff HEAD` and `git log`.",
                past.run.id
            ),
            None => errln!("Run {} changed no code.", past.run.id),
        }
    }
    let style = match (args.stat, args.name_status, args.binary) {
        (true, ..) => DiffStyle::Stat,
        (_, true, _) => DiffStyle::Names,
        (.., true) => DiffStyle::Patch,
        _ => DiffStyle::Readable,
    };
    let checkpoints = past.checkpoints(&here)?;
    for Span { title, before, after } in &spans {
        if spans.len() > 1 {
            errln!("==> {title}");
        }
        checkpoints.diff(before, after, style, &mut Relay::new(colour))?;
    }
    Ok(Exit::Done)
}

/// In a worker's own worktree, the run's change is the one that this worker can see.
fn own_tree<'a>(here: &Workspace, past: &'a RunHistory) -> Option<&'a str> {
    let is_here = |a: &&Attempt| {
        a.worker_worktree
            .as_ref()
            .is_some_and(|worker_worktree| worker_worktree.path == here.root())
    };
    let attempt = past.state.attempts.iter().rfind(is_here)?;
    past.tree(attempt.after.or(attempt.before)?).ok()
}

/// The step's attempts, joined wherever nothing else changed the code between two of them.
fn step_spans(
    here: &Workspace,
    past: &RunHistory,
    name: &str,
    number: Option<u32>,
) -> Result<Vec<Span>> {
    let attempts = past.pick(name, number)?;
    let mut gathered = past.gathered(&name.into()).filter(|_| number.is_none());
    let (mut spans, mut covered) = (Vec::<Span>::new(), None);
    for attempt in &attempts {
        // Of a step that fanned out, what counts is what was merged back.
        let Some(before) = attempt.before.filter(|before| Some(*before) > covered) else {
            continue;
        };
        covered = gathered.take().or(covered);
        let after = match covered.filter(|gathered| *gathered > before).or(attempt.after) {
            Some(after) => past.tree(after)?.to_owned(),
            None if attempt.is_working() => {
                let workspace = here.workspace_of(&past.run)?;
                past.checkpoints(&workspace)?
                    .present_tree(attempt.worker_worktree.as_ref())?
                    .to_string()
            }
            None => continue,
        };
        let before = past.tree(before)?.to_owned();
        match spans.last_mut() {
            Some(last) if last.after == before => last.after = after,
            _ => {
                let title = format!("{}, from attempt {}", attempt.unit, attempt.number);
                spans.push(Span { title, before, after });
            }
        }
    }
    let mut beside: Vec<_> = (past.state.attempts.iter())
        .filter(|other| {
            attempts.iter().any(|attempt| may_have_written_during(past, other, attempt))
        })
        .map(|other| other.unit.step.as_str())
        .collect();
    beside.sort_unstable();
    beside.dedup();
    if !beside.is_empty() && spans.iter().any(|span| span.before != span.after) {
        errln!(
            "Some of this may be the work of {}, which ran at the same time.",
            beside.join(", ")
        );
    }
    Ok(spans)
}

fn may_have_written_during(past: &RunHistory, other: &Attempt, attempt: &Attempt) -> bool {
    let began_before_end =
        |a: &Attempt, b: &Attempt| a.before.is_some_and(|at| at < b.after.unwrap_or(usize::MAX));
    let counts = |a: &Attempt| a.worker_worktree.is_none() && (a.after.is_some() || a.is_working());
    other.unit.step != attempt.unit.step
        && counts(other)
        && counts(attempt)
        && began_before_end(other, attempt)
        && began_before_end(attempt, other)
        && past.state.step(&other.unit.step).is_some_and(|(step, _)| !step.read_only)
}

fn colour(line: &str) -> Style {
    let style = Style::new();
    match line.as_bytes() {
        [b'd', b'i', b'f', b'f', ..] | [b'+', b'+', b'+', ..] | [b'-', b'-', b'-', ..] => {
            style.bold()
        }
        [b'+', ..] => style.green(),
        [b'-', ..] => style.red(),
        [b'@', ..] => style.cyan(),
        _ => style,
    }
}
