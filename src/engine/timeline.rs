//! Which attempts of a run still count after its rewinds.

use std::collections::{HashMap, HashSet};

use super::{Attempt, State};
use crate::journal::Event;
use crate::model::AttemptId;
use crate::model::plan::StepId;

#[derive(Default)]
pub(crate) struct Timeline {
    current: Work,
    /// What `rewind --undo` goes back to.
    before_rewind: Work,
}

/// The work that no rewind has taken back.
#[derive(Clone, Default)]
struct Work {
    first_attempt: HashMap<StepId, AttemptId>,
    /// Attempts that were rewound while earlier attempts of the same step still count.
    taken_back: HashSet<AttemptId>,
    /// For a step that fans out, the checkpoint at which its units' work was first joined.
    joined_at: HashMap<StepId, usize>,
}

impl Timeline {
    /// Takes in the next event. `state` has already applied it.
    pub(crate) fn apply(&mut self, state: &State, event: &Event) {
        match event {
            Event::AttemptStarted { unit, .. } => {
                let id = AttemptId(state.attempts.len() as u32);
                self.current.first_attempt.entry(unit.step.clone()).or_insert(id);
            }
            Event::Gathered { step, .. } => {
                self.current.joined_at.entry(step.clone()).or_insert(state.checkpoints.len() - 1);
            }
            Event::Rewound { reopened, place, .. } => {
                self.before_rewind = self.current.clone();
                if place.is_some() {
                    let later = state.attempts.iter().filter(|attempt| attempt.before >= *place);
                    self.current.taken_back.extend(later.map(|attempt| attempt.id));
                }
                for step in reopened {
                    self.current.first_attempt.remove(step);
                    self.current.joined_at.remove(step);
                }
            }
            Event::RewindUndone { .. } => self.current = std::mem::take(&mut self.before_rewind),
            _ => {}
        }
    }

    /// Returns whether no rewind has taken this attempt back.
    pub(crate) fn counts(&self, attempt: &Attempt) -> bool {
        let first = self.current.first_attempt.get(&attempt.unit.step);
        first.is_some_and(|first| attempt.id >= *first)
            && !self.current.taken_back.contains(&attempt.id)
    }

    /// Returns the checkpoint at which the work of a step that fans out was joined.
    pub(crate) fn joined_at(&self, step: &StepId) -> Option<usize> {
        self.current.joined_at.get(step).copied()
    }
}
