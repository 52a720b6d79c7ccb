//! Reads a contract, and reports all of its faults at once.

use super::{Contract, ContractKind, Criterion};
use crate::checks::markdown::{self, Block};
use crate::checks::paths::{self, Pattern};
use crate::checks::{Faults, Result};

const SETTINGS: &[&str] = &["Kind", "Size", "Full check"];
const CRITERION_FIELDS: &[&str] = &["Tests", "Test", "Run", "Full check"];
const MAX_CRITERIA: usize = 6;

impl Contract {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let blocks = markdown::sections(text);
        let faults = &mut Faults::default();
        let sections = |name| blocks.iter().filter(move |block| block.titled(name).is_some());
        let section = |name| sections(name).next();
        for name in ["Restatement", "In scope", "Integrations", "Acceptance criteria"] {
            if section(name).is_none() {
                faults.add(format!("there is no `## {name}` section"));
            } else if let Some(second) = sections(name).nth(1) {
                faults.add_at(second.line, format!("a second `## {name}`"));
            }
        }
        let kinds = [("change", ContractKind::Change), ("refactoring", ContractKind::Refactoring)];
        let with_kind = blocks.iter().find(|block| block.field("Kind").is_some());
        let kind = with_kind.map_or(Some(ContractKind::Change), |block| block.pick("Kind", &kinds));
        if kind.is_none() {
            faults.add("`Kind:` must be `change` or `refactoring`");
        }
        let size = blocks.iter().find_map(|block| block.choice("Size")).unwrap_or_default();
        let min_criteria = if size.starts_with("trivial") { 1 } else { 3 };
        // An agent that amends twice may add the heading twice, so every such section is read.
        let items = |name| sections(name).flat_map(list_items).collect::<Vec<_>>();
        let sentences = |name| items(name).iter().map(|item| item.sentence(&[])).collect();
        let full_check = blocks.iter().find_map(|block| block.code("Full check"));
        let contract = Self {
            kind: kind.unwrap_or(ContractKind::Change),
            restatement: section("Restatement").map(|it| it.body(SETTINGS)).unwrap_or_default(),
            in_scope: read_scope(&items("In scope"), faults),
            // An item here may be plain words, or start with a name that is not a path.
            out_of_scope: read_scope(&items("Out of scope"), &mut Faults::default()),
            test_support: read_scope(&items("Test support"), faults),
            mocked: section("Integrations").map_or(Vec::new(), |it| read_integrations(it, faults)),
            assumptions: sentences("Assumptions"),
            criteria: section("Acceptance criteria")
                .map_or(Vec::new(), |block| read_criteria(block, min_criteria, faults)),
            full_check: full_check.filter(|command| !paths::is_none(command)),
            amendments: sentences("Amendments"),
        };
        if let Some(block) = section("Restatement")
            && contract.restatement.is_empty()
        {
            faults.add_at(block.line, "the restatement is empty; say what will be built");
        }
        if let Some(block) = section("In scope").filter(|block| list_items(block).is_empty()) {
            faults.add_at(block.line, "nothing is in scope; list each file as \"- `path`: why\"");
        }
        faults.fail_if_any("The contract is not valid").map(|()| contract)
    }
}

/// Returns the items of a section's list, without an item that only says "none".
fn list_items<'a>(section: &Block<'a>) -> Vec<Block<'a>> {
    section.items(SETTINGS).into_iter().filter(|item| !paths::is_none(item.title)).collect()
}

fn read_scope(items: &[Block], faults: &mut Faults) -> Vec<Pattern> {
    let mut patterns = Vec::new();
    for item in items {
        let sentence = item.sentence(&[]);
        let (typed, _) = markdown::code_spans(&sentence);
        if typed.is_empty() {
            faults.add_at(item.line, "start with a path in backticks, as in \"- `src/a.rs`: why\"");
        }
        patterns.extend(read_patterns(&typed, item.line, faults));
    }
    patterns
}

fn read_patterns(typed: &[&str], line: usize, faults: &mut Faults) -> Vec<Pattern> {
    let patterns = typed.iter().map(|typed| Pattern::new(typed));
    patterns.filter_map(|pattern| pattern.map_err(|why| faults.add_at(line, why)).ok()).collect()
}

