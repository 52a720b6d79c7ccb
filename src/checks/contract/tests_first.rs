//! Checks that each criterion's command fails before the change and passes after it.

use std::collections::BTreeSet;

use super::record::{Amendment, TestsAfter, TestsBefore};
use super::{Contract, ContractKind, ContractRecord, FILE};
use crate::checks::markdown::{bullets, inline};
use crate::checks::paths::{Pattern, any_covers};
use crate::checks::proof::{TestOutcome, TestResult, run_on_old_code, run_test};
use crate::checks::repo::{Repo, describe, how_to_undo};
use crate::checks::{Context, Faults, Result, cannot_run};
use crate::git::TreeId;

/// Runs every criterion's command before the change, and freezes the tests.
pub(crate) fn red(context: &Context) -> Result<String> {
    const HEADING: &str = "The tests are no proof yet";
    let mut record = ContractRecord::load(context)?;
    let contract = record.accept_amendments(context)?;
    let tree = context.repo.present_tree()?;
    let mut faults = Faults::default();
    for change in &context.repo.git.changes(&record.base, &tree)? {
        if !contract.is_for_tests(&change.path()) && !record.byproducts.contains(&change.path()) {
            let (change, undo) = (describe(change), how_to_undo(change, &record.base));
            faults.add(format!(
                "{change} before the tests were run, but is neither a test nor under `## Test \
                 support`. {undo}"
            ));
        }
    }
    require_test_files(&contract, &test_files(context, &contract, &tree)?, &mut faults);
    faults.fail_if_any(HEADING)?;

    let results = run_criteria(context, &contract)?;
    let tree = note_byproducts(&context.repo, &mut record, &tree)?;
    check_results_before(&contract, &results, &mut faults);
    let proven = faults.fail_if_any(HEADING);
    let report = list_results("Before the change", &contract, &results);
    if proven.is_ok() {
        let recorded_by = context.settings.step.clone();
        if let (Some(old), Some(step)) = (&record.before, &recorded_by)
            && old.recorded_by != recorded_by
            && old.code != tree
        {
            let reason = format!("The step {} put other tests on record.", inline(step));
            record.amendments.push(Amendment { reason, lines: Vec::new() });
        }
        let frozen = test_files(context, &contract, &tree)?;
        let (code, tests, amendments) = (tree.clone(), tree, record.amendments.len());
        record.before = Some(TestsBefore { recorded_by, code, tests, frozen, amendments, results });
        record.after = None;
    }
    context.save(FILE, &record)?;
    let verb = if contract.kind == ContractKind::Change { "fails" } else { "passes" };
    proven.map(|()| format!("{report}\nEvery test {verb} before the change, and is now frozen."))
}

/// Runs every criterion's command after the change, with the tests as they were frozen.
pub(crate) fn green(context: &Context) -> Result<String> {
    let mut record = ContractRecord::load(context)?;
    record.after = None;
    context.save(FILE, &record)?;
    let contract = record.accept_amendments(context)?;
    let tree = context.repo.present_tree()?;
    check_frozen_tests(context, &mut record, &contract, &tree)?;

    let results = run_criteria(context, &contract)?;
    let full_check = contract.full_check.as_ref().map(|it| run_test(context, it)).transpose()?;
    let tree = note_byproducts(&context.repo, &mut record, &tree)?;
    let mut faults = Faults::default();
    for (number, result) in (1..).zip(&results) {
        if result.outcome != TestOutcome::Passed {
            faults.add(format!("criterion {number} is not met: {}", result.details()));
        }
    }
    if let Some(result) = full_check.as_ref().filter(|it| it.outcome != TestOutcome::Passed) {
        faults.add(format!("the full check does not pass: {}", result.details()));
    }
    let results_before = record.before.iter().flat_map(|before| &before.results);
    for (number, (result, before)) in (1..).zip(results.iter().zip(results_before)) {
        if result.ended_early(before) {
            faults.add(format!(
                "criterion {number} was not tested: something ended the test runner with exit 0 \
                 before it counted a test: {}",
                result.details()
            ));
        }
    }
    let proven = faults.fail_if_any("The change is not proven");
    let report = list_results("After the change", &contract, &results);
    record.after = proven.is_ok().then_some(TestsAfter { tree, results, full_check });
    context.save(FILE, &record)?;
    proven.map(|()| format!("{report}\nEvery test passes after the change."))
}

