//! The final report. It is made only from the records, so nothing that an agent claims is proof.

use super::contract::{Contract, ContractRecord};
use super::markdown::{fenced, inline, inline_list, list_section};
use super::repo::describe;
use super::review::{Resolution, Review, Ruling};
use super::{Context, Result, cannot_run, failed};
use crate::git::TreeId;

/// Returns the report on the contract or the review. Fails unless the work is shown to be done.
pub(crate) fn report(context: &mut Context) -> Result<String> {
    context.switch_to_last_run()?;
    let missing = cannot_run("there is no contract or review on record");
    from_records(context)?.ok_or(missing.hint("Run: orca-flow check contract FILE"))
}

/// Returns the report, or `None` if neither a contract nor a review is on record.
pub(super) fn from_records(context: &Context) -> Result<Option<String>> {
    match (ContractRecord::find(context)?, Review::find(context)?) {
        (Some(record), review) => contract_report(context, &record, review.as_ref()).map(Some),
        (None, Some(review)) => review_report(context, &review).map(Some),
        (None, None) => Ok(None),
    }
}

fn contract_report(
    context: &Context,
    record: &ContractRecord,
    review: Option<&Review>,
) -> Result<String> {
    let contract = Contract::parse(&record.text)?;
    let mut text = format!("# Report\n\n{}\n", contract.restatement);
    let (Some(before), Some(after)) = (&record.before, &record.after) else {
        let status = "NOT PROVEN: the criteria have no recorded runs before and after the change.";
        return Err(failed(format!("{text}\n{status}")));
    };
    let mocked = contract.mocked.iter().map(|text| format!("**MOCKED integration.** {text}"));
    let mut warnings: Vec<_> = mocked.collect();
    let reviewed_tree = review.and_then(|review| review.passed.as_ref());
    let later_changes = match reviewed_tree {
        Some(tree) => changed_since(context, tree, "the review passed")?,
        None => {
            warnings.push("**No review has passed.**".into());
            changed_since(context, &after.tree, "the tests passed")?
        }
    };
    warnings.extend(later_changes.clone());
    for amendment in &record.amendments {
        let lines = fenced(&amendment.lines.join("\n"));
        warnings.push(format!("**The contract was amended.** {}\n{lines}", amendment.reason));
    }
    let root = &context.repo.root;
    let left = inline_list(record.byproducts.iter().filter(|path| root.join(path).exists()));
    if !left.is_empty() {
        warnings.push(format!("The tests leave files that git does not ignore: {left}"));
    }
    warnings.extend(contract.assumptions.iter().map(|text| format!("Assumed: {text}")));
    text += &list_section("Warnings", warnings);

    let results = contract.criteria.iter().zip(before.results.iter().zip(&after.results));
    let (old_tree, new_tree) = (before.code.short(), after.tree.short());
    let criteria = results.map(|(criterion, (old, new))| {
        let (number, command) = (criterion.number, inline(&criterion.command));
        let before = format!("- Before: {old} (tree {old_tree}, {})", old.log);
        let after = format!("- After: {new} (tree {new_tree}, {})", new.log);
        format!("**C{number}.** {} {command}\n{before}\n{after}", criterion.behaviour)
    });
    let full_check = after.full_check.iter();
    let full_check = full_check.map(|test| format!("Full check: {} {test}", inline(&test.command)));
    text += &list_section("Criteria", criteria.chain(full_check));
    let changes = context.repo.git.changes(&record.base, &after.tree)?;
    text += &list_section("Changed files", changes.iter().map(describe));
    text.extend(review.map(unfixed_findings));
    if review.is_some() && reviewed_tree.is_none() {
        return Err(failed(format!("{text}\nNOT FINISHED: the review is not passed.")));
    }
    let count = contract.criteria.len();
    let caveat = if later_changes.is_some() { ", but files have changed since" } else { "" };
    Ok(format!("{text}\nPROVEN: {count} of {count} criteria{caveat}."))
}

fn review_report(context: &Context, review: &Review) -> Result<String> {
    let mut text = "# Report\n".to_owned();
    if let Some(tree) = &review.passed {
        text += &list_section("Warnings", changed_since(context, tree, "the findings closed")?);
    }
    let mut fixed = Vec::new();
    for finding in &review.findings {
        if let Some(Resolution::Fixed(evidence)) = &finding.resolution {
            fixed.push(format!("{finding}\nEvidence: {evidence}"));
        }
    }
    let counts = format!("findings: {}, fixed: {}", review.findings.len(), fixed.len());
    text += &list_section("Fixed", fixed);
    text += &unfixed_findings(review);
    match review.passed {
        Some(_) => Ok(format!("{text}\nFINISHED ({counts}).")),
        None => Err(failed(format!("{text}\nNOT FINISHED: findings are open ({counts})."))),
    }
}

/// Lists the findings that a person must decide on, and those that the verifier dropped.
fn unfixed_findings(review: &Review) -> String {
    let (mut open, mut dropped) = (Vec::new(), Vec::new());
    for finding in &review.findings {
        let text = match (&finding.resolution, &finding.ruling) {
            (Some(Resolution::Fixed(_)), _) => continue,
            (Some(Resolution::Deferred(reason)), _) => format!("{finding}\nDeferred: {reason}"),
            (None, Some((_, reason))) => format!("{finding}\nVerifier: {reason}"),
            (None, None) => finding.to_string(),
        };
        match finding.ruling {
            Some((Ruling::NotReproducible | Ruling::Preference, _)) => dropped.push(text),
            _ => open.push(text),
        }
    }
    list_section("Your call", open) + &list_section("Dropped by the verifier", dropped)
}

/// Returns a warning that names the files that differ from `tree`, if any do.
fn changed_since(context: &Context, tree: &TreeId, event: &str) -> Result<Option<String>> {
    let paths = context.repo.changed_paths(tree, &context.repo.present_tree()?)?;
    Ok((!paths.is_empty()).then(|| format!("**Changed since {event}:** {}", inline_list(paths))))
}
