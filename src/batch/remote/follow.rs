//! The local side: sends a job to a remote machine and follows it, even if the link drops or the
//! terminal is closed.

use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use super::connection::Connection;
use super::{Error, Machine, RemoteRepo, Result, ServerReport, ServerRequest};
use crate::batch::job::{JobPipeline, JobProblem, JobProgress, JobRequest, ResumePolicy};
use crate::git::CommitId;
use crate::orca::TerminalHandle;
use crate::util::error::OkOrLog;
use crate::workspace::Workspace;

/// Each poll starts Orca's CLI, so the interval grows while nothing changes.
const MIN_POLL_INTERVAL: Duration = Duration::from_millis(50);
const MAX_POLL_INTERVAL: Duration = Duration::from_secs(10);
/// How long the link may be down before orca-flow stops following the run.
const MAX_OUTAGE: Duration = Duration::from_secs(15 * 60);
/// The same limit for the check before a batch, during which a person waits.
const MAX_CHECK_OUTAGE: Duration = Duration::from_secs(30);
/// How many remote servers in a row may be disconnected before they report on the run.
const MAX_SERVER_STARTS: u32 = 3;

pub(crate) enum JobUpdate {
    Progress(Box<JobProgress>),
    /// The terminal that is open for the job. The next process that follows the job must close it.
    Terminal(Option<TerminalHandle>),
}

impl From<JobProgress> for JobUpdate {
    fn from(progress: JobProgress) -> Self {
        Self::Progress(Box::new(progress))
    }
}

/// Returns what keeps these pipelines from starting at `commit` on `machine`. The check leaves
/// nothing behind on that machine.
pub(crate) async fn check(
    machine: &Machine,
    here: &Workspace,
    commit: CommitId,
    pipelines: Vec<JobPipeline>,
    stop: &CancellationToken,
) -> Result<Vec<String>> {
    let repo = RemoteRepo::find(machine, here).await?;
    let mut follower = Follower::new(stop, &drop, MAX_CHECK_OUTAGE);
    let open = async || Connection::open(&repo, "orca-flow check").await;
    let mut connection = follower.retry(open).await?;
    let request = ServerRequest::Check { commit, pipelines };
    let checked = stop.run_until_cancelled(async {
        loop {
            match follower.retry(async || connection.read().await).await? {
                Some(ServerReport::Checked(problems)) => return Ok(problems),
                Some(ServerReport::Ready { .. }) => {
                    follower.retry(async || connection.send_once(&request).await).await?;
                }
                _ => {}
            }
            follower.sleep(follower.changed_at).await;
        }
    });
    let problems = checked.await.unwrap_or(Ok(Vec::new()));
    let close = async || Ok(repo.orca.close_tab(&connection.terminal).await?);
    follower.retry(close).await.ok_or_log();
    problems
}

/// Performs a job on a remote machine. `old_terminal` comes from the last [`JobUpdate::Terminal`].
pub(crate) async fn follow(
    machine: &Machine,
    here: &Workspace,
    job: JobRequest,
    old_terminal: Option<TerminalHandle>,
    stop: &CancellationToken,
    send_news: impl Fn(JobUpdate),
) -> JobProgress {
    let mut follower = Follower::new(stop, &send_news, MAX_OUTAGE);
    let followed = async {
        let repo = follower.retry(async || RemoteRepo::find(machine, here).await).await?;
        follower.follow_job(&repo, job, old_terminal).await
    };
    followed.await.unwrap_or_else(|error| {
        let problem = match error {
            Error::NotSetUp(error) => JobProblem::Refused(error.to_string()),
            error => JobProblem::Unreachable(format!(
                "{}. A run that has begun goes on there; the same command picks it up",
                error.to_string().trim_end_matches('.')
            )),
        };
        JobProgress { run: None, problem: Some(problem) }
    })
}

type SendNews<'a> = &'a dyn Fn(JobUpdate);

struct Follower<'a> {
    stop: &'a CancellationToken,
    send_news: SendNews<'a>,
    max_outage: Duration,
    changed_at: Instant,
    down_since: Option<Instant>,
    /// The last report of the current remote server.
    last: Option<JobProgress>,
}

