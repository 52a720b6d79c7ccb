//! The work contract, which says what will be built, and the checks that compare the work with it.

mod parse;
mod record;
mod tests_first;

pub(super) use parse::read_integrations;
pub(crate) use record::record_contract;
pub(super) use record::{ContractRecord, FILE};
pub(crate) use tests_first::{green, red};

use super::paths::{Pattern, any_covers};
use super::repo::{describe, how_to_undo};
use super::{Context, Faults, Result, review};

#[derive(Debug)]
pub(super) struct Contract {
    pub kind: ContractKind,
    pub restatement: String,
    pub in_scope: Vec<Pattern>,
    pub out_of_scope: Vec<Pattern>,
    /// Files that the tests need and that the change may edit too, such as a manifest.
    pub test_support: Vec<Pattern>,
    /// The integrations that are marked as MOCKED.
    pub mocked: Vec<String>,
    pub assumptions: Vec<String>,
    pub criteria: Vec<Criterion>,
    /// The command that runs all of the project's own checks.
    pub full_check: Option<String>,
    pub amendments: Vec<String>,
}

/// Before the work, the tests of a change must fail, and the tests of a refactoring must pass.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ContractKind {
    Change,
    Refactoring,
}

#[derive(Debug)]
pub(super) struct Criterion {
    /// The position in the list, starting at 1.
    pub number: usize,
    pub behaviour: String,
    pub tests: Vec<Pattern>,
    pub command: String,
}

impl Contract {
    fn tests(&self) -> impl Iterator<Item = &Pattern> {
        self.criteria.iter().flat_map(|criterion| &criterion.tests)
    }

    /// Returns whether the file may change. If both lists cover it, the longer pattern decides.
    pub(crate) fn allows(&self, path: &str) -> bool {
        let longest = |patterns: &[Pattern]| {
            let covering = patterns.iter().filter(|pattern| pattern.covers(path));
            covering.map(|pattern| pattern.text.trim_end_matches(['*', '/']).len()).max()
        };
        let inside = longest(&self.in_scope);
        self.is_for_tests(path) || inside.is_some() && inside >= longest(&self.out_of_scope)
    }

    /// Returns whether this file may be written together with the tests, before the change.
    fn is_for_tests(&self, path: &str) -> bool {
        any_covers(self.tests().chain(&self.test_support), path)
    }
}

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
