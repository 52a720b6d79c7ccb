//! Turns each regression into a proven fix on a branch, or into an issue. Nothing is merged.

use std::path::Path;

use serde::Deserialize;

use super::record::{ShipRecord, Stage};
use super::remote::{NewPullRequest, Remote, uncommitted};
use super::smoke::Regression;
use super::{Shipcheck, web};
use crate::checks::context::read_optional_document;
use crate::checks::markdown::{self, Block, bullets, inline, list_section, words};
use crate::checks::proof::prove_regression_test;
use crate::checks::tool::Gh;
use crate::checks::{Context, Faults, Result, cannot_run, failed};

/// A fix with its proof, or an issue with a hypothesis about the cause.
enum Remedy {
    Fix(String),
    Issue(String),
}

#[derive(Deserialize)]
struct EarlierIssue {
    title: String,
    state: String,
    url: String,
}

/// Does what `triage` says about each regression. Without a triage, fails with a list of them.
pub(super) fn run(check: &Shipcheck, record: &mut ShipRecord, triage: &Path) -> Result<String> {
    if !record.has_passed(Stage::Smoke) {
        return Err(cannot_run("no smoke test is on record").hint("Run: orca-flow ship smoke"));
    } else if record.regressions.is_empty() {
        return Ok("None.".into());
    }
    let remedies = read_remedies(check.context, record, triage)?;
    let site = check.smoke_checklist()?.url.as_ref().map(web::without_secrets);
    let found_on = format!("Found on {} at commit {}", site.unwrap_or_default(), record.commit);
    let mut fixes = String::new();
    for (regression, remedy) in record.regressions.iter_mut().zip(remedies) {
        let sightings = format!("{found_on}:\n\n{}", bullets(&regression.sightings));
        match remedy {
            _ if regression.filed.is_some() => {}
            Remedy::Fix(proof) => fixes += &format!("{sightings}\nProof: {proof}\n\n"),
            Remedy::Issue(hypothesis) => {
                let body = format!("{sightings}\nHypothesis (not verified): {hypothesis}\n");
                regression.filed = Some(file_issue(check.context.gh(), regression, body)?);
            }
        }
    }
    if !fixes.is_empty() {
        let url = push_fixes(check, record, fixes)?;
        for regression in &mut record.regressions {
            regression.filed.get_or_insert_with(|| url.clone());
        }
    }
    let filed = record.regressions.iter().flat_map(|regression| {
        regression.filed.iter().map(|url| format!("{}: {url}", inline(&regression.flow)))
    });
    Ok(filed.collect::<Vec<_>>().join(" and "))
}

/// Returns one remedy for each regression. Every fix is proven here, before anything is filed.
fn read_remedies(context: &Context, record: &ShipRecord, triage: &Path) -> Result<Vec<Remedy>> {
    let text = read_optional_document(triage)?;
    let blocks = markdown::sections(&text);
    let present = context.repo.present_tree()?;
    let prove = |block: &Block| prove_regression_test(context, &record.smoke_tree, &present, block);
    let action = |block: &Block| block.choice("Action").unwrap_or_default();
    let read_remedy = |block: &Block| match action(block).split(' ').next() {
        Some("fix") => prove(block).map(|proof| proof.map(Remedy::Fix)),
        Some("issue") => Ok(block.field("Hypothesis").map(Remedy::Issue)),
        _ => Ok(None),
    };
    let form = "`Action: fix` with `Tests:` and `Run:`, or `Action: issue` with `Hypothesis:`";
    let (mut faults, mut remedies) = (Faults::default(), Vec::new());
    for Regression { flow, .. } in &record.regressions {
        let is_about = |it: &&Block| words(it.titled("Flow").unwrap_or(it.title)) == words(flow);
        match blocks.iter().find(is_about).map_or(Ok(None), read_remedy) {
            Ok(Some(remedy)) => remedies.push(remedy),
            Ok(None) => faults.add(format!("{} needs {form}", inline(flow))),
            Err(error) if error.is_failure() => faults.add(format!("{}: {error}", inline(flow))),
            Err(error) => return Err(error),
        }
    }
    let Err(faults) = faults.fail_if_any("Regressions wait for triage") else {
        return Ok(remedies);
    };
    let seen = list_section("Seen", record.regressions.iter().flat_map(|it| &it.sightings));
    let before = record.baseline.as_deref().filter(|id| !record.is_about(id)).unwrap_or("unknown");
    Err(failed(format!("Served now: {}\nServed before: {before}\n{seen}\n{faults}", record.commit)))
}

/// Returns the URL of the open issue about this flow, or files an issue that links to closed ones.
fn file_issue(gh: Gh, regression: &Regression, mut body: String) -> Result<String> {
    let title = format!("Smoke test fails: {}", regression.flow);
    let (search, fields) = (format!("{} in:title", words(&title)), "title,state,url");
    let earlier: Vec<EarlierIssue> =
        gh.json(&["issue", "list", "--state", "all", "--search", &search, "--json", fields])?;
    for issue in earlier.into_iter().filter(|issue| words(&issue.title) == words(&title)) {
        if issue.state == "OPEN" {
            return Ok(issue.url);
        }
        body += &format!("\nSeen before in {}\n", issue.url);
    }
    gh.create_issue(&title, &body)
}

fn push_fixes(check: &Shipcheck, record: &ShipRecord, body: String) -> Result<String> {
    check.require_checked_out(&record.commit)?;
    let remote = Remote::find(check.context)?;
    let branch = format!("fix/smoke-{}", record.commit.short());
    let title = format!("Fix what the smoke test found in {}", record.commit.short());
    let open = remote.find_pull_request(&branch)?;
    let (paths, _) = uncommitted(&check.context.repo, &record.smoke_tree)?;
    remote.push_work(&branch, &paths, &title)?;
    let request = NewPullRequest { branch, into: record.branch.clone(), title, body, draft: false };
    open.map_or_else(|| remote.open_pull_request(&request), Ok)
}
