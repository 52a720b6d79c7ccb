//! Reads the list items, checkboxes and code fences of Markdown as people and agents write it.

/// These bullets are not Markdown, but editors and agents write them. No space has to follow.
pub(crate) const TYPOGRAPHIC_BULLETS: [char; 13] =
    ['•', '◦', '▪', '▫', '‣', '⁃', '·', '●', '○', '■', '□', '–', '—'];

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Checkbox {
    /// `[ ]` or `[]`
    Todo,
    /// `[~]`
    Doing,
    /// `[x]`
    Done,
}

pub(crate) struct ListItem<'a> {
    /// The bullet, or the number with its punctuation.
    pub marker: &'a str,
    /// All that follows the marker, including a checkbox.
    pub content: &'a str,
}

/// Reads a line of a document that also holds prose. A line of prose may start with `(1)` or `-v`,
/// so such a marker counts only before a checkbox.
pub(crate) fn list_item(line: &str) -> Option<ListItem<'_>> {
    let (marker, rest) = split_marker(line.trim_start())?;
    let is_item = marker.starts_with(TYPOGRAPHIC_BULLETS)
        || checkbox(rest.trim_start()).is_some()
        || rest.starts_with(char::is_whitespace) && !marker.starts_with('(');
    if is_item { Some(ListItem { marker, content: rest.trim() }) } else { None }
}

/// Splits a bullet, `1.`, `1)` or `(1)` from the start of `text`.
pub(crate) fn split_marker(text: &str) -> Option<(&str, &str)> {
    let number = text.strip_prefix('(').unwrap_or(text);
    let after_digits = number.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = if after_digits.len() < number.len() {
        after_digits.strip_prefix(['.', ')'])?
    } else {
        text.strip_prefix(['-', '*', '+']).or(text.strip_prefix(TYPOGRAPHIC_BULLETS))?
    };
    Some(text.split_at(text.len() - rest.len()))
}

/// Splits a checkbox from the start of `text`. A link such as `[x](url)` is not a checkbox.
pub(crate) fn checkbox(text: &str) -> Option<(Checkbox, &str)> {
    let (mark, rest) = text.strip_prefix('[')?.split_once(']')?;
    let checkbox = match mark.trim() {
        _ if rest.starts_with('(') => return None,
        "" => Checkbox::Todo,
        "~" => Checkbox::Doing,
        "x" | "X" => Checkbox::Done,
        _ => return None,
    };
    Some((checkbox, rest))
}

/// Like [`checkbox`], for text that may be code: `[]string` and `[x]y` have no checkbox.
pub(crate) fn checkbox_word(text: &str) -> Option<(Checkbox, &str)> {
    checkbox(text).filter(|(_, rest)| rest.is_empty() || rest.starts_with(char::is_whitespace))
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum LineKind {
    Prose,
    Fence,
    Code,
}

/// Follows the code blocks of a document, one line at a time.
#[derive(Default)]
pub(crate) struct Fences {
    /// The backticks or tildes that opened the current code block.
    open: Option<String>,
}

impl Fences {
    pub(crate) fn read(&mut self, line: &str) -> LineKind {
        let (marks, rest) = leading_run(line.trim());
        match &self.open {
            Some(open) if marks.starts_with(open) && rest.is_empty() => self.open = None,
            Some(_) => return LineKind::Code,
            None if marks.len() >= 3 && marks.starts_with(['`', '~']) && !rest.contains('`') => {
                self.open = Some(marks.to_owned());
            }
            None => return LineKind::Prose,
        }
        LineKind::Fence
    }

    pub(crate) fn is_open(&self) -> bool {
        self.open.is_some()
    }
}

/// Splits `text` after the repeats of its first character.
pub(crate) fn leading_run(text: &str) -> (&str, &str) {
    let rest = text.chars().next().map_or(text, |first| text.trim_start_matches(first));
    text.split_at(text.len() - rest.len())
}
