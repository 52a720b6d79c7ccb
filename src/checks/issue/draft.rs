//! Drafts an issue with criteria that a run can be checked against, and files it.

use std::path::{Path, PathBuf};

use super::ask_agent;
use crate::checks::context::read_document;
use crate::checks::{Context, Faults, Result, contract, markdown};
use crate::platform;

/// Has an agent draft an issue from `idea`, and returns the draft.
pub(crate) fn draft(context: &Context, idea: &str, agent: Option<&str>) -> Result<String> {
    let file = write_draft(context, idea, agent)?;
    let text = read_document(&file)?;
    let draft = text.trim();
    let next = platform::command_line(["orca-flow", "issue", "create", &file.to_string_lossy()]);
    Ok(format!("{draft}\n\nNothing was filed. Edit the draft if need be, then run: {next}"))
}

pub(crate) fn draft_and_file(context: &Context, idea: &str, agent: Option<&str>) -> Result<String> {
    // This call finds a missing login before any money is spent on an agent.
    context.gh().run(&["issue", "list", "--limit", "1", "--json", "number"])?;
    create(context, &write_draft(context, idea, agent)?)
}

pub(crate) fn check_draft(file: &Path) -> Result<String> {
    read_draft(file).map(|_| "The draft is ready.".into())
}

pub(crate) fn create(context: &Context, file: &Path) -> Result<String> {
    let (title, body) = read_draft(file)?;
    Ok(format!("Filed {}", context.gh().create_issue(&title, body.trim())?))
}

fn write_draft(context: &Context, idea: &str, agent: Option<&str>) -> Result<PathBuf> {
    Ok(ask_agent(context, "issue-draft", idea, agent)?.join("ISSUE.md"))
}

/// Checks the draft in `file`, and returns its title and its body.
fn read_draft(file: &Path) -> Result<(String, String)> {
    let text = read_document(file)?;
    let blocks = markdown::sections(&text);
    let mut faults = Faults::default();
    let heading = blocks.iter().find(|block| block.level == 1 && !block.title.is_empty());
    if heading.is_none() {
        faults.add("it has no `# Title` line");
    }
    let find = |name| blocks.iter().find(|block| block.level > 1 && block.titled(name).is_some());
    match find("Integrations") {
        Some(section) => drop(contract::read_integrations(section, &mut faults)),
        None => faults.add("there is no `## Integrations` section"),
    }
    let criteria = find("Acceptance criteria").map_or(0, |section| section.items(&[]).len());
    if !(3..=6).contains(&criteria) {
        faults.add(format!("`## Acceptance criteria` lists {criteria}; an issue has 3 to 6"));
    }
    faults.fail_if_any("The draft is not ready")?;
    let (title, line) = heading.map_or(("", 0), |heading| (heading.title, heading.line));
    Ok((title.to_owned(), text.lines().skip(line).collect::<Vec<_>>().join("\n")))
}
