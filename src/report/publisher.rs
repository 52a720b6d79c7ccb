//! The view that writes files. It updates the artifacts folder a few times a second at most.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{io, mem, thread};

use super::documents::{UsageFile, append_job_summary, decisions};
use super::page::{Page, Presence};
use super::reporter::Activity;
use super::{Options, status};
use crate::engine::State;
use crate::git::DiffStat;
use crate::journal::{Event, Record};
use crate::platform;
use crate::util::error::OkOrLog;
use crate::util::files::write_atomic;
use crate::workspace::{Checkpoints, RunDir, Workspace};

/// The time between updates while no message arrives. Running steps may still change their files.
const IDLE_INTERVAL: Duration = Duration::from_millis(400);
/// The time between updates while messages arrive.
const BUSY_INTERVAL: Duration = Duration::from_millis(200);
/// The shortest time between two writes of `USAGE.md`, which no page follows.
const USAGE_INTERVAL: Duration = Duration::from_secs(1);
/// A file that grows with the run is rewritten for at most one part in this many of the time.
const REWRITE_SHARE: u32 = 20;
/// The same for copying new artifacts and diffs, and listing them in the index. Copies that are put
/// off are still made before the exit, so a smaller share would only delay the exit.
const COPY_SHARE: u32 = 4;

pub(crate) enum Message {
    Record(Arc<Record>),
    Activity(Activity),
}

/// Keeps the files current until the inbox closes. Returns what the run has changed in the code.
pub(crate) fn run(
    options: &Options,
    state: State,
    inbox: &Receiver<Message>,
    warn: impl FnOnce(String),
) -> Option<DiffStat> {
    let mut publisher = Publisher::new(&options.workspace, &options.run, state);
    let mut warn = Some(warn);
    let mut warn_once = |result: io::Result<()>| {
        // A folder that an agent has deleted is made again by a later update.
        if let Err(error) = result
            && error.kind() != io::ErrorKind::NotFound
            && let Some(warn) = warn.take()
        {
            let folder = options.workspace.artifacts_path();
            let folder = folder.display();
            warn(format!("cannot write the views in {folder}: {error}; the run goes on"));
        }
    };
    warn_once(publisher.update(Presence::Running));
    if options.output.may_open_page {
        // On a machine without a browser, the user still has the path that the console prints.
        platform::open_in_browser(publisher.page.path()).ok_or_log();
    }
    while publisher.receive_until_due(inbox) {
        warn_once(publisher.update(Presence::Running));
    }
    warn_once(publisher.finish());
    let changes = publisher.page.diffs.of_run();
    warn_once(append_job_summary(&publisher.state, &options.run, changes));
    changes
}

/// Rewrites the files of a run that has no coordinator, unless the run is archived. The caller
/// holds the worktree's lock.
pub(crate) fn refresh(workspace: &Workspace, run: &RunDir, state: State) -> io::Result<()> {
    if workspace.current_run().as_ref() != Some(run) {
        return Ok(());
    }
    Publisher::new(workspace, run, state).finish()
}

/// Runs a task only when its output is out of date, and less often the longer it takes.
#[derive(Default)]
struct Throttle {
    is_current: bool,
    not_before: Option<Instant>,
}

impl Throttle {
    /// `interval` turns the time that the task took into the time until it may start again.
    fn run(
        &mut self,
        interval: fn(Duration) -> Duration,
        task: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<()> {
        let start = Instant::now();
        if self.is_current || self.not_before.is_some_and(|time| start < time) {
            return Ok(());
        }
        let result = task();
        self.is_current = result.is_ok();
        self.not_before = Some(start + interval(start.elapsed()));
        result
    }
}

#[derive(Default)]
struct Throttles {
    status: Throttle,
    copies: Throttle,
    index: Throttle,
    usage: Throttle,
}

struct Publisher<'a> {
    workspace: &'a Workspace,
    run: &'a RunDir,
    state: State,
    checkpoints: Option<Checkpoints>,
    page: Page,
    usage: UsageFile,
    throttles: Throttles,
    /// Whether no step has started since the last update.
    is_quiet: bool,
    /// When the page's files were first found to be deleted.
    deleted_since: Option<Instant>,
}

