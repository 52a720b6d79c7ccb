//! Delivery: the work as a commit on a branch, pushed, with its report as a pull request.

use std::path::PathBuf;

use super::publish::{Remote, uncommitted};
use crate::checks::context::read_document;
use crate::checks::markdown::{bullets, inline_list};
use crate::checks::{Context, Result, Stop, contract, issue, report};
use crate::util::term;
use crate::workspace;

/// What the built-in pipelines write, by kind. The first of each kind that exists is used.
const REPORTS: [&[&str]; 2] = [
    &["REPORT.md", "CHANGES.md", "FIX_CHANGES.md", "CR_CHANGES.md"],
    &["VERIFICATION.md", "ACCEPTANCE.md", "TEST_REPORT.md", "CR_TEST_REPORT.md"],
];

#[derive(Debug, Default)]
pub struct Delivery {
    pub title: Option<String>,
    pub report: Option<PathBuf>,
    pub branch: Option<String>,
    /// The branch that the pull request asks to be merged into.
    pub into: Option<String>,
    pub draft: bool,
    /// Merging closes the issue that the objective came from.
    pub closes: bool,
}

pub fn deliver(context: &Context, asked: &Delivery) -> Result<String> {
    let repo = &context.repo;
    let remote = Remote::find(repo)?;
    let (mut paths, mut left_out) = uncommitted(repo, &context.base()?)?;
    if let Some(record) = contract::Record::find(context)? {
        let litter = record.litter()?;
        left_out.extend(paths.extract_if(.., |path| litter.contains(path)));
    }
    let mut notes = Vec::new();
    if !left_out.is_empty() {
        notes.push(format!("Left uncommitted: {}", inline_list(left_out.iter().take(20))));
    }
    let head = repo.commit_of("HEAD")?;
    let start = context.setting.base_commit.as_deref().unwrap_or(&head);
    let is_merged =
        || Result::Ok(remote.branches("--contains", &head)?.iter().any(|b| remote.protects(b)));
    if paths.is_empty() && (context.setting.base_commit.as_ref() == Some(&head) || is_merged()?) {
        return Ok(format!("{}There is nothing to deliver: no file was changed.", bullets(notes)));
    }

    let objective = context.objective()?.unwrap_or_default();
    let issue = issue::origin(&objective);
    let first_line = objective.lines().find(|line| !line.trim().is_empty());
    let title = match asked.title.as_deref().or(issue.map(|(_, title)| title)).or(first_line) {
        Some(title) => term::one_line(title.trim_start_matches(['#', ' ']), 72),
        None if paths.is_empty() => repo.git.run(&["log", "-1", "--format=%s"])?,
        None => return Err(Stop::Refused("say what the change is, with --title TEXT".into())),
    };
    let verb = if asked.closes { "Closes" } else { "Refs" };
    let link = issue.map(|(number, _)| format!("{verb} #{number}\n\n")).unwrap_or_default();
    let body = link.clone() + &best_report(context, asked)?.unwrap_or_else(|| title.clone());

    let current = repo.workspace.branch();
    let branch = asked.branch.clone().or(current.clone().filter(|name| !remote.protects(name)));
    let branch = branch.unwrap_or_else(|| workspace::run_name(&title, chrono::Local::now()));
    let mut began_on = remote.branches("--points-at", start)?;
    began_on.retain(|name| *name != branch);
    let into = asked.into.as_ref().or(began_on.iter().find(|name| Some(*name) == current.as_ref()));
    let into = into.or(began_on.first()).map(String::as_str);
    // Asked first, so that a missing login stops us before anything is changed.
    let open = remote.pull_request(&branch)?;
    remote.push(&branch, &paths, format!("{title}\n\n{link}").trim_end())?;
    notes.push(format!("Pushed {branch} to {} (files committed: {})", remote.name, paths.len()));
    let ending = match open {
        Some(url) => format!("The work is in the open pull request {url}"),
        None => {
            let url = remote.open_pull_request((&branch, into), (&title, &body), asked.draft)?;
            format!("Opened {url}")
        }
    };
    Ok(bullets(notes) + &ending)
}

/// A report on record is made afresh, so that it names what changed since it was last written.
fn best_report(context: &Context, asked: &Delivery) -> Result<Option<String>> {
    if let Some(file) = &asked.report {
        return read_document(file).map(Some);
    }
    if let Some(report) = report::on_record(context)? {
        return Ok(Some(report));
    }
    let read = |name: &&str| read_document(&context.artifacts.join(name)).ok();
    let parts: Vec<String> = REPORTS.iter().filter_map(|kind| kind.iter().find_map(read)).collect();
    Ok(Some(parts.join("\n\n---\n\n")).filter(|text| !text.is_empty()))
}
