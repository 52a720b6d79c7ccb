//! Checks the replies to a review: the verifier's rulings, and the builder's report of fixes.

use std::path::PathBuf;

use super::{FILE, Finding, Resolution, Review, Ruling, Severity, write_diff};
use crate::checks::context::read_document;
use crate::checks::contract::ContractRecord;
use crate::checks::markdown::{Block, inline, inline_list};
use crate::checks::proof::{TestOutcome, prove_regression_test, run_test};
use crate::checks::repo::{describe, how_to_undo};
use crate::checks::{Context, Faults, Result, failed, paths};
use crate::git::TreeId;

const RULINGS: &[(&str, Ruling)] = &[
    ("confirmed", Ruling::Confirmed),
    ("overstated", Ruling::Overstated),
    ("not reproducible", Ruling::NotReproducible),
    ("preference", Ruling::Preference),
    ("needs context", Ruling::NeedsContext),
    ("out of scope", Ruling::OutOfScope),
];

/// Checks that `file` gives each finding exactly one ruling, and records the rulings.
pub(crate) fn rulings(context: &Context, file: Option<PathBuf>) -> Result<String> {
    let mut review = Review::load(context)?;
    let text = read_document(&context.document(file, "RULINGS.md"))?;
    let (mut criteria_count, mut changed_paths) = (0, Vec::new());
    if let Some(contract) = ContractRecord::find(context)? {
        criteria_count = contract.before.map_or(0, |before| before.results.len());
        changed_paths = context.repo.changed_paths(&contract.base, &review.tree)?;
    }
    let mut faults = Faults::default();
    let answers = review.answers(&text, &mut faults);
    for finding in &mut review.findings {
        let answer = answers.get(&finding.id).ok_or(failed("it has no ruling"));
        if let Err(error) = answer.and_then(|it| apply_ruling(finding, it, &changed_paths)) {
            faults.add(format!("{}: {error}", finding.id));
        }
    }
    review.wrong_causes.clear();
    for id in (1..=criteria_count).map(|number| format!("C{number}")) {
        let causes = [("right", false), ("wrong", true)];
        let Some(is_wrong) = answers.get(&id).and_then(|it| it.pick("Cause", &causes)) else {
            let form = format!("write `### {id}` with `Cause: right` or `Cause: wrong`");
            faults.add(format!("{id}: its run before the change is not judged; {form}"));
            continue;
        };
        if is_wrong {
            let reason = answers[&id].field("Reason").unwrap_or_default();
            review.wrong_causes.push(format!("{id}: {reason}"));
        }
    }
    faults.fail_if_any("The rulings are not complete")?;
    review.passed = None;
    context.save(FILE, &review)?;
    Ok(review.list_standing())
}

fn apply_ruling(finding: &mut Finding, answer: &Block, changed_paths: &[String]) -> Result<()> {
    let rule = "`Ruling:` must be confirmed, overstated, not reproducible, preference, needs \
                context or out of scope";
    let ruling = answer.pick("Ruling", RULINGS).ok_or(failed(rule))?;
    let reason = answer.field("Reason").ok_or(failed("it has no `Reason:` line"))?;
    if ruling == Ruling::OutOfScope && changed_paths.contains(&finding.citation.path) {
        return Err(failed("it is in a file that this change touched, so it is not out of scope"));
    }
    if ruling == Ruling::Overstated {
        finding.severity = match Severity::read(answer) {
            Some(lower) if lower > finding.severity => lower,
            // When the same rulings are checked a second time, the severity is already lowered.
            Some(same) if same == finding.severity && finding.ruling.is_some() => same,
            _ => return Err(failed("an overstated finding needs a lower `Severity:`")),
        };
    }
    finding.ruling = Some((ruling, reason));
    Ok(())
}

/// Checks that no blocker or warning stands, and that the reviewed code is the code that was proven.
pub(crate) fn settled(context: &Context) -> Result<String> {
    let mut review = Review::load(context)?;
    let present = context.repo.present_tree()?;
    let after = ContractRecord::find(context)?.and_then(|record| record.after);
    let proven = after.as_ref().map_or(&review.tree, |after| &after.tree);
    let mut faults = Faults::default();
    for change in &context.repo.git.changes(proven, &present)? {
        let (change, undo) = (describe(change), how_to_undo(change, proven));
        faults.add(format!("a reviewer edited the work: {change} during the review. {undo}"));
    }
    for finding in review.findings.iter().filter(|it| it.stands() && it.severity != Severity::Nit) {
        faults.add(finding.details());
    }
    for cause in &review.wrong_causes {
        faults.add(format!("a test failed for the wrong reason; amend it. {cause}"));
    }
    let passed = faults.fail_if_any("The review is not passed");
    review.passed = passed.is_ok().then_some(present);
    context.save(FILE, &review)?;
    passed.map(|()| "The review is passed: no blocker or warning stands.".into())
}

/// Checks that the report in `file` fixes each finding that stands, with evidence, or
/// defers it with a reason.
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
    let is_deferred = answer.pick("Status", &[("fixed", false), ("deferred", true)]);
    if is_deferred.ok_or(failed("`Status:` must be fixed or deferred"))? {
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
