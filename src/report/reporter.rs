//! The runner's handle on the views.
//!
//! The console and the publisher each have a thread, a queue and a copy of the state. So a full
//! pipe or a slow disk delays neither the run nor the other view.

use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{Options, console, publisher};
use crate::engine::State;
use crate::git::DiffStat;
use crate::journal::Record;
use crate::model::AttemptId;
use crate::util::term::one_line;

/// How long a question waits for a console that is stuck on a full pipe.
const LEND_TIMEOUT: Duration = Duration::from_secs(2);
/// How many activity lines may wait for one view. Records have no limit, because none may be lost.
const MAX_QUEUED_ACTIVITY: usize = 1000;

// A send below fails only if the view's thread has panicked. The run continues without that view.
pub(crate) struct Reporter {
    console: Sender<console::Message>,
    console_thread: JoinHandle<()>,
    publisher: Sender<publisher::Message>,
    publisher_thread: JoinHandle<Option<DiffStat>>,
    limits: [ActivityLimit; 2],
}

impl Reporter {
    /// Starts the views. `state` is the run up to and including its `Started` or `Resumed` record.
    pub(crate) fn start(options: Options, state: State) -> Self {
        let (console, inbox) = mpsc::channel();
        let (publisher, publisher_inbox) = mpsc::channel();
        let warnings = console.clone();
        let warn = move |text| drop(warnings.send(console::Message::Warning(text)));
        let publisher_thread = thread::spawn({
            let (options, state, warn) = (options.clone(), state.clone(), warn.clone());
            move || publisher::run(&options, state, &publisher_inbox, warn)
        });
        let console_thread = thread::spawn(move || console::run(&options, state, &inbox, warn));
        let limits = [ActivityLimit::new(), ActivityLimit::new()];
        Self { console, console_thread, publisher, publisher_thread, limits }
    }

    /// Queues a record that is in the journal. Never blocks.
    pub(crate) fn record(&self, record: &Record) {
        let record = Arc::new(record.clone());
        let _ = self.console.send(console::Message::Record(record.clone()));
        let _ = self.publisher.send(publisher::Message::Record(record));
    }

    /// Queues a worker's latest line. Never blocks: a view that is far behind misses the line.
    pub(crate) fn activity(&self, attempt: AttemptId, line: String) {
        let line = one_line(&line, 200);
        let [console_limit, publisher_limit] = &self.limits;
        if let Some(activity) = console_limit.admit(attempt, &line) {
            let _ = self.console.send(console::Message::Activity(activity));
        }
        if let Some(activity) = publisher_limit.admit(attempt, &line) {
            let _ = self.publisher.send(publisher::Message::Activity(activity));
        }
    }

    /// Prints the queued lines and clears the live lines. Blocks for up to [`LEND_TIMEOUT`].
    pub(crate) fn lend_terminal(&self) -> TerminalGuard {
        let (done, wait) = mpsc::channel();
        let _ = self.console.send(console::Message::Pause(done));
        let _ = wait.recv_timeout(LEND_TIMEOUT);
        TerminalGuard(self.console.clone())
    }

    /// Writes the final files and the closing summary, and waits briefly for webhooks. Blocks.
    pub(crate) fn finish(self) {
        drop(self.publisher);
        // The console prepares its summary while the publisher writes, but prints it only
        // afterwards, because a script that reads the summary may look at the files at once.
        let (send_changes, changes) = mpsc::channel();
        let _ = self.console.send(console::Message::Finish(changes));
        let _ = send_changes.send(self.publisher_thread.join().ok().flatten());
        let _ = self.console_thread.join();
    }
}

/// The console prints no lines while this guard exists.
#[must_use]
pub(crate) struct TerminalGuard(Sender<console::Message>);

impl Drop for TerminalGuard {
    fn drop(&mut self) {
        let _ = self.0.send(console::Message::Resume);
    }
}

/// A worker's line in the queue of a view.
pub(super) struct Activity {
    pub attempt: AttemptId,
    pub line: String,
    _permit: OwnedSemaphorePermit,
}

/// Limits the number of [`Activity`] values that exist for one view.
struct ActivityLimit(Arc<Semaphore>);

impl ActivityLimit {
    fn new() -> Self {
        Self(Arc::new(Semaphore::new(MAX_QUEUED_ACTIVITY)))
    }

    fn admit(&self, attempt: AttemptId, line: &str) -> Option<Activity> {
        let permit = self.0.clone().try_acquire_owned().ok()?;
        Some(Activity { attempt, line: line.to_owned(), _permit: permit })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn activity_is_dropped_only_while_the_queue_is_full() {
        let limit = ActivityLimit::new();
        let admit = || limit.admit(AttemptId(1), "line");
        let mut queue: Vec<_> = (0..2 * MAX_QUEUED_ACTIVITY).filter_map(|_| admit()).collect();
        assert_eq!(queue.len(), MAX_QUEUED_ACTIVITY);
        queue.pop();
        assert!(admit().is_some());
    }
}
