//! The runner's handle on the views. They work on two threads, each with its own state, so that
//! neither a full pipe nor a slow disk holds up the run or the other view.

use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::{Options, console, publisher};
use crate::engine::State;
use crate::journal::Record;
use crate::model::AttemptId;
use crate::workspace::DiffStat;

/// How long a question waits for a console that is stuck on a full pipe.
const HANDOVER: Duration = Duration::from_secs(2);

pub struct Reporter {
    console: Sender<console::Message>,
    console_thread: JoinHandle<()>,
    publisher: Sender<publisher::Message>,
    publisher_thread: JoinHandle<Option<DiffStat>>,
}

impl Reporter {
    /// `state` is the run so far, up to and including its `Started` or `Resumed` record.
    pub fn start(options: Options, state: State) -> Self {
        let (console, console_inbox) = mpsc::channel();
        let (publisher, publisher_inbox) = mpsc::channel();
        let warnings = console.clone();
        let warn = move |text| drop(warnings.send(console::Message::Warning(text)));
        let publisher_thread = thread::spawn({
            let (options, state, warn) = (options.clone(), state.clone(), warn.clone());
            move || publisher::run(&options, state, &publisher_inbox, warn)
        });
        let console_thread =
            thread::spawn(move || console::run(&options, state, &console_inbox, warn));
        Self { console, console_thread, publisher, publisher_thread }
    }

    /// Shows a record that is in the journal. Returns at once.
    pub fn record(&self, record: &Record) {
        let record = Arc::new(record.clone());
        let _ = self.console.send(console::Message::Record(record.clone()));
        let _ = self.publisher.send(publisher::Message::Record(record));
    }

    /// Shows a worker's latest line. Returns at once.
    pub fn activity(&self, attempt: AttemptId, line: String) {
        let line = crate::util::term::one_line(&line, 200);
        let _ = self.console.send(console::Message::Activity(attempt, line.clone()));
        let _ = self.publisher.send(publisher::Message::Activity(attempt, line));
    }

    /// Prints what is due, clears the live lines, and holds output back until the loan is dropped.
    pub fn lend_terminal(&self) -> Loan {
        let (free, freed) = mpsc::channel();
        let _ = self.console.send(console::Message::Lend(free));
        let _ = freed.recv_timeout(HANDOVER);
        Loan(self.console.clone())
    }

    /// Writes the final views and the closing summary, and gives webhooks a moment.
    pub fn finish(self) {
        // The files come first: whoever reads of the ending may look at them.
        drop(self.publisher);
        let changes = self.publisher_thread.join().ok().flatten();
        let _ = self.console.send(console::Message::Finish(changes));
        let _ = self.console_thread.join();
    }
}

/// The terminal belongs to whoever holds this.
#[must_use]
pub struct Loan(Sender<console::Message>);

impl Drop for Loan {
    fn drop(&mut self) {
        let _ = self.0.send(console::Message::GiveBack);
    }
}
