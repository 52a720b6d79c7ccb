//! Reads the checklist that a `forEach` step fans out over.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::journal::Item;

/// The most items that one step takes.
pub const MAX_ITEMS: usize = 1000;

/// A bold line that stands for a heading is below all real ones.
const BOLD_LEVEL: usize = 7;

/// One top-level list entry, or one task under a heading of its own.
struct Entry {
    text: String,
    /// The number that it is written with.
    label: Option<u32>,
    /// `Some` if it has a box: whether that is ticked.
    ticked: Option<bool>,
    section: Section,
    /// Where the heading that it stands under begins.
    under: usize,
    /// It is a numbered heading, or a bold line like one, with all that stands under it.
    is_heading: bool,
}

/// What a heading says of the text under it; the later, the surer that it holds the tasks.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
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

/// The open items of `markdown`: those under a heading named Tasks if there is one, and of those
/// the ones with a box if any has. An error says what to change.
pub fn parse(markdown: &str) -> Result<Vec<Item>, String> {
    let mut entries = entries(markdown);
    let surest = entries.iter().map(|entry| entry.section).max();
    entries.retain(|entry| Some(entry.section) == surest);
    // Under numbered headings, plain bullets are details, such as a task's files.
    let rank = |entry: &Entry| (entry.ticked.is_some(), entry.is_heading);
    let best = entries.iter().map(rank).max();
    entries.retain(|entry| Some(rank(entry)) == best);
    // Otherwise every bullet of a design, its risks included, would get a worker of its own.
    let is_scattered = entries.windows(2).any(|pair| pair[0].under != pair[1].under);
    if is_scattered && surest == Some(Section::Other) && best == Some((false, false)) {
        return Err(
            "it has lists under several headings; name the one with the work `## Tasks`".into()
        );
    }
    if entries.len() > MAX_ITEMS {
        return Err(format!(
            "it has {} items, and the limit is {MAX_ITEMS}; group them",
            entries.len()
        ));
    }
    // Lists that say "1." throughout, or start again under each subheading, count by position.
    let labels: Option<Vec<u32>> = entries.iter().map(|entry| entry.label).collect();
    let labels = labels.filter(|labels| labels.is_sorted_by(|a, b| a < b));
    let labels = labels.unwrap_or_else(|| (1..=entries.len() as u32).collect());
    let open: Vec<(u32, &Entry)> = labels
        .iter()
        .copied()
        .zip(&entries)
        .filter(|(_, entry)| entry.ticked != Some(true))
        .collect();
    let mut items = Vec::new();
    for &(label, entry) in &open {
        let mut needs = Vec::new();
        for need in needs_of(&entry.text) {
            if !labels.contains(&need) {
                return Err(format!("item {label} needs item {need}, and there is none"));
            }
            needs.extend(open.iter().position(|&(other, _)| other == need).map(|i| i as u32 + 1));
        }
        items.push(Item { text: entry.text.clone(), needs });
    }
    if items.is_empty() {
        return Err("it has no open item; write one a line, as `- [ ] what to do`".into());
    }
    match first_in_cycle(&items) {
        Some(i) => {
            Err(format!("item {} can never start, because the needs form a cycle", open[i].0))
        }
        None => Ok(items),
    }
}