impl<'a> Publisher<'a> {
    fn new(workspace: &'a Workspace, run: &'a RunDir, state: State) -> Self {
        let folder = workspace.artifacts_path();
        let mut throttles = Throttles::default();
        // The run gets its section in `USAGE.md` when its first attempt ends.
        throttles.usage.is_current = true;
        Self {
            workspace,
            run,
            state,
            checkpoints: Checkpoints::open(workspace, run, []).ok_or_log(),
            usage: UsageFile::open(&folder),
            page: Page::new(folder),
            throttles,
            is_quiet: false,
            deleted_since: None,
        }
    }

    /// Applies messages until an update is due. Returns false when the inbox has closed.
    fn receive_until_due(&mut self, inbox: &Receiver<Message>) -> bool {
        let start = Instant::now();
        let mut due = start + IDLE_INTERVAL;
        while let Some(left) = due.checked_duration_since(Instant::now()) {
            match inbox.recv_timeout(left) {
                Ok(Message::Record(record)) => self.apply(&record),
                Ok(Message::Activity(new)) => self.page.add_activity(new.attempt, new.line),
                Err(error) => return error == RecvTimeoutError::Timeout,
            }
            due = start + BUSY_INTERVAL;
        }
        true
    }

    fn apply(&mut self, record: &Record) {
        if self.state.apply(record).ok_or_log().is_none() {
            return;
        }
        self.throttles.status.is_current = false;
        match record.event {
            // Spending is recorded often, and changes no artifact.
            Event::Spent { .. } => return,
            Event::Settled { .. } => self.throttles.usage.is_current = false,
            Event::StepStarted { .. } => self.is_quiet = false,
            _ => {}
        }
        self.throttles.copies.is_current = false;
    }

    /// Writes the files that are out of date. One failure does not keep the others from being written.
    fn update(&mut self, presence: Presence) -> io::Result<()> {
        let is_running = presence == Presence::Running;
        if self.page.is_deleted() {
            // `git clean` fails if files appear in a folder that it is removing.
            let since = *self.deleted_since.get_or_insert_with(Instant::now);
            let may_be_cleaning = is_running && since.elapsed() < IDLE_INTERVAL;
            if may_be_cleaning || !self.workspace.root().is_dir() {
                return Ok(());
            }
            self.workspace.prepare().map_err(io::Error::other)?;
            self.page = Page::new(self.workspace.artifacts_path());
            self.throttles = Throttles::default();
            self.deleted_since = None;
        }
        let Self { workspace, run, state, checkpoints, page, usage, throttles, .. } = self;
        let mut results = vec![page.install()];

        match page.artifacts.update_running(state) {
            Ok(false) => {}
            Ok(true) => {
                // The status holds the checklists of running steps.
                throttles.status.is_current = false;
                throttles.index.is_current = false;
            }
            Err(error) => results.push(Err(error)),
        }
        let write_status =
            || page.write_status(&status(state, run, &workspace.artifacts_path(), is_running));
        results.push(throttles.status.run(|took| took * REWRITE_SHARE, write_status));

        let blob_path = |digest: &str| Some(checkpoints.as_ref()?.blob_path(digest));
        let copy = || {
            throttles.index.is_current = false;
            let diffs = page.diffs.update(state, &workspace.git());
            page.copy_artifacts(state, blob_path).and(diffs)
        };
        results.push(throttles.copies.run(|took| took * COPY_SHARE, copy));
        // While steps follow each other quickly, their placeholders would be replaced at once.
        if mem::replace(&mut self.is_quiet, true) || !is_running {
            results.push(page.kit_scripts.write_placeholders());
        }
        results.push(throttles.index.run(|took| took * COPY_SHARE, || page.write_index()));
        results.push(page.write_pulse(state, presence));

        let interval = |took| USAGE_INTERVAL.max(took * REWRITE_SHARE);
        results.push(throttles.usage.run(interval, || usage.write(state, is_running)));
        results.into_iter().collect()
    }

    fn finish(&mut self) -> io::Result<()> {
        self.throttles = Throttles::default();
        self.page.artifacts.check_all_next_time();
        let run = self.run;
        // The journal is read while git computes the last diffs.
        let (history, updated) = thread::scope(|scope| {
            let history = scope.spawn(|| decisions::read_history(run));
            let updated = self.update(Presence::Gone);
            (history.join().unwrap_or_default(), updated)
        });
        let path = self.workspace.artifacts_path().join("DECISIONS.md");
        write_atomic(&path, decisions::text(&self.state, history)).and(updated)
    }
}
