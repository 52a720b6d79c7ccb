//! What the agent is told: a title, a prompt and a handoff file.

use std::path::{Path, PathBuf};

use crate::handover::{Result, fail, fail_with_hint};
use crate::platform::MAX_ARGUMENT;
use crate::util::{files, term};

const MAX_FILE_BYTES: u64 = 4 << 20;

pub(crate) struct Brief {
    pub title: String,
    body: String,
    pub handoff: Option<Handoff>,
}

pub(crate) struct Handoff {
    pub source: PathBuf,
    /// The path of the file in the new worktree.
    pub path: String,
    pub text: String,
}

impl Brief {
    pub(crate) fn read(
        title: &str,
        prompt: Option<&str>,
        prompt_file: Option<&Path>,
        handoff: Option<&Path>,
    ) -> Result<Self> {
        let title = term::one_line(title, usize::MAX);
        if title.is_empty() || title.starts_with(['-', '/', '!']) {
            let rule = "--title needs words, and no -, / or ! first";
            return fail(format!("{rule}: agents take those for commands"));
        }
        let body = prompt_file.map(read_non_empty).transpose()?;
        let body = body.as_deref().or(prompt).unwrap_or_default();
        let body = term::plain(&body.replace("\r\n", "\n").replace('\r', "\n")).trim().to_owned();
        if title.len() + body.len() > MAX_ARGUMENT {
            let problem = format!("the prompt is over the limit of {MAX_ARGUMENT} bytes");
            return fail_with_hint(problem, "give the text as --handoff FILE instead");
        }
        Ok(Self { title, body, handoff: handoff.map(Handoff::read).transpose()? })
    }

    /// Returns the prompt. The title is first, because Orca labels an agent with the prompt's start.
    pub(super) fn prompt(&self, path_of: impl Fn(&Handoff) -> String) -> String {
        let mut parts = vec![self.title.clone(), self.body.clone()];
        if let Some(path) = self.handoff.as_ref().map(path_of) {
            parts.push(format!("Read {path} first: it is the handoff for this task."));
        }
        parts.retain(|part| !part.is_empty());
        parts.join("\n\n")
    }
}

impl Handoff {
    fn read(file: &Path) -> Result<Self> {
        let name = term::one_line(&file.file_name().unwrap_or_default().to_string_lossy(), 255);
        let text = read_non_empty(file)?;
        Ok(Self { source: std::path::absolute(file)?, path: format!("docs/handoff/{name}"), text })
    }
}

fn read_non_empty(file: &Path) -> Result<String> {
    let text = files::read_text_file(file, MAX_FILE_BYTES)?;
    if text.trim().is_empty() {
        let problem = format!("{} is empty", file.display());
        return fail_with_hint(problem, "write the task into it, or leave it out");
    }
    Ok(text)
}
