//! `orca-flow batch`: runs many objectives or issues, each in its own worktree.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};

use super::Exit;
use super::run::{OutputArgs, RuntimeChoice};
use crate::batch::file::{self, Options};
use crate::batch::remote::Machine;
use crate::batch::{
    BatchPlan, BatchRun, BatchStore, Board, Console, EntryOutcome, Page, PlannedEntry, Policy,
};
use crate::model::plan::Overrides;
use crate::platform;
use crate::runs::{self, Output};
use crate::util::error::{OkOrLog, UserError};
use crate::util::{term, words};

#[derive(clap::Args)]
pub(crate) struct Args {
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
    output: OutputArgs,
}

/// Returns the machine that `--environment` names. Clap must not parse this value, because it
/// prints a value that it rejects, and the value may be a pairing code.
pub(crate) fn machine(name: &str) -> Result<Machine> {
    Machine::named(name).map_err(|(problem, fix)| anyhow!("{problem}; {fix}"))
}

pub(crate) fn run(args: Args) -> Result<Exit> {
    let mut machines =
        args.environment.iter().map(|name| machine(name)).collect::<Result<Vec<_>>>()?;
    if machines.is_empty() {
        machines.push(Machine::here());
    }
    let batch = file::load(&args.file)?;
    let here = runs::current_workspace()?;
    let path = dunce::canonicalize(&args.file).context("a batch must be a file, to be resumed")?;
    let name = args.file.display().to_string();
    let flags = Options { config: args.config, agents: args.agent, enable: args.enable };
    let defaults = batch.options.with(&flags);
    let entries = batch.entries.into_iter().map(|entry| {
        let Options { config, agents, enable } = defaults.with(&entry.options);
        let overrides = Overrides { agents, enable, manual: args.manual, ..Overrides::default() };
        PlannedEntry { location: format!("{name}:{}: ", entry.line), config, overrides, entry }
    });
    let max_parallel = args.max_parallel.get();
    let plan = BatchPlan {
        store: BatchStore::of(&here, path.as_os_str().as_encoded_bytes()),
        description: format!("the batch {name}"),
        entries: entries.collect(),
        policy: Policy { machines, max_parallel, retry_failed: args.retry_failed },
        runtime: args.runtime.kind(),
        starts_over: args.new,
        here,
    };
    if args.dry_run {
        show_plan(&plan.dry_run()?, args.output);
        return Ok(Exit::Done);
    }
    match plan.open()? {
        Some(batch) => drive_and_show(batch, &name, args.output.into()),
        None => Ok(Exit::Interrupted),
    }
}

/// Returns the command that was typed, without the flags that apply only once.
fn command_to_continue() -> String {
    let words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let words = words.filter(|word| word != "--new" && word != "--retry-failed");
    platform::command_line(["orca-flow".to_owned()].into_iter().chain(words))
}

fn drive_and_show(mut batch: BatchRun, name: &str, output: Output) -> Result<Exit> {
    let again = command_to_continue();
    let page = Page { folder: batch.store.folder.clone(), name, command: &again };
    let rows = batch.board.rows();
    page.create(&rows).map_err(UserError::after_changes)?;
    let noun = if rows.len() == 1 { "entry" } else { "entries" };
    let mut heading = format!("Batch {name}: {} {noun}", rows.len());
    let done = rows.iter().filter(|row| row.verdict == EntryOutcome::Succeeded).count();
    if done > 0 {
        heading += &format!(", of which {done} succeeded earlier");
    }
    let mut console = Console::new(output.json, rows);
    console.line(&heading);
    console.detail("Watch", &page.path().to_string_lossy());
    if output.may_open_page && batch.opens_page {
        platform::open_in_browser(page.path()).ok_or_log();
    }

    batch.drive(|board| {
        let rows = board.rows();
        // A page that cannot be written must not stop the batch.
        page.show(&rows, true).ok_or_log();
        console.update(rows);
    });
    let rows = batch.board.rows();
    page.show(&rows, false).ok_or_log();
    console.summary(false);
    console.line(&format!("Batch {name}: {}", console.totals()));
    console.detail("Overview", &page.path().to_string_lossy());
    let can_continue = rows.iter().any(|row| {
        row.verdict == EntryOutcome::Paused
            || row.verdict == EntryOutcome::Failed && row.run.is_none()
    });
    if batch.was_interrupted() || can_continue {
        console.detail("Go on", &again);
    }
    if rows.iter().flat_map(|row| &row.run).any(|run| run.has_failed()) {
        console.detail("Retry", &format!("{again} --retry-failed"));
    }
    Ok(match rows.iter().map(|row| row.verdict).max() {
        None | Some(EntryOutcome::Succeeded) => Exit::Done,
        _ if batch.was_interrupted() => Exit::Interrupted,
        Some(EntryOutcome::Failed) => Exit::Failed,
        _ => Exit::Paused,
    })
}

fn show_plan(board: &Board, output: OutputArgs) {
    let rows = board.rows();
    if output.json {
        return outln!("{}", serde_json::json!({ "entries": rows }));
    }
    let Policy { machines, max_parallel, .. } = &board.policy;
    outln!("At most {max_parallel} at a time on: {}\n", words::list(machines));
    for (row, slot) in rows.iter().zip(&board.slots) {
        let mut facts = Vec::from_iter(row.name.as_ref().map(|name| format!("name {name}")));
        if let Some(pipeline) = slot.start.as_ref().map(|start| &start.pipeline) {
            facts.extend(pipeline.config.as_ref().map(|name| format!("config {name}")));
            if !pipeline.overrides.agents.is_empty() {
                facts.push(format!("agent {}", pipeline.overrides.agents.join(" ")));
            }
        }
        facts.extend(row.environment.as_ref().map(|machine| format!("on {machine}")));
        if let Some(run) = &row.run {
            let action = if board.policy.runs(slot) { "would go on" } else { "not repeated" };
            facts.push(format!("run {} {}: {action}", run.number, row.status.words()));
        } else if !row.note.is_empty() {
            facts.push(row.note.clone());
        }
        outln!("{:>3}. {}", row.entry, row.title);
        if !facts.is_empty() {
            outln!("     {}", term::one_line(&words::list(facts), 400));
        }
    }
}
