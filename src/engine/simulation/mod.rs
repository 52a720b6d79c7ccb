//! Checks the engine's guarantees on random pipelines, with random results for all actions.

mod plans;
mod world;

use std::collections::HashSet;

use proptest::prelude::*;

use self::world::{Rng, World};
use super::{Phase, State, decide};
use crate::journal::{Event, Outcome, Record, RunOutcome, Verdict};
use crate::model::plan::{Selection, Step};
use crate::model::{Ending, UnitId, UnitKind};

/// Far more events than any of these pipelines can need.
const MAX_EVENTS: usize = 20_000;

/// Checks a decision against the state that it was made in, and against the world.
fn check(run: &State, world: &World, decision: &Event) {
    match decision {
        Event::AttemptStarted { unit, .. } => {
            let is_alive = world.alive.values().any(|other| other == unit);
            assert!(!is_alive, "two live workers for {unit}");
            assert!(run.stopping.is_none(), "{unit} started in a run that is stopping");
            // Only a repair can reopen a step after a step that waits for it has started.
            for Step { id, .. } in ancestors(run, run.step(&unit.step).unwrap().0) {
                let is_over = run.step(id).unwrap().1.is_passed_or_skipped();
                assert!(is_over || run.may_repair, "{unit} overtook {id}");
            }
        }
        Event::StepStarted { step } => {
            let (step, _) = run.step(step).unwrap();
            for Step { id, .. } in ancestors(run, step) {
                let phase = &run.step(id).unwrap().1.phase;
                let is_over = matches!(phase, Phase::Passed | Phase::Skipped);
                assert!(is_over, "{} overtook {id}", step.id);
            }
            for (producer, _) in step.reads.iter().filter_map(|id| run.step(id)) {
                let is_ready =
                    producer.selection == Selection::Disabled || world.files.contains(&producer.id);
                assert!(is_ready, "{} started without the artifact of {}", step.id, producer.id);
            }
        }
        Event::FixRound { jumps, reopened, words } => {
            let is_alive = world.alive.values().any(|unit| reopened.contains(&unit.step));
            assert!(!is_alive, "a jump overtook a live worker");
            let is_rejected = |id| run.step(id).unwrap().1.is_rejected();
            assert!(words.is_some() || jumps.iter().all(|jump| is_rejected(&jump.from)));
        }
        Event::StepEnded { step, result } if result.outcome == Outcome::Passed => {
            has_evidence(run, run.step(step).unwrap().0)
        }
        Event::Ended(conclusion) => {
            assert_ne!(conclusion.reason, "no step can start");
            let is_open = |(step, state): (&Step, &super::StepState)| {
                step.selection == Selection::Selected && state.phase != Phase::Passed
            };
            assert!(conclusion.finish != RunOutcome::Succeeded || !run.each_step().any(is_open));
            let may_leave_workers = conclusion.finish == RunOutcome::StillRunning;
            assert!(may_leave_workers || world.alive.is_empty(), "a worker was left alive");
        }
        _ => {}
    }
}

fn ancestors<'a>(run: &'a State, step: &'a Step) -> Vec<&'a Step> {
    let (mut found, mut seen) = (vec![step], HashSet::new());
    let mut next = 0;
    while let Some(&step) = found.get(next) {
        let unseen = step.after.iter().filter(|id| seen.insert(*id));
        found.extend(unseen.map(|id| run.step(id).unwrap().0));
        next += 1;
    }
    found.split_off(1)
}

/// Checks the rules for passing a step, without using the code in `judge.rs`.
fn has_evidence(run: &State, step: &Step) {
    let state = run.step(&step.id).unwrap().1;
    let counts = |part| {
        matches!(part, UnitKind::Whole | UnitKind::Item(_))
            || state.winner.map(UnitKind::Candidate) == Some(part)
    };
    let units: Vec<_> = state.units.iter().filter(|unit| counts(unit.part)).collect();
    assert!(!units.is_empty());
    for unit in units {
        let id = UnitId { step: step.id.clone(), part: unit.part };
        let attempt = run.attempts.iter().rfind(|attempt| attempt.unit == id).unwrap();
        let (ending, evidence) = attempt.turn.end.as_ref().unwrap();
        let artifact = evidence.artifact.as_ref().expect("a pass without an artifact");
        let is_success = *ending == Ending::Reported { succeeded: true };
        assert!(is_success || matches!(ending, Ending::Finished | Ending::Idle));
        assert!(evidence.altered.is_empty() && attempt.turn.reported != Some(false));
        if !step.work.is_command() {
            assert!(!artifact.ends_in_fail);
            assert!(artifact.verdict.is_some() || artifact.bytes >= step.limits.min_bytes);
            let says_pass = artifact.verdict == Some(Verdict::Pass);
            assert!(!step.judging || says_pass || attempt.turn.reported == Some(true));
        }
    }
    if step.gate && run.plan.manual {
        let answer = run.question(state.question.unwrap()).answer.as_ref().unwrap();
        assert!(answer.yes, "a gate passed without a yes");
    }
}

/// Runs a random pipeline with a few resumes, and returns its journal and its final state.
fn simulate(seed: u64) -> (Vec<Record>, State) {
    let mut rng = Rng(seed);
    let mut world = World::new(plans::random(&mut rng), rng);
    let (mut run, mut journal) = (State::default(), Vec::new());
    let mut next = Some(world.start());
    while let Some(event) = next {
        let record = world.stamp(event);
        run.apply(&record).unwrap();
        assert_eq!(run.active, run.find_active(), "after {:?}", record.event);
        journal.push(record);
        assert!(journal.len() < MAX_EVENTS, "the run does not end");
        let decision = decide(&run).inspect(|decision| check(&run, &world, decision));
        next = decision.or_else(|| world.act(&run));
    }
    assert!(run.conclusion.is_some(), "the run hangs with nothing under way");
    (journal, run)
}

proptest! {
    #![proptest_config(crate::seeded(3000))]

    #[test]
    fn every_run_keeps_the_guarantees_and_ends(seed: u64) {
        simulate(seed);
    }
}

#[test]
fn a_replayed_journal_gives_the_same_run_and_the_world_reaches_every_ending() {
    let mut finishes = Vec::new();
    for seed in 0..300 {
        let (journal, run) = simulate(seed);
        let mut replayed = State::default();
        for record in &journal {
            let line = serde_json::to_string(record).unwrap();
            replayed.apply(&serde_json::from_str(&line).unwrap()).unwrap();
            if let Event::Ended(conclusion) = &record.event {
                finishes.push(conclusion.finish);
            }
        }
        let progress = |run: &State| format!("{:?}", (&run.steps, &run.attempts));
        assert_eq!(progress(&replayed), progress(&run));
    }
    use RunOutcome::*;
    for finish in [Succeeded, Failed, Unknown, StillRunning, Paused, OverBudget, Interrupted] {
        assert!(finishes.contains(&finish), "no simulated run ended as {finish:?}");
    }
}
