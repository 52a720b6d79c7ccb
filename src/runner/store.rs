//! The only owner of a run's state. Every event passes through here, in one order, to the state,
//! the journal and the views.

use std::sync::{Arc, Mutex, PoisonError, RwLock};

use tokio::sync::watch;

use crate::engine::{self, Attempt, ReusableCheckpoint, State};
use crate::journal::{Checkpoint, Event, Journal, JournalWriter, Record};
use crate::model::AttemptId;
use crate::report::{Options, Reporter};
use crate::util::blocking::lock;
use crate::util::error::{OkOrLog, UserError};

pub struct RunStore {
    state: watch::Sender<State>,
    log: Mutex<EventLog>,
    /// Locked for a whole sync, so that the views get the records in order.
    writer: Mutex<Arc<JournalWriter>>,
    reporter: RwLock<Option<Reporter>>,
}

/// Its lock is never held while the disk works, so the async thread may take the lock.
struct EventLog {
    journal: Journal,
    /// The views get these records once the records are on the disk.
    unsynced: Vec<Record>,
    reusable_checkpoint: ReusableCheckpoint,
}

impl RunStore {
    /// `state` must hold every record of `journal`.
    pub fn new(journal: Journal, state: State) -> Self {
        let writer = Mutex::new(journal.writer());
        let log = EventLog { journal, unsynced: Vec::new(), reusable_checkpoint: <_>::default() };
        let state = watch::Sender::new(state);
        Self { state, log: Mutex::new(log), writer, reporter: RwLock::default() }
    }

    /// Starts the views, which show every later record.
    pub(crate) fn report(&self, options: Options) {
        let reporter = Reporter::start(options, self.state().clone());
        *self.reporter.write().unwrap_or_else(PoisonError::into_inner) = Some(reporter);
    }

    /// Returns the current state. Drop it before recording an event.
    pub fn state(&self) -> watch::Ref<'_, State> {
        self.state.borrow()
    }

    pub(super) fn attempt(&self, id: AttemptId) -> Attempt {
        self.state().attempt(id).clone()
    }

    pub(super) fn changes(&self) -> watch::Receiver<State> {
        self.state.subscribe()
    }

    /// Waits until `condition` is true. It is safe to cancel.
    pub(super) async fn until(&self, condition: impl FnMut(&State) -> bool) {
        self.changes().wait_for(condition).await.ok_or_log();
    }

    /// Waits until the run is told to stop. It is safe to cancel.
    pub(super) async fn until_stopping(&self) {
        self.until(|run| run.stopping.is_some()).await;
    }

    /// Applies an event and queues it. Do not act on the event before [`RunStore::sync`].
    pub(crate) fn record(&self, event: Event) -> Result<(), UserError> {
        let mut log = lock(&self.log);
        let record = log.journal.append(event, |record| {
            let mut applied = Ok(());
            self.state.send_modify(|state| applied = state.apply(record));
            applied
        })?;
        tracing::trace!(event = ?record.event);
        log.reusable_checkpoint.update(&self.state(), &record);
        log.unsynced.push(record);
        crash_if_asked(&mut log.journal);
        Ok(())
    }

    /// Records everything that the engine can decide now.
    pub(super) fn record_decisions(&self) -> Result<(), UserError> {
        let next = || engine::decide(&self.state());
        std::iter::from_fn(next).try_for_each(|event| self.record(event))
    }

    /// Blocks until all recorded events are on the disk, and then passes them to the views.
    pub fn sync(&self) -> Result<(), UserError> {
        let writer = lock(&self.writer);
        let records = std::mem::take(&mut lock(&self.log).unsynced);
        writer.sync()?;
        self.with_reporter(|reporter| records.iter().for_each(|record| reporter.record(record)));
        Ok(())
    }

    /// Returns the `clock` of the oldest record that no sync has taken yet.
    pub(super) fn oldest_unsynced(&self) -> Option<u64> {
        lock(&self.log).unsynced.first().map(|record| record.clock)
    }

    /// Returns the last turn's checkpoint, if it can also be the first checkpoint of `attempt`.
    pub(super) fn reusable_checkpoint(&self, attempt: AttemptId) -> Option<Checkpoint> {
        let now = chrono::Utc::now().timestamp_millis();
        lock(&self.log).reusable_checkpoint.before(&self.state(), attempt, now)
    }

    /// Calls `call` if the views are running.
    pub(super) fn with_reporter<T>(&self, call: impl FnOnce(&Reporter) -> T) -> Option<T> {
        self.reporter.read().unwrap_or_else(PoisonError::into_inner).as_ref().map(call)
    }

    /// Blocks until the final views are written.
    pub(super) fn finish_views(&self) {
        let reporter = self.reporter.write().unwrap_or_else(PoisonError::into_inner).take();
        if let Some(reporter) = reporter {
            reporter.finish();
        }
    }
}

/// In a debug build, `ORCA_FLOW_CRASH_AFTER=n` kills the coordinator once its nth event is on the
/// disk. The crash tests try every n.
fn crash_if_asked(journal: &mut Journal) {
    use std::sync::atomic::{AtomicU32, Ordering};
    static EVENTS: AtomicU32 = AtomicU32::new(1);
    if cfg!(debug_assertions)
        && std::env::var("ORCA_FLOW_CRASH_AFTER")
            .is_ok_and(|n| n.parse() == Ok(EVENTS.fetch_add(1, Ordering::Relaxed)))
    {
        journal.sync().ok_or_log();
        crate::platform::crash();
    }
}
