//! The journal opens after any cut, in any later version, and a failed write stops the run.

use std::path::PathBuf;

use orca_flow::engine::{self, State};
use orca_flow::journal::{self, RunOutcome};

use crate::support::{BIN, CRASH_SCRIPT, CRASH_STEPS, Project};

const FORMAT_1: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/journal-format-1.jsonl");

fn journal_of(project: &Project) -> PathBuf {
    let mut runs = std::fs::read_dir(project.path(".git/orca-flow/runs"))
        .unwrap()
        .map(|run| run.unwrap().path());
    runs.find(|run| run.is_dir()).unwrap().join("journal.jsonl")
}

fn paused() -> (Project, PathBuf) {
    let project = Project::new();
    project.pipeline("autoRun: false", &CRASH_STEPS).stub(CRASH_SCRIPT).run(&[]).exits(3);
    let journal = journal_of(&project);
    (project, journal)
}

#[test]
fn a_journal_of_format_1_opens_whole() {
    let mut state = State::default();
    let length = journal::replay(FORMAT_1.as_ref(), |record| state.apply(&record)).unwrap();
    assert_eq!(length, std::fs::metadata(FORMAT_1).unwrap().len());
    assert_eq!(state.conclusion.as_ref().unwrap().finish, RunOutcome::Succeeded);
    assert_eq!(
        (&*state.objective, state.resumes, state.attempts.len()),
        ("Build a login page", 3, 13)
    );
    assert!(state.spent.total() > 0 && state.plan.step("code").unwrap().fan.is_some());
}

#[test]
fn a_journal_of_format_1_from_orca_opens_whole() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/journal-format-1-orca.jsonl");
    let mut state = State::default();
    let length = journal::replay(file.as_ref(), |record| state.apply(&record)).unwrap();
    assert_eq!(length, std::fs::metadata(file).unwrap().len());
    assert_eq!(state.conclusion.as_ref().unwrap().finish, RunOutcome::Succeeded);
    assert!(state.binding.is_some() && state.open.is_empty() && state.leftovers.is_empty());
    let mut agents = state.attempts.iter().filter(|attempt| attempt.agent.is_some());
    assert!(agents.all(|attempt| attempt.tab.is_some() && attempt.turn.reported.is_some()));
    assert_eq!(state.step(&"name".into()).unwrap().1.winner, Some(2));
    assert!(state.questions[0].is_mail() && state.questions[0].answer.is_some());
}

#[test]
fn cut_at_any_byte_a_journal_gives_a_run_that_can_go_on_or_says_why_not() {
    let project = Project::without_git();
    let (whole, cut) = (std::fs::read(FORMAT_1).unwrap(), project.path("journal"));
    std::fs::write(&cut, &whole).unwrap();
    let file = std::fs::File::options().write(true).open(&cut).unwrap();
    let is_line_end = |at: usize| whole.get(at) == Some(&b'\n');
    let begun = (0..whole.len()).filter(|&at| is_line_end(at)).nth(1).unwrap() + 1;
    // Within a line all cuts are alike, so those beside its ends stand for the rest.
    for length in (0..whole.len())
        .rev()
        .filter(|&at| at % 97 == 0 || (at.saturating_sub(2)..at + 2).any(is_line_end))
    {
        file.set_len(length as u64).unwrap();
        let mut state = State::default();
        match journal::replay(&cut, |record| state.apply(&record)) {
            Ok(kept) => assert!(
                is_line_end(kept as usize - 1)
                    && (state.conclusion.is_some()
                        || engine::decide(&state).is_some()
                        || !engine::actions(&state).is_empty()),
                "cut at {length}"
            ),
            Err(error) => assert!(
                length < begun && error.to_string().contains("start the run again"),
                "{length}: {error}"
            ),
        }
    }
}

#[test]
fn a_torn_last_line_is_dropped_and_the_run_finishes() {
    let (project, journal) = paused();
    project.flow(&["approve"]).exits(0);
    let whole = project.read(&journal);
    project.write(&journal, format!("{whole}{{\"at\":17")).flow(&["resume"]).exits(0);
    assert!(project.read(&journal).starts_with(&format!("{whole}{{\"at\":1")));
    project.flow(&["resume"]).exits(0).says("nothing to resume");
}

#[test]
fn a_newer_format_or_a_damaged_line_is_refused_untouched() {
    let (project, journal) = paused();
    let whole = project.read(&journal);
    let newer = whole.replacen(r#"{"format":1}"#, r#"{"format":2}"#, 1) + "torn";
    let damaged = whole.replacen("step_started", "step_stunted", 1);
    for (text, message) in [(newer, "upgrade orca-flow"), (damaged, "line 3")] {
        project.write(&journal, &text).flow(&["resume"]).exits(2).says(message);
        assert_eq!(project.read(&journal), text);
    }
}

#[test]
fn a_full_disk_stops_new_work_with_a_clear_error_and_loses_nothing() {
    let (project, journal) = paused();
    project.flow(&["approve"]).exits(0);
    // A limit on file size fails writes as a full disk does, and it holds for root too.
    let blocks = std::fs::metadata(journal).unwrap().len() / 512 + 4;
    let mut limited = project.command("/bin/sh");
    limited.args(["-c", &format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" resume"), BIN]);
    crate::support::Ran::from(limited.output().unwrap())
        .exits(3)
        .says("cannot write")
        .says("orca-flow resume");
    assert!(!project.log().contains(&"ship 1".into()));
    project.flow(&["resume"]).exits(0);
    assert_eq!(project.sorted_log(), crate::support::CRASH_LOG);
}
