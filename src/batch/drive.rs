//! The loop that fills free places, and keeps the ledger and the views up with the errands.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::board::{Board, Phase};
use super::{BatchStore, Record};
use crate::batch::job::{self, JobRequest, JobWatcher, Progress, Result};
use crate::batch::remote::{self, News};
use crate::engine::status::RunStatus;
use crate::workspace::Workspace;

/// How often the page hears that we live, and runs that have stopped are looked at.
const HEARTBEAT: Duration = Duration::from_secs(3);

/// Runs entries until none can start. `stop` ends those at work and starts no more; `leave` returns
/// without waiting for that. `show` is called after each change, and on each heartbeat.
pub async fn drive(
    here: &Workspace,
    store: &BatchStore,
    board: &mut Board,
    [stop, leave]: &[CancellationToken; 2],
    mut show: impl FnMut(&Board),
) -> Result {
    let (sender, mut inbox) = mpsc::unbounded_channel();
    let mut errands = FuturesUnordered::new();
    let mut resting = HashMap::new();
    let mut heartbeat = tokio::time::interval(HEARTBEAT);
    heartbeat.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    loop {
        while let Some((place, machine)) = board.next().filter(|_| !stop.is_cancelled()) {
            let (record, order) = board.begin(place, machine);
            store.save(&record)?;
            let sender = sender.clone();
            let tell = move |news| drop(sender.send((place, news)));
            errands.push(async move { (place, see_to(here, record, order, stop, tell).await) });
        }
        show(board);
        if errands.is_empty() {
            return Ok(());
        }
        let mut ended = None;
        tokio::select! {
            Some((place, news)) = inbox.recv() => hear(board, store, place, news)?,
            end = errands.next() => ended = end,
            _ = heartbeat.tick() => look_again(here, board, &mut resting),
            () = leave.cancelled() => return Ok(()),
        }
        while let Ok((place, news)) = inbox.try_recv() {
            hear(board, store, place, news)?;
        }
        if let Some((place, progress)) = ended {
            board.slots[place].phase = Phase::Over;
            hear(board, store, place, News::Progress(progress.into()))?;
            look_again(here, board, &mut resting);
        }
    }
}

async fn see_to(
    here: &Workspace,
    record: Record,
    order: JobRequest,
    stop: &CancellationToken,
    tell: impl Fn(News),
) -> Progress {
    match record.machine.is_here() {
        true => job::carry_out(here, &order, stop, |now| tell(News::Progress(now.into()))).await,
        false => remote::follow(&record.machine, here, (order, record.terminal), stop, tell).await,
    }
}

fn hear(board: &mut Board, store: &BatchStore, place: usize, news: News) -> Result {
    match news {
        News::Progress(progress) => board.note(place, *progress),
        News::Terminal(terminal) => {
            board.slots[place].record.iter_mut().for_each(|it| it.terminal = terminal.clone());
        }
    }
    board.slots[place].record.iter().try_for_each(|record| store.save(record))
}

/// Takes up the runs here that had stopped, and that a person has resumed from another terminal.
fn look_again(here: &Workspace, board: &mut Board, resting: &mut HashMap<usize, JobWatcher>) {
    for (place, slot) in board.slots.iter_mut().enumerate() {
        let is_resting = slot.phase == Phase::Over && !slot.has_succeeded();
        let Some(record) = slot.record.as_mut().filter(|it| is_resting && it.machine.is_here())
        else {
            continue;
        };
        let watcher = resting.entry(place).or_insert_with(|| JobWatcher::new(here, &record.errand));
        let is_revived = |status| matches!(status, RunStatus::Running | RunStatus::Succeeded);
        if let Some(run) = watcher.news().filter(|run| is_revived(run.status)) {
            (record.run, slot.phase, slot.trouble) = (Some(run), Phase::Due, None);
        }
    }
}
