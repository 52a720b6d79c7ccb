//! `orca-flow runs`: lists the repository's runs, and deletes old ones on request.

use anyhow::Result;

use super::Exit;
use crate::runs::list::{self, RunRow};
use crate::util::{term, words};
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// How many runs to list
    #[arg(short = 'n', long, value_name = "N", default_value_t = 20)]
    limit: usize,
    /// List every run
    #[arg(long, conflicts_with = "limit")]
    all: bool,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
    /// Delete the journals, logs, checkpoints and archived artifacts of old runs
    #[arg(long, requires = "keep", conflicts_with_all = ["limit", "all", "json"])]
    prune: bool,
    /// With --prune: how many of the newest runs stay
    #[arg(long, value_name = "N", requires = "prune")]
    keep: Option<usize>,
    /// With --prune: only say what would go
    #[arg(long, requires = "prune")]
    dry_run: bool,
}

pub(crate) fn run(args: Args) -> Result<Exit> {
    let here = crate::runs::current_workspace()?;
    if let Some(keep) = args.keep {
        let on_kept = |id: &str, reason: &str| outln!("Keeping {id}: {reason}.");
        let ids = list::prune(&here, keep, args.dry_run, on_kept)?;
        let verb = if args.dry_run { "Would delete" } else { "Deleted" };
        for id in &ids {
            outln!("{verb} {}", term::one_line(id, 80));
        }
        if ids.is_empty() {
            outln!("Nothing to delete.");
        }
        return Ok(Exit::Done);
    }
    let runs = list::all(&here)?;
    let count = runs.len();
    let shown = if args.all { count } else { args.limit.min(count) };
    // The rows are read one at a time, so that memory does not grow with the history.
    let rows = runs.iter().take(shown).map(|run| run.row(&here));
    if args.json {
        outln!("[");
        for (index, row) in rows.enumerate() {
            let comma = if index + 1 < shown { "," } else { "" };
            outln!("{}{comma}", serde_json::to_string(&row)?);
        }
        outln!("]");
    } else if count == 0 {
        outln!("No runs yet. Start one with: orca-flow \"<objective>\"");
    } else {
        outln!("  {:<5} {:<19}  {:<13} {:>5}  OBJECTIVE", "RUN", "STARTED", "VERDICT", "STEPS");
        for row in rows {
            outln!("{}", table_line(&here, &row));
        }
    }
    if shown < count {
        errln!("{} older not shown; --all lists them", count - shown);
    }
    Ok(Exit::Done)
}

fn table_line(here: &Workspace, row: &RunRow) -> String {
    let mark = if row.current { '*' } else { ' ' };
    let number = row.id.as_deref().and_then(|id| id.split('-').next()).unwrap_or("-");
    let started = row.started_at.map(words::time).unwrap_or_default();
    let status = term::one_line(&row.status, 13);
    let steps = format!("{}/{}", row.succeeded, row.total);
    let mut about = match &row.error {
        Some(error) => term::one_line(error, 400),
        None => term::one_line(&row.objective, 60),
    };
    let other_worktree = row.worktree.as_deref().filter(|worktree| *worktree != here.root());
    if let Some(name) = other_worktree.and_then(|worktree| worktree.file_name()) {
        about += &format!("  (in {})", term::one_line(&name.to_string_lossy(), 80));
    } else if row.kit {
        about += "  (Node kit)";
    }
    format!("{mark} {number:<5} {started:<19}  {status:<13} {steps:>5}  {about}")
}
