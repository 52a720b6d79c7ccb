//! The launcher: a process of ours that starts one worker, outlives the coordinator if need be,
//! and leaves the worker's output and result in its folder.

mod environment;
mod output;
mod process;

use std::fs::File;
use std::io;
use std::path::Path;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::{Instant, sleep_until};

use self::process::Running;
use super::folder::{Card, TurnDir};
use super::link::{Link, SocketListener};
use super::protocol::{Hello, Instruction, News, Progress, Screen, TurnResult, WorkerSpec};
use crate::model::Ending;
use crate::platform::{self, Process, Signals};

/// The least time between two reports of progress.
const REPORT_EVERY: Duration = Duration::from_millis(100);
/// How often an agent's logs are read for what it has spent.
const METER_EVERY: Duration = Duration::from_secs(3);

/// Calls the coordinator at `address` and does the job that it gives. False if that went badly.
pub async fn run(address: &Path, ticket: String, detach: bool) -> io::Result<bool> {
    if detach {
        platform::leave_terminal();
    }
    let mut link = Link::connect(address).await?;
    link.send(&Hello::Launcher { ticket }).await?;
    // A launcher that is never claimed leaves with its coordinator.
    let Some(Instruction::WorkerSpec(job)) = link.receive().await else { return Ok(true) };
    let post = match LauncherState::take(&job) {
        Ok(post) => post,
        Err(error) => {
            let why = format!("cannot use {}: {error}", job.folder.display());
            return link.send(&News::Unable(why)).await.map(|()| false);
        }
    };
    link.send(&News::Ready).await?;
    let Some(Instruction::Go) = link.receive().await else { return Ok(true) };
    let mut link = Some(link);
    let result = post.work(&job, &mut link).await;
    let went_well = matches!(result.ending, Ending::Finished | Ending::Stopped);
    if let Some(link) = &mut link
        && link.send(&News::Done(result)).await.is_ok()
        && job.screen == Screen::Tab
    {
        // Orca takes a tab that ends before its task is settled for a crash.
        let mut hang_ups = Signals::hang_ups()?;
        tokio::select! {
            () = async { while link.receive::<Instruction>().await.is_some() {} } => {}
            () = hang_ups.next() => {}
        }
    }
    Ok(went_well)
}

fn hung_up() -> Ending {
    Ending::Crashed("its terminal was closed, or it was told to end".into())
}

/// All that a launcher holds while its worker lives.
struct LauncherState {
    folder: TurnDir,
    card: Card,
    door: SocketListener,
    hang_ups: Signals,
    keyboard: Signals,
    // In this order, so that whoever sees the folder free finds the worktree free too.
    _worktree_lock: File,
    _folder_lock: File,
}

impl LauncherState {
    fn take(job: &WorkerSpec) -> io::Result<Self> {
        let folder = TurnDir(job.folder.clone());
        let folder_lock = folder.take()?;
        let worktree_lock =
            File::options().append(true).create(true).read(true).open(&job.worktree_lock)?;
        worktree_lock.lock_shared()?;
        let door = SocketListener::open()?;
        let card = Card { address: door.address.clone(), ..Card::default() };
        folder.write_card(&card)?;
        let (hang_ups, keyboard) = (Signals::hang_ups()?, Signals::keyboard()?);
        Ok(Self {
            folder,
            card,
            door,
            hang_ups,
            keyboard,
            _worktree_lock: worktree_lock,
            _folder_lock: folder_lock,
        })
    }

    async fn work(mut self, job: &WorkerSpec, link: &mut Option<Link>) -> TurnResult {
        platform::adopt_orphans();
        let started =
            self.folder.mark_started().map_err(|error| Ending::Crashed(error.to_string()));
        let result = match started.and_then(|()| Running::start(job, &self.folder)) {
            Ok(mut running) => {
                self.card.launcher = Process::find(std::process::id());
                self.card.worker = Process::find(running.pid);
                self.card.session = running.output.session();
                let _ = self.folder.write_card(&self.card);
                let cut_short = self.attend(job, &mut running, link).await;
                running.finish(cut_short).await
            }
            Err(ending) => ending.into(),
        };
        // If this fails, a coordinator that is there still hears the result.
        let _ = self.folder.write_result(&result);
        result
    }

    /// Keeps coordinators informed until the worker exits, or gives the reason to end it.
    async fn attend(
        &mut self,
        job: &WorkerSpec,
        running: &mut Running,
        link: &mut Option<Link>,
    ) -> Option<Ending> {
        let began = Instant::now();
        let cap = job.cap_ms.and_then(|ms| began.checked_add(Duration::from_millis(ms)));
        let output = running.output.clone();
        let mut told = Progress::default();
        let (mut may_report, mut meter) = (began, began + METER_EVERY);
        loop {
            tokio::select! {
                biased;
                () = self.hang_ups.next() => return Some(hung_up()),
                () = running.exit() => {
                    // A closing tab hangs up on us both, and opencode then exits as if it had finished.
                    // Our own signal has come by now, but takes a turn of the loop to be heard.
                    tokio::task::yield_now().await;
                    return self.hang_ups.next().now_or_never().map(|()| hung_up());
                }
                () = self.keyboard.next() => if !running.has_terminal {
                    return Some(Ending::Crashed("it was interrupted in its tab".into()));
                },
                order = async { link.as_mut()?.receive().await }, if link.is_some() => match order {
                    Some(Instruction::Stop) => return Some(Ending::Stopped),
                    Some(_) => {}
                    None => *link = None,
                },
                Ok(newer) = self.door.accept() => (*link, told) = (Some(newer), Progress::default()),
                () = sleep_until(cap.unwrap_or(began)), if cap.is_some() => return Some(Ending::TimedOut),
                () = sleep_until(meter), if running.is_metered => {
                    output.meter();
                    meter = Instant::now() + METER_EVERY;
                }
                () = async { sleep_until(may_report).await; output.changed().await } => {
                    may_report = Instant::now() + REPORT_EVERY;
                }
            }
            if let Some(trouble) = output.trouble() {
                return Some(trouble);
            }
            let session = output.session();
            if session != self.card.session {
                self.card.session = session;
                let _ = self.folder.write_card(&self.card);
            }
            let progress = output.progress();
            if let Some(open) = link.as_mut().filter(|_| progress != told) {
                told = progress.clone();
                // A coordinator that is suspended must not hold up the cap or a stop.
                let news = News::Progress(progress);
                if !matches!(tokio::time::timeout(METER_EVERY, open.send(&news)).await, Ok(Ok(())))
                {
                    *link = None;
                }
            }
        }
    }
}
