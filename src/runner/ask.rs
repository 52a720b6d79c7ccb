//! Puts a question to whoever is at the keyboard, or to the pipe that stands in for them.

use std::sync::Arc;
use std::time::Duration;

use super::Result;
use super::context::RunContext;
use crate::engine::Question;
use crate::journal::{Answer, Event, Subject};
use crate::model::QuestionId;
use crate::util::input;

pub(super) async fn ask(context: &Arc<RunContext>, id: QuestionId) -> Result {
    let (question, patience) = {
        let run = context.store.state();
        let question = run.question(id);
        let step = question.step.as_ref().and_then(|step| run.step(step));
        (question.clone(), step.map(|(step, _)| step.limits.clone()).unwrap_or_default().gate_ms)
    };
    let answer = tokio::time::timeout(Duration::from_millis(patience), async {
        let _keyboard = context.keyboard.lock().await;
        let _terminal = input::is_terminal().then(|| context.store.lend_terminal());
        // The reader gives up when this task is dropped, as it is once the question has gone.
        let asking = Arc::new(());
        let wanted = Arc::downgrade(&asking);
        tokio::task::spawn_blocking(move || read(&question, || wanted.strong_count() > 0)).await
    });
    let event = match answer.await {
        Ok(answer) => answer?.map(|answer| Event::Answered { question: id, answer }),
        Err(_elapsed) => None,
    };
    if context.store.state().question(id).is_open() {
        context.store.record(event.unwrap_or(Event::Unanswered { question: id }))?;
    }
    Ok(())
}

fn read(question: &Question, wanted: impl Fn() -> bool) -> Option<Answer> {
    // The console has shown the question, but another may have come since.
    let about = question.step.as_ref().map_or(String::new(), |step| format!("{step}: "));
    let prompt = match &question.subject {
        Subject::Gate(_) => format!("{about}[y] yes  [n] stop  [n, what to change] revise:"),
        Subject::Repair(_) | Subject::Repeat(_) => format!("{about}[y/N]"),
        Subject::Mail { .. } => format!("{about}Your answer:"),
    };
    let answer = |yes, text: &str| Some(Answer { yes, text: text.to_owned(), automatic: false });
    loop {
        let line = input::ask_while(&prompt, &wanted)?;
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
