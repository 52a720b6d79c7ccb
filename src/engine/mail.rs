//! The rules for what a worker's mail means for its attempt. `message` is always the mail's id.

use super::{Attempt, Question, State};
use crate::journal::{Event, MailKind, Notice, Subject};
use crate::model::AttemptId;
use crate::util::term;

const MAX_TEXT: usize = 4000;

/// Returns the event for a worker's report, or `None` if the report does not count.
pub(crate) fn report(sender: &Attempt, message: String, succeeded: bool) -> Option<Event> {
    let turn = &sender.turn;
    // A success that arrives twice does not answer a nudge that has not been typed yet.
    let is_repeat = turn.reported.is_some() && sender.launch < turn.number && !turn.typed;
    if sender.result.is_some() || succeeded && is_repeat {
        return None;
    }
    Some(Event::Reported { attempt: sender.id, message, succeeded })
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
