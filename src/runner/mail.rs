//! Workers' mail in Orca: one waiter records it all, and only then acknowledges it.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::context::RunContext;
use super::{Error, Result};
use crate::engine::{Attempt, Question, State};
use crate::journal::{Event, MailKind, Notice, Subject};
use crate::model::{AttemptId, QuestionId};
use crate::orca::{DeliveryId, Message, MessageKind, Outcome};
use crate::runtime::orca::Session;
use crate::util::term;

/// After a wait this long with no mail, tasks are checked for a report whose mail was lost.
const WAIT: Duration = Duration::from_secs(300);
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(20);
const MAX_TEXT: usize = 4000;

fn awaits_report(attempt: &Attempt) -> bool {
    attempt.interactive && attempt.tab.is_some()
}

/// The questions of an attempt's worker that wait for an answer.
pub(super) fn open_questions(run: &State, id: AttemptId) -> impl Iterator<Item = &Question> {
    run.open_questions().filter(move |question| {
        question.blocks()
            && matches!(question.subject, Subject::Mail { attempt, .. } if attempt == Some(id))
    })
}

/// Waits for mail whenever a worker may send some. It returns only with an error of our own: while
/// Orca is away, workers go on.
pub(super) async fn wait(context: Arc<RunContext>, session: Arc<Session>) -> Result {
    // Reports may have come while no coordinator was listening.
    let mut in_doubt = context.store.state().open_attempts().any(awaits_report);
    let (mut ack, mut failures) = (None, 0);
    loop {
        context.store.until(|run| run.open_attempts().any(awaits_report)).await;
        let began = Instant::now();
        let taken = take(&context, &session, &mut ack, in_doubt).await;
        in_doubt = !matches!(taken, Ok(true));
        let error = match taken {
            Ok(got_mail) if got_mail || began.elapsed() >= LONGEST_PAUSE => {
                failures = 0;
                continue;
            }
            Ok(_) => None,
            Err(Error::Orca(error)) => Some(error),
            Err(error) => return Err(error),
        };
        sleep(LONGEST_PAUSE.min(FIRST_PAUSE * (1 << failures.min(8)))).await;
        // Ctrl-C also reaches the call, and by now that is known.
        let is_news = failures == 0 && context.store.state().stopping.is_none();
        if let Some(error) = error.filter(|_| is_news) {
            context.warn(format!("{error}; workers go on, and Orca will be asked again"))?;
        }
        failures += 1;
    }
}

/// Records one delivery, and says whether there was one. The next call acknowledges it.
async fn take(
    context: &RunContext,
    session: &Session,
    ack: &mut Option<DeliveryId>,
    in_doubt: bool,
) -> Result<bool> {
    if in_doubt {
        catch_up(context, session).await?;
    }
    let delivery = session.mail(ack.as_ref(), WAIT).await?;
    let got_mail = !delivery.messages.is_empty();
    for message in delivery.messages {
        let event = event(&context.store.state(), message);
        event.map_or(Ok(()), |event| context.store.record(event))?;
    }
    context.store.sync()?;
    *ack = delivery.id;
    Ok(got_mail)
}

/// Records the reports that Orca has accepted and that we have had no mail of.
pub(super) async fn catch_up(context: &RunContext, session: &Session) -> Result {
    for task in session.tasks().await? {
        let Some(report) = task.report else { continue };
        let message = report.message.map_or(task.id.to_string(), |id| id.to_string());
        let event = {
            let run = context.store.state();
            let sender = (run.open_attempts())
                .find(|a| a.tab.as_ref().is_some_and(|tab| tab.task == task.id.as_str()));
            sender
                .filter(|_| !run.mail.contains(&message))
                .and_then(|sender| reported(sender, message, report.outcome))
        };
        event.map_or(Ok(()), |event| context.store.record(event))?;
    }
    Ok(())
}

fn reported(sender: &Attempt, message: String, outcome: Outcome) -> Option<Event> {
    let (turn, succeeded) = (&sender.turn, outcome == Outcome::Succeeded);
    // A report that is sent twice is no answer to a nudge that has yet to be typed.
    let is_echo =
        succeeded && turn.reported.is_some() && sender.launch < turn.number && !turn.typed;
    (sender.ruling.is_none() && !is_echo).then_some(Event::Reported {
        attempt: sender.id,
        message,
        succeeded,
    })
}

/// What a message means for the run, if it is new and means anything.
fn event(run: &State, message: Message) -> Option<Event> {
    let id = Some(message.id.to_string()).filter(|id| !run.mail.contains(id))?;
    let sender = run.attempts.iter().rev().find(|attempt| {
        attempt.tab.as_ref().is_some_and(|tab| match (&message.dispatch, &message.task) {
            (Some(dispatch), _) => tab.dispatch == dispatch.as_str(),
            (None, Some(task)) => tab.task == task.as_str(),
            (None, None) => tab.terminal == message.from,
        })
    });
    let attempt = sender.map(|attempt| attempt.id);
    let words =
        format!("{}: {}", message.subject, message.body).trim_matches([':', ' ']).to_owned();
    let warn = |text: String| {
        Some(Event::Noticed { attempt, notice: Notice::Warning(term::one_line(&text, MAX_TEXT)) })
    };
    let (kind, text, options) = match message.kind {
        MessageKind::WorkerDone { outcome } => return reported(sender?, id, outcome),
        // Even a refused word of failure must keep the step from passing.
        MessageKind::Refused { claimed: Some(Outcome::Failed), .. }
            if sender.is_some_and(|a| a.ruling.is_none()) =>
        {
            return reported(sender?, id, Outcome::Failed);
        }
        MessageKind::Refused { reason, .. } => {
            return warn(format!("Orca refused a report ({reason}): {words}"));
        }
        // The launcher says that, and knows more.
        MessageKind::Escalation { exited: true, .. } | MessageKind::Heartbeat { .. } => {
            return None;
        }
        MessageKind::Escalation { stop_reason: Some(_), .. } | MessageKind::Other(_) => {
            return warn(format!("mail from Orca: {words}"));
        }
        MessageKind::Question { question, options } => (MailKind::Question, question, options),
        MessageKind::DecisionGate { question, options } => {
            (MailKind::DecisionGate, question, options)
        }
        MessageKind::Escalation { .. } => (MailKind::Escalation, words, Vec::new()),
        MessageKind::MergeReady => (MailKind::MergeReady, words, Vec::new()),
    };
    if kind != MailKind::MergeReady && sender.is_some_and(|sender| sender.ruling.is_some()) {
        return warn(format!("its worker wrote after the step had ended: {text}"));
    }
    let text = term::plain(&text).chars().take(MAX_TEXT).collect();
    Some(Event::Asked { subject: Subject::Mail { id, kind, attempt }, text, options })
}

pub(super) async fn reply(context: &RunContext, id: QuestionId) -> Result {
    let question = context.store.state().question(id).clone();
    if let (Some(tabs), Subject::Mail { id: message, .. }, Some(answer)) =
        (&context.tabs, question.subject, question.answer)
    {
        let (message, is_stopping) = (message.into(), |run: &State| run.stopping.is_some());
        let sent = tokio::select! {
            sent = tabs.session.reply(&message, &answer.text) => sent,
            // Its worker is about to be ended.
            () = context.store.until(is_stopping) => Ok(()),
        };
        match sent {
            Err(error) if error.is_transient() => return Err(error.into()),
            Err(error) => context.warn(format!("the answer did not reach its worker: {error}"))?,
            Ok(()) => {}
        }
    }
    Ok(context.store.record(Event::Replied { question: id })?)
}
