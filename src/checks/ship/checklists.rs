//! Checks the repository's two checklists. A missing checklist is taken from a draft, and an
//! existing checklist is never overwritten.

use std::io::Write;
use std::path::PathBuf;

use fs_err::{self as fs, File};

use super::record::Stage;
use super::{Shipcheck, live, secrets, smoke_checklist};
use crate::checks::context::read_document;
use crate::checks::markdown::{self, inline_list};
use crate::checks::{Result, failed};

type Validate = fn(&str) -> Result<()>;

/// Each file, its heading in a draft, and the function that validates it.
const FILES: [(&str, &str, Validate); 2] = [
    (secrets::FILE, "Required secrets", |text| secrets::parse(text).map(drop)),
    (smoke_checklist::FILE, "Smoke checklist", |text| smoke_checklist::parse(text).map(drop)),
];

/// Checks both files, and records which commit is served before the deployment.
pub(crate) fn checklists(check: &Shipcheck, draft: Option<PathBuf>) -> Result<String> {
    let (root, draft) = (&check.context.repo.root, check.context.document(draft, "DRAFT.md"));
    check.run_stage(Stage::Checklists, |record| {
        let (existing, missing): (Vec<_>, Vec<_>) =
            FILES.into_iter().partition(|(file, ..)| root.join(file).symlink_metadata().is_ok());
        for (file, _, validate) in existing {
            check.read_checklist(file, validate)?;
        }
        let names = inline_list(missing.iter().map(|(file, ..)| file));
        if !missing.is_empty() && !draft.exists() {
            return Err(failed(format!("to be drafted, as they are missing: {names}")));
        }
        for (file, heading, validate) in &missing {
            let text = part_of(&read_document(&draft)?, heading).ok_or_else(|| {
                failed(format!("the draft has no `# {heading}` part for the missing {file}"))
            })?;
            // If the repository does not contain the URL, only the user can supply it.
            validate(&text.replace("URL: unknown", "URL: https://unknown.invalid"))?;
            fs::create_dir_all(root.join(".claude"))?;
            File::create_new(root.join(file))?.write_all(text.as_bytes())?;
        }
        let checklist = check.smoke_checklist()?;
        // The baseline only helps with triage. A later stage reports why it could not be read.
        record.baseline = record.baseline.take().or_else(|| live::served_commit(check, &checklist));
        if missing.is_empty() {
            return Ok("Both checklists are in order.".into());
        }
        Ok(format!("Drafted by an agent; read them, then commit them: {names}"))
    })
}

/// Returns the text from a top-level heading to the next top-level heading.
fn part_of(draft: &str, heading: &str) -> Option<String> {
    let top_level = markdown::sections(draft).into_iter().filter(|block| block.level == 1);
    let mut parts = top_level.skip_while(|block| block.titled(heading).is_none());
    let (first, end) = (parts.next()?.line, parts.next().map_or(usize::MAX, |next| next.line));
    let lines: Vec<&str> = draft.lines().take(end - 1).skip(first - 1).collect();
    Some(format!("{}\n", lines.join("\n").trim_end()))
}
