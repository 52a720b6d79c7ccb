//! The rules for whether the artifacts that a step reads are usable.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Phase, State};
use crate::journal::{Inputs, MissingInput, Verdict};
use crate::model::plan::{FanKind, Plan, Selection, StepId};

/// A copy of what the rules need from the state, so that another thread can apply the rules while
/// it reads the files.
pub(crate) struct InputCheck {
    plan: Arc<Plan>,
    step: StepId,
    /// Whether each step of the plan has passed.
    passed: Vec<bool>,
}

impl InputCheck {
    pub(crate) fn new(run: &State, step: &StepId) -> Self {
        let passed = run.steps.iter().map(|state| state.phase == Phase::Passed).collect();
        Self { plan: run.plan.clone(), step: step.clone(), passed }
    }

    /// Returns the inputs that are not usable, and the inputs that their producers miss in turn.
    /// Both closures get an artifact's name. `size_of` returns `None` if there is no such file.
    pub(crate) fn inputs(
        &self,
        size_of: impl Fn(&str) -> Option<u64>,
        verdict_of: impl Fn(&str) -> Option<Verdict>,
    ) -> Inputs {
        let position = |id: &StepId| self.plan.steps.iter().position(|step| step.id == *id);
        let mut inputs = Inputs::default();
        let mut seen = BTreeSet::new();
        let mut readers = Vec::from_iter(self.plan.step(self.step.as_str()));
        while let Some(reader) = readers.pop() {
            for index in reader.reads.iter().filter(|id| seen.insert(*id)).filter_map(position) {
                let producer = &self.plan.steps[index];
                let bytes = size_of(&producer.writes);
                // A step that passed in this run was measured then, by the rules for that step.
                let is_usable = |bytes| {
                    self.passed[index]
                        || bytes >= producer.limits.min_bytes
                        || verdict_of(&producer.writes).is_some()
                };
                if producer.selection == Selection::Disabled {
                    if bytes.is_none() {
                        inputs.absent.push(producer.id.clone());
                    }
                } else if !bytes.is_some_and(is_usable) {
                    inputs.unusable.push(MissingInput { producer: producer.id.clone(), bytes });
                    readers.push(producer);
                }
            }
        }
        inputs.unusable.sort_by_cached_key(|missing| position(&missing.producer));
        inputs
    }

    /// Returns the artifact that lists the step's items, if the step has `forEach`.
    pub(crate) fn checklist(&self) -> Option<&str> {
        let step = self.plan.step(self.step.as_str())?;
        let FanKind::ForEach(source) = step.fan_kind()? else { return None };
        Some(&self.plan.step(source.as_str())?.writes)
    }
}
