//! `orca-flow runs`: lists the repository's runs, and deletes old ones on request.

use std::cmp::Reverse;
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::Exit;
use super::past::{self, RunHistory};
use crate::engine::status;
use crate::report::words;
use crate::util::term;
use crate::workspace::{KitRun, RunDir, Workspace};

#[derive(clap::Args)]
pub struct Args {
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

enum Entry {
    Ours(RunDir),
    Kit(Box<KitRun>),
}

/// One run, as it is listed.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    /// `None` for the kit's last run, which has no folder in the history yet.
    id: Option<String>,
    verdict: String,
    objective: String,
    config: String,
    /// In epoch milliseconds.
    started_at: Option<i64>,
    succeeded: usize,
    total: usize,
    worktree: Option<PathBuf>,
    /// Its artifacts are in this worktree now.
    current: bool,
    /// The Node kit made it.
    kit: bool,
    /// Why its journal cannot be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

pub fn run(args: Args) -> Result<Exit> {
    let here = past::here()?;
    let ours = here.runs()?.into_iter().map(Entry::Ours);
    let kits = here.kit_runs()?.into_iter().map(|run| Entry::Kit(Box::new(run)));
    let mut entries: Vec<Entry> = ours.chain(kits).collect();
    entries.sort_by_cached_key(|entry| match entry {
        Entry::Ours(run) => Reverse(run.number()),
        Entry::Kit(run) => Reverse(run.number().unwrap_or(u64::MAX)),
    });
    if let Some(keep) = args.keep {
        return prune(&here, entries.into_iter().skip(keep), args.dry_run);
    }

    let count = entries.len();
    let shown = if args.all { count } else { args.limit.min(count) };
    let current = here.current_run();
    // Each journal is read, shown and dropped in turn.
    let rows = entries.into_iter().take(shown).map(|entry| match entry {
        Entry::Ours(run) => Row { current: current.as_ref() == Some(&run), ..row(&here, run) },
        Entry::Kit(run) => kit_row(&here, *run),
    });
    if args.json {
        outln!("[");
        for (place, row) in rows.enumerate() {
            let comma = if place + 1 < shown { "," } else { "" };
            outln!("{}{comma}", serde_json::to_string(&row)?);
        }
        outln!("]");
    } else if count == 0 {
        outln!("No runs yet. Start one with: orca-flow \"<objective>\"");
    } else {
        outln!("  {:<5} {:<19}  {:<13} {:>5}  OBJECTIVE", "RUN", "STARTED", "VERDICT", "STEPS");
        rows.for_each(|row| outln!("{}", line(&here, &row)));
    }
    if shown < count {
        errln!("{} older not shown; --all lists them", count - shown);
    }
    Ok(Exit::Done)
}

fn row(here: &Workspace, run: RunDir) -> Row {
    let row = Row { id: Some(run.id.clone()), worktree: run.worktree().ok(), ..Row::default() };
    let past = match RunHistory::read(run) {
        Ok(past) => past,
        Err(error) => {
            return Row { verdict: "unreadable".into(), error: Some(error.to_string()), ..row };
        }
    };
    let (succeeded, total) = status::progress(&past.state);
    Row {
        verdict: past.verdict(here),
        objective: past.state.objective.to_string(),
        config: past.state.plan.source.name.clone(),
        started_at: Some(past.state.started_at),
        succeeded,
        total,
        ..row
    }
}

fn kit_row(here: &Workspace, run: KitRun) -> Row {
    Row {
        current: run.id.is_none(),
        id: run.id,
        verdict: run.verdict,
        objective: run.objective,
        config: run.config,
        started_at: run.started_at,
        succeeded: run.succeeded.len(),
        total: run.total,
        worktree: Some(here.root().to_owned()),
        kit: true,
        error: None,
    }
}

fn line(here: &Workspace, row: &Row) -> String {
    let mark = if row.current { '*' } else { ' ' };
    let number = row.id.as_deref().and_then(|id| id.split('-').next()).unwrap_or("-");
    let started = row.started_at.map(words::time).unwrap_or_default();
    let verdict = term::one_line(&row.verdict, 13);
    let steps = format!("{}/{}", row.succeeded, row.total);
    let mut about = match &row.error {
        Some(error) => term::one_line(error, 400),
        None => term::one_line(&row.objective, 60),
    };
    let elsewhere = row.worktree.as_deref().filter(|worktree| *worktree != here.root());
    if let Some(name) = elsewhere.and_then(|worktree| worktree.file_name()) {
        about += &format!("  (in {})", term::one_line(&name.to_string_lossy(), 80));
    } else if row.kit {
        about += "  (Node kit)";
    }
    format!("{mark} {number:<5} {started:<19}  {verdict:<13} {steps:>5}  {about}")
}

fn prune(here: &Workspace, old: impl Iterator<Item = Entry>, dry_run: bool) -> Result<Exit> {
    let (mut ours, mut kits) = (Vec::new(), Vec::new());
    for entry in old {
        match entry {
            Entry::Ours(run) => match here.in_use(&run)? {
                Some(reason) => outln!("Keeping {}: {reason}.", run.id),
                None => ours.push(run),
            },
            Entry::Kit(run) => kits.push(run),
        }
    }
    let pruned = if dry_run { ours.iter().collect() } else { here.prune(&ours)? };
    if !dry_run {
        kits.iter().try_for_each(|run| here.prune_kit(run))?;
    }
    let archived = kits.iter().filter_map(|run| run.id.as_ref());
    let ids: Vec<_> = pruned.iter().map(|run| &run.id).chain(archived).collect();
    for id in &ids {
        outln!("{} {}", if dry_run { "Would delete" } else { "Deleted" }, term::one_line(id, 80));
    }
    if ids.is_empty() {
        outln!("Nothing to delete.");
    }
    Ok(Exit::Done)
}
