//! Finds what in a run is waiting for a person, or for a rate limit to reset.

use serde::Serialize;

use super::hints::{Hint, Hints};
use super::words;
use crate::engine::{Attempt, Question, State, UnitPhase};
use crate::journal::{Event, Notice, Subject};
use crate::model::plan::StepId;
use crate::util::words::time;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum NeedKind {
    Gate,
    /// A question whether to run something, with yes or no as the answer.
    Confirm,
    Question,
    Dialog,
    Limit,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Need {
    pub kind: NeedKind,
    pub step: Option<StepId>,
    pub headline: String,
    pub text: String,
    pub options: Vec<String>,
    pub commands: Vec<Hint>,
}

impl Need {
    /// Returns the need that `event` creates. `event` was just applied to `state`.
    pub(crate) fn raised_by<'a>(
        state: &State,
        event: &Event,
        hints: impl FnOnce() -> Hints<'a>,
    ) -> Option<Self> {
        match event {
            Event::Asked { .. } => {
                let question = state.questions.last().filter(|q| is_for_a_person(state, q))?;
                Some(Self::of_question(question, &hints()))
            }
            Event::Noticed { attempt: Some(id), notice: Notice::Dialog(_) } => {
                Self::of_dialog(state.attempt(*id))
            }
            Event::Waiting { unit, until } => Some(Self::of_limit(&unit.step, *until)),
            _ => None,
        }
    }

    pub(crate) fn all(state: &State, hints: &Hints) -> Vec<Self> {
        let questions = state.open_questions().filter(|q| is_for_a_person(state, q));
        let mut needs: Vec<Self> = questions.map(|q| Self::of_question(q, hints)).collect();
        needs.extend(state.open_attempts().filter_map(Self::of_dialog));
        for (step, step_state) in state.each_step() {
            for unit in &step_state.units {
                if let UnitPhase::Waiting(until) = unit.phase {
                    needs.push(Self::of_limit(&step.id, until));
                }
            }
        }
        needs
    }

    fn of_question(question: &Question, hints: &Hints) -> Self {
        let kind = match question.subject {
            Subject::Gate(_) => NeedKind::Gate,
            Subject::Repair(_) | Subject::Repeat(_) => NeedKind::Confirm,
            Subject::Mail { .. } => NeedKind::Question,
        };
        let need = Self::new(kind, question.step.as_ref(), question.text.clone());
        Self { options: question.options.clone(), commands: hints.answering(question), ..need }
    }

    fn of_dialog(attempt: &Attempt) -> Option<Self> {
        let (worker, dialog) = (words::worker(attempt.agent.as_ref()), attempt.dialog.as_ref()?);
        let text = format!("{worker} is parked on {dialog}; answer it in its tab");
        Some(Self::new(NeedKind::Dialog, Some(&attempt.unit.step), text))
    }

    fn of_limit(step: &StepId, until: i64) -> Self {
        let text = format!("The run tries again by itself at {}", time(until));
        Self::new(NeedKind::Limit, Some(step), text)
    }

    fn new(kind: NeedKind, step: Option<&StepId>, text: String) -> Self {
        let what = match kind {
            NeedKind::Gate => "waits for approval",
            NeedKind::Confirm => "needs a decision",
            NeedKind::Question => "has a question",
            NeedKind::Dialog => "needs you",
            NeedKind::Limit => "waits on a rate limit",
        };
        let headline = format!("{} {what}", step.map_or("A worker", StepId::as_str));
        let step = step.cloned();
        Self { kind, step, headline, text, options: Vec::new(), commands: Vec::new() }
    }
}

/// In auto-run, the engine answers a worker's question itself in the next record.
fn is_for_a_person(state: &State, question: &Question) -> bool {
    let step = question.step.as_ref().and_then(|id| state.step(id));
    let asks_a_person = state.plan.manual || step.is_some_and(|(step, _)| step.interview);
    question.blocks() && (asks_a_person || !question.is_mail())
}
