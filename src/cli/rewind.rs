//! `orca-flow rewind`: takes the code and the artifacts back to just before a step.

use anyhow::{Context, Result, bail};

use super::past::{self, RunHistory};
use super::{Exit, coordinate};
use crate::engine;
use crate::journal::{Checkpoint, Event, Journal};
use crate::report::{self, words};
use crate::workspace::{Workspace, changes_between, files_at};

#[derive(clap::Args)]
pub struct Args {
    /// The step to go back to
    #[arg(required_unless_present = "undo")]
    step: Option<String>,
    /// Go back to just before this attempt [default: the step's first]
    #[arg(long, value_name = "N")]
    attempt: Option<u32>,
    /// Take the last rewind back
    #[arg(long, conflicts_with_all = ["step", "attempt"])]
    undo: bool,
    /// The run's number or id [default: the latest here]
    #[arg(long)]
    run: Option<String>,
}

pub fn run(args: Args) -> Result<Exit> {
    let here = past::here()?;
    let run = past::find(&here, args.run.as_deref())?;
    let workspace = here.workspace_of(&run)?;
    let _lock = workspace.lock_for_new_run("rewind")?;
    let mut past = RunHistory::new(run.clone());
    let mut journal = Journal::open(&run.journal(), |record| past.apply(&record))?;
    if workspace.current_run().as_ref() != Some(&run) {
        bail!(
            "a later run has used {}, and a rewind of run {} would take its work away too; \
             rewind the later run, or see what this one changed with: {}",
            workspace.root().display(),
            run.id,
            past.command(&["diff", "--run"])
        );
    }

    let Some(name) = &args.step else {
        let target =
            past.state.undo.context("there is no rewind to undo since the run last ran")?;
        let rewound = past.tree(past.state.latest_checkpoint).ok().map(str::to_owned);
        let left = go(&workspace, &mut past, &mut journal, target, |from, to| {
            Event::RewindUndone { from, to }
        })?;
        outln!("The rewind is undone: {}.", left.stat);
        if let Some((tree, rewound)) = left.from.tree.zip(rewound)
            && *tree != *rewound
        {
            outln!("The edits made since the rewind are kept: git diff {rewound} {tree}");
        }
        return Ok(Exit::Done);
    };
    let attempts = past.pick(name, args.attempt)?;
    let step = attempts[0].unit.step.clone();
    if step.as_str() != name {
        bail!("a rewind takes a whole step; name {step}");
    }
    let (target, number) = (attempts.iter().filter_map(|a| Some((a.before?, a.number))).min())
        .with_context(|| {
            format!("{step} never began its work, so there is nothing to take back")
        })?;
    let reopened = engine::undone_by(&past.state, target);
    let again = words::list(&reopened);
    let left = go(&workspace, &mut past, &mut journal, target, |from, to| Event::Rewound {
        step,
        reopened,
        place: Some(target),
        from,
        to,
    })?;

    let root = workspace.root().display();
    outln!("{root} is back to just before {name}, attempt {number}: {}.", left.stat);
    if left.from.head != past.state.checkpoints[target].head {
        outln!("Commits made since then stay on the branch, so `git status` shows them as undone.");
    }
    outln!("Run {again} again: {}", past.command(&["resume"]));
    outln!("Take this back: {}", past.command(&["rewind", "--undo", "--run"]));
    Ok(Exit::Done)
}

/// The state that a move left, and how far it went.
struct Left {
    from: Checkpoint,
    stat: String,
}

/// Moves the worktree to the checkpoint at `target`, and records that as `event(from, to)`.
fn go(
    workspace: &Workspace,
    past: &mut RunHistory,
    journal: &mut Journal,
    target: usize,
    event: impl FnOnce(Checkpoint, Checkpoint) -> Event,
) -> Result<Left> {
    let history = &past.state.checkpoints;
    let tree = history[target].tree.as_deref();
    let checkpoints = past.checkpoints(workspace)?;
    coordinate::heal(workspace)?;
    let mut from = checkpoints.take(None, &[])?;
    from.tree = tree.map(|tree| checkpoints.tree_before_restoring(tree)).transpose()?;
    let wanted = files_at(&history[..=target]);
    let artifacts = changes_between(&files_at(history.iter().chain([&from])), &wanted);
    let code = match from.tree.as_deref().zip(tree) {
        Some((from, to)) => checkpoints.diffstat(from, to)?.to_string(),
        None => "the code stays as it is, because this is no git repository".to_owned(),
    };
    let stat =
        format!("{code}; {} put back or removed", words::plural(artifacts.len(), "artifact"));

    // The journal comes first: the other way round, a crash would leave steps passed whose work is gone.
    let to =
        Checkpoint { tree: tree.map(crate::git::TreeId::new), head: from.head.clone(), artifacts };
    let record = journal.append(event(from.clone(), to))?;
    journal.sync()?;
    checkpoints.restore(tree, &wanted).context(
        "the move is recorded and nothing is lost, but the files could not all be put back",
    )?;
    past.apply(&record).map_err(anyhow::Error::msg)?;
    if let Some((origin, result)) = past.state.span() {
        let patch = workspace.artifacts_path().join("changes.patch");
        checkpoints.write_patch(&origin, &result, &patch)?;
    }
    if let Err(error) = report::refresh(workspace, &past.run, past.state.clone()) {
        errln!("warning: the status page was not updated: {error}");
    }
    Ok(Left { from, stat })
}
