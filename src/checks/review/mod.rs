//! Reviews whose findings can be checked: each quotes a real line, gets one ruling, and is closed.

mod citation;
mod docs;
mod replies;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub(super) use citation::Citation;
pub(crate) use docs::docs;
pub(crate) use replies::{closed, rulings, settled};

use super::context::read_document;
use super::contract::ContractRecord;
use super::markdown::{self, Block, bullets, inline, words};
use super::proof::{TestOutcome, TestResult, command_in, run_test};
use super::repo::describe;
use super::{Context, Faults, Result, cannot_run, failed};
use crate::git::{DiffStyle, Git, TreeId};

pub(super) const FILE: &str = "review.json";

/// The record of a review. No finding can be added to it later.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Review {
    /// The tree that the findings were checked against.
    pub tree: TreeId,
    pub findings: Vec<Finding>,
    /// The criteria whose test failed for a reason other than the missing behaviour.
    pub wrong_causes: Vec<String>,
    /// The tree on which no finding was left open.
    pub passed: Option<TreeId>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Finding {
    pub id: String,
    pub title: String,
    pub severity: Severity,
    pub citation: Citation,
    pub fix: String,
    /// The result of a command that fails because of this finding.
    pub reproduction: Option<TestResult>,
    /// The verifier's ruling, with its reason.
    pub ruling: Option<(Ruling, String)>,
    #[serde(rename = "closure")]
    pub resolution: Option<Resolution>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Severity {
    Blocker,
    Warning,
    Nit,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Ruling {
    Confirmed,
    Overstated,
    NotReproducible,
    Preference,
    NeedsContext,
    OutOfScope,
}

/// How a finding was closed: fixed with this evidence, or deferred for this reason.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Resolution {
    Fixed(String),
    Deferred(String),
}

impl Review {
    pub(crate) fn find(context: &Context) -> Result<Option<Self>> {
        context.load(FILE)
    }

    fn load(context: &Context) -> Result<Self> {
        let missing = cannot_run("no review is on record");
        Self::find(context)?.ok_or(missing.hint("Run: orca-flow check findings FILE"))
    }

    /// Removes the review from the record, because the work that it was about is over.
    pub(crate) fn forget(context: &Context) -> Result<()> {
        context.save(FILE, &None::<Self>)
    }

    /// Lists the findings that stand, the most severe first, with all that is needed to fix them.
    fn list_standing(&self) -> String {
        let mut standing: Vec<_> = self.findings.iter().filter(|found| found.stands()).collect();
        standing.sort_by_key(|finding| finding.severity);
        let list = bullets(standing.iter().map(|finding| finding.details()));
        format!("# Findings\n\n{list}\nFindings that stand: {}.", standing.len())
    }

    /// Returns the sections of a reply to the findings, by id. A new or repeated id is a fault.
    fn answers<'a>(&self, reply: &'a str, faults: &mut Faults) -> BTreeMap<String, Block<'a>> {
        let mut answers = BTreeMap::new();
        for block in markdown::sections(reply) {
            let Some((id, _)) = split_heading(&block) else { continue };
            let line = block.line;
            if id.starts_with('F') && self.findings.iter().all(|finding| finding.id != id) {
                faults.add_at(line, format!("{id} is not in the review, and none may be added"));
            } else if let Some(first) = answers.insert(id.clone(), block) {
                faults.add_at(first.line, format!("{id} is answered twice"));
            }
        }
        answers
    }
}

impl Finding {
    /// Returns whether the finding must be dealt with. A blocker stands even when it is in doubt.
    pub(crate) fn stands(&self) -> bool {
        match self.ruling {
            None | Some((Ruling::Confirmed | Ruling::Overstated, _)) => true,
            Some((Ruling::NeedsContext, _)) => self.severity == Severity::Blocker,
            Some((Ruling::NotReproducible | Ruling::Preference | Ruling::OutOfScope, _)) => false,
        }
    }

    fn details(&self) -> String {
        let quote = inline(&self.citation.quote);
        let mut text = format!("{self}\nQuote: {quote}\nFix: {}", self.fix);
        text.extend(self.ruling.iter().map(|(_, reason)| format!("\nVerifier: {reason}")));
        text.extend(self.reproduction.iter().map(|it| format!("\nReproduction: {}", it.details())));
        text
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let severity = format!("{:?}", self.severity).to_lowercase();
        write!(f, "{} ({severity}) at {}: {}", self.id, self.citation, self.title)
    }
}

