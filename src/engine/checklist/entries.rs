//! Finds everything in a Markdown document that may be a task.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::util::markdown::{self, Checkbox, TYPOGRAPHIC_BULLETS};
use crate::util::term;

/// The heading level of a bold line that is used as a heading. Real headings have levels 1 to 6.
const BOLD_LEVEL: usize = 7;

/// A top-level list item, or a numbered heading with all the text under it.
pub(crate) struct Entry {
    pub text: String,
    /// The number that the entry is written with.
    pub label: Option<u32>,
    /// `None` if the entry has no checkbox.
    pub ticked: Option<bool>,
    pub section: Section,
    /// The byte offset of the nearest heading above the entry.
    pub heading_at: usize,
    pub is_heading: bool,
}

/// A kind of section. The variants are ordered by how likely the section is to be the task list.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Section {
    Other,
    /// As in "Implementation tasks" or "Task list".
    AboutTasks,
    Tasks,
}

impl Section {
    fn named(heading: &str) -> Self {
        let title = heading.trim_matches(|c: char| !c.is_alphabetic()).to_lowercase();
        let words: Vec<_> = title.split(|c: char| !c.is_alphabetic()).collect();
        match words[..] {
            ["tasks"] => Self::Tasks,
            ["tasks", ..] | [.., "tasks"] | ["task", "list" | "breakdown", ..] => Self::AboutTasks,
            _ => Self::Other,
        }
    }
}

pub(crate) fn read(document: &str) -> Vec<Entry> {
    // The added heading ends the last task.
    let document = normalize(document) + "\n\n# End\n";
    let mut reader = Reader { document: &document, ..Reader::default() };
    let mut depth = 0;
    for (event, range) in Parser::new_ext(&document, Options::empty()).into_offset_iter() {
        let source = document[range.clone()].trim();
        match event {
            Event::Start(Tag::Heading { level, .. }) if depth == 0 => {
                reader.heading(source, range.start, level as usize);
            }
            Event::Start(Tag::Paragraph) if depth == 0 && is_bold_heading(source) => {
                reader.heading(source, range.start, BOLD_LEVEL);
            }
            Event::Start(Tag::Item | Tag::BlockQuote(_)) => {
                if depth == 0 {
                    let start = range.end - document[range].trim_start().len();
                    reader.list_item(start..start + source.len());
                }
                depth += 1;
            }
            Event::End(TagEnd::Item | TagEnd::BlockQuote(_)) => depth -= 1,
            _ => {}
        }
    }
    reader.entries
}

/// Rewrites the top-level list items that a Markdown parser would not recognize.
fn normalize(document: &str) -> String {
    // A command's output may have colour codes, which would hide a bullet.
    let document = term::plain(&document.replace("\r\n", "\n").replace('\r', "\n"));
    let lines = document.lines().map(|line| {
        let item = markdown::list_item(line).filter(|item| line.starts_with(item.marker));
        let Some(item) = item else { return format!("{line}\n") };
        let rest = &line[item.marker.len()..];
        if item.marker.starts_with(TYPOGRAPHIC_BULLETS) {
            return format!("- {}\n", rest.trim_start());
        }
        let space = if rest.starts_with('[') { " " } else { "" };
        format!("{}{space}{rest}\n", item.marker.trim_start_matches('('))
    });
    lines.collect::<String>().replace('\u{a0}', " ")
}

#[derive(Default)]
struct Reader<'a> {
    document: &'a str,
    entries: Vec<Entry>,
    heading_at: usize,
    /// The open section of tasks, and the level of its heading.
    section: Option<(Section, usize)>,
    task: Option<TaskHeading>,
    /// The byte range of the last entry, if it is a numbered list item under the current heading.
    numbered: Option<Range<usize>>,
}

/// A numbered heading whose text has not ended yet.
struct TaskHeading {
    start: usize,
    level: usize,
    number: u32,
    entries_before: usize,
}

