//! Reads and writes the Markdown of contracts, reviews and checklists: headings, list items and
//! `Name: value` fields. Values are not changed, because they are paths, commands and quotes.

use std::fmt::Display;

use crate::util;
use crate::util::markdown::{self, Fences, LineKind, leading_run};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Line<'a> {
    pub number: usize,
    pub text: &'a str,
    kind: LineKind,
}

impl<'a> Line<'a> {
    fn field(&self, name: &str) -> Option<&'a str> {
        if self.kind == LineKind::Prose { field_value(self.text, name) } else { None }
    }
}

/// A heading or a list item, with the lines under it.
#[derive(Debug, Default)]
pub(crate) struct Block<'a> {
    pub line: usize,
    /// The title without its `#` marks or its bullet.
    pub title: &'a str,
    /// The heading's level. It is 0 for a list item and for the text before the first heading.
    pub level: usize,
    pub lines: Vec<Line<'a>>,
}

/// Returns the text before the first heading, and then a block for each heading.
pub(crate) fn sections(text: &str) -> Vec<Block<'_>> {
    let (mut blocks, mut block) = (Vec::new(), Block { line: 1, ..Block::default() });
    let mut fences = Fences::default();
    for (number, text) in (1..).zip(text.lines()) {
        let kind = fences.read(text);
        let (marks, rest) = leading_run(text.trim());
        let is_heading = marks.starts_with('#') && rest.starts_with(char::is_whitespace);
        if kind == LineKind::Prose && is_heading {
            let title = rest.trim_matches(|c: char| c.is_whitespace() || "*:".contains(c));
            let next = Block { line: number, title, level: marks.len(), lines: Vec::new() };
            blocks.push(std::mem::replace(&mut block, next));
        } else {
            block.lines.push(Line { number, text, kind });
        }
    }
    blocks.push(block);
    blocks
}

impl<'a> Block<'a> {
    /// Returns what follows `name` in the title, if the title starts with `name`.
    pub(crate) fn titled(&self, name: &str) -> Option<&'a str> {
        let rest = strip_name(strip_bullet(self.title).unwrap_or(self.title), name)?;
        let is_whole_word = !rest.starts_with(char::is_alphanumeric);
        is_whole_word.then_some(rest.trim_start_matches([':', '*']).trim())
    }

    /// Returns the value of the first `name:` line, or the code block below if the value is empty.
    pub(crate) fn field(&self, name: &str) -> Option<String> {
        let mut lines = self.lines.iter();
        let value = lines.find_map(|line| line.field(name))?;
        if !value.is_empty() {
            return Some(value.to_owned());
        }
        let mut below = lines.skip_while(|line| line.text.trim().is_empty());
        let fence = below.next().filter(|line| line.kind == LineKind::Fence)?;
        let indent = &fence.text[..fence.text.len() - fence.text.trim_start().len()];
        let code = below.take_while(|line| line.kind == LineKind::Code);
        let code: Vec<_> = code.map(|l| l.text.strip_prefix(indent).unwrap_or(l.text)).collect();
        Some(code.join("\n")).filter(|code| !code.trim().is_empty())
    }

    /// Counts the `name:` lines.
    pub(crate) fn count(&self, name: &str) -> usize {
        self.lines.iter().filter_map(|line| line.field(name)).count()
    }

    /// Returns the code span at the start of a field's value, or else the whole value.
    pub(crate) fn code(&self, name: &str) -> Option<String> {
        let value = self.field(name)?;
        Some(code_span(&value).map_or(value.as_str(), |(code, _)| code).to_owned())
    }

    /// Returns a field's value as lower-case words.
    pub(crate) fn choice(&self, name: &str) -> Option<String> {
        self.field(name).map(|value| words(&value))
    }

    /// Returns the meaning of the first of `answers` that a field's value starts with.
    pub(crate) fn pick<T: Copy>(&self, name: &str, answers: &[(&str, T)]) -> Option<T> {
        let choice = self.choice(name)? + " ";
        let found = answers.iter().find(|(answer, _)| choice.starts_with(&format!("{answer} ")));
        found.map(|(_, meaning)| *meaning)
    }

    /// Returns the outermost list items. An item that is one of `fields` belongs to the item above.
    pub(crate) fn items(&self, fields: &[&str]) -> Vec<Block<'a>> {
        let mut items: Vec<Block> = Vec::new();
        let mut depth = usize::MAX;
        for line in &self.lines {
            let indent = line.text.chars().take_while(|c| c.is_whitespace()).count();
            let outermost = line.kind == LineKind::Prose && indent <= depth.saturating_add(1);
            match strip_bullet(line.text) {
                Some(title) if outermost && !is_field(line.text, fields) => {
                    depth = indent;
                    items.push(Block { line: line.number, title, ..Block::default() });
                }
                _ => items.last_mut().into_iter().for_each(|item| item.lines.push(*line)),
            }
        }
        items
    }

    /// Joins the lines under the title, up to the first of `fields`.
    pub(crate) fn body(&self, fields: &[&str]) -> String {
        squeeze(self.lines.iter().map(|line| line.text).take_while(|text| !is_field(text, fields)))
    }

    /// Returns a list item's whole sentence, including its wrapped lines.
    pub(crate) fn sentence(&self, fields: &[&str]) -> String {
        squeeze([self.title, &self.body(fields)])
    }
}

