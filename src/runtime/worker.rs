//! The coordinator's hold on one worker: starting it, finding it again, following and stopping it.

use std::io;
use std::time::Duration;

use super::protocol::{Instruction, News};
use super::{Link, Progress, TurnDir, TurnResult, WorkerSpec};
use crate::model::Ending;

/// How often a launcher that cannot be reached, say because its socket was swept away, is checked.
const LOOK_EVERY: Duration = Duration::from_millis(200);

pub struct Worker {
    folder: TurnDir,
    link: Option<Link>,
    stopping: bool,
    /// Its launcher says this once, and may then stay in its tab.
    result: Option<TurnResult>,
}

/// What is in a launch's folder.
pub enum Found {
    /// No worker ever started there, or ever will.
    Nothing,
    /// A worker that is alive, or whose result is waiting.
    Worker(Box<Worker>),
}

pub enum Update {
    Progress(Progress),
    Over(TurnResult),
}

impl Worker {
    /// Gives a job to the launcher on `link`. `None` if that launcher has gone and started nothing.
    pub async fn start(mut link: Link, job: WorkerSpec) -> io::Result<Option<Self>> {
        let folder = TurnDir(job.folder.clone());
        if link.send(&Instruction::WorkerSpec(Box::new(job))).await.is_err() {
            return Ok(None);
        }
        match link.receive().await {
            Some(News::Ready) => {
                let _ = link.send(&Instruction::Go).await;
                Ok(Some(Self { folder, link: Some(link), stopping: false, result: None }))
            }
            Some(News::Unable(why)) => Err(io::Error::other(why)),
            _ => Ok(None),
        }
    }

    /// Looks for the worker of an earlier launch.
    pub async fn find(folder: TurnDir) -> Found {
        // A launcher that holds the folder and has not started is about to start, or to leave.
        while folder.is_held() && !folder.was_started() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        if !folder.was_started() {
            return Found::Nothing;
        }
        Found::Worker(Box::new(Self { folder, link: None, stopping: false, result: None }))
    }

    /// Waits for what it does next. After `Over`, nothing of it is alive. It is safe to cancel.
    pub async fn next(&mut self) -> Update {
        loop {
            if let Some(result) = &self.result {
                return Update::Over(result.clone());
            }
            if let Some(link) = &mut self.link {
                match link.receive().await {
                    Some(News::Progress(progress)) => return Update::Progress(progress),
                    Some(News::Done(result)) => {
                        return Update::Over(self.result.insert(result).clone());
                    }
                    _ => self.link = None,
                }
            }
            let card = self.folder.card();
            if !self.folder.is_held() {
                if let Some(result) = self.folder.result() {
                    return Update::Over(result);
                }
                // The launcher was killed. Its worker may go on writing, and nobody reads it.
                end(card.worker).await;
                let ending = if self.stopping { Ending::Stopped } else { Ending::Lost };
                return Update::Over(TurnResult { session: card.session, ..ending.into() });
            }
            self.link = Link::connect(&card.address).await.ok();
            match (&self.link, self.stopping) {
                (Some(_), true) => self.stop().await,
                (Some(_), false) => {}
                (None, true) => end(card.launcher).await,
                (None, false) => tokio::time::sleep(LOOK_EVERY).await,
            }
        }
    }

    /// Asks for its end, which [`Worker::next`] then gives.
    pub async fn stop(&mut self) {
        self.stopping = true;
        if let Some(link) = &mut self.link {
            let _ = link.send(&Instruction::Stop).await;
        }
    }

    /// Ends it, and gives its result.
    pub async fn end(&mut self) -> TurnResult {
        self.stop().await;
        loop {
            if let Update::Over(result) = self.next().await {
                return result;
            }
        }
    }
}

async fn end(process: Option<crate::platform::Process>) {
    let _ = tokio::task::spawn_blocking(move || process.map(|process| process.end_tree())).await;
}
