//! Commits the work on a branch, pushes it, and opens a pull request with the report.

use std::path::PathBuf;

use super::remote::{NewPullRequest, Remote, uncommitted};
use crate::checks::context::read_document;
use crate::checks::contract::{Contract, ContractRecord};
use crate::checks::markdown::{bullets, inline_list};
use crate::checks::{Context, Result, cannot_run, issue, report};
use crate::util::term;
use crate::workspace;

/// The two kinds of report that built-in pipelines write. Of each, the first that exists is used.
const REPORTS: [&[&str]; 2] = [
    &["REPORT.md", "CHANGES.md", "FIX_CHANGES.md", "CR_CHANGES.md"],
    &["VERIFICATION.md", "ACCEPTANCE.md", "TEST_REPORT.md", "CR_TEST_REPORT.md"],
];

pub(crate) struct DeliveryOptions {
    pub title: Option<String>,
    pub report: Option<PathBuf>,
    pub branch: Option<String>,
    /// The branch that the pull request asks to be merged into.
    pub into: Option<String>,
    pub draft: bool,
    /// Whether the merge closes the issue that the objective came from.
    pub closes: bool,
}

pub(crate) fn deliver(context: &mut Context, options: DeliveryOptions) -> Result<String> {
    // Work that has a title of its own is not taken to be the work of the last run.
    if options.title.is_none() {
        context.switch_to_last_run()?;
    }
    let (repo, remote) = (&context.repo, Remote::find(context)?);
    let (mut paths, mut left_out) = uncommitted(repo, &context.base()?)?;
    if let Some(record) = ContractRecord::find(context)? {
        // Files that the tests created outside the scope are not part of the work.
        let contract = Contract::parse(&record.text)?;
        let is_leftover = |path: &str| record.byproducts.contains(path) && !contract.allows(path);
        left_out.extend(paths.extract_if(.., |path| is_leftover(path)));
    }
    let mut notes = Vec::new();
    if !left_out.is_empty() {
        notes.push(format!("Left uncommitted: {}", inline_list(left_out.iter().take(20))));
    }
    let (head, base_commit) = (repo.commit_of("HEAD")?, context.settings.base_commit.as_ref());
    let is_protected = |branch: &String| remote.protects(branch);
    let is_merged = || remote.branches_containing(&head).map(|it| it.iter().any(is_protected));
    if paths.is_empty() && (base_commit == Some(&head) || is_merged()?) {
        return Ok(format!("{}There is nothing to deliver: no file was changed.", bullets(notes)));
    }

    let objective = context.objective()?;
    let issue = issue::source_of(&objective);
    let first_line = objective.lines().find(|line| !line.trim().is_empty());
    let title = match options.title.as_deref().or(issue.map(|(_, title)| title)).or(first_line) {
        Some(title) => term::one_line(title.trim_start_matches(['#', ' ']), 72),
        None if paths.is_empty() => repo.git.last_subject()?,
        None => return Err(cannot_run("say what the change is, with --title TEXT")),
    };
    let verb = if options.closes { "Closes" } else { "Refs" };
    let link = issue.map(|(number, _)| format!("{verb} #{number}\n\n")).unwrap_or_default();
    let body = link.clone() + &best_report(context, &options)?.unwrap_or_else(|| title.clone());

    let current = repo.workspace.branch();
    let branch = options.branch.or(current.clone().filter(|name| !remote.protects(name)));
    let branch = branch.unwrap_or_else(|| workspace::run_name(&title, chrono::Local::now()));
    let mut began_on = remote.branches_at(base_commit.unwrap_or(&head))?;
    began_on.retain(|name| *name != branch);
    let began_on = current.filter(|name| began_on.contains(name)).or(began_on.first().cloned());
    let into = options.into.or(began_on);
    // GitHub is asked first, so that a missing login is found before anything is changed.
    let open = remote.find_pull_request(&branch)?;
    remote.push_work(&branch, &paths, format!("{title}\n\n{link}").trim_end())?;
    notes.push(format!("Pushed {branch} to {} (files committed: {})", remote.name, paths.len()));
    if let Some(url) = open {
        return Ok(format!("{}The work is in the open pull request {url}", bullets(notes)));
    }
    let request = NewPullRequest { branch, into, title, body, draft: options.draft };
    Ok(format!("{}Opened {}", bullets(notes), remote.open_pull_request(&request)?))
}

/// Returns the text for the pull request. A report from the records is made again here, so that
/// it names the files that changed after the last report was written.
fn best_report(context: &Context, options: &DeliveryOptions) -> Result<Option<String>> {
    if let Some(file) = &options.report {
        return read_document(file).map(Some);
    }
    if let Some(report) = report::from_records(context)? {
        return Ok(Some(report));
    }
    let read = |name: &&str| read_document(&context.artifacts.join(name)).ok();
    let parts: Vec<String> = REPORTS.iter().filter_map(|kind| kind.iter().find_map(read)).collect();
    Ok(Some(parts.join("\n\n---\n\n")).filter(|text| !text.is_empty()))
}
