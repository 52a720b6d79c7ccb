//! Passes a prompt to an agent, so that the CLI reads all of it as plain text.

use std::path::Path;

use super::Result;
use super::draft::LaunchDraft;
use crate::platform;
use crate::util::term;

impl LaunchDraft<'_> {
    /// Escapes each `@file`, because the CLI would insert that file, and the text may come from an
    /// issue or a report. `is_mention` gets the text after each `@`, and the working folder.
    pub(crate) fn escape_mentions(&mut self, is_mention: fn(&str, &Path) -> bool) {
        let escaped = escape(&self.prompt, |after| is_mention(after, &self.request.cwd));
        if escaped != self.prompt {
            self.prompt = escaped + "\n\nAbove, a backslash before an at sign is only an escape.";
        }
    }

    /// Returns the prompt in a form that does not begin with a slash command or a shell escape.
    pub(crate) fn prompt_text(&self) -> String {
        let looks_like_command = self.prompt.trim_start().starts_with(['/', '!']);
        let heading = if looks_like_command { "Your task:\n\n" } else { "" };
        let marker = self.marker.as_ref().map(|marker| format!("\n\n{marker}"));
        format!("{heading}{}{}", self.prompt, marker.unwrap_or_default())
    }

    /// Adds the prompt: on stdin if headless, and otherwise as the value of `flag` or after `--`.
    pub(crate) fn add_prompt(&mut self, flag: &str) -> Result<()> {
        if self.request.is_headless() {
            self.launch.stdin = Some(self.prompt_text());
        } else if flag == "--" {
            self.push([flag, &self.prompt_argument()?]);
        } else {
            self.push([format!("{flag}={}", self.prompt_argument()?)]);
        }
        Ok(())
    }

    /// Returns whether the prompt can be an argument. A `.cmd` shim drops all after a line break.
    fn prompt_fits(&self) -> bool {
        let text = self.prompt_text();
        let extension = self.launch.program.extension().unwrap_or_default();
        let shim = ["cmd", "bat"].iter().any(|shim| extension.eq_ignore_ascii_case(shim));
        let would_be_cut = text.contains('\0') || (shim && text.contains(['\n', '\r']));
        text.len() <= platform::MAX_ARGUMENT && !would_be_cut
    }

    /// Returns the prompt as one argument. A prompt that does not fit is written to a file, and the
    /// argument holds the path of that file and the beginning of the prompt.
    fn prompt_argument(&self) -> Result<String> {
        if self.prompt_fits() {
            return Ok(self.prompt_text());
        }
        let path = self.scratch_file("readable/task.md", &self.prompt)?;
        let summary = term::one_line(&self.prompt, 200).replace('@', " ");
        Ok(format!(
            "Your task is in the file {path} - read all of it first, then do what it says. \
             It begins: {summary} {}",
            self.marker.as_deref().unwrap_or_default()
        ))
    }

    /// Returns the folder of files for the agent to read, if this turn has any.
    pub(crate) fn readable_folder(&self) -> Result<Option<String>> {
        if self.request.skills.is_empty() && (self.request.is_headless() || self.prompt_fits()) {
            return Ok(None);
        }
        let folder = self.request.scratch.join("readable");
        fs_err::create_dir_all(&folder)?;
        Ok(Some(super::draft::path_text(&folder)))
    }
}

/// Returns `text` with a backslash before each `@` that starts a mention.
fn escape(text: &str, is_mention: impl Fn(&str) -> bool) -> String {
    let mut pieces = text.split('@');
    let mut escaped = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        if !escaped.ends_with('\\') && is_mention(piece) {
            escaped.push('\\');
        }
        escaped.push('@');
        escaped.push_str(piece);
    }
    escaped
}

/// Returns whether the text after an `@` begins with the path of something on disk.
pub(super) fn names_a_file(after: &str, cwd: &Path) -> bool {
    let word = match after.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => after.split(char::is_whitespace).next(),
    };
    let word = word.unwrap_or_default();
    let bare = word.split(|c| "#,;:!?()[]{}'`".contains(c)).next().unwrap_or_default();
    let trimmed = |name: &'_ str| name.trim_end_matches(|c: char| !c.is_alphanumeric()).to_owned();
    let names = [word.to_owned(), trimmed(word), trimmed(bare)];
    word.starts_with('~') || names.iter().any(|name| !name.is_empty() && cwd.join(name).exists())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_mentions_of_real_files_are_escaped() {
        let cwd = Path::new(env!("CARGO_MANIFEST_DIR"));
        let is_file = |after: &str| names_a_file(after, cwd);
        assert_eq!(
            escape("See @Cargo.toml, @\"src\" and @~/.netrc or @Cargo.toml#L2.", is_file),
            "See \\@Cargo.toml, \\@\"src\" and \\@~/.netrc or \\@Cargo.toml#L2."
        );
        let harmless = "Mail me@example.com about @types/node, @ noon, \\@Cargo.toml @@";
        assert_eq!(escape(harmless, is_file), harmless);
    }
}