fn entries(markdown: &str) -> Vec<Entry> {
    // A command's output may be coloured, which would hide a bullet.
    let markdown = crate::util::term::plain(&markdown.replace("\r\n", "\n").replace('\r', "\n"));
    let markdown: String = (markdown.lines())
        .flat_map(|line| match line.strip_prefix(['•', '–', '—', '·', '◦', '▪']) {
            Some(rest) => ["- ", rest.trim_start(), "\n"],
            None => ["", line, "\n"],
        })
        .collect::<String>()
        .replace('\u{a0}', " ");
    let (mut entries, mut depth, mut under) = (Vec::<Entry>::new(), 0, 0);
    // The open section of tasks, and the task that is being read: each with its heading's level.
    let (mut section, mut task) = (None, None::<(usize, usize, u32, usize)>);
    let current =
        |section: Option<(Section, usize)>| section.map_or(Section::Other, |(kind, _)| kind);
    // Where the last entry begins and ends, if it is a numbered one under the present heading.
    let mut numbered = None::<Range<usize>>;
    let markdown = markdown + "\n\n# End\n";
    for (event, range) in Parser::new_ext(&markdown, Options::empty()).into_offset_iter() {
        let source = markdown[range.clone()].trim();
        let level = match event {
            Event::Start(Tag::Heading { level, .. }) if depth == 0 => level as usize,
            Event::Start(Tag::Paragraph) if depth == 0 && is_bold_heading(source) => BOLD_LEVEL,
            Event::Start(Tag::Item | Tag::BlockQuote(_)) => {
                if depth == 0 && !source.starts_with('>') {
                    let found = entry(source, current(section), under);
                    let start = range.end - markdown[range.clone()].trim_start().len();
                    let place = start..start + source.len();
                    match (found, numbered.as_mut().zip(entries.last_mut())) {
                        (Some(found), Some((above, last)))
                            if is_detail(&markdown, above, start, &found) =>
                        {
                            last.text += &markdown[above.end..place.end];
                            above.end = place.end;
                        }
                        (Some(found), _) => {
                            numbered = source.starts_with(char::is_numeric).then_some(place);
                            entries.push(found);
                        }
                        (None, _) => {}
                    }
                }
                depth += 1;
                continue;
            }
            Event::End(TagEnd::Item | TagEnd::BlockQuote(_)) => {
                depth -= 1;
                continue;
            }
            _ => continue,
        };
        (under, numbered) = (range.start, None);
        if let Some((start, first, number, _)) = task.take_if(|(.., its)| level <= *its) {
            let text = markdown[start..range.start].trim_start_matches('#').trim().to_owned();
            let (label, section) = (Some(number), current(section));
            // The boxes under "Task 1" are its steps, which one worker must take in order.
            let mut ticked = None;
            if is_called_task(&text) && section != Section::Other {
                let steps = entries.split_off(first);
                let boxes: Vec<bool> = steps.iter().filter_map(|step| step.ticked).collect();
                ticked = Some(!boxes.is_empty() && !boxes.contains(&false));
            }
            entries.push(Entry { text, label, ticked, section, under: start, is_heading: true });
        }
        let number = task_number(source);
        // A bold "Tasks" has bold tasks under it.
        section.take_if(|(_, its)| level <= *its && !(level == BOLD_LEVEL && number.is_some()));
        match (Section::named(source), number) {
            (Section::Tasks, _) if task.is_none() => section = Some((Section::Tasks, level)),
            (Section::AboutTasks, _) if section.is_none() => {
                section = Some((Section::AboutTasks, level))
            }
            (_, Some(number))
                if task.is_none() && (section.is_some() || level > 1 && is_called_task(source)) =>
            {
                task = Some((range.start, entries.len(), number, level));
            }
            _ => {}
        }
    }
    entries
}

/// Whether the entry at `start` belongs to the numbered one `above`. Markdown nests it only from
/// three spaces on, and writers often give it two, or none.
fn is_detail(markdown: &str, above: &Range<usize>, start: usize, found: &Entry) -> bool {
    let indent = |at: usize| markdown[..at].rsplit('\n').next().map_or(0, str::len);
    let follows = found.section != Section::Other || markdown[above.end..start].trim().is_empty();
    !markdown[start..].starts_with(char::is_numeric)
        && (indent(start) > indent(above.start) || follows && found.ticked.is_none())
}

fn is_called_task(heading: &str) -> bool {
    heading.trim_start_matches(['#', '*', ' ']).to_lowercase().starts_with("task ")
}

fn is_bold_heading(paragraph: &str) -> bool {
    paragraph.starts_with("**")
        && (task_number(paragraph).is_some() || Section::named(paragraph) == Section::Tasks)
}

