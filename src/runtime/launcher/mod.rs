//! The launcher: an orca-flow process that starts a worker, and saves the worker's output and
//! result in the turn's folder. It continues if the coordinator dies.

mod environment;
mod output;
mod process;

use std::fs::File;
use std::io;
use std::path::Path;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::{Instant, sleep_until, timeout};

use self::process::WorkerProcess;
use super::link::{Link, SocketListener};
use super::protocol::{Hello, Instruction, LauncherMessage, Screen, TurnResult, WorkerSpec};
use super::turn_dir::{LauncherInfo, TurnDir, open_to_append};
use crate::model::Ending;
use crate::platform::{self, Process, Signals};
use crate::util::error::OkOrLog;

/// The shortest time between two progress messages.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);
/// How often an agent's logs are read for its usage.
const USAGE_INTERVAL: Duration = Duration::from_secs(3);
/// A suspended coordinator must not delay the worker's cap or a stop for longer than this.
const SEND_TIMEOUT: Duration = Duration::from_secs(3);

/// Connects to the coordinator at `address`, and runs the worker that the coordinator describes.
/// A launcher with no screen may then run another worker. Returns false if a worker failed.
pub(crate) async fn run(address: &Path, ticket: String, detach: bool) -> io::Result<bool> {
    if detach {
        platform::leave_terminal();
    }
    let own_process = Process::find(std::process::id());
    let mut link = Link::connect(address).await?;
    link.send(&Hello::Launcher { ticket }).await?;
    // A launcher that gets no work exits when its coordinator does.
    while let Some(Instruction::Prepare(spec)) = link.receive().await {
        let launcher = match Launcher::prepare(&spec, own_process) {
            Ok(launcher) => launcher,
            Err(error) => {
                let why = format!("cannot use {}: {error}", spec.folder.display());
                return link.send(&LauncherMessage::Unable(why)).await.map(|()| false);
            }
        };
        link.send(&LauncherMessage::Ready).await?;
        let Some(Instruction::Go) = link.receive().await else { break };
        let mut latest_link = Some(link);
        let result = launcher.run_worker(&spec, &mut latest_link).await;
        let went_well = matches!(result.ending, Ending::Finished | Ending::Stopped);
        let Some(open) = latest_link else { return Ok(went_well) };
        link = open;
        let is_sent = link.send(&LauncherMessage::Done(result)).await.is_ok();
        if is_sent && spec.screen == Screen::Tab {
            // Orca reports a crash if a tab ends before its task has a final status.
            let mut hang_ups = Signals::hang_ups()?;
            tokio::select! {
                () = async { while link.receive::<Instruction>().await.is_some() {} } => {}
                () = hang_ups.next() => {}
            }
        }
        // A process that is left must not count as the next worker's. On Windows, only the
        // launcher's exit ends such a process.
        if spec.screen != Screen::None || !went_well || platform::may_have_descendants() {
            return Ok(went_well);
        }
    }
    Ok(true)
}

fn hung_up() -> Ending {
    Ending::Crashed("its terminal was closed, or it was told to end".into())
}

/// Everything that a launcher holds while its worker lives.
struct Launcher {
    folder: TurnDir,
    info: LauncherInfo,
    info_file: File,
    listener: SocketListener,
    hang_ups: Signals,
    keyboard: Signals,
    /// The worktree's lock and the folder's lock. They are released in this order, so a free folder
    /// means that the worktree is free too.
    _locks: [File; 2],
}

impl Launcher {
    fn prepare(spec: &WorkerSpec, launcher: Option<Process>) -> io::Result<Self> {
        let folder = TurnDir(spec.folder.clone());
        let folder_lock = folder.lock()?;
        let worktree_lock = open_to_append(&spec.worktree_lock)?;
        worktree_lock.lock_shared()?;
        let _locks = [worktree_lock, folder_lock];
        let listener = SocketListener::open()?;
        let info = LauncherInfo { address: listener.address.clone(), launcher, ..<_>::default() };
        let info_file = folder.create_launcher_info()?;
        info.append_to(&info_file)?;
        let (hang_ups, keyboard) = (Signals::hang_ups()?, Signals::keyboard()?);
        Ok(Self { folder, info, info_file, listener, hang_ups, keyboard, _locks })
    }

    async fn run_worker(mut self, spec: &WorkerSpec, link: &mut Option<Link>) -> TurnResult {
        platform::adopt_orphans();
        let marked = self.folder.mark_started().map_err(|error| Ending::Crashed(error.to_string()));
        let result = match marked.and_then(|()| WorkerProcess::start(spec, &self.folder)) {
            Ok(mut worker) => {
                self.info.worker = Process::find(worker.pid);
                self.info.session = worker.output.session();
                self.info.append_to(&self.info_file).ok_or_log();
                let reason_to_end = self.watch(spec, &mut worker, link).await;
                worker.finish(reason_to_end).await
            }
            Err(ending) => ending.into(),
        };
        // If this fails, a connected coordinator still gets the result.
        self.folder.write_result(&result).ok_or_log();
        result
    }

    /// Sends progress to the coordinator until the worker exits, or returns the reason to end it.
    async fn watch(
        &mut self,
        spec: &WorkerSpec,
        worker: &mut WorkerProcess,
        link: &mut Option<Link>,
    ) -> Option<Ending> {
        let began = Instant::now();
        let cap = spec.cap_ms.and_then(|ms| began.checked_add(Duration::from_millis(ms)));
        let output = worker.output.clone();
        // The progress that the connected coordinator knows. A new coordinator knows none.
        let mut sent = Some(<_>::default());
        let (mut next_progress, mut next_usage) = (began, began + USAGE_INTERVAL);
        loop {
            tokio::select! {
                biased;
                () = self.hang_ups.next() => return Some(hung_up()),
                () = worker.exited() => {
                    // A closing tab hangs up on both processes, and opencode then exits as if it had
                    // finished. Our own signal has arrived by then, but tokio needs a turn to see it.
                    tokio::task::yield_now().await;
                    return self.hang_ups.next().now_or_never().map(|()| hung_up());
                }
                () = self.keyboard.next() => if !worker.has_terminal {
                    return Some(Ending::Crashed("it was interrupted in its tab".into()));
                },
                received = async { link.as_mut()?.receive().await }, if link.is_some() => match received {
                    Some(Instruction::Stop) => return Some(Ending::Stopped),
                    Some(_) => {}
                    None => *link = None,
                },
                Ok(newer) = self.listener.accept() => (*link, sent) = (Some(newer), None),
                () = sleep_until(cap.unwrap_or(began)), if cap.is_some() => return Some(Ending::TimedOut),
                () = sleep_until(next_usage), if worker.reports_usage => {
                    output.update_usage();
                    next_usage = Instant::now() + USAGE_INTERVAL;
                }
                () = async { sleep_until(next_progress).await; output.changed().await } => {
                    next_progress = Instant::now() + PROGRESS_INTERVAL;
                }
            }
            if let Some(lasting_failure) = output.lasting_failure() {
                return Some(lasting_failure);
            }
            let session = output.session();
            if session != self.info.session {
                self.info.session = session;
                self.info.append_to(&self.info_file).ok_or_log();
            }
            let progress = output.progress();
            if let Some(open) = link
                && sent.as_ref() != Some(&progress)
            {
                sent = Some(progress.clone());
                let message = LauncherMessage::Progress(progress);
                if !matches!(timeout(SEND_TIMEOUT, open.send(&message)).await, Ok(Ok(()))) {
                    *link = None;
                }
            }
        }
    }
}
