//! The near end: gives a far machine an order and follows it, through dropped links and closed tabs.

use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use super::line::{Line, hang_up};
use super::message::{Report, Request};
use super::{Error, Machine, RemoteRepo, Result};
use crate::batch::job::{JobRequest, Pipeline, Progress, Revive, Trouble};
use crate::orca::TerminalHandle;
use crate::workspace::Workspace;

/// Each look starts Orca's CLI, so they thin out while nothing happens.
const PAUSES: (Duration, Duration) = (Duration::from_millis(50), Duration::from_secs(10));
/// How long a link may be down before the run is left to itself.
const OUTAGE: Duration = Duration::from_secs(15 * 60);
/// The same before anything has begun, while a person waits.
const CHECK_OUTAGE: Duration = Duration::from_secs(30);
/// For the envoy to confirm a request that was typed in full.
const RECEIPT: Duration = Duration::from_secs(120);
/// Envoys in a row that may be cut off before they report on the run.
const ENVOYS: u32 = 3;

pub enum News {
    Progress(Box<Progress>),
    /// The terminal that is open for the errand, and should be closed by whoever follows it next.
    Terminal(Option<TerminalHandle>),
}

/// What keeps these pipelines from starting at `commit` on `machine`. It leaves nothing there.
pub async fn check(
    machine: &Machine,
    here: &Workspace,
    (commit, pipelines): (String, Vec<Pipeline>),
    stop: &CancellationToken,
) -> Result<Vec<String>> {
    let far = RemoteRepo::find(machine, here).await?;
    let mut watch = Watch::new(stop, &drop, CHECK_OUTAGE);
    let mut line = watch.insist(async || Line::open(&far, "orca-flow check").await).await?;
    let (request, mut sent) = (Request::Check { commit, pipelines }, None);
    let checked = stop.run_until_cancelled(async {
        loop {
            match watch.insist(async || line.read().await).await? {
                Some(Report::Checked(problems)) => return Ok(problems),
                Some(Report::Ready { .. }) => {
                    watch.insist(async || hand_over(&line, &request, &mut sent).await).await?;
                }
                _ => {}
            }
            watch.rest(watch.changed).await;
        }
    });
    let problems = checked.await.unwrap_or(Ok(Vec::new()));
    let _ = watch.insist(async || hang_up(&far, &line.terminal).await).await;
    problems
}

/// Like [`crate::batch::job::carry_out`], on another machine. `earlier` is the last [`News::Terminal`].
pub async fn follow(
    machine: &Machine,
    here: &Workspace,
    (order, earlier): (JobRequest, Option<TerminalHandle>),
    stop: &CancellationToken,
    tell: impl Fn(News),
) -> Progress {
    let mut watch = Watch::new(stop, &tell, OUTAGE);
    let followed = async {
        let far = watch.insist(async || RemoteRepo::find(machine, here).await).await?;
        watch.see_through(&far, order, earlier).await
    };
    followed.await.unwrap_or_else(|error| {
        let trouble = match error {
            Error::Refused(why) => Trouble::Refused(why),
            error => Trouble::Unreachable(format!(
                "{}. A run that has begun goes on there; the same command picks it up",
                error.to_string().trim_end_matches('.')
            )),
        };
        Progress { run: None, trouble: Some(trouble) }
    })
}

/// Sends the request to an envoy that waits for one, unless that was done.
async fn hand_over(line: &Line<'_>, request: &Request, sent: &mut Option<Instant>) -> Result {
    match sent {
        None => *sent = Some(line.send(request).await.map(|()| Instant::now())?),
        Some(sent) if sent.elapsed() > RECEIPT => return Err(Error::CutOff),
        Some(_) => {}
    }
    Ok(())
}

struct Watch<'a> {
    stop: &'a CancellationToken,
    tell: &'a dyn Fn(News),
    patience: Duration,
    changed: Instant,
    /// Since when the link has been down.
    down: Option<Instant>,
    /// The last that the present envoy has reported.
    last: Option<Progress>,
}