/// The number in "### Task 2: Storage", "### T2" or "**2. Storage**".
fn task_number(heading: &str) -> Option<u32> {
    let title = heading.trim_start_matches(['#', '*', ' ']).to_lowercase();
    let mut names = ["task ", "item ", "step ", "t"].iter();
    let title = names.find_map(|name| title.strip_prefix(name)).unwrap_or(&title);
    title.split_whitespace().next()?.trim_end_matches(['.', ')', ':', '*']).parse().ok()
}

fn entry(source: &str, section: Section, under: usize) -> Option<Entry> {
    let (marker, rest) = source.split_once(char::is_whitespace)?;
    let rest = rest.trim_start();
    let boxes = [("[ ]", false), ("[]", false), ("[~]", false), ("[x]", true), ("[X]", true)];
    let boxed = boxes.iter().find_map(|&(mark, ticked)| Some((rest.strip_prefix(mark)?, ticked)));
    let text = boxed.map_or(rest, |(text, _)| text).trim();
    let number = |word: &str| word.strip_suffix(['.', ')', ':'])?.parse().ok();
    let label =
        number(marker).or_else(|| number(text.trim_start_matches('*').split_whitespace().next()?));
    let ticked = boxed.map(|(_, ticked)| ticked);
    (!text.is_empty()).then(|| Entry {
        text: text.to_owned(),
        label,
        ticked,
        section,
        under,
        is_heading: false,
    })
}

/// The numbers in an item's `(needs 1, 2)` or `(needs 1-3)`.
fn needs_of(text: &str) -> Vec<u32> {
    let text = text.to_lowercase().replace("(depends on", "(needs");
    let number = |word: &str| word.trim_start_matches('t').parse().ok();
    let mut needs = Vec::new();
    for (list, _) in text.split("(needs").skip(1).filter_map(|rest| rest.split_once(')')) {
        let words = list.split([',', ' ', ':', '#', '&', '\n']);
        let words =
            words.filter(|word| !["", "and", "item", "items", "task", "tasks"].contains(word));
        let ranges: Option<Vec<(u32, u32)>> = words
            .map(|word| word.split_once(['-', '–']).unwrap_or((word, word)))
            .map(|(first, last)| number(first).zip(number(last)))
            .collect();
        // Anything else in the brackets is prose, as in "(needs Node 22)".
        for (first, last) in ranges.unwrap_or_default() {
            needs.extend((first..=last).take(MAX_ITEMS + 1));
        }
    }
    needs.sort_unstable();
    needs.dedup();
    needs
}

