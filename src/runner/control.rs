//! A person's commands to a run, from any terminal. A command goes to the coordinator if one is
//! alive. Otherwise the caller writes the command's event to the journal.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use fs_err as fs;
use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use tokio_util::task::TaskTracker;

use super::context::{RunContext, turn_dir};
use crate::engine::{Question, State};
use crate::journal::{Answer, Event, StopReason};
use crate::runtime::{ControlServer, Link, Worker};
use crate::util::blocking::unblock;
use crate::util::error::{OkOrLog, UserError};
use crate::util::term;
use crate::workspace::RunDir;

/// The file in a run's folder that holds the address of the coordinator's socket.
pub(super) const ADDRESS_FILE: &str = "coordinator";

#[derive(Clone, Serialize, Deserialize)]
pub enum Request {
    Stop,
    /// A yes or a no for a step. Without a step, it is for the only step that waits.
    #[serde(rename = "Rule")]
    Approval {
        step: Option<String>,
        yes: bool,
        words: String,
    },
    /// An answer to the worker of a step. Without a step, it is for the worker that asked first.
    Answer {
        step: Option<String>,
        text: String,
    },
}

/// The coordinator's reply as it is sent: what was done, or why nothing was done.
type Reply = Result<String, String>;

impl Request {
    /// Returns the event that carries out the request, and a sentence that says what was done.
    pub(crate) fn to_event(&self, run: &State) -> Result<(Event, String), UserError> {
        let (step, yes, text) = match self {
            Self::Stop => {
                let done = format!("Stopped run {}.", run.run);
                return Ok((Event::Stopping(StopReason::Interrupted), done));
            }
            Self::Approval { step, yes, words } => (step, *yes, words),
            Self::Answer { step, text } => (step, true, text),
        };
        let question = self.find_question(run, step.as_deref())?;
        let done = if question.is_mail() {
            format!("Answered {}: {}", asker(question), term::one_line(&question.text, 200))
        } else {
            format!("{} {}.", if yes { "Approved" } else { "Rejected" }, asker(question))
        };
        let answer = Answer { yes, text: text.trim().to_owned(), automatic: false };
        Ok((Event::Answered { question: question.id, answer }, done))
    }

    fn find_question<'a>(
        &self,
        run: &'a State,
        step: Option<&str>,
    ) -> Result<&'a Question, UserError> {
        let is_mail = matches!(self, Self::Answer { .. });
        let mut waiting: Vec<&Question> =
            run.open_questions().filter(|question| question.is_mail() == is_mail).collect();
        waiting.sort_by_key(|question| !question.blocks());
        let names = waiting.iter().map(|question| asker(question)).collect::<Vec<_>>().join(", ");
        let problem = match (step, &waiting[..]) {
            (_, []) if is_mail => format!("no worker of run {} waits for an answer", run.run),
            (_, []) => format!("no step of run {} waits for approval", run.run),
            (Some(step), all) => match all.iter().find(|question| asker(question) == step) {
                Some(question) => return Ok(question),
                None => format!("{} is not waiting; these are: {names}", term::one_line(step, 80)),
            },
            (None, [_, _, ..]) if !is_mail => {
                format!("several steps are waiting; name one of {names}")
            }
            (None, [first, ..]) => return Ok(first),
        };
        Err(UserError::new(problem))
    }

    /// Sends the request to the run's coordinator, and returns what was done or why nothing was.
    /// Returns `None` if no coordinator replies within `limit`.
    ///
    /// It is safe to cancel: a coordinator ignores a request whose sender has gone. Only if the
    /// sender leaves between that check and the reply is the request obeyed without a reply.
    pub async fn send_within(
        &self,
        run: &RunDir,
        limit: Duration,
    ) -> Option<Result<String, UserError>> {
        let file = run.path.join(ADDRESS_FILE);
        let exchange = async {
            let address = unblock(|| fs::read_to_string(file)).await.ok_or_log()?;
            let mut link = ControlServer::call(Path::new(&address)).await.ok_or_log()?;
            link.send(self).await.ok_or_log()?;
            link.receive::<Reply>().await
        };
        let reply = tokio::time::timeout(limit, exchange).await.ok_or_log()??;
        Some(reply.map_err(UserError::new))
    }
}

fn asker(question: &Question) -> String {
    question.step.as_ref().map_or("a worker".into(), ToString::to_string)
}

/// Serves all callers at the same time, for as long as the coordinator lives. A request may end
/// the run, and this task with it, so the replies are sent by separate tasks in `replies`.
pub(super) async fn serve(
    context: Arc<RunContext>,
    mut callers: mpsc::UnboundedReceiver<Link>,
    replies: TaskTracker,
) -> super::Result {
    let mut receiving = FuturesUnordered::new();
    loop {
        let received = tokio::select! {
            Some(link) = callers.recv() => {
                receiving.push(receive_request(link));
                continue;
            }
            Some(received) = receiving.next() => received,
            else => std::future::pending().await,
        };
        let Some((request, mut link)) = received else { continue };
        let event = request.to_event(&context.store.state());
        let reply: Reply = match event {
            Ok((event, done)) => context.record(event).map(|()| Ok(done))?,
            Err(problem) => Err(problem.to_string()),
        };
        let context = context.clone();
        replies.spawn(async move {
            context.sync().await.ok_or_log()?;
            link.send(&reply).await.ok_or_log()
        });
    }
}

/// Returns `None` if the sender has gone. A coordinator that was suspended finds requests whose
/// senders gave up long ago and told their users so.
async fn receive_request(mut link: Link) -> Option<(Request, Link)> {
    let request = link.receive().await?;
    if link.is_open().await { Some((request, link)) } else { None }
}

/// Ends the workers of a run that has no coordinator. Their launchers leave results for a resume.
pub(crate) async fn end_workers(run: &RunDir, state: &State) {
    join_all(state.open_attempts().map(|attempt| async {
        if let Some(mut worker) = Worker::find(turn_dir(run, attempt)).await {
            worker.end().await;
        }
    }))
    .await;
}