/// Checks the list of integrations, and returns those that are mocked.
pub(crate) fn read_integrations(section: &Block, faults: &mut Faults) -> Vec<String> {
    if section.items(SETTINGS).is_empty() && !paths::is_none(&section.body(SETTINGS)) {
        faults.add_at(section.line, "list each integration as real or MOCKED, or write \"none\"");
    }
    let mut mocked = Vec::new();
    for item in list_items(section) {
        let text = item.sentence(&[]);
        // The first word after the name decides, so "Mail: real, mocked only in tests" is real.
        let separators = text.match_indices([':', '–', '—', '-', '(']).take(16);
        let mut endings = separators.map(|(offset, _)| markdown::words(&text[offset..]));
        let state = endings.find(|rest| matches!(rest.split(' ').next(), Some("real" | "mocked")));
        match state.as_deref() {
            None => faults.add_at(item.line, "write \"Name: real\" or \"Name: MOCKED, because …\""),
            Some("mocked") => faults.add_at(item.line, "say why this integration is MOCKED"),
            Some(state) if state.starts_with("mocked") => mocked.push(text),
            Some(_) => {}
        }
    }
    mocked
}

fn read_criteria(section: &Block, min_count: usize, faults: &mut Faults) -> Vec<Criterion> {
    let items = section.items(CRITERION_FIELDS);
    if !(min_count..=MAX_CRITERIA).contains(&items.len()) {
        let rule = "a contract has 3 to 6, or from 1 with `Size: trivial`";
        faults.add_at(section.line, format!("{} criteria are listed; {rule}", items.len()));
    }
    let mut criteria: Vec<Criterion> = Vec::new();
    for (number, item) in (1..).zip(items.iter().take(MAX_CRITERIA + 1)) {
        let mut fault = |what: &str| faults.add_at(item.line, format!("criterion {number} {what}"));
        let command = item.code("Run").unwrap_or_default();
        if command.is_empty() {
            fault("has no \"Run: `command`\" line");
        } else if let Some(same) = criteria.iter().find(|other| other.command == command) {
            fault(&format!("runs the same command as criterion {}; give it its own", same.number));
        }
        let tests = item.field("Tests").or_else(|| item.field("Test")).unwrap_or_else(|| {
            fault("has no \"Tests: `file`\" line; write \"Tests: none\" if it needs no file");
            "none".into()
        });
        let tests = read_patterns(&paths::listed(&tests), item.line, faults);
        let behaviour = item.sentence(CRITERION_FIELDS);
        criteria.push(Criterion { number, behaviour, tests, command });
    }
    criteria
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::checks::markdown::tests::mangled;

    const SAMPLE: &str = "# Work contract\nSize: trivial\n## Restatement\nGreet by name.\n\
        ## In scope\n- `src/a.rs`, `src/b/`: the greeting\n## Out of scope\n- Spelling (Small)\n\
        ## Integrations\n- Mail: real, mocked only in tests\n- Bank: MOCKED, there is no account\n\
        ## Acceptance criteria\n1. It greets\n   Ada.\n   Tests: `t/a.sh`\n   Run: `sh t/a.sh`\n";

    #[test]
    fn a_contract_is_read_whole() {
        let contract = Contract::parse(&SAMPLE.replace('\n', "\r\n")).unwrap();
        assert_eq!(contract.in_scope[1].text, "src/b");
        assert_eq!(contract.mocked, ["Bank: MOCKED, there is no account"]);
        assert_eq!(contract.criteria[0].behaviour, "It greets Ada.");
        assert_eq!(contract.criteria[0].command, "sh t/a.sh");
    }

    #[test]
    fn amendments_under_a_repeated_heading_all_count() {
        let twice = format!("{SAMPLE}## Amendments\n- One\n## Amendments\n- Two\n");
        assert_eq!(Contract::parse(&twice).unwrap().amendments, ["One", "Two"]);
    }

    #[test]
    fn every_fault_is_named_at_once_with_its_line() {
        let broken = SAMPLE.replace("Size: trivial", "").replace(", there is no account", "");
        let broken = broken.replace("Run:", "Go:").replace("src/b/", "**");
        let error = Contract::parse(&broken).unwrap_err().to_string();
        for fault in ["6: `**` covers", "11: say why", "12: 1 criteria", "13: criterion 1 has no"] {
            assert!(error.contains(fault), "no {fault} in {error}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn whatever_is_accepted_has_a_scope_and_commands(text in mangled(SAMPLE)) {
            if let Ok(contract) = Contract::parse(&text) {
                prop_assert!(!contract.in_scope.is_empty() && !contract.criteria.is_empty());
                prop_assert!(contract.criteria.iter().all(|c| !c.command.is_empty()));
            }
        }
    }
}