/// Returns the text of a list item, without its marker and checkbox.
fn strip_bullet(line: &str) -> Option<&str> {
    let content = markdown::list_item(line)?.content;
    // A wrapped line of prose may begin with a dash, as in "—and then".
    if line
        .trim_start()
        .strip_prefix(['–', '—'])
        .is_some_and(|rest| rest.starts_with(char::is_alphanumeric))
    {
        return None;
    }
    Some(markdown::checkbox_word(content).map_or(content, |(_, text)| text.trim_start()))
}

/// Returns what follows the words of `name`, ignoring case and spacing.
fn strip_name<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    name.split(' ').try_fold(text, |text, word| {
        let (head, rest) = text.trim_start().split_at_checked(word.len())?;
        head.eq_ignore_ascii_case(word).then_some(rest)
    })
}

fn is_field(line: &str, names: &[&str]) -> bool {
    names.iter().any(|name| field_value(line, name).is_some())
}

fn field_value<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    let line = strip_bullet(line).unwrap_or(line.trim());
    let (bold, line) = line.strip_prefix("**").map_or(("", line), |line| ("**", line));
    let rest = strip_name(line, name)?.trim_start();
    let value = match rest.strip_prefix(bold) {
        Some(rest) => rest.strip_prefix(':')?,
        None => {
            let value = rest.strip_prefix(':')?;
            value.strip_prefix(bold).or(value.strip_suffix(bold))?
        }
    };
    Some(value.trim())
}

/// Returns the code span at the start of `text`, and the text after the span.
pub(crate) fn code_span(text: &str) -> Option<(&str, &str)> {
    let (ticks, rest) = leading_run(text.trim_start());
    if !ticks.starts_with('`') {
        return None;
    }
    let (code, after) = rest.split_once(ticks)?;
    Some((code.trim(), after))
}

/// Returns the code spans at the start of a text such as "`a`, `b` and `c`: why", and the rest.
pub(crate) fn code_spans(text: &str) -> (Vec<&str>, &str) {
    let (mut spans, mut rest, mut next) = (Vec::new(), text, text.trim_start_matches('*'));
    while let Some((code, after)) = code_span(next) {
        spans.push(code);
        rest = after;
        next = after.trim_start_matches([',', ' ', '*']).trim_start_matches("and ");
    }
    (spans, rest.trim_start_matches(|c: char| c.is_whitespace() || "*:-–—".contains(c)))
}

/// Joins the parts into one line with single spaces.
pub(crate) fn squeeze<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    parts.into_iter().flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}

