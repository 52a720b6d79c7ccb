//! Checks that the findings of a review are about code that exists, and records them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::{Citation, FILE, Finding, Review, Severity, split_heading};
use crate::checks::context::read_document;
use crate::checks::contract::ContractRecord;
use crate::checks::markdown::{self, Block, words};
use crate::checks::proof::{TestOutcome, command_in, run_test};
use crate::checks::{Context, Faults, Result, failed};

const HEADING: &str = "The review does not hold";

/// What each finding must quote.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Quotes {
    FaultyLine,
    /// The faulty line of a document, and the code that contradicts that line.
    FaultyLineAndCode,
}

pub(crate) fn findings(context: &Context, file: Option<PathBuf>, quotes: Quotes) -> Result<String> {
    Review::forget(context)?;
    let text = read_document(&context.document(file, "REVIEW.md"))?;
    let base = ContractRecord::find(context)?.map_or_else(|| context.base(), |it| Ok(it.base))?;
    let read_finding = |id: &str, title: &str, block: &Block| -> Result<Finding> {
        let citation = Citation::read(block, "File", "Quote")?;
        citation.check(&context.repo, Some(&base))?;
        let mut fix = block.field("Fix").ok_or(failed("it has no `Fix:` line"))?;
        if quotes == Quotes::FaultyLineAndCode {
            let code = Citation::read(block, "Code", "Code quote")?;
            code.check(&context.repo, None)?;
            fix = format!("{fix} (see {code})");
        }
        let no_severity = failed("`Severity:` must be blocker, warning or nit");
        let severity = Severity::read(block).ok_or(no_severity)?;
        Ok(Finding {
            id: id.into(),
            title: title.into(),
            severity,
            citation,
            fix,
            reproduction: None,
            ruling: None,
            resolution: None,
        })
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
