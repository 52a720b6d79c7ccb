//! `orca-flow logs`: shows what a step's workers printed, and follows them while they work.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use console::Style;

use super::Exit;
use super::relay::Relay;
use crate::engine::{Attempt, Phase};
use crate::model::UnitId;
use crate::runs::{self, RunHistory};
use crate::runtime::TurnDir;

const POLL_INTERVAL: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A step's id, or one of its workers, such as code.item-2
    step: String,
    /// The run's number or id [default: the latest here]
    #[arg(long)]
    run: Option<String>,
    /// The attempt, from 1 [default: the latest]
    #[arg(long, value_name = "N")]
    attempt: Option<u32>,
    /// Go on until the step ends, through its further attempts
    #[arg(short, long)]
    follow: bool,
    /// Show the agent's own event stream
    #[arg(long)]
    raw: bool,
    /// Show the prompt that the agent was given
    #[arg(long, conflicts_with_all = ["raw", "follow"])]
    prompt: bool,
}

pub(crate) fn run(args: Args) -> Result<Exit> {
    let (here, run) = runs::find(args.run.as_deref())?;
    let is_live = || args.follow && here.is_active(&run);
    let journal_size = || run.journal().metadata().map_or(0, |journal| journal.len());
    let (mut size, mut history) = (journal_size(), RunHistory::read(run.clone())?);
    let latest = history.all_attempts(&args.step)?.into_iter();
    let first: HashMap<UnitId, u32> = latest.map(|a| (a.unit.clone(), a.number)).collect();
    let is_wanted = |attempt: &&Attempt| match args.attempt {
        Some(number) => attempt.number == number,
        None => first.get(&attempt.unit).is_none_or(|first| attempt.number >= *first),
    };

    let mut tail = Tail { out: Relay::new(|_| Style::new()), shown: HashMap::new(), last: None };
    loop {
        // This is checked before the files are read, so that a worker's last lines are not missed.
        let live = is_live();
        if size != journal_size() {
            (size, history) = (journal_size(), RunHistory::read(run.clone())?);
        }
        let attempts: Vec<_> =
            history.all_attempts(&args.step)?.into_iter().filter(is_wanted).collect();
        for (title, file) in attempts.iter().flat_map(|attempt| files(&args, &history, attempt)) {
            match tail.show(&title, &file) {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => return Ok(Exit::Done),
                shown => shown.with_context(|| format!("cannot read {}", file.display()))?,
            }
        }
        if !live || is_over(&args, &history, &attempts) {
            match attempts.last() {
                None => drop(history.select_attempts(&args.step, args.attempt)?),
                Some(attempt) if tail.last.is_none() => errln!("{}", why_empty(&args, attempt)),
                Some(_) => {}
            }
            return Ok(Exit::Done);
        }
        std::thread::sleep(POLL_INTERVAL);
    }
}

/// Returns the attempt's files that were asked for, each with a title.
fn files(args: &Args, history: &RunHistory, attempt: &Attempt) -> Vec<(String, PathBuf)> {
    let folder = history.run.attempt(&attempt.unit, attempt.number);
    let title = format!("{}, attempt {}", attempt.unit, attempt.number);
    if args.prompt {
        return vec![(title, folder.join("prompt.md"))];
    }
    let file = if args.raw { TurnDir::stream } else { TurnDir::output };
    let turn = |turn| {
        let nudge = if turn > 1 { format!(", nudge {}", turn - 1) } else { String::new() };
        (format!("{title}{nudge}"), file(&TurnDir::of(&folder, turn)))
    };
    (1..=attempt.turn.number).map(turn).collect()
}

fn is_over(args: &Args, history: &RunHistory, attempts: &[&Attempt]) -> bool {
    let step = attempts.first().map_or(args.step.as_str().into(), |a| a.unit.step.clone());
    let phase = history.state.step(&step).map(|(_, state)| &state.phase);
    let have_ended =
        !attempts.is_empty() && attempts.iter().all(|attempt| attempt.result.is_some());
    args.attempt.is_some() && have_ended || !matches!(phase, Some(Phase::Pending | Phase::Running))
}

fn why_empty(args: &Args, attempt: &Attempt) -> String {
    let why = match attempt {
        Attempt { agent: None, .. } if args.prompt || args.raw => "is a command, not an agent",
        Attempt { interactive: true, .. } => "ran in a terminal of its own, which was not recorded",
        _ => "has printed nothing",
    };
    format!("{} {why}.", attempt.unit)
}

/// Shows what is new in each file.
struct Tail {
    out: Relay,
    shown: HashMap<PathBuf, u64>,
    last: Option<PathBuf>,
}

impl Tail {
    fn show(&mut self, title: &str, path: &Path) -> io::Result<()> {
        let length = path.metadata().map_or(0, |file| file.len());
        let shown = self.shown.entry(path.to_owned()).or_default();
        if length <= *shown {
            return Ok(());
        }
        if self.last.replace(path.to_owned()).as_deref() != Some(path) {
            errln!("==> {title}");
        }
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(*shown))?;
        *shown += io::copy(&mut file.take(length - *shown), &mut self.out)?;
        self.out.flush()
    }
}