/// Returns the letters and digits of `text` as lower-case words.
pub(crate) fn words(text: &str) -> String {
    squeeze(text.split(|c: char| !c.is_alphanumeric())).to_lowercase()
}

/// Writes a list, with each item's later lines indented.
pub(crate) fn bullets(items: impl IntoIterator<Item = impl Display>) -> String {
    let indented = items.into_iter().map(|item| item.to_string().replace('\n', "\n  "));
    indented.map(|item| format!("- {item}\n")).collect()
}

/// Writes a heading and a list, or nothing if the list is empty.
pub(crate) fn list_section(title: &str, items: impl IntoIterator<Item = impl Display>) -> String {
    let list = bullets(items);
    if list.is_empty() { list } else { format!("\n## {title}\n\n{list}") }
}

/// Writes `text` as a code span that nothing in the text can close.
pub(crate) fn inline(text: &str) -> String {
    let ticks = ticks_around(text, 1);
    let pad = if ticks.len() > 1 { " " } else { "" };
    format!("{ticks}{pad}{}{pad}{ticks}", util::term::plain(text).replace('\n', " "))
}

pub(crate) fn inline_list(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    util::words::list(items.into_iter().map(|item| inline(item.as_ref())))
}

/// Writes `text` as a code block that nothing in the text can close.
pub(crate) fn fenced(text: &str) -> String {
    let ticks = ticks_around(text, 3);
    format!("{ticks}text\n{}\n{ticks}", text.trim_end())
}

fn ticks_around(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

#[cfg(test)]
pub(crate) mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Generates `sample` with lines dropped, cut short or replaced by noise.
    pub(crate) fn mangled(sample: &'static str) -> impl Strategy<Value = String> {
        let line = |line: &'static str| {
            let cut = (0..=line.len()).prop_map(move |n| line.chars().take(n).collect::<String>());
            prop_oneof![6 => Just(line.to_owned()), 1 => cut, 1 => "[-#*`:|é1. ]{0,9}"]
        };
        sample.lines().map(line).collect::<Vec<_>>().prop_map(|lines| lines.join("\n"))
    }

    #[test]
    fn a_field_is_read_in_any_formatting() {
        for line in ["Run: `a b`", "- **Run:** `a b`", " * **run**: ``a b`` (quick)", "RUN : a b"] {
            assert_eq!(sections(line)[0].code("Run").as_deref(), Some("a b"), "{line}");
        }
        assert_eq!(sections("Run:\n\n  ```sh\n  a\n  b\n  ```")[0].code("Run").unwrap(), "a\nb");
        assert_eq!(sections("Runner: a")[0].field("Run"), None);
    }

    #[test]
    fn nothing_in_a_code_block_is_a_heading_an_item_or_a_field() {
        let blocks = sections("````\n# No\n```\n- no\nRun: no\n````\n## Yes");
        assert_eq!(blocks.iter().map(|block| block.title).collect::<Vec<_>>(), ["", "Yes"]);
        assert!(blocks[0].items(&[]).is_empty() && blocks[0].field("Run").is_none());
    }

    #[test]
    fn an_item_keeps_its_wrapped_lines_and_its_fields() {
        let blocks = sections("1. One\n   more\n- Run: a\n2) Two");
        let items = blocks[0].items(&["Run"]);
        assert_eq!(items.len(), 2);
        assert_eq!(items[0].sentence(&["Run"]), "One more");
        assert_eq!(items[0].field("Run").unwrap(), "a");
        assert_eq!(sections("— One\n—and more")[0].items(&[]).len(), 1);
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn fenced_text_stays_inside_its_block(text in "([#`~ a:é-]{0,6}\n){0,6}x") {
            let page = format!("Quote:\n{}\n# End", fenced(&text));
            let blocks = sections(&page);
            prop_assert_eq!(blocks.len(), 2);
            prop_assert_eq!(blocks[0].field("Quote"), Some(text));
        }
    }
}
