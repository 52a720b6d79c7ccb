//! `DECISIONS.md`: a run's settings, attempts, questions, fix rounds, stops and resumes.

use std::convert::Infallible;

use super::markup::{code, fact_list, table};
use crate::engine::status::{self, RunStatus};
use crate::engine::{Attempt, Question, State};
use crate::journal::{self, Event, Resume, StopReason};
use crate::model::plan::{Budget, StepId};
use crate::platform::command_line;
use crate::report::{hints, words};
use crate::util::words::{count, dollars, duration, list, noted, plural, time};
use crate::workspace::RunDir;

/// Returns the time and the text of each fix round, stop, resume and rewind. The state does not
/// keep these, so they are read from the journal.
pub(crate) fn read_history(run: &RunDir) -> Vec<[String; 2]> {
    let mut history = Vec::new();
    let replayed = journal::replay(&run.journal(), |record| {
        history.extend(describe(&record.event).map(|text| [time(record.at), text]));
        Ok::<_, Infallible>(())
    });
    history.extend(replayed.err().map(|error| [String::new(), error.to_string()]));
    history
}

pub(crate) fn text(state: &State, history: Vec<[String; 2]>) -> String {
    let headings = ["Step", "Attempt:", "Why", "Agent", "Nudges:", "Duration:", "Outcome"];
    let attempts = state.attempts.iter().map(|attempt| attempt_row(state, attempt)).collect();
    let questions = state.questions.iter().map(question_row).collect();
    let sections = [
        format!("# Decisions of run {}\n", state.run),
        settings(state),
        section("Attempts", headings, attempts),
        section("Gates and questions", ["Asked", "Step", "Question", "Answer"], questions),
        section("Fix rounds, stops and resumes", ["When", "What"], history),
    ];
    sections.join("\n")
}

fn section<const N: usize>(title: &str, headings: [&str; N], rows: Vec<[String; N]>) -> String {
    let body = if rows.is_empty() { "None.\n".into() } else { table(headings, rows) };
    format!("## {title}\n\n{body}")
}

fn settings(state: &State) -> String {
    let State { plan, invocation, .. } = state;
    let mut flags = hints::flags(state);
    if !invocation.overrides.only.is_empty() {
        flags.extend(["--only".into(), invocation.overrides.only.join(",")]);
    }
    if let Some(step) = &invocation.overrides.from {
        flags.extend(["--from".into(), step.clone()]);
    }
    let base_commit = state.checkpoints.first().and_then(|first| first.head.as_ref());
    let digest = plan.source.digest.get(..12).unwrap_or_default();
    let facts = [
        ("Objective", state.objective.to_string()),
        ("Outcome", noted(RunStatus::of(state, false).words(), &status::reason(state))),
        ("Started", time(state.started_at)),
        ("Config", format!("{} (SHA-256 {digest})", plan.source.name)),
        ("Mode", if plan.manual { "manual" } else { "auto-run" }.to_owned()),
        ("Runtime", format!("{:?}", invocation.runtime)),
        ("Worktree", invocation.worktree.display().to_string()),
        ("Base commit", base_commit.map(ToString::to_string).unwrap_or_default()),
        ("Budget", budget(&plan.budget)),
        ("Not installed", list(&state.machine.missing)),
    ];
    let facts = fact_list(facts.into_iter().filter(|(_, value)| !value.is_empty()));
    if flags.is_empty() {
        return facts;
    }
    format!("{facts}\nFlags:\n\n{}", code([command_line(flags)]))
}

fn budget(budget: &Budget) -> String {
    let limits = [
        budget.tokens.map(|tokens| format!("{} tokens", count(tokens))),
        budget.usd.map(dollars),
        budget.minutes.map(|minutes| format!("{minutes} minutes")),
    ];
    list(limits.into_iter().flatten())
}

fn attempt_row(state: &State, attempt: &Attempt) -> [String; 7] {
    let step = state.step(&attempt.unit.step).map(|(step, _)| step);
    let agent = attempt.agent.as_ref();
    // Only the names of the flags are shown, because a value may be a key.
    let args = agent.into_iter().flat_map(|agent| agent.command.iter().skip(1));
    let flags = args.filter(|arg| arg.starts_with('-')).filter_map(|arg| arg.split('=').next());
    let how = [
        Some(words::worker_and_model(attempt)),
        agent.and_then(|agent| agent.effort.as_ref()).map(|effort| format!("effort {effort}")),
        step.and_then(|step| step.permissions).map(|level| format!("permissions {level:?}")),
        attempt.interactive.then(|| "interactive".to_owned()),
        attempt.continues.then(|| "same conversation".to_owned()),
    ];
    let result = attempt.result.as_ref();
    [
        attempt.unit.to_string(),
        attempt.number.to_string(),
        words::cause(attempt.cause).unwrap_or_default().to_owned(),
        list(how.into_iter().flatten().chain(flags.map(str::to_owned))),
        attempt.nudges().to_string(),
        duration(status::took(attempt, state.now)),
        result.map_or("unfinished".into(), |r| noted(words::outcome(r.outcome), &r.note)),
    ]
}

fn question_row(question: &Question) -> [String; 4] {
    let answer = match &question.answer {
        Some(answer) => words::answered(question, answer),
        None if question.withdrawn => "withdrawn".into(),
        None => "not answered".into(),
    };
    let step = question.step.as_ref().map(StepId::to_string).unwrap_or_default();
    [time(question.asked_at), step, question.text.clone(), answer]
}

fn describe(event: &Event) -> Option<String> {
    Some(match event {
        Event::FixRound { jumps, words: note, .. } => {
            let jumps = jumps.iter().map(|jump| format!("{} back to {}", jump.from, jump.to));
            noted(format!("Fix round from {}", list(jumps)), note.as_deref().unwrap_or_default())
        }
        Event::Repairing { step, producers } => {
            format!("Ran {} to give {step} its inputs", list(producers))
        }
        Event::Waiting { unit, until } => {
            format!("{unit} waited on a limit until {}", time(*until))
        }
        Event::Picked { step, candidate } => format!("{step} kept candidate {candidate}"),
        Event::Conflicted { unit, files, .. } => format!("{unit} conflicted in {}", list(files)),
        Event::Stopping(StopReason::Interrupted) => "Interrupted".into(),
        Event::Stopping(StopReason::Budget(spent)) => format!("Stopped: {spent}"),
        Event::Resumed(resume) => noted("Resumed", &resumed_with(resume)),
        Event::Rewound { step, .. } => format!("Rewound to just before {step}"),
        Event::RewindUndone { .. } => "Took the rewind back".into(),
        _ => return None,
    })
}

fn resumed_with(resume: &Resume) -> String {
    let limits = resume.budget.as_ref().map(budget).unwrap_or_default();
    let changes = [
        resume.plan.is_some().then(|| "a changed config".to_owned()),
        (!limits.is_empty()).then(|| format!("a budget of {limits}")),
        (resume.retries > 0).then(|| plural(resume.retries as usize, "more fix round")),
        (!resume.retried.is_empty()).then(|| format!("another go at {}", list(&resume.retried))),
        resume.note.as_ref().map(|note| format!("the note \"{note}\"")),
    ];
    list(changes.into_iter().flatten())
}
