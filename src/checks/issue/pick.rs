//! Picking the next issue: rank the open ones, and pass over those that a commit already fixed.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{as_data, objective_of, pipeline, post_comment};
use crate::checks::context::read_document;
use crate::checks::gh::Gh;
use crate::checks::markdown::{self, Block, bullets, inline, words};
use crate::checks::repo::Repo;
use crate::checks::review::Citation;
use crate::checks::{Context, Result, Stop};
use crate::util::term;

/// How many suspects one agent looks at.
const BATCH: usize = 5;
const NOT_READY: &[&str] =
    &["blocked", "wontfix", "duplicate", "invalid", "question", "needs info", "on hold", "epic"];
/// Label words, the most urgent first.
const URGENCY: &[&[&str]] =
    &[&["p0", "critical", "urgent", "security"], &["p1", "high"], &["bug", "regression"]];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Open {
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

/// An issue, and the commits that may have fixed it, each as its id and subject.
struct Suspect<'a> {
    issue: &'a Open,
    commits: BTreeSet<String>,
}

/// The objective of the best open issue. Fixed ones are closed only with `close_fixed`.
pub fn next(context: &Context, agent: Option<&str>, close_fixed: bool) -> Result<String> {
    let gh = Gh(&context.repo.root);
    let fields = "number,title,body,labels,createdAt,assignees,milestone";
    let open =
        gh.json(&["issue", "list", "--state", "open", "--limit", "200", "--json", fields])?;
    let ranked = rank(open);
    let mut waiting = ranked.iter();
    loop {
        let (mut suspects, mut clear) = (Vec::new(), None);
        while clear.is_none() && suspects.len() < BATCH {
            let Some(issue) = waiting.next() else { break };
            match probe(&context.repo, issue)? {
                commits if commits.is_empty() => clear = Some(issue),
                commits => suspects.push(Suspect { issue, commits }),
            }
        }
        if let Some(issue) = screen(context, &suspects, agent, close_fixed)?.or(clear) {
            errln!("Picked #{}: {}", issue.number, term::one_line(&issue.title, 100));
            return objective_of(gh, issue.number);
        }
        if waiting.len() == 0 {
            return Err(Stop::Failed(
                "there is no open issue that is ready and not yet fixed".into(),
            ));
        }
    }
}

/// Ready issues: nobody's first, then what unblocks most, the most urgent, the planned, the oldest.
fn rank(mut open: Vec<Open>) -> Vec<Open> {
    let numbers: BTreeSet<u64> = open.iter().map(|issue| issue.number).collect();
    let mut unblocks = BTreeMap::<u64, usize>::new();
    open.retain(|issue| {
        let body = issue.body.to_lowercase();
        let named =
            ["blocked by #", "depends on #"].into_iter().flat_map(|key| body.split(key).skip(1));
        let blockers: Vec<u64> = named
            .filter_map(|rest| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok())
            .filter(|number| numbers.contains(number))
            .collect();
        blockers.iter().for_each(|number| *unblocks.entry(*number).or_default() += 1);
        blockers.is_empty() && !issue.has_label(NOT_READY)
    });
    open.sort_by_cached_key(|issue| {
        let urgency = URGENCY.iter().position(|names| issue.has_label(names));
        let low = usize::from(issue.has_label(&["p3", "low"]));
        (
            !issue.assignees.is_empty(),
            Reverse(unblocks.get(&issue.number).copied()),
            urgency.unwrap_or(URGENCY.len() + low),
            issue.milestone.is_none(),
            issue.created_at.clone(),
        )
    });
    open
}

impl Open {
    fn has_label(&self, names: &[&str]) -> bool {
        self.labels.iter().any(|label| {
            let label = format!(" {} ", words(&label.name));
            names.iter().any(|name| label.contains(&format!(" {name} ")))
        })
    }
}