/// Fails if a test changed without an amendment. Amended tests are run again on the earlier code.
fn check_frozen_tests(
    context: &Context,
    record: &mut ContractRecord,
    contract: &Contract,
    present: &TreeId,
) -> Result<()> {
    let Some(before) = &mut record.before else {
        let error = cannot_run("the tests were not run before the change");
        return Err(error.hint("Run: orca-flow check red"));
    };
    let mut edited = context.repo.git.changes(&before.tests, present)?;
    let is_test = |path: &str| before.frozen.contains(path) || any_covers(contract.tests(), path);
    edited.retain(|change| is_test(&change.path()) && !record.byproducts.contains(&change.path()));
    let new_amendments = &record.amendments[before.amendments..];
    let is_amended = |path: &str| new_amendments.iter().any(|it| it.reason.contains(path));
    let mut faults = Faults::default();
    for change in edited.iter().filter(|change| !is_amended(&change.path())) {
        let (change, undo) = (describe(change), how_to_undo(change, &before.tests));
        faults.add(format!(
            "the test {change} after its run before the change. {undo} If the test itself is \
             wrong, name the file and the reason under `## Amendments` in the contract."
        ));
    }
    faults.fail_if_any("A frozen test was changed")?;
    if new_amendments.is_empty() {
        return Ok(());
    }

    let files = test_files(context, contract, present)?;
    require_test_files(contract, &files, &mut faults);
    let mut tests: Vec<_> = contract.tests().cloned().collect();
    // A command may still run a file that an amendment has removed from the list of tests.
    tests.extend(edited.iter().filter_map(|change| Pattern::new(&change.path()).ok()));
    let mut results = Vec::new();
    for criterion in &contract.criteria {
        let known = before.results.iter().find(|known| known.command == criterion.command);
        results.push(match known {
            // Tests share helpers, so an edit of any test file makes every earlier result doubtful.
            Some(known) if edited.is_empty() => known.clone(),
            _ => run_on_old_code(context, &before.code, present, &tests, &criterion.command)?,
        });
    }
    check_results_before(contract, &results, &mut faults);
    faults.fail_if_any("The amended tests are no proof")?;
    (before.tests, before.amendments) = (present.clone(), record.amendments.len());
    before.results = results;
    before.frozen.extend(files);
    Ok(())
}

/// Records the files that the test commands have added to `tree`, and returns the present tree.
fn note_byproducts(repo: &Repo, record: &mut ContractRecord, tree: &TreeId) -> Result<TreeId> {
    let present = repo.present_tree()?;
    let changes = repo.git.changes(tree, &present)?.into_iter();
    record.byproducts.extend(changes.filter(|it| it.old.is_none()).map(|it| it.path()));
    Ok(present)
}

fn test_files(context: &Context, contract: &Contract, tree: &TreeId) -> Result<BTreeSet<String>> {
    let files = context.repo.git.files_in(tree)?.into_iter();
    Ok(files.filter(|file| any_covers(contract.tests(), file)).collect())
}

fn require_test_files(contract: &Contract, files: &BTreeSet<String>, faults: &mut Faults) {
    for criterion in &contract.criteria {
        for test in criterion.tests.iter().filter(|test| !files.iter().any(|it| test.covers(it))) {
            let (number, file) = (criterion.number, inline(&test.text));
            faults.add(format!("criterion {number} names {file}, which is missing or ignored"));
        }
    }
}

fn check_results_before(contract: &Contract, results: &[TestResult], faults: &mut Faults) {
    for (number, result) in (1..).zip(results) {
        let fault = match result.outcome {
            TestOutcome::Failed if contract.kind == ContractKind::Change => continue,
            TestOutcome::Passed if contract.kind == ContractKind::Refactoring => continue,
            TestOutcome::Passed => "has a test that passed before the change, so it shows nothing",
            TestOutcome::Failed => "has a characterization test that fails before the refactoring",
            _ => "was not tested",
        };
        faults.add(format!("criterion {number} {fault}: {}", result.details()));
    }
}

fn run_criteria(context: &Context, contract: &Contract) -> Result<Vec<TestResult>> {
    contract.criteria.iter().map(|criterion| run_test(context, &criterion.command)).collect()
}

fn list_results(title: &str, contract: &Contract, results: &[TestResult]) -> String {
    let items = contract.criteria.iter().zip(results).map(|(criterion, result)| {
        format!("C{}: {}\n{}", criterion.number, criterion.behaviour, result.details())
    });
    format!("# {title}\n\n{}", bullets(items))
}
