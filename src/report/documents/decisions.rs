//! `DECISIONS.md`: who did what with which settings, and every turn that the run took.

use std::io;
use std::path::Path;

use super::markup::{code, inert, table};
use crate::engine::status::{self, RunStatus};
use crate::engine::{Attempt, Question, State};
use crate::journal::{self, Event, Resume, Stop};
use crate::model::plan::{Budget, StepId};
use crate::platform::command_line;
use crate::report::{hints, words};
use crate::util::files::write_atomic;
use crate::workspace::RunDir;

pub fn decisions(state: &State, run: &RunDir, folder: &Path) -> io::Result<()> {
    let mut turns = Vec::new();
    // The state keeps where the run stands, and only the journal how it got there.
    let read = journal::read(&run.journal(), |record| {
        turns.extend(turn(&record.event).map(|text| [words::time(record.at), text]));
        Ok(())
    });
    turns.extend(read.err().map(|error| [String::new(), error.to_string()]));
    let mut sections = vec![format!("# Decisions of run {}\n", state.run), settings(state)];
    let mut add = |title: &str, is_empty: bool, table: String| {
        sections.push(format!("## {title}\n\n{}", if is_empty { "None.\n" } else { &table }));
    };
    let headings = ["Step", "Attempt:", "Why", "Agent", "Nudges:", "Duration:", "Outcome"];
    let attempts = state.attempts.iter().map(|each| attempt(state, each));
    add("Attempts", state.attempts.is_empty(), table(headings, attempts));
    let questions =
        table(["Asked", "Step", "Question", "Answer"], state.questions.iter().map(question));
    add("Gates and questions", state.questions.is_empty(), questions);
    add("Fix rounds, stops and resumes", turns.is_empty(), table(["When", "What"], turns));
    write_atomic(&folder.join("DECISIONS.md"), sections.join("\n"))
}

fn settings(state: &State) -> String {
    let State { plan, invocation, .. } = state;
    let mut flags = hints::flags(state);
    let only = Some(invocation.overrides.only.join(",")).filter(|only| !only.is_empty());
    for (flag, value) in [("--only", only), ("--from", invocation.overrides.from.clone())] {
        flags.extend(value.into_iter().flat_map(|value| [flag.to_owned(), value]));
    }
    let digest = plan.source.digest.get(..12).unwrap_or_default();
    let facts = [
        ("Objective", state.objective.to_string()),
        ("Outcome", words::noted(RunStatus::of(state, false).words(), &status::reason(state))),
        ("Started", words::time(state.started_at)),
        ("Config", format!("{} (SHA-256 {digest})", plan.source.name)),
        ("Mode", if plan.manual { "manual" } else { "auto-run" }.to_owned()),
        ("Runtime", format!("{:?}", invocation.runtime)),
        ("Worktree", invocation.worktree.display().to_string()),
        (
            "Base commit",
            state
                .checkpoints
                .first()
                .and_then(|c| Some(c.head.as_ref()?.to_string()))
                .unwrap_or_default(),
        ),
        ("Budget", budget(&plan.budget)),
        ("Not installed", words::list(&state.setting.missing)),
    ];
    let facts = facts.iter().filter(|(_, value)| !value.is_empty());
    let facts: String =
        facts.map(|(label, value)| format!("- **{label}:** {}\n", inert(value, 500))).collect();
    if flags.is_empty() {
        facts
    } else {
        format!("{facts}\nFlags:\n\n{}", code([command_line(flags)]))
    }
}

fn budget(budget: &Budget) -> String {
    let limits = [
        budget.tokens.map(|tokens| format!("{} tokens", words::count(tokens))),
        budget.usd.map(words::dollars),
        budget.minutes.map(|minutes| format!("{minutes} minutes")),
    ];
    words::list(limits.into_iter().flatten())
}

fn attempt(state: &State, attempt: &Attempt) -> [String; 7] {
    let step = state.step(&attempt.unit.step).map(|(step, _)| step);
    let agent = attempt.agent.as_ref();
    // Only the flags' names: a value may be a key.
    let flags = agent.into_iter().flat_map(|agent| agent.command.iter().skip(1));
    let flags =
        flags.filter(|word| word.starts_with('-')).filter_map(|word| word.split('=').next());
    let how = [
        Some(words::staffing(attempt)),
        agent.and_then(|agent| agent.effort.as_ref()).map(|effort| format!("effort {effort}")),
        step.and_then(|step| step.permissions).map(|level| format!("permissions {level:?}")),
        attempt.interactive.then(|| "interactive".to_owned()),
        attempt.continues.then(|| "same conversation".to_owned()),
    ];
    let ruling = attempt.ruling.as_ref();
    [
        attempt.unit.to_string(),
        attempt.number.to_string(),
        words::cause(attempt.cause).unwrap_or_default().to_owned(),
        words::list(how.into_iter().flatten().chain(flags.map(str::to_owned))),
        attempt.nudges().to_string(),
        words::duration(status::took(attempt, state.now)),
        ruling.map_or("unfinished".into(), |r| words::noted(words::outcome(r.outcome), &r.note)),
    ]
}

fn question(question: &Question) -> [String; 4] {
    let answer = match &question.answer {
        Some(answer) => words::answered(question, answer),
        None if question.withdrawn => "withdrawn".into(),
        None => "not answered".into(),
    };
    let step = question.step.as_ref().map(StepId::to_string).unwrap_or_default();
    [words::time(question.asked_at), step, question.text.clone(), answer]
}

fn turn(event: &Event) -> Option<String> {
    Some(match event {
        Event::FixRound { jumps, words: said, .. } => {
            let jumps = jumps.iter().map(|jump| format!("{} back to {}", jump.from, jump.to));
            words::noted(
                format!("Fix round from {}", words::list(jumps)),
                said.as_deref().unwrap_or_default(),
            )
        }
        Event::Repairing { step, producers } => {
            format!("Ran {} to give {step} its inputs", words::list(producers))
        }
        Event::Waiting { unit, until } => {
            format!("{unit} waited on a limit until {}", words::time(*until))
        }
        Event::Picked { step, candidate } => format!("{step} kept candidate {candidate}"),
        Event::Conflicted { unit, files, .. } => {
            format!("{unit} conflicted in {}", words::list(files))
        }
        Event::Stopping(Stop::Interrupted) => "Interrupted".into(),
        Event::Stopping(Stop::Budget(spent)) => format!("Stopped: {spent}"),
        Event::Resumed(resume) => words::noted("Resumed", &resumed_with(resume)),
        Event::Rewound { step, .. } => format!("Rewound to just before {step}"),
        Event::RewindUndone { .. } => "Took the rewind back".into(),
        _ => return None,
    })
}

fn resumed_with(resume: &Resume) -> String {
    let changes = [
        resume.plan.as_ref().map(|_| "a changed config".to_owned()),
        resume
            .budget
            .as_ref()
            .map(budget)
            .filter(|limits| !limits.is_empty())
            .map(|limits| format!("a budget of {limits}")),
        (resume.retries > 0).then(|| words::plural(resume.retries as usize, "more fix round")),
        (!resume.retried.is_empty())
            .then(|| format!("another go at {}", words::list(&resume.retried))),
        resume.note.as_ref().map(|note| format!("the note \"{note}\"")),
    ];
    words::list(changes.into_iter().flatten())
}
