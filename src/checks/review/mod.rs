//! Reviews whose findings can be checked: each quotes a real line, gets one ruling, and is closed.

mod citation;
mod docs;
mod findings;
mod replies;

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

pub(super) use citation::Citation;
pub(crate) use docs::docs;
pub(crate) use findings::{Quotes, findings};
pub(crate) use replies::{closed, rulings, settled};

use super::markdown::{self, Block, bullets, inline};
use super::proof::TestResult;
use super::repo::describe;
use super::{Context, Faults, Result, cannot_run};
use crate::git::TreeId;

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
    let diff = context.write_artifact("CHANGE.diff", context.repo.patch(base, present)?)?;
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
