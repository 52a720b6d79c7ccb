//! The record of a contract: its approved text, its amendments and its test results.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Contract;
use crate::checks::context::{read_document, read_optional_document};
use crate::checks::markdown::{self, fenced, inline, squeeze};
use crate::checks::proof::TestResult;
use crate::checks::review::Review;
use crate::checks::{Context, Result, cannot_run, failed};
use crate::git::TreeId;

pub(crate) const FILE: &str = "contract.json";

#[derive(Debug, Default, Serialize, Deserialize)]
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

/// Checks the contract in `file` and records it. Earlier test results and reviews are removed.
pub(crate) fn record_contract(context: &Context, file: Option<PathBuf>) -> Result<String> {
    let file = context.document(file, "CONTRACT.md");
    let text = read_document(&file)?;
    let contract = Contract::parse(&text)?;
    let recorded_by = context.settings.step.clone();
    let mut amendments = Vec::new();
    // A later worker can run this command too, and that must not count as an approval.
    if let (Some(old), Some(step)) = (ContractRecord::find(context)?, &recorded_by) {
        let lines = changed_lines(&old.text, &text);
        amendments = old.amendments;
        if old.recorded_by != recorded_by && !lines.is_empty() {
            let reason = format!("The step {} put another contract on record.", inline(step));
            amendments.push(Amendment { reason, lines });
        }
    }
    let record = ContractRecord {
        file: std::path::absolute(file)?,
        text,
        recorded_by,
        base: context.base()?,
        amendments,
        ..ContractRecord::default()
    };
    context.save(FILE, &record)?;
    Review::forget(context)?;
    let (criteria, mocked) = (contract.criteria.len(), contract.mocked.len());
    let counts = format!("criteria: {criteria}, mocked integrations: {mocked}");
    Ok(format!("{}\n\nThe contract is valid and on record ({counts}).", record.text.trim_end()))
}

impl ContractRecord {
    pub(crate) fn find(context: &Context) -> Result<Option<Self>> {
        context.load(FILE)
    }

    pub(crate) fn load(context: &Context) -> Result<Self> {
        let missing = cannot_run("no contract is on record");
        Self::find(context)?.ok_or(missing.hint("Run: orca-flow check contract FILE"))
    }

    /// Returns the contract that applies. An edit of its file is recorded if it comes with a new
    /// reason under `## Amendments`, and is a failure otherwise.
    pub(super) fn accept_amendments(&mut self, context: &Context) -> Result<Contract> {
        let approved = Contract::parse(&self.text)?;
        let text = read_optional_document(&self.file)?;
        let lines = changed_lines(&self.text, &text);
        if lines.is_empty() {
            return Ok(approved);
        }
        let copy = context.write_artifact("CONTRACT.approved.md", &self.text)?;
        let (diff, copy) = (fenced(&lines.join("\n")), copy.display());
        let bad_edit = |how: &str| {
            failed(format!(
                "{diff}\n\nPut back the approved text, which is in {copy}. If the contract is \
                 wrong, also give the reason in a new list item under `## Amendments`; it will be \
                 reported.\n\nThe contract was edited {how}."
            ))
        };
        let amended = Contract::parse(&text)
            .map_err(|error| failed(format!("{error}\n\n{}", bad_edit("and broken"))))?;
        let reason = match amended.amendments.strip_prefix(approved.amendments.as_slice()) {
            Some(new_reasons) if !new_reasons.is_empty() => new_reasons.join(" "),
            // A rewind does this. The amendments that it undoes stay in the report.
            _ if self.earlier.contains(&text) => "It was taken back to an earlier text.".into(),
            _ => return Err(bad_edit("after it was approved, with no amendment")),
        };
        if amended.kind != approved.kind {
            return Err(bad_edit("to another `Kind:`, which no amendment may do"));
        }
        self.amendments.push(Amendment { reason, lines });
        self.earlier.push(std::mem::replace(&mut self.text, text));
        self.after = None;
        context.save(FILE, self)?;
        Ok(amended)
    }
}

/// Returns the removed and the added lines. A line that moved to another section is both.
fn changed_lines(old: &str, new: &str) -> Vec<String> {
    let (old, new) = (lines_with_section(old), lines_with_section(new));
    let mut changed = Vec::new();
    for (sign, lines, others) in [('-', &old, &new), ('+', &new, &old)] {
        let others: BTreeSet<_> = others.iter().collect();
        let unmatched = lines.iter().filter(|line| !others.contains(line));
        changed.extend(unmatched.map(|(section, line)| format!("{sign} [{section}] {line}")));
    }
    if changed.is_empty() && old != new {
        changed.push("(lines were reordered or repeated)".into());
    }
    changed
}

fn lines_with_section(text: &str) -> Vec<(&str, String)> {
    let mut lines = Vec::new();
    for block in markdown::sections(text) {
        lines.extend(block.lines.iter().map(|line| (block.title, squeeze([line.text]))));
    }
    lines.into_iter().filter(|(_, line)| !line.is_empty()).collect()
}
