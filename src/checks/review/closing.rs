//! Checks that each finding is either fixed with evidence or deferred with a reason.

use std::path::PathBuf;

use super::{FILE, Finding, Resolution, Review, Severity, write_diff};
use crate::checks::context::read_document;
use crate::checks::markdown::{Block, inline, inline_list, pick};
use crate::checks::proof::{TestOutcome, prove_regression_test, run_test};
use crate::checks::{Context, Faults, Result, failed, paths};
use crate::git::TreeId;

/// Checks that the report of fixes in `file` closes every finding that stands.
pub(crate) fn closed(context: &Context, file: Option<PathBuf>) -> Result<String> {
    let mut review = Review::load(context)?;
    let text = read_document(&context.document(file, "FIXES.md"))?;
    let fixed = context.repo.present_tree()?;
    let mut faults = Faults::default();
    let answers = review.answers(&text, &mut faults);
    for finding in review.findings.iter_mut().filter(|finding| finding.stands()) {
        let resolution = match answers.get(&finding.id) {
            Some(answer) => resolve(context, &review.tree, &fixed, finding, answer),
            None => Err(failed("it is neither fixed nor deferred")),
        };
        finding.resolution = match resolution {
            Err(error) if error.is_failure() => {
                faults.add(format!("{} is still open: {error}", finding.id));
                None
            }
            resolution => Some(resolution?),
        };
    }
    let passed = faults.fail_if_any("Not every finding is closed");
    // The test commands may have written files.
    let present = context.repo.present_tree()?;
    let listing = write_diff(context, &review.tree, &present)?;
    review.passed = passed.is_ok().then_some(present);
    context.save(FILE, &review)?;
    passed.map(|()| format!("{listing}\nEvery finding is closed."))
}

fn resolve(
    context: &Context,
    reviewed: &TreeId,
    fixed: &TreeId,
    finding: &Finding,
    answer: &Block,
) -> Result<Resolution> {
    let status = answer.choice("Status").unwrap_or_default();
    let is_deferred = pick(&status, &[("fixed", false), ("deferred", true)])
        .ok_or_else(|| failed("`Status:` must be fixed or deferred"))?;
    if is_deferred {
        if finding.severity == Severity::Blocker {
            return Err(failed("a blocker cannot be deferred"));
        }
        let reason = answer.field("Reason");
        return reason.map(Resolution::Deferred).ok_or(failed("it is deferred with no `Reason:`"));
    }
    let named = answer.field("Changed").unwrap_or_else(|| inline(&finding.citation.path));
    let named = paths::patterns(&named)?;
    let mut changed = context.repo.changed_paths(reviewed, fixed)?;
    changed.retain(|path| paths::any_covers(&named, path));
    if changed.is_empty() {
        let fault = "it is called fixed, but neither its file nor one under `Changed:` changed";
        return Err(failed(fault));
    }
    let mut evidence = format!("changed {}", inline_list(changed));
    if let Some(before) = &finding.reproduction {
        let after = run_test(context, &before.command)?;
        if after.outcome != TestOutcome::Passed {
            return Err(failed(format!("it still reproduces: {}", after.details())));
        }
        evidence += &format!("; {} {before} before, and {after} after", inline(&after.command));
    }
    let proof = prove_regression_test(context, reviewed, fixed, answer)?;
    evidence.extend(proof.map(|proof| format!("; {proof}")));
    Ok(Resolution::Fixed(evidence))
}
