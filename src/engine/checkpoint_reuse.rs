//! The rule for when the checkpoint after one attempt is also the checkpoint before the next.
//!
//! A change between the two would count as the next attempt's work. So a checkpoint is reused only
//! if no worker, merge or person can have changed the worktree since.

use super::{Action, Attempt, State, actions};
use crate::journal::{Checkpoint, Event, Record};
use crate::model::AttemptId;

/// After a longer time the coordinator may have been suspended, or the machine may have slept.
const MAX_AGE_MS: i64 = 250;

/// It gets only the records that this coordinator writes, so nothing is reused after a resume.
#[derive(Default)]
pub(crate) struct ReusableCheckpoint {
    /// When the latest checkpoint was recorded. `None` if it must not be reused.
    recorded_at: Option<i64>,
}

impl ReusableCheckpoint {
    /// Takes in a record that `run` has applied.
    pub(crate) fn update(&mut self, run: &State, record: &Record) {
        let is_quiet = |attempt: &Attempt| attempt.worker_worktree.is_none() && !attempt.live;
        match &record.event {
            Event::TurnEnded { attempt, .. } if is_quiet(run.attempt(*attempt)) => {
                self.recorded_at = Some(record.at);
            }
            Event::Settled { .. }
            | Event::StepEnded { .. }
            | Event::Inspected { .. }
            | Event::StepStarted { .. }
            | Event::AttemptStarted { .. } => {}
            _ => self.recorded_at = None,
        }
    }

    /// Returns the checkpoint of the run's own worktree before `attempt`, or `None` if a new
    /// checkpoint must be taken. `now` is in epoch milliseconds.
    pub(crate) fn before(&self, run: &State, attempt: AttemptId, now: i64) -> Option<Checkpoint> {
        let is_recent = (0..=MAX_AGE_MS).contains(&(now - self.recorded_at?));
        let harmless = [Action::Prepare(attempt), Action::WatchBudget];
        let is_alone = actions(run).iter().all(|action| harmless.contains(action));
        if !is_recent || !is_alone || run.open_questions().next().is_some() {
            return None;
        }
        Some(Checkpoint { artifacts: Vec::new(), ..run.checkpoints.last()?.clone() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Replays a recorded run, and returns the attempts that could reuse a checkpoint `delay_ms`
    /// after the previous turn's end.
    fn reusing_attempts(delay_ms: i64) -> Vec<String> {
        let file = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/journal-format-1.jsonl");
        let (mut run, mut reusable) = (State::default(), ReusableCheckpoint::default());
        let (mut turn_ended_at, mut reusing) = (0, Vec::new());
        let replayed = crate::journal::replay(file.as_ref(), |record| {
            match record.event {
                Event::TurnEnded { .. } => turn_ended_at = record.at,
                Event::Prepared { attempt, worker_worktree: None, .. }
                    if reusable.before(&run, attempt, turn_ended_at + delay_ms).is_some() =>
                {
                    let attempt = run.attempt(attempt);
                    reusing.push(format!("{} {}", attempt.unit, attempt.number));
                }
                _ => {}
            }
            run.apply(&record).map(|()| reusable.update(&run, &record))
        });
        replayed.unwrap();
        reusing
    }

    #[test]
    fn only_an_attempt_that_follows_another_at_once_reuses_its_checkpoint() {
        assert_eq!(reusing_attempts(0), ["plan 2"]);
        assert_eq!(reusing_attempts(MAX_AGE_MS + 1), [""; 0]);
    }
}