/// Commits that mention the issue, or that touched a file it names after it was filed.
fn probe(repo: &Repo, issue: &Open) -> Result<BTreeSet<String>> {
    let log = ["--literal-pathspecs", "log", "HEAD", "--no-show-signature", "--format=%H %s"];
    let mention = format!("--grep=#{}([^0-9]|$)", issue.number);
    let mut found = repo.git.run(&[&log[..], &["-n", "20", "-E", &mention, "--"]].concat())?;
    let in_path = |c: char| c.is_alphanumeric() || "/._-".contains(c);
    let named =
        [&issue.title, &issue.body].into_iter().flat_map(|text| text.split(|c| !in_path(c)));
    let files =
        named.filter_map(|word| crate::checks::paths::relative(word.trim_end_matches('.')).ok());
    let files: BTreeSet<String> =
        files.filter(|path| path.contains(['.', '/']) && repo.root.join(path).is_file()).collect();
    if !files.is_empty() {
        let since = format!("--since={}", issue.created_at);
        let mut args = [&log[..], &["-n", "10", &since, "--"]].concat();
        args.extend(files.iter().take(20).map(String::as_str));
        found = found + "\n" + &repo.git.run(&args)?;
    }
    Ok(found.lines().filter(|line| !line.is_empty()).map(str::to_owned).collect())
}

/// The first suspect that an agent finds unfixed.
fn screen<'a>(
    context: &Context,
    suspects: &[Suspect<'a>],
    agent: Option<&str>,
    close_fixed: bool,
) -> Result<Option<&'a Open>> {
    if suspects.is_empty() {
        return Ok(None);
    }
    let mut objective = "Find out which of these issues are already fixed.\n".to_owned();
    for Suspect { issue, commits } in suspects {
        let data = format!("{}\n\n{}\n\nCommits:\n{}", issue.title, issue.body, bullets(commits));
        objective += &format!("\nIssue {}\n{}\n", issue.number, as_data(&data));
    }
    let text =
        read_document(&pipeline::run(context, ("issue-screen", "SCREEN.md"), &objective, agent)?)?;
    let blocks = markdown::sections(&text);
    for suspect in suspects {
        let number = suspect.issue.number;
        let is_about = |block: &&Block| {
            let title = words(block.title);
            title.trim_start_matches("issue ").split(' ').next() == Some(&number.to_string())
        };
        let answer = blocks.iter().find(is_about).ok_or_else(|| "there is no answer".to_owned());
        match answer.and_then(|block| evidence(&context.repo, suspect, block)) {
            Ok(None) => return Ok(Some(suspect.issue)),
            Ok(Some(evidence)) if close_fixed => {
                errln!("{}", post_comment(Gh(&context.repo.root), number, &evidence, true)?);
            }
            Ok(Some(evidence)) => errln!("Passed over #{number}, and left it open. {evidence}"),
            Err(why) => {
                errln!("Passed over #{number}: it is not clear whether it is fixed ({why}).")
            }
        }
    }
    Ok(None)
}

/// The checked evidence of a fix, or `None` if the agent says that there is no fix.
fn evidence(
    repo: &Repo,
    suspect: &Suspect,
    answer: &Block,
) -> std::result::Result<Option<String>, String> {
    let fixed =
        answer.choice("Fixed").and_then(|c| markdown::pick(&c, &[("yes", true), ("no", false)]));
    if !fixed.ok_or("`Fixed:` is neither yes nor no")? {
        return Ok(None);
    }
    let named = answer.code("Commit").unwrap_or_default();
    let commit = suspect.commits.iter().find(|line| named.len() >= 7 && line.starts_with(&named));
    let id = commit.and_then(|line| line.split(' ').next()).ok_or("its commit is not a suspect")?;
    let citation = Citation::read(answer, "File", "Quote")?;
    citation.check(repo, None)?;
    Ok(Some(format!("Already fixed by {id}: {citation} reads {}.", inline(&citation.quote))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_unblocks_comes_before_what_is_urgent_and_that_before_what_is_old() {
        let issue = |number: u64, label: &str, body: &str| Open {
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
            Open { assignees: vec![IgnoredAny], ..issue(1, "P0", "") },
        ]);
        assert_eq!(ranked.iter().map(|issue| issue.number).collect::<Vec<_>>(), [5, 4, 2, 7, 1]);
    }
}
