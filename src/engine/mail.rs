//! The rules for what a worker's mail means for its attempt. `message` is always the mail's id.

use super::{Attempt, Question, State};
use crate::journal::{Event, MailKind, Notice, Subject};
use crate::model::AttemptId;
use crate::util::term;

const MAX_TEXT: usize = 4000;

pub(crate) fn success_reported(sender: &Attempt, message: String) -> Option<Event> {
    let turn = &sender.turn;
    // A report that arrives twice does not answer a nudge that has not been typed yet.
    let is_repeat = turn.reported.is_some() && sender.launch < turn.number && !turn.typed;
    let event = Event::Reported { attempt: sender.id, message, succeeded: true };
    if sender.result.is_none() && !is_repeat { Some(event) } else { None }
}

pub(crate) fn failure_reported(sender: &Attempt, message: String) -> Option<Event> {
    let event = Event::Reported { attempt: sender.id, message, succeeded: false };
    if sender.result.is_none() { Some(event) } else { None }
}

/// A report that Orca did not accept.
pub(crate) struct RefusedReport {
    pub message: String,
    pub claims_failure: bool,
    pub reason: String,
    pub text: String,
}

impl RefusedReport {
    pub(crate) fn event(self, sender: Option<&Attempt>) -> Event {
        // A worker that says it has failed must not pass, even if Orca refused the report.
        if self.claims_failure
            && let Some(event) = sender.and_then(|sender| failure_reported(sender, self.message))
        {
            return event;
        }
        warning(sender, &format!("Orca refused a report ({}): {}", self.reason, self.text))
    }
}

/// Returns the event for a question. A question that comes too late is only a warning.
pub(crate) fn question(
    sender: Option<&Attempt>,
    message: String,
    kind: MailKind,
    text: &str,
    options: Vec<String>,
) -> Event {
    if kind != MailKind::MergeReady && sender.is_some_and(|sender| sender.result.is_some()) {
        return warning(sender, &format!("its worker wrote after the step had ended: {text}"));
    }
    let subject = Subject::Mail { id: message, kind, attempt: sender.map(|sender| sender.id) };
    Event::Asked { subject, text: term::plain(text).chars().take(MAX_TEXT).collect(), options }
}

pub(crate) fn warning(sender: Option<&Attempt>, text: &str) -> Event {
    let notice = Notice::Warning(term::one_line(text, MAX_TEXT));
    Event::Noticed { attempt: sender.map(|sender| sender.id), notice }
}

/// Returns the questions for whose answers the attempt's worker waits.
pub(crate) fn open_questions(run: &State, id: AttemptId) -> impl Iterator<Item = &Question> {
    run.questions.iter().filter(move |question| question.blocks_attempt(id))
}
