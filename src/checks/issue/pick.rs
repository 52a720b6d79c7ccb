//! Picks the next issue: ranks the open issues, and skips those that a commit has already fixed.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{ask_agent, mark_as_data, objective_of, post_comment};
use crate::checks::context::read_document;
use crate::checks::markdown::{self, Block, bullets, inline, words};
use crate::checks::repo::Repo;
use crate::checks::review::Citation;
use crate::checks::{Context, Result, failed, paths};
use crate::util::term;

const MAX_ISSUES_PER_AGENT: usize = 5;
const NOT_READY_LABELS: &[&str] =
    &["blocked", "wontfix", "duplicate", "invalid", "question", "needs info", "on hold", "epic"];
/// Groups of words in labels. The most urgent group is first.
const URGENT_LABELS: &[&[&str]] =
    &[&["p0", "critical", "urgent", "security"], &["p1", "high"], &["bug", "regression"]];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct OpenIssue {
    number: u64,
    title: String,
    body: String,
    labels: Vec<Label>,
    created_at: String,
    assignees: Vec<IgnoredAny>,
    milestone: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

/// The commits that may have fixed an issue, each as its id and subject.
type Commits = BTreeSet<String>;

/// Returns the objective of the best open issue. Fixed issues are closed only with `close_fixed`.
pub(crate) fn next(context: &Context, agent: Option<&str>, close_fixed: bool) -> Result<String> {
    let fields = "number,title,body,labels,createdAt,assignees,milestone";
    let list = ["issue", "list", "--state", "open", "--limit", "200", "--json", fields];
    let ranked = rank(context.gh().json(&list)?);
    let mut remaining = ranked.iter().peekable();
    while remaining.peek().is_some() {
        let (mut maybe_fixed, mut untouched) = (Vec::new(), None);
        while untouched.is_none() && maybe_fixed.len() < MAX_ISSUES_PER_AGENT {
            let Some(issue) = remaining.next() else { break };
            match related_commits(&context.repo, issue)? {
                commits if commits.is_empty() => untouched = Some(issue),
                commits => maybe_fixed.push((issue, commits)),
            }
        }
        let unfixed = first_unfixed(context, &maybe_fixed, agent, close_fixed)?;
        if let Some(issue) = unfixed.or(untouched) {
            errln!("Picked #{}: {}", issue.number, term::one_line(&issue.title, 100));
            return objective_of(context.gh(), issue.number);
        }
    }
    Err(failed("there is no open issue that is ready and not yet fixed"))
}

/// Returns the issues that are ready. Unassigned issues come first. Ties go to the issue that
/// blocks the most others, then to the most urgent, then to one with a milestone, then to the oldest.
fn rank(mut open: Vec<OpenIssue>) -> Vec<OpenIssue> {
    let numbers: BTreeSet<u64> = open.iter().map(|issue| issue.number).collect();
    let mut blocked_counts = BTreeMap::<u64, usize>::new();
    open.retain(|issue| {
        let body = issue.body.to_lowercase();
        let blockers: Vec<u64> = ["blocked by #", "depends on #"]
            .into_iter()
            .flat_map(|phrase| body.split(phrase).skip(1))
            .filter_map(|rest| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok())
            .filter(|number| numbers.contains(number))
            .collect();
        blockers.iter().for_each(|number| *blocked_counts.entry(*number).or_default() += 1);
        blockers.is_empty() && !issue.has_label(NOT_READY_LABELS)
    });
    open.sort_by_cached_key(|issue| {
        let urgency = URGENT_LABELS.iter().position(|names| issue.has_label(names));
        let low = usize::from(issue.has_label(&["p3", "low"]));
        (
            !issue.assignees.is_empty(),
            Reverse(blocked_counts.get(&issue.number).copied()),
            urgency.unwrap_or(URGENT_LABELS.len() + low),
            issue.milestone.is_none(),
            issue.created_at.clone(),
        )
    });
    open
}

impl OpenIssue {
    fn has_label(&self, names: &[&str]) -> bool {
        let mut labels = self.labels.iter().map(|label| format!(" {} ", words(&label.name)));
        labels.any(|label| names.iter().any(|name| label.contains(&format!(" {name} "))))
    }
}

/// Returns the commits that mention the issue, or that changed a file it names after it was filed.
fn related_commits(repo: &Repo, issue: &OpenIssue) -> Result<Commits> {
    let mut commits = repo.git.commits_matching(&format!("#{}([^0-9]|$)", issue.number))?;
    let text = format!("{} {}", issue.title, issue.body);
    let files: BTreeSet<String> = text
        .split(|c: char| !c.is_alphanumeric() && !"/._-".contains(c))
        .filter_map(|word| paths::relative(word.trim_end_matches('.')).ok())
        .filter(|path| path.contains(['.', '/']) && repo.root.join(path).is_file())
        .collect();
    if !files.is_empty() {
        let files: Vec<&str> = files.iter().take(20).map(String::as_str).collect();
        commits.extend(repo.git.commits_changing(&files, &issue.created_at)?);
    }
    Ok(commits.into_iter().collect())
}

/// Asks an agent which of the issues are fixed, and returns the first issue that is not.
fn first_unfixed<'a>(
    context: &Context,
    issues: &[(&'a OpenIssue, Commits)],
    agent: Option<&str>,
    close_fixed: bool,
) -> Result<Option<&'a OpenIssue>> {
    if issues.is_empty() {
        return Ok(None);
    }
    let mut objective = "Find out which of these issues are already fixed.\n".to_owned();
    for (issue, commits) in issues {
        let data = format!("{}\n\n{}\n\nCommits:\n{}", issue.title, issue.body, bullets(commits));
        objective += &format!("\nIssue {}\n{}\n", issue.number, mark_as_data(&data));
    }
    let artifacts = ask_agent(context, "issue-screen", &objective, agent)?;
    let text = read_document(&artifacts.join("SCREEN.md"))?;
    let blocks = markdown::sections(&text);
    for (issue, commits) in issues {
        let number = issue.number;
        let answer = blocks.iter().find(|block| {
            let title = words(block.title);
            title.trim_start_matches("issue ").split(' ').next() == Some(&number.to_string())
        });
        let answer = answer.ok_or(failed("there is no answer"));
        match answer.and_then(|answer| read_evidence(&context.repo, commits, answer)) {
            Ok(None) => return Ok(Some(issue)),
            Ok(Some(evidence)) if close_fixed => {
                errln!("{}", post_comment(context, number, &evidence, true)?);
            }
            Ok(Some(evidence)) => errln!("Passed over #{number}, and left it open. {evidence}"),
            Err(e) => errln!("Passed over #{number}: it is not clear whether it is fixed ({e})."),
        }
    }
    Ok(None)
}

/// Checks and returns the agent's evidence, or returns `None` if the agent found no fix.
fn read_evidence(repo: &Repo, commits: &Commits, answer: &Block) -> Result<Option<String>> {
    let is_fixed = answer.pick("Fixed", &[("yes", true), ("no", false)]);
    if !is_fixed.ok_or(failed("`Fixed:` is neither yes nor no"))? {
        return Ok(None);
    }
    let named = answer.code("Commit").unwrap_or_default();
    let commit = commits.iter().find(|line| named.len() >= 7 && line.starts_with(&named));
    let commit = commit.ok_or(failed("its commit is not a suspect"))?;
    let id = commit.split(' ').next().unwrap_or(commit);
    let citation = Citation::read(answer, "File", "Quote")?;
    citation.check(repo, None)?;
    Ok(Some(format!("Already fixed by {id}: {citation} reads {}.", inline(&citation.quote))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn issues_are_ranked_by_what_they_block_then_by_urgency_then_by_age() {
        let issue = |number: u64, label: &str, body: &str| OpenIssue {
            number,
            title: String::new(),
            body: body.into(),
            labels: vec![Label { name: label.into() }],
            created_at: format!("2025-01-0{number}"),
            assignees: Vec::new(),
            milestone: None,
        };
        let ranked = rank(vec![
            issue(7, "", "Blocked by #99"),
            issue(6, "P0", "Depends on #5."),
            issue(5, "", ""),
            issue(4, "priority: high", ""),
            issue(3, "needs-info", ""),
            issue(2, "highlight", ""),
            OpenIssue { assignees: vec![IgnoredAny], ..issue(1, "P0", "") },
        ]);
        assert_eq!(ranked.iter().map(|issue| issue.number).collect::<Vec<_>>(), [5, 4, 2, 7, 1]);
    }
}