fn first_in_cycle(items: &[Item]) -> Option<usize> {
    let mut can_start = vec![false; items.len()];
    loop {
        let mut found = false;
        for (i, item) in items.iter().enumerate() {
            if !can_start[i] && item.needs.iter().all(|&need| can_start[need as usize - 1]) {
                (can_start[i], found) = (true, true);
            }
        }
        if !found {
            return can_start.iter().position(|can| !can);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn needs(markdown: &str) -> Vec<Vec<u32>> {
        parse(markdown).unwrap().into_iter().map(|item| item.needs).collect()
    }

    #[test]
    fn every_bullet_style_gives_the_same_items() {
        for bullets in [["- [ ]"; 2], ["*"; 2], ["+ []"; 2], ["•"; 2], ["1.", "2."], ["1)", "1)"]]
        {
            let items =
                parse(&format!("{} café\r\n\r\n{} tea (needs 1)\r\n", bullets[0], bullets[1]));
            let expected = [("café", vec![]), ("tea (needs 1)", vec![1])];
            assert_eq!(
                items.unwrap(),
                expected.map(|(text, needs)| Item { text: text.into(), needs })
            );
        }
    }

    #[test]
    fn only_the_tasks_section_counts_and_details_stay_with_their_item() {
        let items =
            parse("- risk\n## Tasks\n- a\n  - detail\n### More\n- b\n## Notes\n- c\n```\n- d\n```")
                .unwrap();
        assert_eq!(
            items.iter().map(|item| &item.text[..]).collect::<Vec<_>>(),
            ["a\n  - detail", "b"]
        );
    }

    #[test]
    fn a_design_gives_its_tasks_however_its_author_laid_them_out() {
        let details = "- Files: a.rs\n- Done when: it builds";
        for tasks in [
            "## 4. Implementation tasks\n1. Store\n2. Page (depends on 1)".to_owned(),
            "## Tasks (in parallel)\n1. Store\n2. Page (needs T1)".to_owned(),
            "## Task list\n1. Store\n2. Page (needs 1)\n## Risks\n- time".to_owned(),
            "## Background tasks\n- cron\n## Tasks\n1. Store\n2. Page (needs 1)".to_owned(),
            format!(
                "## Tasks\n### Task 1: Store\n{details}\n### Task 2: Page (needs 1)\n{details}"
            ),
            format!("## Tasks\n1. Store\n{details}\n2. Page (needs 1)\n{details}"),
            format!("## Tasks\n### Step 1: Store\n{details}\n### Step 2 (needs 1)\n{details}"),
            format!("## Task 1: Store\n{details}\n## Task 2: Page (needs 1)\n{details}"),
            format!("**Tasks**\n\n**1. Store**\n{details}\n\n**2. Page** (needs 1)\n{details}"),
        ] {
            let design = format!("# Design\n## 1. Files\n- a.rs\n- b.rs\n- c.rs\n\n{tasks}");
            assert_eq!(needs(&design), [vec![], vec![1]], "{tasks}");
            assert_eq!(parse(&design).unwrap()[1].text.ends_with(details), tasks.contains(details));
        }
    }

    #[test]
    fn the_details_and_steps_of_a_task_get_no_workers_of_their_own() {
        let texts = |text| parse(text).unwrap().into_iter().map(|it| it.text).collect::<Vec<_>>();
        assert_eq!(
            texts("1. Store\n  - a.rs\n  - [ ] test\n\n2. Page\n\n  Files:\n  - b.rs"),
            ["Store\n  - a.rs\n  - [ ] test", "Page\n\n  Files:\n  - b.rs"]
        );
        assert_eq!(
            texts("## Tasks\n### Task 1\n- [x] a\n### Task 2\n- [x] b\n- [ ] c\n### Task 3\nd"),
            ["Task 2\n- [x] b\n- [ ] c", "Task 3\nd"]
        );
        assert_eq!(texts("1. Server\n- [ ] a\n- [ ] b"), ["a", "b"]);
        assert_eq!(texts("## Tasks\n1. a\n### More\n- b"), ["a", "b"]);
    }

    #[test]
    fn a_design_with_no_tasks_heading_does_not_make_a_task_of_every_bullet() {
        let design = "## Fichiers\n- a.rs\n- b.rs\n## Tâches\n1. Store\n2. Page";
        assert!(parse(design).unwrap_err().contains("## Tasks"));
        assert_eq!(needs("# Tâches\n1. Store\n2. Page").len(), 2);
        assert_eq!(needs("## Server\n- [ ] Store\n## Client\n- [ ] Page").len(), 2);
    }

    #[test]
    fn a_ticked_item_is_left_out_and_keeps_its_number() {
        assert_eq!(
            needs("- [x] a\n- [ ] b (needs Node 22)\n- [ ] c (Needs: items 1-2)"),
            [vec![], vec![1]]
        );
    }

    #[test]
    fn colours_and_bare_carriage_returns_change_nothing() {
        assert_eq!(parse("\x1b[32m- a\x1b[0m\r  more\r- b\0"), parse("- a\n  more\n- b"));
    }

    #[test]
    fn impossible_needs_are_named() {
        assert!(parse("- a (needs 7)").unwrap_err().contains("item 1 needs item 7"));
        assert!(parse("- a (needs 2)\n- b (needs 1)").unwrap_err().contains("cycle"));
        assert!(parse("Nothing to do.").unwrap_err().contains("no open item"));
    }

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn needs_always_name_an_item(text in "(- |1\\. |\\[ \\]|\\[x\\]|\\(needs |[0-3]|\\)|\n|  |# Tasks|\\PC){0,60}") {
            let items = parse(&text).unwrap_or_default();
            prop_assert!(items.iter().flat_map(|item| &item.needs).all(|&n| (1..=items.len() as u32).contains(&n)));
        }
    }
}
