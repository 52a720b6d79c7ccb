//! Compares the changed files with the contract's scope.

use super::{Contract, ContractRecord};
use crate::checks::paths::Pattern;
use crate::checks::repo::{describe, how_to_undo};
use crate::checks::{Context, Faults, Result, review};

/// Fails if a file changed that the contract does not allow. Otherwise writes the diff for review.
pub(crate) fn scope(context: &Context) -> Result<String> {
    let mut record = ContractRecord::load(context)?;
    let contract = record.accept_amendments(context)?;
    let present = context.repo.present_tree()?;
    let mut faults = Faults::default();
    for change in &context.repo.git.changes(&record.base, &present)? {
        if !contract.allows(&change.path()) && !record.byproducts.contains(&change.path()) {
            let (change, undo) = (describe(change), how_to_undo(change, &record.base));
            faults.add(format!(
                "stray file: {change}, which the contract's scope does not allow. {undo} If the \
                 work needs it, add it to `## In scope` and give the reason under `## Amendments`."
            ));
        }
    }
    faults.fail_if_any("The change leaves its scope")?;
    let listing = review::write_diff(context, &record.base, &present)?;
    Ok(format!("{listing}\nEvery changed file is in scope."))
}

impl Contract {
    /// Returns whether the file may change. If both lists cover it, the longer pattern decides.
    pub(crate) fn allows(&self, path: &str) -> bool {
        let longest = |patterns: &[Pattern]| {
            let covering = patterns.iter().filter(|pattern| pattern.covers(path));
            covering.map(|pattern| pattern.text.trim_end_matches(['*', '/']).len()).max()
        };
        let inside = longest(&self.in_scope);
        self.is_for_tests(path) || inside.is_some() && inside >= longest(&self.out_of_scope)
    }
}