impl<'a> Watch<'a> {
    fn new(stop: &'a CancellationToken, tell: &'a dyn Fn(News), patience: Duration) -> Self {
        Self { stop, tell, patience, changed: Instant::now(), down: None, last: None }
    }

    async fn see_through(
        &mut self,
        far: &RemoteRepo,
        mut order: JobRequest,
        mut open: Option<TerminalHandle>,
    ) -> Result<Progress> {
        let (title, mut failures) = (order.id.to_string(), 0);
        loop {
            if let Some(terminal) = &open {
                self.insist(async || hang_up(far, terminal).await).await?;
            }
            let mut line = self.insist(async || Line::open(far, &title).await).await?;
            open = Some(line.terminal.clone());
            (self.tell)(News::Terminal(open.clone()));
            let ended = self.converse(far, &mut line, &order).await;
            failures += 1;
            if self.last.take().is_some_and(|last| last.run.is_some()) {
                // From now on a run that has stopped was stopped on purpose.
                (order.revive, failures) = (Revive::Crashed, 0);
            }
            if !matches!(ended, Err(Error::CutOff)) || failures == ENVOYS {
                if self.down.is_none() && hang_up(far, &line.terminal).await.is_ok() {
                    (self.tell)(News::Terminal(None));
                }
                return ended;
            }
        }
    }

    async fn converse(
        &mut self,
        far: &RemoteRepo,
        line: &mut Line<'_>,
        order: &JobRequest,
    ) -> Result<Progress> {
        let (request, mut sent, mut stopping) =
            (Request::JobRequest(order.clone().into()), None, false);
        self.changed = Instant::now();
        loop {
            match self.insist(async || line.read().await).await? {
                Some(Report::Over(progress)) => return Ok(far.with_directions(progress)),
                // An order that is called off before it was given must not start a run.
                Some(Report::Ready { .. })
                    if self.stop.is_cancelled() && sent.is_none() && order.start.is_some() =>
                {
                    return Ok(Progress::default());
                }
                Some(Report::Ready { .. }) => {
                    self.insist(async || hand_over(line, &request, &mut sent).await).await?;
                }
                Some(Report::Working(progress)) if self.last.as_ref() != Some(&progress) => {
                    (self.changed, self.last) = (Instant::now(), Some(progress.clone()));
                    (self.tell)(News::Progress(far.with_directions(progress).into()));
                }
                _ => {}
            }
            if self.stop.is_cancelled() && sent.is_some() && !stopping {
                self.insist(async || line.send(&Request::Stop).await).await?;
                (stopping, self.changed) = (true, Instant::now());
            }
            self.rest(self.changed).await;
        }
    }

    /// Repeats a call while the link is down, until that has lasted too long or we are told to stop.
    async fn insist<T>(&mut self, mut call: impl AsyncFnMut() -> Result<T>) -> Result<T> {
        loop {
            match call().await {
                Err(Error::Orca(error)) if error.is_transient() => {
                    let since = *self.down.get_or_insert_with(|| {
                        let trouble = Trouble::Unreachable("the link is down; trying again".into());
                        (self.tell)(News::Progress(
                            Progress { run: None, trouble: Some(trouble) }.into(),
                        ));
                        Instant::now()
                    });
                    if self.stop.is_cancelled() || since.elapsed() > self.patience {
                        return Err(error.into());
                    }
                    self.rest(since).await;
                }
                done => {
                    if self.down.take().is_some() {
                        (self.tell)(News::Progress(Box::default()));
                    }
                    return done;
                }
            }
        }
    }

    async fn rest(&self, quiet_since: Instant) {
        let pause = (quiet_since.elapsed() / 4).clamp(PAUSES.0, PAUSES.1);
        tokio::select! {
            () = tokio::time::sleep(pause) => {}
            () = self.stop.cancelled(), if !self.stop.is_cancelled() => {}
        }
    }
}
