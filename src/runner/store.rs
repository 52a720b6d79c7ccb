//! The one owner of a run's state: every event passes through here, in one order, into the
//! journal, the state and the views.

use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::watch;

use crate::engine::{self, Attempt, State};
use crate::journal::{Error, Event, Finish, Journal, Notice, Record};
use crate::model::AttemptId;
use crate::report::{Loan, Options, Reporter};

pub struct RunStore {
    state: watch::Sender<State>,
    books: Mutex<Books>,
}

struct Books {
    journal: Journal,
    /// Records that the views get once they are on the disk.
    unsynced: Vec<Record>,
    /// How the run ended, once that is on the disk.
    finish: Option<Finish>,
    reporter: Option<Reporter>,
}

impl RunStore {
    /// `state` holds all that `journal` does.
    pub fn new(journal: Journal, state: State) -> Self {
        let books = Books { journal, unsynced: Vec::new(), finish: None, reporter: None };
        Self { state: watch::Sender::new(state), books: Mutex::new(books) }
    }

    /// Shows the run from here on.
    pub fn report(&self, options: Options) {
        self.books().reporter = Some(Reporter::start(options, self.state().clone()));
    }

    fn books(&self) -> MutexGuard<'_, Books> {
        self.books.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The state now. Let go of it before recording.
    pub fn state(&self) -> watch::Ref<'_, State> {
        self.state.borrow()
    }

    pub(super) fn attempt(&self, id: AttemptId) -> Attempt {
        self.state().attempt(id).clone()
    }

    pub(super) fn changes(&self) -> watch::Receiver<State> {
        self.state.subscribe()
    }

    /// Waits until `holds`. It is safe to cancel.
    pub(super) async fn until(&self, holds: impl FnMut(&State) -> bool) {
        let _ = self.changes().wait_for(holds).await;
    }

    /// Takes an event in. Nothing may be done about it before [`RunStore::sync`].
    pub fn record(&self, event: Event) -> Result<(), Error> {
        let mut books = self.books();
        let record = books.journal.append_if(event, |record| {
            let mut applied = Ok(());
            self.state.send_modify(|state| applied = state.apply(record));
            applied
        })?;
        tracing::trace!(event = ?record.event);
        books.unsynced.push(record);
        crash_if_asked(&mut books.journal);
        Ok(())
    }

    pub(super) fn notice(&self, attempt: AttemptId, notice: Notice) -> Result<(), Error> {
        self.record(Event::Noticed { attempt: Some(attempt), notice })
    }

    /// Puts all events on the disk, and then shows them.
    pub fn sync(&self) -> Result<(), Error> {
        let books = &mut *self.books();
        books.journal.sync()?;
        for record in books.unsynced.drain(..) {
            if let Event::Ended(conclusion) = &record.event {
                books.finish = Some(conclusion.finish);
            }
            books.reporter.iter().for_each(|reporter| reporter.record(&record));
        }
        Ok(())
    }

    /// Records and syncs all that the engine can decide now. Says how the run ended, if it has.
    pub(super) fn decide(&self) -> Result<Option<Finish>, Error> {
        let next = || engine::decide(&self.state());
        std::iter::from_fn(next).try_for_each(|event| self.record(event))?;
        self.sync()?;
        Ok(self.books().finish)
    }

    pub(super) fn activity(&self, attempt: AttemptId, line: String) {
        if let Some(reporter) = &self.books().reporter {
            reporter.activity(attempt, line);
        }
    }

    pub(super) fn lend_terminal(&self) -> Option<Loan> {
        self.books().reporter.as_ref().map(Reporter::lend_terminal)
    }

    /// Writes the final views, and says how the run ended if the journal does.
    pub(super) fn finish(&self) -> Option<Finish> {
        let mut books = self.books();
        books.reporter.take().into_iter().for_each(Reporter::finish);
        books.finish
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
        let _ = journal.sync();
        crate::platform::crash();
    }
}