impl Severity {
    fn read(block: &Block) -> Option<Self> {
        use Severity::{Blocker, Nit, Warning};
        let names = [("blocker", Blocker), ("warning", Warning), ("nit", Nit)];
        let priorities = [("p0", Blocker), ("p1", Blocker), ("p2", Warning), ("p3", Nit)];
        block.pick("Severity", &names).or_else(|| block.pick("Severity", &priorities))
    }
}

/// Writes the whole diff as an artifact for a reviewer, and returns the list of changed files.
pub(super) fn write_diff(context: &Context, base: &TreeId, present: &TreeId) -> Result<String> {
    let mut patch = Vec::new();
    Git::bookkeeping(&context.repo.root).diff(base, present, DiffStyle::Readable, &mut patch)?;
    let diff = context.write_artifact("CHANGE.diff", patch)?;
    let list = bullets(context.repo.git.changes(base, present)?.iter().map(describe));
    Ok(format!("# Changed files\n\n{list}\nThe diff is in {}.\n", diff.display()))
}

/// Returns the id that a heading starts with, such as `F2`, and the rest of the heading.
fn split_heading<'a>(block: &Block<'a>) -> Option<(String, &'a str)> {
    let title = block.title.trim_start_matches(['[', '`']);
    let id_length = title.find(|c: char| !c.is_alphanumeric()).unwrap_or(title.len());
    let (id, rest) = title.split_at(id_length);
    let number: u32 = id.strip_prefix(['F', 'f', 'C', 'c'])?.parse().ok()?;
    let rest = rest.trim_start_matches(|c: char| c.is_whitespace() || "]*:.-–—".contains(c));
    Some((format!("{}{number}", id[..1].to_uppercase()), rest))
}

/// Checks that the findings in `file` are about code that exists, and records them. With
/// `against_code`, a finding about a document must also quote the code that contradicts it.
pub(crate) fn findings(context: &Context, file: &Path, against_code: bool) -> Result<String> {
    const HEADING: &str = "The review does not hold";
    Review::forget(context)?;
    let text = read_document(file)?;
    let base = ContractRecord::find(context)?.map_or_else(|| context.base(), |it| Ok(it.base))?;
    let read_finding = |id: &str, title: &str, block: &Block| -> Result<Finding> {
        let citation = Citation::read(block, "File", "Quote")?;
        citation.check(&context.repo, Some(&base))?;
        let mut fix = block.field("Fix").ok_or(failed("it has no `Fix:` line"))?;
        if against_code {
            let code = Citation::read(block, "Code", "Code quote")?;
            code.check(&context.repo, None)?;
            fix = format!("{fix} (see {code})");
        }
        let no_severity = failed("`Severity:` must be blocker, warning or nit");
        let severity = Severity::read(block).ok_or(no_severity)?;
        let (reproduction, ruling, resolution) = (None, None, None);
        let (id, title) = (id.into(), title.into());
        Ok(Finding { id, title, severity, citation, fix, reproduction, ruling, resolution })
    };
    let (mut faults, mut ids, mut parsed) = (Faults::default(), BTreeSet::new(), Vec::new());
    for block in markdown::sections(&text) {
        match split_heading(&block).filter(|(id, _)| id.starts_with('F')) {
            Some((id, _)) if !ids.insert(id.clone()) => {
                faults.add_at(block.line, format!("there are two findings {id}"));
            }
            Some((id, title)) => match read_finding(&id, title, &block) {
                Ok(finding) => parsed.push((finding, command_in(&block))),
                Err(error) => faults.add_at(block.line, format!("{id}: {error}")),
            },
            None if block.field("Severity").is_some() => {
                faults.add_at(block.line, "a finding needs a heading such as `### F1: title`");
            }
            None => {}
        }
    }
    if ids.is_empty() && !text.lines().any(|line| words(line).starts_with("no findings")) {
        faults.add("it has no finding under a heading `### F1: title`, and no line `No findings.`");
    }
    faults.fail_if_any(HEADING)?;

    for (finding, command) in &mut parsed {
        let Some(command) = command else { continue };
        let result = run_test(context, command)?;
        if result.outcome != TestOutcome::Failed {
            let rule = "a reproduction must fail while the fault is there";
            faults.add(format!("{} is not reproduced ({rule}): {}", finding.id, result.details()));
        }
        finding.reproduction = Some(result);
    }
    faults.fail_if_any(HEADING)?;
    let findings = parsed.into_iter().map(|(finding, _)| finding).collect();
    let tree = context.repo.present_tree()?;
    let review = Review { tree, findings, wrong_causes: Vec::new(), passed: None };
    context.save(FILE, &review)?;
    Ok(review.list_standing())
}
