//! The error of a check that does not pass.

use std::fmt::Display;

use super::markdown::bullets;
use crate::util::error::UserError;
use crate::util::term;

pub(crate) type Result<T, E = CheckError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
#[error("{error}")]
pub(crate) struct CheckError {
    pub kind: CheckErrorKind,
    pub error: UserError,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum CheckErrorKind {
    /// The work is wrong, and its author can fix it.
    Failed,
    /// Only a person can continue. The last line of the message says what to do.
    NeedsPerson,
    /// The check could not be performed, so nothing is known about the work.
    CannotRun,
}

impl CheckError {
    pub(super) fn new(kind: CheckErrorKind, message: impl Display) -> Self {
        Self { kind, error: UserError::new(message.to_string()) }
    }

    pub(super) fn is_failure(&self) -> bool {
        self.kind == CheckErrorKind::Failed
    }

    pub(super) fn hint(self, hint: impl Into<String>) -> Self {
        Self { error: self.error.hint(hint), ..self }
    }
}

pub(super) fn failed(message: impl Display) -> CheckError {
    CheckError::new(CheckErrorKind::Failed, message)
}

pub(super) fn needs_person(message: impl Display) -> CheckError {
    CheckError::new(CheckErrorKind::NeedsPerson, message)
}

pub(super) fn cannot_run(message: impl Display) -> CheckError {
    CheckError::new(CheckErrorKind::CannotRun, message)
}

/// An error of git, a file or the workspace says nothing about the work.
impl<E: Into<UserError>> From<E> for CheckError {
    fn from(error: E) -> Self {
        Self { kind: CheckErrorKind::CannotRun, error: error.into() }
    }
}

/// Collects every fault that a check finds, so that one fix round can fix them all.
#[derive(Debug, Default)]
pub(super) struct Faults(Vec<String>);

impl Faults {
    pub(crate) fn add(&mut self, fault: impl Into<String>) {
        self.0.push(fault.into());
    }

    pub(crate) fn add_at(&mut self, line: usize, fault: impl Display) {
        self.0.push(format!("line {line}: {fault}"));
    }

    /// Fails with the list of faults. The last line is a summary, because a run shows only that.
    pub(crate) fn fail_if_any(&self, heading: impl Display) -> Result<()> {
        const MAX_LISTED: usize = 100;
        let Some(first) = self.0.first() else { return Ok(()) };
        let first = term::one_line(first.lines().next().unwrap_or_default(), 200);
        let more = match self.0.len() - 1 {
            0 => String::new(),
            others => format!(" (and {others} more)"),
        };
        let list = bullets(self.0.iter().take(MAX_LISTED));
        Err(failed(format!("# {heading}\n\n{list}\n{heading}: {first}{more}")))
    }
}