impl Reader<'_> {
    fn section(&self) -> Section {
        self.section.map_or(Section::Other, |(section, _)| section)
    }

    fn list_item(&mut self, range: Range<usize>) {
        let source = &self.document[range.clone()];
        let Some(entry) = self.entry(source) else { return };
        if let Some(above) = self.numbered.clone()
            && self.is_detail(&above, range.start, &entry)
            && let Some(last) = self.entries.last_mut()
        {
            last.text += &self.document[above.end..range.end];
            self.numbered = Some(above.start..range.end);
        } else {
            self.numbered = source.starts_with(char::is_numeric).then_some(range);
            self.entries.push(entry);
        }
    }

    fn entry(&self, source: &str) -> Option<Entry> {
        let item = markdown::list_item(source)?;
        let checkbox = markdown::checkbox(item.content);
        let text = checkbox.map_or(item.content, |(_, text)| text.trim());
        if text.is_empty() {
            return None;
        }
        let first_word = text.trim_start_matches('*').split_whitespace().next().unwrap_or_default();
        let number = |word: &str| word.strip_suffix(['.', ')', ':'])?.parse().ok();
        Some(Entry {
            text: text.to_owned(),
            label: number(item.marker).or(number(first_word)),
            ticked: checkbox.map(|(checkbox, _)| checkbox == Checkbox::Done),
            section: self.section(),
            heading_at: self.heading_at,
            is_heading: false,
        })
    }

    /// Returns whether the entry at `start` belongs to the numbered item `above`. Markdown nests an
    /// item only if it is indented by three spaces, but writers often use two spaces or none.
    fn is_detail(&self, above: &Range<usize>, start: usize, entry: &Entry) -> bool {
        let indent = |at: usize| self.document[..at].rsplit('\n').next().map_or(0, str::len);
        let follows =
            entry.section != Section::Other || self.document[above.end..start].trim().is_empty();
        !self.document[start..].starts_with(char::is_numeric)
            && (indent(start) > indent(above.start) || follows && entry.ticked.is_none())
    }

    fn heading(&mut self, source: &str, start: usize, level: usize) {
        (self.heading_at, self.numbered) = (start, None);
        if let Some(task) = self.task.take_if(|task| level <= task.level) {
            self.end_task(&task, start);
        }
        let number = task_number(source);
        // A bold numbered line does not end a bold "Tasks" section, although it has the same level.
        let is_bold_task = level == BOLD_LEVEL && number.is_some();
        self.section.take_if(|(_, section_level)| level <= *section_level && !is_bold_task);
        let may_be_task = self.section.is_some() || level > 1 && is_called_task(source);
        let named = Section::named(source);
        if named == Section::Tasks && self.task.is_none()
            || named == Section::AboutTasks && self.section.is_none()
        {
            self.section = Some((named, level));
        } else if let (Some(number), None) = (number, &self.task)
            && may_be_task
        {
            let entries_before = self.entries.len();
            self.task = Some(TaskHeading { start, level, number, entries_before });
        }
    }

    fn end_task(&mut self, task: &TaskHeading, end: usize) {
        let text = self.document[task.start..end].trim_start_matches('#').trim().to_owned();
        let (label, section, heading_at) = (Some(task.number), self.section(), task.start);
        // The checkboxes under "Task 1" are parts of that task, which one worker must do in order.
        let mut ticked = None;
        if is_called_task(&text) && section != Section::Other {
            let parts = self.entries.drain(task.entries_before..);
            let boxes: Vec<bool> = parts.filter_map(|part| part.ticked).collect();
            ticked = Some(!boxes.is_empty() && !boxes.contains(&false));
        }
        self.entries.push(Entry { text, label, ticked, section, heading_at, is_heading: true });
    }
}

fn is_called_task(heading: &str) -> bool {
    heading.trim_start_matches(['#', '*', ' ']).to_lowercase().starts_with("task ")
}

fn is_bold_heading(paragraph: &str) -> bool {
    paragraph.starts_with("**")
        && (task_number(paragraph).is_some() || Section::named(paragraph) == Section::Tasks)
}

/// Returns the number in "### Task 2: Storage", "### T2" or "**2. Storage**".
fn task_number(heading: &str) -> Option<u32> {
    let title = heading.trim_start_matches(['#', '*', ' ']).to_lowercase();
    let mut names = ["task ", "item ", "step ", "t"].iter();
    let title = names.find_map(|name| title.strip_prefix(name)).unwrap_or(&title);
    title.split_whitespace().next()?.trim_end_matches(['.', ')', ':', '*']).parse().ok()
}
