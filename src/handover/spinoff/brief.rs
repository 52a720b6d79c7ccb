//! What the agent is told: a title, a prompt and a handoff file.

use std::path::{Path, PathBuf};

use crate::handover::{Result, at, stop};
use crate::platform;
use crate::util::{files, term};

const LARGEST_FILE: u64 = 4 << 20;

pub struct Brief {
    pub title: String,
    body: String,
    pub handoff: Option<Handoff>,
}

pub struct Handoff {
    pub source: PathBuf,
    /// Its place in the new worktree.
    pub path: String,
    pub text: String,
}

impl Brief {
    pub fn read(
        title: &str,
        prompt: Option<&str>,
        prompt_file: Option<&Path>,
        handoff: Option<&Path>,
    ) -> Result<Self> {
        let title = term::one_line(title, usize::MAX);
        if title.is_empty() || title.starts_with(['-', '/', '!']) {
            stop!("--title needs words, and no -, / or ! first: agents take those for commands");
        }
        let body = prompt_file.map(filled).transpose()?;
        let body = body.as_deref().or(prompt).unwrap_or_default();
        let body = term::plain(&body.replace("\r\n", "\n").replace('\r', "\n")).trim().to_owned();
        if title.len() + body.len() > platform::MAX_ARGUMENT {
            stop!(
                "the prompt is over the limit of {} bytes; give the text as --handoff FILE instead",
                platform::MAX_ARGUMENT
            );
        }
        Ok(Self { title, body, handoff: handoff.map(Handoff::read).transpose()? })
    }

    /// The title comes first, because Orca labels the agent with the start of its prompt.
    pub(super) fn prompt(&self, handoff_at: impl Fn(&Handoff) -> String) -> String {
        let direction = self.handoff.as_ref().map(|handoff| {
            format!("Read {} first: it is the handoff for this task.", handoff_at(handoff))
        });
        let parts = [&self.title, &self.body].into_iter().chain(&direction);
        parts.filter(|part| !part.is_empty()).cloned().collect::<Vec<_>>().join("\n\n")
    }
}

impl Handoff {
    fn read(file: &Path) -> Result<Self> {
        let (text, name) = (filled(file)?, file.file_name().unwrap_or_default().to_string_lossy());
        let source = std::path::absolute(file).map_err(at(file))?;
        Ok(Self { source, path: format!("docs/handoff/{}", term::one_line(&name, 255)), text })
    }
}

fn filled(file: &Path) -> Result<String> {
    let text = files::read_text_file(file, LARGEST_FILE).map_err(at(file))?;
    if text.trim().is_empty() {
        stop!("{} is empty; write the task into it, or leave it out", file.display());
    }
    Ok(text)
}
