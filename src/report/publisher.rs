//! The view that writes files: it gathers what happens, and brings the artifacts folder up to date
//! a few times a second at most.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::documents::{UsageFile, decisions, job_summary};
use super::page::{Page, Presence};
use super::{Options, status};
use crate::engine::State;
use crate::journal::{Event, Record};
use crate::model::AttemptId;
use crate::platform;
use crate::workspace::{Checkpoints, DiffStat, RunDir, Workspace};

/// How often the files of running steps are looked at.
const TICK: Duration = Duration::from_millis(400);
const SHORTEST_GAP: Duration = Duration::from_millis(200);

pub enum Message {
    Record(Arc<Record>),
    Activity(AttemptId, String),
}

/// Keeps the views current until the inbox closes. Gives what the run has changed in the code.
pub fn run(
    options: &Options,
    state: State,
    inbox: &Receiver<Message>,
    warn: impl FnOnce(String),
) -> Option<DiffStat> {
    let mut publisher = Publisher::new(&options.workspace, &options.run, state);
    let mut warn = Some(warn);
    let mut check = |result: io::Result<()>| {
        // A folder that has just been wiped comes back with a later update.
        if let Err(error) = result
            && error.kind() != io::ErrorKind::NotFound
            && let Some(warn) = warn.take()
        {
            let folder = options.workspace.artifacts_path();
            warn(format!(
                "cannot write the views in {}: {error}; the run goes on",
                folder.display()
            ));
        }
    };
    check(publisher.update(Presence::Attended));
    if options.open_page {
        // The console names the page, for a machine that has no browser.
        let _ = platform::open_in_browser(publisher.page.path());
    }
    while publisher.gather(inbox) {
        check(publisher.update(Presence::Attended));
    }
    check(publisher.conclude());
    let changes = publisher.page.changes();
    check(job_summary(&publisher.state, &options.run, changes));
    changes
}

/// Rewrites the views of a run that no coordinator attends, unless it is archived. The caller holds
/// the lock.
pub fn refresh(workspace: &Workspace, run: &RunDir, state: State) -> io::Result<()> {
    if workspace.current_run().as_ref() != Some(run) {
        return Ok(());
    }
    Publisher::new(workspace, run, state).conclude()
}

/// Keeps a job that grows with the run from taking more than a twentieth of the time.
#[derive(Default)]
struct Pace {
    is_done: bool,
    not_before: Option<Instant>,
}

impl Pace {
    fn run(&mut self, job: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        let began = Instant::now();
        if self.is_done || self.not_before.is_some_and(|time| began < time) {
            return Ok(());
        }
        let result = job();
        (self.is_done, self.not_before) = (result.is_ok(), Some(began + began.elapsed() * 20));
        result
    }
}

struct Publisher<'a> {
    workspace: &'a Workspace,
    run: &'a RunDir,
    state: State,
    checkpoints: Option<Checkpoints>,
    page: Page,
    usage: UsageFile,
    status_pace: Pace,
    viewer_pace: Pace,
    usage_pace: Pace,
    /// When the views were found to be gone.
    wiped: Option<Instant>,
}

impl<'a> Publisher<'a> {
    fn new(workspace: &'a Workspace, run: &'a RunDir, state: State) -> Self {
        let folder = workspace.artifacts_path();
        Self {
            workspace,
            run,
            state,
            checkpoints: Checkpoints::open(workspace, run, []).ok(),
            usage: UsageFile::open(&folder),
            page: Page::new(folder),
            status_pace: Pace::default(),
            viewer_pace: Pace::default(),
            usage_pace: Pace { is_done: true, ..Pace::default() },
            wiped: None,
        }
    }

    /// Takes in messages until an update is due. False once there will be no more.
    fn gather(&mut self, inbox: &Receiver<Message>) -> bool {
        let began = Instant::now();
        let mut due = began + TICK;
        while let Some(left) = due.checked_duration_since(Instant::now()) {
            match inbox.recv_timeout(left) {
                Ok(Message::Record(record)) => self.record(&record),
                Ok(Message::Activity(attempt, line)) => self.page.activity(attempt, line),
                Err(error) => return error == RecvTimeoutError::Timeout,
            }
            due = began + SHORTEST_GAP;
        }
        true
    }

    fn record(&mut self, record: &Record) {
        if self.state.apply(record).is_ok() {
            self.status_pace.is_done = false;
            // Spending is the one thing that is recorded often, and it changes no file.
            self.viewer_pace.is_done &= matches!(record.event, Event::Spent { .. });
            self.usage_pace.is_done &= !matches!(record.event, Event::Settled { .. });
        }
    }

    fn update(&mut self, presence: Presence) -> io::Result<()> {
        if self.page.is_wiped() {
            // `git clean` fails if files appear in a folder that it is removing.
            let since = *self.wiped.get_or_insert_with(Instant::now);
            if presence == Presence::Attended && since.elapsed() < TICK
                || !self.workspace.root().is_dir()
            {
                return Ok(());
            }
            self.workspace.prepare().map_err(io::Error::other)?;
            (self.page, self.wiped) = (Page::new(self.workspace.artifacts_path()), None);
            self.hurry();
        }
        let Self { workspace, run, state, page, .. } = self;
        let folder = workspace.artifacts_path();
        let installed = page.install();
        let edited = page.look_at_running_steps(state);
        self.status_pace.is_done &= !matches!(edited, Ok(true));
        let attended = presence == Presence::Attended;
        let shown =
            self.status_pace.run(|| page.set_status(&status(state, run, &folder, attended)));
        let viewed = self.viewer_pace.run(|| {
            let diffs = page.add_diffs(state, &workspace.git());
            let kept = |digest: &str| Some(self.checkpoints.as_ref()?.blob_path(digest));
            page.look_at_files(state, kept).and(diffs)
        });
        let counted = self.usage_pace.run(|| self.usage.write(state, attended));
        installed
            .and(page.announce(state, presence))
            .and(edited)
            .and(shown)
            .and(viewed)
            .and(counted)
    }

    /// Makes every job due now.
    fn hurry(&mut self) {
        (self.status_pace, self.viewer_pace, self.usage_pace) = Default::default();
    }

    fn conclude(&mut self) -> io::Result<()> {
        self.hurry();
        self.page.doubt_files();
        let updated = self.update(Presence::Gone);
        decisions(&self.state, self.run, &self.workspace.artifacts_path()).and(updated)
    }
}
