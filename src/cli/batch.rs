//! `orca-flow batch`: many objectives or issues, each a run in a worktree of its own.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::errand::{self, Assignment, BatchPlan};
use super::host::RuntimeChoice;
use super::run::Watching;
use super::{Exit, past};
use crate::batch::file::{self, Options};
use crate::batch::remote::Machine;
use crate::batch::{BatchStore, Board, Console, Page, Policy, Verdict};
use crate::model::plan::Overrides;
use crate::platform;
use crate::report::words;
use crate::util::{input, term};

#[derive(clap::Args)]
pub struct Args {
    /// JSON5, or one objective a line
    file: PathBuf,
    /// How many run at a time, on each machine
    #[arg(long, value_name = "N", default_value = "3")]
    max_parallel: NonZeroUsize,
    /// Also resume the entries that have failed
    #[arg(long)]
    retry_failed: bool,
    /// Forget what this file has run so far, and start over
    #[arg(long)]
    new: bool,
    /// Show what would run, and change nothing
    #[arg(long)]
    dry_run: bool,

    /// The pipeline of entries that name none
    #[arg(long, value_name = "NAME", help_heading = "Steps")]
    config: Option<String>,
    /// Give a step another agent; `*` stands for every step
    #[arg(long, value_name = "STEP=AGENT", help_heading = "Steps")]
    agent: Vec<String>,
    /// Turn on a disabled step, such as deliver
    #[arg(long, value_name = "STEPS", value_delimiter = ',', help_heading = "Steps")]
    enable: Vec<String>,
    /// Pause each run at its gates
    #[arg(long, help_heading = "Steps")]
    manual: bool,

    /// Where agents run
    #[arg(long, value_enum, default_value_t, help_heading = "Where")]
    runtime: RuntimeChoice,
    /// Run on this paired Orca; repeat it to spread over several, with `local` for this machine
    #[arg(long, value_name = "NAME", help_heading = "Where")]
    environment: Vec<String>,
    #[command(flatten)]
    watching: Watching,
}

pub fn run(args: Args) -> Result<Exit> {
    let mut machines =
        args.environment.iter().map(|name| errand::machine(name)).collect::<Result<Vec<_>>>()?;
    machines.extend(machines.is_empty().then(Machine::here));
    let batch = file::load(&args.file)?;
    let here = past::here()?;
    let path = dunce::canonicalize(&args.file).context("a batch must be a file, to be resumed")?;
    let name = args.file.display().to_string();
    let flags = Options { config: args.config, agents: args.agent, enable: args.enable };
    let defaults = batch.options.with(&flags);
    let assignments = batch.entries.into_iter().map(|entry| {
        let Options { config, agents, enable } = defaults.with(&entry.options);
        let overrides = Overrides { agents, enable, manual: args.manual, ..Overrides::default() };
        Assignment { origin: format!("{name}:{}: ", entry.line), config, overrides, entry }
    });
    let commission = BatchPlan {
        store: BatchStore::of(&here, path.as_os_str().as_encoded_bytes()),
        what: format!("the batch {name}"),
        assignments: assignments.collect(),
        policy: Policy {
            machines,
            max_parallel: args.max_parallel.get(),
            retry_failed: args.retry_failed,
        },
        runtime: args.runtime,
        new: args.new,
        here,
    };
    if args.dry_run {
        return Ok(dry_run(&commission.draft()?, args.watching.json));
    }
    super::block_on(conduct(commission, name, args.watching))
}

async fn conduct(commission: BatchPlan, name: String, watching: Watching) -> Result<Exit> {
    let Some(mut mission) = commission.open().await? else { return Ok(Exit::Interrupted) };
    let again = errand::same_command(&["--new", "--retry-failed"]);
    let page = Page::create(&mission.store.folder, name.clone(), again.clone())?;
    let rows = mission.board.rows();
    page.show(&rows, true)?;
    let done = rows.iter().filter(|row| row.verdict == Verdict::Succeeded).count();
    let entries = format!("{} {}", rows.len(), if rows.len() == 1 { "entry" } else { "entries" });
    let mut console = Console::new(watching.json, rows);
    let earlier =
        if done > 0 { format!(", of which {done} succeeded earlier") } else { String::new() };
    console.line(&format!("Batch {name}: {entries}{earlier}"));
    console.detail("Watch", &page.path().to_string_lossy());
    if !watching.no_open_status && input::is_terminal() && mission.opens_page {
        let _ = platform::open_in_browser(page.path());
    }

    let driven = mission.drive(|board| {
        let rows = board.rows();
        // A view that cannot be written must not cost the runs their batch.
        let _ = page.show(&rows, true);
        console.update(rows);
    });
    let is_interrupted = driven.await;
    let rows = mission.board.rows();
    let _ = page.show(&rows, false);
    console.summary(false);
    console.line(&format!("Batch {name}: {}", console.tally()));
    console.detail("Overview", &page.path().to_string_lossy());
    let has = |verdict| rows.iter().any(|row| row.verdict == verdict);
    if is_interrupted
        || has(Verdict::Paused)
        || rows.iter().any(|row| row.run.is_none() && row.verdict == Verdict::Failed)
    {
        console.detail("Go on", &again);
    }
    if rows.iter().flat_map(|row| &row.run).any(|run| run.has_failed()) {
        console.detail("Retry", &format!("{again} --retry-failed"));
    }
    Ok(match rows.iter().map(|row| row.verdict).max() {
        None | Some(Verdict::Succeeded) => Exit::Done,
        _ if is_interrupted => Exit::Interrupted,
        Some(Verdict::Failed) => Exit::Failed,
        _ => Exit::Paused,
    })
}

fn dry_run(board: &Board, json: bool) -> Exit {
    let rows = board.rows();
    if json {
        outln!("{}", serde_json::json!({ "entries": rows }));
        return Exit::Done;
    }
    let Policy { machines, max_parallel, .. } = &board.policy;
    outln!("At most {max_parallel} at a time on: {}\n", words::list(machines));
    for (row, slot) in rows.iter().zip(&board.slots) {
        let pipeline = slot.job.start.as_ref().map(|start| &start.pipeline);
        let facts = [
            row.name.as_ref().map(|name| format!("name {name}")),
            pipeline.and_then(|it| it.config.as_ref()).map(|name| format!("config {name}")),
            pipeline
                .filter(|it| !it.overrides.agents.is_empty())
                .map(|it| format!("agent {}", it.overrides.agents.join(" "))),
            row.environment.as_ref().map(|machine| format!("on {machine}")),
            row.run.is_none().then(|| row.note.clone()).filter(|note| !note.is_empty()),
            row.run.as_ref().map(|run| {
                let action = if board.policy.runs(slot) { "would go on" } else { "not repeated" };
                format!("run {} {}: {action}", run.number, row.status.words())
            }),
        ];
        let facts = term::one_line(&words::list(facts.into_iter().flatten()), 400);
        outln!(
            "{:>3}. {}{}{facts}",
            row.entry,
            row.title,
            if facts.is_empty() { "" } else { "\n     " }
        );
    }
    Exit::Done
}
