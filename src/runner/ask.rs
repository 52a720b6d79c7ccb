//! Asks the person at the keyboard a question, or reads the answer from a pipe.

use std::sync::Arc;
use std::time::Duration;

use super::Result;
use super::context::RunContext;
use crate::engine::Question;
use crate::journal::{Answer, Event, Subject};
use crate::model::QuestionId;
use crate::platform::input;
use crate::util::blocking::unblock;

pub(super) async fn ask(context: &Arc<RunContext>, id: QuestionId) -> Result {
    let (question, limit_ms) = {
        let run = context.store.state();
        let question = run.question(id);
        let step = question.step.as_ref().and_then(|step| run.step(step));
        (question.clone(), step.map(|(step, _)| step.limits.clone()).unwrap_or_default().gate_ms)
    };
    let answer = tokio::time::timeout(Duration::from_millis(limit_ms), async {
        let _keyboard = context.keyboard.lock().await;
        let _terminal = if input::is_terminal() { context.borrow_terminal().await } else { None };
        // This task is dropped when the question is withdrawn. The reading thread then gives up.
        let asking = Arc::new(());
        let still_asking = Arc::downgrade(&asking);
        unblock(move || read_answer(&question, || still_asking.strong_count() > 0)).await
    });
    let event = match answer.await {
        Ok(Some(answer)) => Event::Answered { question: id, answer },
        Ok(None) | Err(_) => Event::Unanswered { question: id },
    };
    if context.store.state().question(id).is_open() {
        context.record(event)?;
    }
    Ok(())
}

fn read_answer(question: &Question, is_wanted: impl Fn() -> bool) -> Option<Answer> {
    // The console has shown the question, but it may have shown another question since.
    let about = question.step.as_ref().map_or(String::new(), |step| format!("{step}: "));
    let prompt = match &question.subject {
        Subject::Gate(_) => format!("{about}[y] yes  [n] stop  [n, what to change] revise:"),
        Subject::Repair(_) | Subject::Repeat(_) => format!("{about}[y/N]"),
        Subject::Mail { .. } => format!("{about}Your answer:"),
    };
    let answer = |yes, text: &str| Some(Answer { yes, text: text.to_owned(), automatic: false });
    loop {
        let line = input::ask_while(&prompt, &is_wanted)?;
        match (&question.subject, input::no_with(&line)) {
            (Subject::Mail { .. }, _) if !line.is_empty() => return answer(true, &line),
            (Subject::Repair(_) | Subject::Repeat(_), _) => {
                return answer(input::is_yes(&line), "");
            }
            (Subject::Gate(_), Some(words)) => return answer(false, words),
            (Subject::Gate(_), None) if input::is_yes(&line) => return answer(true, ""),
            _ if input::is_terminal() => {}
            _ => return None,
        }
    }
}
