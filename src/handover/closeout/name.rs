//! The name by which finished work is found again.

use crate::handover::{Result, stop};
use crate::util::term;

/// What Orca's history shows of a name, in UTF-16 units.
const SHOWN: usize = 96;
/// What Claude Code keeps of a name, in characters.
const LONGEST: usize = 200;

/// The name that was asked for or, without one, as much of the run's objective as Orca shows.
pub fn choose(asked: Option<&str>, objective: Option<&str>, allow_long: bool) -> Result<String> {
    let units = |name: &str| name.encode_utf16().count();
    let name = match (asked, objective) {
        (Some(asked), _) => term::one_line(asked, usize::MAX),
        (None, Some(objective)) => {
            let first = objective.trim_start().lines().next().unwrap_or_default();
            let mut cuts = (1..=SHOWN).rev().map(|max| term::one_line(first, max));
            cuts.find(|name| units(name) <= SHOWN).unwrap_or_default()
        }
        (None, None) => String::new(),
    };
    if name.is_empty() {
        stop!("name the work with --name; no run here has an objective to name it after");
    } else if name.chars().count() > LONGEST {
        stop!("the name has more than {LONGEST} characters; shorten it");
    } else if units(&name) > SHOWN && !allow_long {
        stop!(
            "the name is {} UTF-16 units long and Orca shows {SHOWN}; shorten it, or add --allow-long",
            units(&name)
        );
    }
    Ok(name)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn length_is_counted_as_orca_counts_it() {
        let rockets = |count| "🚀".repeat(count);
        assert!(choose(Some(&rockets(48)), None, false).is_ok());
        assert!(choose(Some(&rockets(49)), None, false).is_err());
        assert!(choose(Some(&rockets(200)), None, true).is_ok());
        assert!(choose(Some(&rockets(201)), None, true).is_err());
    }

    proptest! {
        #![proptest_config(crate::seeded(128))]

        #[test]
        fn a_name_from_an_objective_always_fits(rest in "(?s).{0,300}") {
            let name = choose(None, Some(&format!("x{rest}")), false).unwrap();
            prop_assert!(name.encode_utf16().count() <= SHOWN && !name.contains(char::is_control));
        }
    }
}
