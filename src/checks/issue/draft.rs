//! Drafts an issue with criteria that a run can be checked against, and files it.

use std::path::Path;

use super::ask_agent;
use crate::checks::context::read_document;
use crate::checks::{Context, Faults, Result, contract, markdown};
use crate::platform;

/// Has an agent draft an issue from `idea`. The draft is filed only with `submit`.
pub(crate) fn draft(
    context: &Context,
    idea: &str,
    agent: Option<&str>,
    submit: bool,
) -> Result<String> {
    if submit {
        // This call finds a missing login before any money is spent on an agent.
        context.gh().run(&["issue", "list", "--limit", "1", "--json", "number"])?;
    }
    let file = ask_agent(context, "issue-draft", idea, agent)?.join("ISSUE.md");
    if submit {
        return create(context, &file, false);
    }
    let draft = read_document(&file)?.trim().to_owned();
    let next = platform::command_line(["orca-flow", "issue", "create", &file.to_string_lossy()]);
    Ok(format!("{draft}\n\nNothing was filed. Edit the draft if need be, then run: {next}"))
}

/// Checks the draft in `file`, and files it unless this is a dry run.
pub(crate) fn create(context: &Context, file: &Path, dry_run: bool) -> Result<String> {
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
    if dry_run {
        return Ok("The draft is ready.".into());
    }
    let (title, line) = heading.map_or(("", 0), |heading| (heading.title, heading.line));
    let body = text.lines().skip(line).collect::<Vec<_>>().join("\n");
    Ok(format!("Filed {}", context.gh().create_issue(title, body.trim())?))
}
