//! The ids of units, attempts and questions.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::model::plan::StepId;

/// Which unit of a step is meant. Numbers start at 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UnitKind {
    /// The only unit of a step without `forEach` or `candidates`.
    #[default]
    Whole,
    Item(u32),
    #[serde(rename = "rival")]
    Candidate(u32),
    /// The command that checks this candidate.
    Check(u32),
    /// The agent that picks a candidate.
    Judge,
}

impl UnitKind {
    pub(crate) fn is_whole(&self) -> bool {
        *self == Self::Whole
    }

    /// Returns the unit in whose folder this unit works.
    pub(crate) fn folder(self) -> Self {
        match self {
            Self::Check(n) => Self::Candidate(n),
            part => part,
        }
    }

    /// Returns the name for messages and file names. `Whole` has no name.
    pub fn name(self) -> Option<String> {
        match self {
            Self::Whole => None,
            Self::Item(n) => Some(format!("item-{n}")),
            Self::Candidate(n) => Some(format!("candidate-{n}")),
            Self::Check(n) => Some(format!("check-{n}")),
            Self::Judge => Some("judge".into()),
        }
    }
}

/// Names a unit. A unit has at most one live worker.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct UnitId {
    pub step: StepId,
    #[serde(default, skip_serializing_if = "UnitKind::is_whole")]
    pub part: UnitKind,
}

impl UnitId {
    pub(crate) fn new(step: &StepId, part: UnitKind) -> Self {
        Self { step: step.clone(), part }
    }

    pub(crate) fn whole(step: StepId) -> Self {
        Self { step, part: UnitKind::Whole }
    }

    /// Returns another unit of the same step.
    pub(crate) fn sibling(&self, part: UnitKind) -> Self {
        Self::new(&self.step, part)
    }
}

impl fmt::Display for UnitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.part.name() {
            Some(part) => write!(f, "{}.{part}", self.step),
            None => self.step.fmt(f),
        }
    }
}

/// An attempt's number among all the attempts of a run, from 1.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct AttemptId(pub u32);

/// A question's number among all the questions of a run, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct QuestionId(pub u32);
