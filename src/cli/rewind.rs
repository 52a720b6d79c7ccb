//! `orca-flow rewind`: takes the code and the artifacts back to just before a step.

use anyhow::Result;

use super::Exit;
use crate::runs;
use crate::runs::rewind::{Move, Rewind};
use crate::util::words;

#[derive(clap::Args)]
pub(crate) struct Args {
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

pub(crate) fn run(args: Args) -> Result<Exit> {
    let (here, run) = runs::find(args.run.as_deref())?;
    let mut rewind = Rewind::open(&here, run)?;
    let Some(step) = &args.step else {
        let moved = rewind.undo()?;
        outln!("The rewind is undone: {}.", describe(&moved));
        if let (Some(before), Some(after)) = (moved.recorded_tree, moved.from.tree)
            && before != after
        {
            outln!("The edits made since the rewind are kept: git diff {before} {after}");
        }
        return Ok(Exit::Done);
    };
    let rewound = rewind.back_to(step, args.attempt)?;
    let (root, attempt) = (rewind.workspace.root().display(), rewound.attempt);
    let changes = describe(&rewound.moved);
    outln!("{root} is back to just before {step}, attempt {attempt}: {changes}.");
    if rewound.has_later_commits {
        outln!("Commits made since then stay on the branch, so `git status` shows them as undone.");
    }
    outln!("Run {} again: {}", words::list(&rewound.reopened), rewind.history.command(&["resume"]));
    outln!("Take this back: {}", rewind.history.command(&["rewind", "--undo", "--run"]));
    Ok(Exit::Done)
}

fn describe(moved: &Move) -> String {
    let code = match &moved.code {
        Some(stat) => stat.to_string(),
        None => "the code stays as it is, because this is no git repository".to_owned(),
    };
    format!("{code}; {} put back or removed", words::plural(moved.changed_artifacts, "artifact"))
}
