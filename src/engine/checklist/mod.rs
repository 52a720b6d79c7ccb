//! Turns the checklist in an artifact into the items of a `forEach` step.

mod entries;

use self::entries::{Entry, Section};
use crate::journal::Item;
use crate::model::graph::Graph;

/// The most items that one step can have.
const MAX_ITEMS: usize = 1000;

/// Returns the items that are not ticked. The error says what to change in the checklist; it is a
/// string because the journal stores it in [`Inputs`](crate::journal::Inputs).
pub(crate) fn parse(markdown: &str) -> Result<Vec<Item>, String> {
    let mut tasks = entries::read(markdown);
    // Keep the section that most likely holds the tasks. In it, prefer checkboxes and then numbered
    // headings, under which plain bullets are details, such as the task's files.
    let rank = |task: &Entry| (task.section, task.ticked.is_some(), task.is_heading);
    let best = tasks.iter().map(rank).max();
    tasks.retain(|task| Some(rank(task)) == best);
    // Without this rule, every bullet of a design would get a worker, including its risks.
    let is_scattered = tasks.windows(2).any(|pair| pair[0].heading_at != pair[1].heading_at);
    if is_scattered && best == Some((Section::Other, false, false)) {
        let fix = "name the one with the work `## Tasks`";
        return Err(format!("it has lists under several headings; {fix}"));
    }
    if tasks.len() > MAX_ITEMS {
        let count = tasks.len();
        return Err(format!("it has {count} items, and the limit is {MAX_ITEMS}; group them"));
    }
    // A list that says "1." throughout, or starts again under a heading, is numbered by position.
    let labels = match tasks.iter().map(|task| task.label).collect::<Option<Vec<u32>>>() {
        Some(labels) if labels.is_sorted_by(|a, b| a < b) => labels,
        _ => (1..=tasks.len() as u32).collect(),
    };
    let mut open: Vec<(u32, &Entry)> = labels.iter().copied().zip(&tasks).collect();
    open.retain(|(_, task)| task.ticked != Some(true));
    if open.is_empty() {
        return Err("it has no open item; write one a line, as `- [ ] what to do`".into());
    }
    let (mut items, mut waits) = (Vec::new(), Vec::new());
    for &(label, task) in &open {
        let mut positions = Vec::new();
        for need in needs_of(&task.text) {
            if !labels.contains(&need) {
                return Err(format!("item {label} needs item {need}, and there is none"));
            }
            positions.extend(open.iter().position(|&(other, _)| other == need));
        }
        let needs = positions.iter().map(|&position| position as u32 + 1).collect();
        items.push(Item { text: task.text.clone(), needs });
        waits.push(positions);
    }
    let (graph, cycles) = Graph::new(waits);
    let blocked = graph.downstream(|item| cycles.iter().any(|cycle| cycle.contains(&item)));
    if let Some(position) = blocked.iter().position(|&is_blocked| is_blocked) {
        let (label, _) = open[position];
        return Err(format!("item {label} can never start, because the needs form a cycle"));
    }
    Ok(items)
}

/// Returns the numbers in an item's `(needs 1, 2)` or `(needs 1-3)`.
fn needs_of(text: &str) -> Vec<u32> {
    let text = text.to_lowercase().replace("(depends on", "(needs");
    let number = |word: &str| word.trim_start_matches('t').parse().ok();
    let mut needs = Vec::new();
    for (list, _) in text.split("(needs").skip(1).filter_map(|rest| rest.split_once(')')) {
        let fillers = ["", "and", "item", "items", "task", "tasks"];
        let words = list.split([',', ' ', ':', '#', '&', '\n']).filter(|it| !fillers.contains(it));
        let ranges: Option<Vec<(u32, u32)>> = words
            .map(|word| word.split_once(['-', '–']).unwrap_or((word, word)))
            .map(|(first, last)| Some((number(first)?, number(last)?)))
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn needs(markdown: &str) -> Vec<Vec<u32>> {
        parse(markdown).unwrap().into_iter().map(|item| item.needs).collect()
    }

    fn texts(markdown: &str) -> Vec<String> {
        parse(markdown).unwrap().into_iter().map(|item| item.text).collect()
    }

    #[test]
    fn every_bullet_style_gives_the_same_items() {
        let styles = [["- [ ]"; 2], ["*"; 2], ["+ []"; 2], ["•"; 2], ["1.", "2."], ["1)", "1)"]];
        let item = |text: &str, needs| Item { text: text.into(), needs };
        for [first, second] in styles {
            let items = parse(&format!("{first} café\r\n\r\n{second} tea (needs 1)\r\n"));
            assert_eq!(items.unwrap(), [item("café", vec![]), item("tea (needs 1)", vec![1])]);
        }
    }

    #[test]
    fn only_the_tasks_section_counts_and_details_stay_with_their_item() {
        let design =
            "- risk\n## Tasks\n- a\n  - detail\n### More\n- b\n## Notes\n- c\n```\n- d\n```";
        assert_eq!(texts(design), ["a\n  - detail", "b"]);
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
        let list = "- [x] a\n- [ ] b (needs Node 22)\n- [ ] c (Needs: items 1-2)";
        assert_eq!(needs(list), [vec![], vec![1]]);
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
