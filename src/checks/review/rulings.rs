//! Records the verifier's rulings, and checks whether anything must go back to the builder.

use std::path::PathBuf;

use super::{FILE, Finding, Review, Ruling, Severity};
use crate::checks::context::read_document;
use crate::checks::contract::ContractRecord;
use crate::checks::markdown::{Block, pick};
use crate::checks::repo::{describe, how_to_undo};
use crate::checks::{Context, Faults, Result, failed};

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
        if let Err(error) = answer.and_then(|answer| apply_ruling(finding, answer, &changed_paths))
        {
            faults.add(format!("{}: {error}", finding.id));
        }
    }
    review.wrong_causes.clear();
    for id in (1..=criteria_count).map(|number| format!("C{number}")) {
        let cause = answers.get(&id).and_then(|answer| answer.choice("Cause"));
        let Some(is_wrong) = cause.and_then(|it| pick(&it, &[("right", false), ("wrong", true)]))
        else {
            faults.add(format!(
                "{id}: its run before the change is not judged; write `### {id}` with \
                 `Cause: right` or `Cause: wrong`"
            ));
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
    let ruling = answer.choice("Ruling").and_then(|choice| pick(&choice, RULINGS)).ok_or(failed(
        "`Ruling:` must be confirmed, overstated, not reproducible, preference, needs context or \
         out of scope",
    ))?;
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
