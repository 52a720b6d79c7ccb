//! The rules for a run's objective.

use super::{Questions, Result};
use crate::util::error::UserError;

pub(crate) const MAX_BYTES: u64 = 1 << 20;

/// Returns the objective trimmed and with Unix line breaks. Refuses one that is not usable text.
pub(crate) fn checked(text: &str) -> Result<String> {
    if text.trim().is_empty() {
        return Err(UserError::new("there is no objective")
            .hint("give one, as in: orca-flow \"Build a login page\""));
    }
    if text.len() as u64 > MAX_BYTES {
        return Err(UserError::new("the objective is larger than the limit of 1 MiB")
            .hint("put the details in a file, and name that"));
    }
    if text.contains('\0') {
        return Err(UserError::new("the objective holds a NUL character, so it is not text")
            .hint("save it as UTF-8"));
    }
    Ok(text.trim().replace("\r\n", "\n"))
}

/// Asks for an objective. Fails if nobody gives one.
pub(crate) fn ask(person: &dyn Questions) -> Result<String> {
    checked(&person.objective().unwrap_or_default())
}
