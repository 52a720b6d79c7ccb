//! The loop that starts a batch's jobs, and keeps the store and the views up to date with them.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::board::{Board, Phase, Slot};
use super::job::{self, JobWatcher};
use super::remote::{self, JobUpdate};
use super::{BatchStore, EntryRecord, Result};
use crate::engine::status::RunStatus;
use crate::platform::Signals;
use crate::util::blocking::{block_on, unblock};
use crate::workspace::Workspace;

/// How often the page is told that the batch is alive, and stopped runs are read again.
const HEARTBEAT: Duration = Duration::from_secs(3);

#[derive(Clone, Default)]
pub(super) struct Interrupts {
    /// The first Ctrl-C: stop the runs, and start no more.
    pub stop: CancellationToken,
    /// The second Ctrl-C: exit without waiting for the runs to stop.
    pub leave: CancellationToken,
}

impl Interrupts {
    /// Listens on a separate thread, so that no blocking work of the batch can delay a signal.
    pub(super) fn listen() -> Result<Self> {
        let (interrupts, (ready, is_ready)) = (Self::default(), std::sync::mpsc::channel());
        let Self { stop, leave } = interrupts.clone();
        std::thread::spawn(move || {
            block_on(async {
                let mut signals = match Signals::interrupts() {
                    Ok(signals) => signals,
                    Err(error) => return drop(ready.send(error)),
                };
                drop(ready);
                signals.next().await;
                let hint = "Ctrl-C again leaves without waiting for them.";
                errln!("[orca-flow] Stopping the runs. {hint}");
                stop.cancel();
                signals.next().await;
                leave.cancel();
            })
        });
        match is_ready.recv() {
            Ok(error) => Err(error.into()),
            Err(_closed) => Ok(interrupts),
        }
    }
}

/// A batch that has passed its checks, with its lock held.
pub(crate) struct BatchRun {
    pub(super) here: Workspace,
    pub store: BatchStore,
    pub board: Board,
    /// There is work to do, and all its pipelines want their page opened.
    pub opens_page: bool,
    pub(super) interrupts: Interrupts,
    pub(super) _lock: fs_err::File,
}

impl BatchRun {
    /// Runs entries until no more can start. Calls `show` after each change and on each heartbeat.
    pub(crate) fn drive(&mut self, show: impl FnMut(&Board)) {
        if let Err(error) = block_on(self.run_jobs(show)) {
            errln!("error: {error}. The runs that have begun go on; the same command rejoins them");
        }
    }

    pub(crate) fn was_interrupted(&self) -> bool {
        self.interrupts.stop.is_cancelled()
    }

    async fn run_jobs(&mut self, mut show: impl FnMut(&Board)) -> Result {
        let Self { here, store, board, interrupts: Interrupts { stop, leave }, .. } = self;
        let (here, stop) = (&*here, &*stop);
        let (sender, mut inbox) = mpsc::unbounded_channel();
        let mut jobs = FuturesUnordered::new();
        let mut watchers = HashMap::new();
        let mut heartbeat = tokio::time::interval(HEARTBEAT);
        heartbeat.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            while !stop.is_cancelled()
                && let Some((index, machine)) = board.next()
            {
                let (record, request) = board.begin(index, machine);
                save(store, record.clone()).await?;
                let sender = sender.clone();
                let report = move |news| drop(sender.send((index, news)));
                jobs.push(async move {
                    let EntryRecord { machine, terminal, .. } = record;
                    let end = if machine.is_here() {
                        job::follow(here, &request, stop, |progress| report(progress.into())).await
                    } else {
                        remote::follow(&machine, here, request, terminal, stop, report).await
                    };
                    (index, end)
                });
            }
            show(board);
            if jobs.is_empty() {
                return Ok(());
            }
            let mut ended = None;
            tokio::select! {
                Some((index, news)) = inbox.recv() => record_news(board, store, index, news).await?,
                end = jobs.next() => ended = end,
                _ = heartbeat.tick() => rejoin_resumed_runs(here, board, &mut watchers).await,
                () = leave.cancelled() => return Ok(()),
            }
            while let Ok((index, news)) = inbox.try_recv() {
                record_news(board, store, index, news).await?;
            }
            if let Some((index, progress)) = ended {
                board.slots[index].phase = Phase::Over;
                record_news(board, store, index, progress.into()).await?;
                rejoin_resumed_runs(here, board, &mut watchers).await;
            }
        }
    }
}

async fn record_news(board: &mut Board, store: &BatchStore, at: usize, news: JobUpdate) -> Result {
    let Slot { record: Some(record), problem, .. } = &mut board.slots[at] else { return Ok(()) };
    match news {
        JobUpdate::Progress(progress) => {
            *problem = progress.problem;
            record.run = progress.run.or(record.run.take());
        }
        JobUpdate::Terminal(terminal) => record.terminal = terminal,
    }
    save(store, record.clone()).await
}

async fn save(store: &BatchStore, record: EntryRecord) -> Result {
    let store = store.clone();
    unblock(move || store.save(&record)).await
}

/// Makes an entry due again if a person has resumed its stopped run from another terminal.
async fn rejoin_resumed_runs(
    here: &Workspace,
    board: &mut Board,
    watchers: &mut HashMap<usize, JobWatcher>,
) {
    for (index, slot) in board.slots.iter_mut().enumerate() {
        let is_stopped = slot.has_stopped();
        let Some(record) = &mut slot.record else { continue };
        if !is_stopped || !record.machine.is_here() {
            continue;
        }
        let watcher = watchers.entry(index).or_insert_with(|| JobWatcher::new(here, &record.job));
        if let Some(run) = watcher.poll().await
            && matches!(run.status, RunStatus::Running | RunStatus::Succeeded)
        {
            (record.run, slot.phase, slot.problem) = (Some(run), Phase::Due, None);
        }
    }
}
