//! The record of a contract: its approved text, its amendments and its test results.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::checks::proof::TestResult;
use crate::checks::{Context, Result, cannot_run};
use crate::git::TreeId;

pub(crate) const FILE: &str = "contract.json";

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ContractRecord {
    pub file: PathBuf,
    /// The text as it was approved, or as it was last amended.
    pub text: String,
    /// The texts that amendments replaced.
    pub earlier: Vec<String>,
    /// The step that recorded the contract.
    #[serde(rename = "sealed_by")]
    pub recorded_by: Option<String>,
    pub base: TreeId,
    pub amendments: Vec<Amendment>,
    pub before: Option<TestsBefore>,
    pub after: Option<TestsAfter>,
    /// The files that the test commands created.
    pub byproducts: BTreeSet<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Amendment {
    pub reason: String,
    /// The removed and the added lines of the contract, as in a diff.
    pub lines: Vec<String>,
}

/// The test results from before the change.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct TestsBefore {
    pub recorded_by: Option<String>,
    pub code: TreeId,
    /// The tree whose test files were run. It differs from `code` only after an amendment.
    pub tests: TreeId,
    /// The test files. They stay frozen even if an amendment removes them from the contract.
    pub frozen: BTreeSet<String>,
    /// How many amendments there were when the tests were last run.
    pub amendments: usize,
    #[serde(rename = "trials")]
    pub results: Vec<TestResult>,
}

/// The test results from after the change. They are recorded only if every test passed.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct TestsAfter {
    pub tree: TreeId,
    #[serde(rename = "trials")]
    pub results: Vec<TestResult>,
    pub full_check: Option<TestResult>,
}

impl ContractRecord {
    pub(crate) fn find(context: &Context) -> Result<Option<Self>> {
        context.load(FILE)
    }

    pub(crate) fn load(context: &Context) -> Result<Self> {
        let missing = cannot_run("no contract is on record");
        Self::find(context)?.ok_or(missing.hint("Run: orca-flow check contract FILE"))
    }
}
