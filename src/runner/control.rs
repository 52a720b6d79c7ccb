//! A person's commands to a run, from any terminal: through its coordinator while one lives, and
//! otherwise straight into its journal.

use std::path::Path;
use std::sync::Arc;

use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use super::context::RunContext;
use super::{Result, at};
use crate::engine::{Question, State};
use crate::journal::{Answer, Event, Stop};
use crate::runtime::{Caller, Found, TurnDir, Worker};
use crate::util::files;
use crate::util::term;
use crate::workspace::RunDir;

const ADDRESS_FILE: &str = "coordinator";

#[derive(Clone, Serialize, Deserialize)]
pub enum Request {
    Stop,
    /// A yes or a no for a step; with no step, for the only one that waits.
    Rule {
        step: Option<String>,
        yes: bool,
        words: String,
    },
    /// An answer to a worker: the one of this step, or the one that asked first.
    Answer {
        step: Option<String>,
        text: String,
    },
}

/// What was done, or why nothing was.
pub type Reply = std::result::Result<String, String>;

impl Request {
    /// The event that it amounts to and the words for that, or why it does not apply.
    pub fn event(&self, run: &State) -> std::result::Result<(Event, String), String> {
        let (step, yes, text) = match self {
            Self::Stop => {
                return Ok((
                    Event::Stopping(Stop::Interrupted),
                    format!("Stopped run {}.", run.run),
                ));
            }
            Self::Rule { step, yes, words } => (step, *yes, words),
            Self::Answer { step, text } => (step, true, text),
        };
        let is_mail = matches!(self, Self::Answer { .. });
        let name = |question: &Question| {
            question.step.as_ref().map_or("a worker".into(), ToString::to_string)
        };
        let mut waiting: Vec<&Question> =
            run.open_questions().filter(|question| question.is_mail() == is_mail).collect();
        waiting.sort_by_key(|question| !question.blocks());
        let names = waiting.iter().map(|question| name(question)).collect::<Vec<_>>().join(", ");
        let question = match (step, &waiting[..]) {
            (_, []) if is_mail => {
                return Err(format!("no worker of run {} waits for an answer", run.run));
            }
            (_, []) => return Err(format!("no step of run {} waits for approval", run.run)),
            (Some(step), all) => {
                (all.iter().find(|question| name(question) == *step)).ok_or_else(|| {
                    format!("{} is not waiting; these are: {names}", term::one_line(step, 80))
                })?
            }
            (None, [_, _, ..]) if !is_mail => {
                return Err(format!("several steps are waiting; name one of {names}"));
            }
            (None, [first, ..]) => first,
        };
        let done = match (is_mail, yes) {
            (true, _) => {
                format!("Answered {}: {}", name(question), term::one_line(&question.text, 200))
            }
            (false, true) => format!("Approved {}.", name(question)),
            (false, false) => format!("Rejected {}.", name(question)),
        };
        let answer = Answer { yes, text: text.trim().to_owned(), automatic: false };
        Ok((Event::Answered { question: question.id, answer }, done))
    }

    /// Gives it to the run's coordinator; `None` if none answers.
    pub async fn send(&self, run: &RunDir) -> Option<Reply> {
        let address = std::fs::read_to_string(run.path.join(ADDRESS_FILE)).ok()?;
        let mut link = Caller::call(Path::new(&address)).await.ok()?;
        link.send(self).await.ok()?;
        link.receive().await
    }
}

pub(super) fn announce(run: &RunDir, address: &Path) -> Result {
    let file = run.path.join(ADDRESS_FILE);
    files::write_atomic(&file, address.as_os_str().as_encoded_bytes()).map_err(at(file))
}

/// Takes calls for as long as the coordinator lives.
pub(super) async fn serve(
    context: Arc<RunContext>,
    mut calls: mpsc::UnboundedReceiver<Caller>,
) -> Result {
    while let Some(Caller(mut link)) = calls.recv().await {
        let Some(request) = link.receive::<Request>().await else { continue };
        let event = request.event(&context.store.state());
        let reply: Reply = match event {
            Ok((event, done)) => context
                .store
                .record(event)
                .and_then(|()| context.store.sync())
                .map(|()| Ok(done))?,
            Err(why) => Err(why),
        };
        let _ = link.send(&reply).await;
    }
    std::future::pending().await
}

/// Ends the workers of a run that has no coordinator. Their launchers leave results for a resume.
pub async fn end_workers(run: &RunDir, state: &State) {
    join_all(state.open_attempts().map(|attempt| async {
        let folder = TurnDir::of(&run.attempt(&attempt.unit, attempt.number), attempt.launch);
        if let Found::Worker(mut worker) = Worker::find(folder).await {
            worker.end().await;
        }
    }))
    .await;
}
