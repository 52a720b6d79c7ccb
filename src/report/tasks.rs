//! The checklist that an agent keeps while it works. It is only ever shown.

use std::path::Path;

use serde::Serialize;

use crate::util::files::read_text_file;
use crate::util::term::one_line;

const LIMIT: u64 = 1 << 20;
const MOST: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Progress {
    Todo,
    Doing,
    Done,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Task {
    pub status: Progress,
    /// 1 for a sub-task.
    pub level: u8,
    pub text: String,
}

/// The tasks in a file; `None` if there are none to show.
pub fn read(path: &Path) -> Option<Vec<Task>> {
    let text = path.is_file().then(|| read_text_file(path, LIMIT).ok())??;
    Some(parse(&text)).filter(|tasks| !tasks.is_empty())
}

fn parse(text: &str) -> Vec<Task> {
    text.split(['\n', '\r']).filter_map(task).take(MOST).collect()
}

fn task(line: &str) -> Option<Task> {
    let entry = line.trim_start();
    let indent = &line[..line.len() - entry.len()];
    let numbered = entry.trim_start_matches(|c: char| c.is_ascii_digit());
    let after_bullet = match numbered.len() < entry.len() {
        true => numbered.strip_prefix(['.', ')'])?,
        false => entry.strip_prefix(['-', '*', '+', '•', '–'])?,
    };
    let (mark, text) = after_bullet.trim_start().strip_prefix('[')?.split_once(']')?;
    let status = match mark.trim() {
        _ if text.starts_with('(') => return None,
        "" => Progress::Todo,
        "~" => Progress::Doing,
        "x" | "X" => Progress::Done,
        _ => return None,
    };
    let level = u8::from(indent.contains('\t') || indent.chars().count() >= 2);
    Some(Task { status, level, text: one_line(text, 300) })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn boxes_are_tasks_and_prose_is_not() {
        let tasks = parse("# Tasks\n- [X] one\n  - [~] two\n- [x](a link)\n- prose\n3. [ ] three");
        let seen: Vec<_> = tasks.iter().map(|t| (t.status, t.level, t.text.as_str())).collect();
        let (done, doing, todo) = (Progress::Done, Progress::Doing, Progress::Todo);
        assert_eq!(seen, [(done, 0, "one"), (doing, 1, "two"), (todo, 0, "three")]);
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn bullets_and_line_endings_change_nothing(
            texts in prop::collection::vec("[a-zé\\[\\]]{1,9}", 0..6),
            bullet in "[-*+•]|[0-9]{1,2}[.)]",
            end in "\n|\r\n|\n\n| \n",
        ) {
            let list = |bullet, end| texts.iter().map(|t| format!("{bullet} [~] {t}{end}")).collect::<String>();
            prop_assert_eq!(parse(&list("-", "\n")).len(), texts.len());
            prop_assert_eq!(parse(&list(&bullet, &end)), parse(&list("-", "\n")));
        }
    }
}
