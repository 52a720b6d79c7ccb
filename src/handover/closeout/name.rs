//! Chooses the name by which finished work is found again.

use crate::handover::{Result, fail_with_hint};
use crate::util::term;

/// How much of a name Orca's history shows, in UTF-16 units.
const SHOWN_UNITS: usize = 96;
/// How many characters of a name Claude Code keeps.
const MAX_CHARACTERS: usize = 200;

/// Returns the name that was typed, or else as much of the run's objective as Orca shows.
pub(crate) fn choose(typed: Option<&str>, objective: Option<&str>) -> Result<String> {
    let first_line = objective.unwrap_or_default().trim_start().lines().next().unwrap_or_default();
    let mut shortened = (1..=SHOWN_UNITS).rev().map(|length| term::one_line(first_line, length));
    let name = match typed {
        Some(typed) => term::one_line(typed, usize::MAX),
        None => shortened.find(|name| require_fully_shown(name).is_ok()).unwrap_or_default(),
    };
    if name.is_empty() {
        let reason = "no run here has an objective to name it after";
        return fail_with_hint("name the work with --name", reason);
    } else if name.chars().count() > MAX_CHARACTERS {
        let problem = format!("the name has more than {MAX_CHARACTERS} characters");
        return fail_with_hint(problem, "shorten it");
    }
    Ok(name)
}

pub(crate) fn require_fully_shown(name: &str) -> Result<()> {
    let units = name.encode_utf16().count();
    if units > SHOWN_UNITS {
        let problem = format!("the name is {units} UTF-16 units long and Orca shows {SHOWN_UNITS}");
        return fail_with_hint(problem, "shorten it, or add --allow-long");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn length_is_counted_as_orca_counts_it() {
        let rockets = |count| "🚀".repeat(count);
        assert!(require_fully_shown(&rockets(48)).is_ok());
        assert!(require_fully_shown(&rockets(49)).is_err());
        assert!(choose(Some(&rockets(200)), None).is_ok());
        assert!(choose(Some(&rockets(201)), None).is_err());
    }

    proptest! {
        #![proptest_config(crate::seeded(128))]

        #[test]
        fn a_name_from_an_objective_always_fits(rest in "(?s).{0,300}") {
            let name = choose(None, Some(&format!("x{rest}"))).unwrap();
            prop_assert!(name.encode_utf16().count() <= SHOWN_UNITS && !name.contains(char::is_control));
        }
    }
}
