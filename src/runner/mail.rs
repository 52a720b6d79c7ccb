//! Workers' mail in Orca. One task records all mail, and acknowledges it only once it is on the disk.

use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use tokio::time::{Instant, sleep};

use super::context::RunContext;
use super::{Error, Result};
use crate::engine::{Attempt, State, mail};
use crate::journal::{Event, MailKind, Subject};
use crate::model::QuestionId;
use crate::orca::{Message, MessageKind, Outcome};
use crate::runtime::orca::Tabs;

/// After this long without mail, the tasks are checked for a report whose mail was lost.
const MAIL_WAIT: Duration = Duration::from_secs(300);
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(20);

fn expects_mail(run: &State) -> bool {
    run.open_attempts().any(|attempt| attempt.interactive && attempt.tab.is_some())
}

/// Waits for mail whenever a worker may send some. Orca's errors do not end the wait, because
/// workers continue while Orca is unavailable.
pub(super) async fn receive_all(context: Arc<RunContext>) -> Result {
    let Some(Tabs { session, .. }) = &context.tabs else { return Ok(()) };
    let back_off = ExponentialBuilder::new()
        .with_min_delay(FIRST_PAUSE)
        .with_max_delay(LONGEST_PAUSE)
        .without_max_times();
    // This is `None` while the calls to Orca succeed.
    let mut pauses = None;
    // Reports may have come while no coordinator was listening.
    let mut may_have_missed = expects_mail(&context.store.state());
    let mut to_acknowledge = None;
    loop {
        context.store.until(expects_mail).await;
        let began = Instant::now();
        let receive = async {
            if may_have_missed {
                record_missed_reports(&context).await?;
            }
            let delivery = session.mail(to_acknowledge.as_ref(), MAIL_WAIT).await?;
            let count = delivery.messages.len();
            record_messages(&context, delivery.messages).await?;
            // The next call acknowledges this delivery.
            to_acknowledge = delivery.id;
            Ok(count)
        };
        let received = receive.await;
        may_have_missed = !matches!(received, Ok(1..));
        match received {
            Ok(messages) if messages > 0 || began.elapsed() >= LONGEST_PAUSE => {
                pauses = None;
                continue;
            }
            Err(Error::Orca(error)) if pauses.is_none() => {
                context.warn(format!("{error}; workers go on, and Orca will be asked again"))?;
            }
            Ok(_) | Err(Error::Orca(_)) => {}
            Err(error) => return Err(error),
        }
        sleep(pauses.get_or_insert_with(|| back_off.build()).next().unwrap_or(LONGEST_PAUSE)).await;
    }
}

/// Puts the messages on the disk.
async fn record_messages(context: &Arc<RunContext>, messages: Vec<Message>) -> Result {
    for message in messages {
        let event = event_of(&context.store.state(), message);
        if let Some(event) = event {
            context.record(event)?;
        }
    }
    context.sync().await
}

/// Records the reports that Orca has accepted, and whose mail has not arrived.
pub(super) async fn record_missed_reports(context: &RunContext) -> Result {
    let Some(tabs) = &context.tabs else { return Ok(()) };
    for task in tabs.session.tasks().await? {
        let Some(report) = task.report else { continue };
        let message = report.message.map_or(task.id.to_string(), |id| id.to_string());
        let has_task = |attempt: &&Attempt| {
            attempt.tab.as_ref().is_some_and(|tab| tab.task == task.id.as_str())
        };
        let sender = context.store.state().open_attempts().find(has_task).cloned();
        let is_known = context.store.state().mail.contains(&message);
        if let Some(sender) = sender
            && !is_known
            && let Some(event) =
                mail::report(&sender, message, report.outcome == Outcome::Succeeded)
        {
            context.record(event)?;
        }
    }
    Ok(())
}

/// Returns the event for a message, or `None` if the message is recorded already or means nothing.
fn event_of(run: &State, message: Message) -> Option<Event> {
    let id = message.id.to_string();
    if run.mail.contains(&id) {
        return None;
    }
    let sender = run.attempts.iter().rev().find(|attempt| {
        attempt.tab.as_ref().is_some_and(|tab| match (&message.dispatch, &message.task) {
            (Some(dispatch), _) => tab.dispatch == dispatch.as_str(),
            (None, Some(task)) => tab.task == task.as_str(),
            (None, None) => tab.terminal == message.from,
        })
    });
    let text = format!("{}: {}", message.subject, message.body).trim_matches([':', ' ']).to_owned();
    let (kind, text, options) = match message.kind {
        MessageKind::WorkerDone { outcome } => {
            return mail::report(sender?, id, outcome == Outcome::Succeeded);
        }
        MessageKind::Refused { claimed, reason } => {
            // A worker that says it has failed must not pass, even if Orca refused the report.
            if claimed == Some(Outcome::Failed)
                && let Some(failure) = sender.and_then(|sender| mail::report(sender, id, false))
            {
                return Some(failure);
            }
            return Some(mail::warning(
                sender,
                &format!("Orca refused a report ({reason}): {text}"),
            ));
        }
        // The launcher also reports that its worker has exited, and knows more about it.
        MessageKind::Escalation { exited: true, .. } | MessageKind::Heartbeat => return None,
        MessageKind::Escalation { stop_reason: Some(_), .. } | MessageKind::Other(_) => {
            return Some(mail::warning(sender, &format!("mail from Orca: {text}")));
        }
        MessageKind::Question { question, options } => (MailKind::Question, question, options),
        MessageKind::DecisionGate { question, options } => {
            (MailKind::DecisionGate, question, options)
        }
        MessageKind::Escalation { .. } => (MailKind::Escalation, text, Vec::new()),
        MessageKind::MergeReady => (MailKind::MergeReady, text, Vec::new()),
    };
    Some(mail::question(sender, id, kind, &text, options))
}

/// Sends the answer to a question to the worker that asked it.
pub(super) async fn reply(context: &RunContext, id: QuestionId) -> Result {
    let question = context.store.state().question(id).clone();
    if let (Some(tabs), Subject::Mail { id: message, .. }, Some(answer)) =
        (&context.tabs, question.subject, question.answer)
    {
        let message = message.into();
        let sent = tokio::select! {
            sent = tabs.session.reply(&message, &answer.text) => sent,
            // The worker is about to be ended.
            () = context.store.until_stopping() => Ok(()),
        };
        match sent {
            Err(error) if error.is_transient() => return Err(error.into()),
            Err(error) => context.warn(format!("the answer did not reach its worker: {error}"))?,
            Ok(()) => {}
        }
    }
    context.record(Event::Replied { question: id })
}
