//! Runs the present tests on an earlier version of the code, without touching the checkout.

use std::collections::BTreeSet;
use std::path::Path;

use super::{PACKAGE_FOLDERS, TestOutcome, TestResult, command_in, run_test_in};
use crate::checks::markdown::{Block, inline};
use crate::checks::paths::{self, Pattern, any_covers};
use crate::checks::repo::Repo;
use crate::checks::{Context, Result, failed};
use crate::git::TreeId;
use crate::platform;
use crate::util::error::OkOrLog;

/// Runs `command` on a copy of `old` in which the files of `tests` are as they are in `present`.
///
/// A copy lacks ignored files, so a failure there may mean nothing. The command must therefore
/// first pass on a copy of `present`.
pub(crate) fn run_on_old_code(
    context: &Context,
    old: &TreeId,
    present: &TreeId,
    tests: &[Pattern],
    command: &str,
) -> Result<TestResult> {
    let repo = &context.repo;
    let run_on_copy = |tree: &TreeId, newer_files: &[String], packages: &[String]| {
        // The copy is inside the checkout, so that tools which search upwards find its packages.
        let parent = context.artifacts_folder()?;
        let copy = tempfile::Builder::new().prefix("replay-").tempdir_in(parent)?;
        repo.git.export(tree, present, newer_files, copy.path())?;
        for folder in packages {
            // The parent folder may not be in this tree. A test that needs the link will say so.
            platform::link(&repo.root.join(folder), &copy.path().join(folder)).ok_or_log();
        }
        run_test_in(context, copy.path(), command)
    };
    let (mut on_present, mut packages) = (run_on_copy(present, &[], &[])?, Vec::new());
    // Packages are linked only if needed, since a command that installs would write through links.
    if on_present.outcome != TestOutcome::Passed {
        packages = package_folders(repo, present)?;
        if !packages.is_empty() {
            on_present = run_on_copy(present, &[], &packages)?;
        }
    }
    if on_present.outcome != TestOutcome::Passed {
        let details = on_present.details();
        return Err(failed(format!(
            "the test does not pass on a clean copy of the present code, so it cannot be tried on \
             the earlier code: {details}"
        )));
    }
    let mut changed_tests = repo.changed_paths(old, present)?;
    changed_tests.retain(|path| any_covers(tests, path));
    run_on_copy(old, &changed_tests, &packages)
}

/// Checks that the test that `block` names with `Run:` and `Tests:` fails on the old code and passes
/// on the present code. Returns the evidence, or `None` if `block` names no test.
pub(crate) fn prove_regression_test(
    context: &Context,
    old: &TreeId,
    present: &TreeId,
    block: &Block,
) -> Result<Option<String>> {
    let Some(command) = command_in(block) else { return Ok(None) };
    let no_tests = failed("`Run:` needs a `Tests:` line with the files");
    let tests = paths::patterns(&block.field("Tests").ok_or(no_tests)?)?;
    let before = run_on_old_code(context, old, present, &tests, &command)?;
    if before.outcome != TestOutcome::Failed {
        let details = before.details();
        return Err(failed(format!("its test does not fail without the fix: {details}")));
    }
    Ok(Some(format!("{} {before} without the fix, and passes with it", inline(&command))))
}

/// Returns the checkout's ignored folders of packages. Build output is left out: a copy of older
/// code would write to it, and the checkout would then use that output as its own.
fn package_folders(repo: &Repo, present: &TreeId) -> Result<Vec<String>> {
    // A folder that ignores its own entries, as a Python environment does, is listed by them.
    let ignored = repo.git.paths_matching_ignore_rules()?;
    let parents = ignored.iter().flat_map(|path| Path::new(path).ancestors());
    let names = PACKAGE_FOLDERS.concat();
    let named = parents.filter(|folder| names.iter().any(|name| folder.ends_with(name)));
    let mut folders = Vec::new();
    for folder in named.filter_map(Path::to_str).collect::<BTreeSet<_>>() {
        if !repo.git.has_path(present.as_str(), folder)? {
            folders.push(folder.to_owned());
        }
    }
    Ok(folders)
}
