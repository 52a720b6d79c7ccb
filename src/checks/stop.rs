//! The three ways in which a check does not pass.

use std::fmt::Display;
use std::path::Path;

pub type Result<T> = std::result::Result<T, Stop>;

#[derive(Debug, thiserror::Error)]
pub enum Stop {
    /// The work is not right. Whoever did it can try again.
    #[error("{0}")]
    Failed(String),
    /// Only a person can go on. The last line says what to do.
    #[error("{0}")]
    NeedsPerson(String),
    /// The check could not be made.
    #[error("{0}")]
    Refused(String),
}

impl Stop {
    /// For `map_err`: a file that could not be read or written.
    pub(super) fn at<E: Display>(path: &Path) -> impl FnOnce(E) -> Self {
        move |error| Self::Refused(format!("{}: {error}", path.display()))
    }
}

/// Every fault that a check finds, so that one fix round can mend them all.
#[derive(Debug, Default)]
pub(super) struct Faults(Vec<String>);

impl Faults {
    pub fn add(&mut self, fault: impl Into<String>) {
        self.0.push(fault.into());
    }

    pub fn add_at(&mut self, line: usize, fault: impl Display) {
        self.0.push(format!("line {line}: {fault}"));
    }

    /// Fails if there are any. The last line sums up, because a run shows that line alone.
    pub fn settle(self, subject: impl Display) -> Result<()> {
        const SHOWN: usize = 100;
        let Some(first) = self.0.first() else { return Ok(()) };
        let first = crate::util::term::one_line(first.lines().next().unwrap_or_default(), 200);
        let more = match self.0.len() - 1 {
            0 => String::new(),
            others => format!(" (and {others} more)"),
        };
        let list = super::markdown::bullets(self.0.iter().take(SHOWN));
        Err(Stop::Failed(format!("# {subject}\n\n{list}\n{subject}: {first}{more}")))
    }
}
