//! Offers to go on with an earlier run of the worktree rather than start a new one.

use std::time::Duration;

use anyhow::Result;

use crate::cli::past::RunHistory;
use crate::engine::Phase;
use crate::util::{input, term};
use crate::workspace::{KitRun, RunDir, Workspace};

const SHOWN: usize = 10;
/// Runs of other worktrees that are passed over in the search for this one's.
const SEARCHED: usize = 200;
/// A pipe's answer is there at once, or it is not for this question.
const PIPE_PATIENCE: Duration = Duration::from_millis(100);

pub enum Earlier {
    Ours(RunDir),
    Kit(KitRun),
}

pub struct Entry {
    run: Earlier,
    line: String,
    finished: bool,
}

/// The worktree's latest runs, the current one first.
pub fn entries(workspace: &Workspace) -> Result<Vec<Entry>> {
    let current = workspace.current_run();
    let is_here = |run: &RunDir| run.worktree().is_ok_and(|worktree| worktree == workspace.root());
    let others = workspace
        .runs()?
        .into_iter()
        .take(SEARCHED)
        .filter(|run| Some(run) != current.as_ref() && is_here(run));
    let entry =
        |run, name: &str, objective: &str, passed: usize, total: usize, verdict: &str| Entry {
            line: format!(
                "{name:<20}  {}  {passed}/{total} {}",
                term::one_line(objective, 60),
                term::one_line(verdict, 20)
            ),
            finished: verdict == "succeeded",
            run,
        };
    let ours = current
        .clone()
        .into_iter()
        .chain(others)
        .filter_map(|run| RunHistory::read(run).ok())
        .map(|past| {
            let count = |counts: fn(&Phase) -> bool| {
                past.state.steps.iter().filter(|step| counts(&step.phase)).count()
            };
            let name = if Some(&past.run) == current.as_ref() { "(current)" } else { &past.run.id };
            let (passed, total) =
                (count(|phase| *phase == Phase::Passed), count(|phase| *phase != Phase::Skipped));
            entry(
                Earlier::Ours(past.run.clone()),
                name,
                &past.state.objective,
                passed,
                total,
                &past.verdict(workspace),
            )
        });
    let mut entries: Vec<Entry> = ours.take(SHOWN).collect();
    if entries.len() < SHOWN {
        let kits = workspace.kit_runs()?.into_iter().take(SHOWN - entries.len());
        entries.extend(kits.map(|kit| {
            let name = kit.id.as_deref().unwrap_or("(current)");
            entry(
                Earlier::Kit(kit.clone()),
                name,
                &kit.objective,
                kit.succeeded.len(),
                kit.total,
                &kit.verdict,
            )
        }));
    }
    Ok(entries)
}

pub fn listing(entries: &[Entry]) -> String {
    let lines =
        entries.iter().zip(1..).map(|(entry, number)| format!("\n  {number:>2}. {}", entry.line));
    format!("Earlier runs in this worktree:{}", lines.collect::<String>())
}

/// The unfinished run that the user picks, if they pick one.
pub fn choose(workspace: &Workspace) -> Result<Option<Earlier>> {
    let mut entries = entries(workspace)?;
    if entries.iter().all(|entry| entry.finished) {
        return Ok(None);
    }
    errln!("{}", listing(&entries));
    let answer = match input::is_terminal() {
        true => input::ask("A number resumes that run; Enter starts a new one:"),
        false => input::piped(PIPE_PATIENCE, |line| {
            !input::is_yes(line) && input::no_with(line).is_none()
        }),
    };
    let number = answer.and_then(|answer| answer.parse::<usize>().ok());
    let picked = number
        .filter(|number| (1..=entries.len()).contains(number))
        .map(|number| entries.swap_remove(number - 1));
    Ok(picked.filter(|entry| !entry.finished).map(|entry| entry.run))
}
