//! The work contract, which says what will be built, and the checks that compare the work with it.

mod approval;
mod parse;
mod record;
mod scope;
mod tests_first;

pub(crate) use approval::record_contract;
pub(super) use parse::read_integrations;
pub(super) use record::{ContractRecord, FILE};
pub(crate) use scope::scope;
pub(crate) use tests_first::{green, red};

use super::paths::{Pattern, any_covers};

#[derive(Debug)]
pub(super) struct Contract {
    pub kind: ContractKind,
    pub restatement: String,
    pub in_scope: Vec<Pattern>,
    pub out_of_scope: Vec<Pattern>,
    /// Files that the tests need and that the change may edit too, such as a manifest.
    pub test_support: Vec<Pattern>,
    pub integrations: Vec<Integration>,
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
pub(super) struct Integration {
    pub text: String,
    pub mocked: bool,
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
    pub(crate) fn mocked(&self) -> impl Iterator<Item = &Integration> {
        self.integrations.iter().filter(|integration| integration.mocked)
    }

    fn tests(&self) -> impl Iterator<Item = &Pattern> {
        self.criteria.iter().flat_map(|criterion| &criterion.tests)
    }

    /// Returns whether this file may be written together with the tests, before the change.
    fn is_for_tests(&self, path: &str) -> bool {
        any_covers(self.tests().chain(&self.test_support), path)
    }
}