impl<'a> Follower<'a> {
    fn new(stop: &'a CancellationToken, send_news: SendNews<'a>, max_outage: Duration) -> Self {
        let changed_at = Instant::now();
        Self { stop, send_news, max_outage, changed_at, down_since: None, last: None }
    }

    async fn follow_job(
        &mut self,
        repo: &RemoteRepo,
        mut job: JobRequest,
        mut open: Option<TerminalHandle>,
    ) -> Result<JobProgress> {
        let (title, mut failures) = (job.id.to_string(), 0);
        loop {
            // Closing a terminal ends its remote server, and the server's run continues.
            if let Some(terminal) = &open {
                self.retry(async || Ok(repo.orca.close_tab(terminal).await?)).await?;
            }
            let mut connection = self.retry(async || Connection::open(repo, &title).await).await?;
            open = Some(connection.terminal.clone());
            (self.send_news)(JobUpdate::Terminal(open.clone()));
            let ended = self.exchange(repo, &mut connection, &job).await;
            failures += 1;
            if self.last.take().is_some_and(|last| last.run.is_some()) {
                // The run exists. If it is found stopped later, somebody stopped it on purpose.
                job.resume_policy = ResumePolicy::Crashed;
                failures = 0;
            }
            if !matches!(ended, Err(Error::Disconnected)) || failures == MAX_SERVER_STARTS {
                if self.down_since.is_none()
                    && repo.orca.close_tab(&connection.terminal).await.ok_or_log().is_some()
                {
                    (self.send_news)(JobUpdate::Terminal(None));
                }
                return ended;
            }
        }
    }

    async fn exchange(
        &mut self,
        repo: &RemoteRepo,
        connection: &mut Connection<'_>,
        job: &JobRequest,
    ) -> Result<JobProgress> {
        let request = ServerRequest::Job(job.clone().into());
        let mut is_stop_sent = false;
        self.changed_at = Instant::now();
        loop {
            let report = self.retry(async || connection.read().await).await?;
            // A job that is cancelled before it was sent must not start a run.
            let is_withdrawn =
                self.stop.is_cancelled() && connection.sent_at.is_none() && job.start.is_some();
            match report {
                Some(ServerReport::Over(progress)) => return Ok(repo.with_remote_hints(progress)),
                Some(ServerReport::Ready { .. }) if is_withdrawn => return Ok(Default::default()),
                Some(ServerReport::Ready { .. }) => {
                    self.retry(async || connection.send_once(&request).await).await?;
                }
                Some(ServerReport::Working(progress)) if self.last.as_ref() != Some(&progress) => {
                    self.changed_at = Instant::now();
                    self.last = Some(progress.clone());
                    (self.send_news)(repo.with_remote_hints(progress).into());
                }
                _ => {}
            }
            if self.stop.is_cancelled() && connection.sent_at.is_some() && !is_stop_sent {
                self.retry(async || connection.send(&ServerRequest::Stop).await).await?;
                is_stop_sent = true;
                self.changed_at = Instant::now();
            }
            self.sleep(self.changed_at).await;
        }
    }

    /// Repeats a call while the link is down, until the outage is too long or the job is cancelled.
    async fn retry<T>(&mut self, mut call: impl AsyncFnMut() -> Result<T>) -> Result<T> {
        loop {
            match call().await {
                Err(Error::Orca(error)) if error.is_transient() => {
                    let since = *self.down_since.get_or_insert_with(|| {
                        let down = JobProblem::Unreachable("the link is down; trying again".into());
                        (self.send_news)(JobProgress { run: None, problem: Some(down) }.into());
                        Instant::now()
                    });
                    if self.stop.is_cancelled() || since.elapsed() > self.max_outage {
                        return Err(error.into());
                    }
                    self.sleep(since).await;
                }
                done => {
                    if self.down_since.take().is_some() {
                        (self.send_news)(JobProgress::default().into());
                    }
                    return done;
                }
            }
        }
    }

    async fn sleep(&self, quiet_since: Instant) {
        let pause = (quiet_since.elapsed() / 4).clamp(MIN_POLL_INTERVAL, MAX_POLL_INTERVAL);
        tokio::select! {
            () = tokio::time::sleep(pause) => {}
            () = self.stop.cancelled(), if !self.stop.is_cancelled() => {}
        }
    }
}
