//! Reads the checklist that an agent keeps while it works. The checklist is only displayed.

use std::path::Path;

use serde::Serialize;

use crate::util::error::OkOrLog;
use crate::util::files::read_text_file;
use crate::util::markdown::{self, Checkbox};
use crate::util::term::one_line;

const MAX_BYTES: u64 = 1 << 20;
const MAX_TASKS: usize = 1000;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Task {
    pub status: Checkbox,
    /// 1 for a sub-task.
    pub level: u8,
    pub text: String,
}

/// Returns the tasks in a file, or `None` if there are no tasks to show.
pub(crate) fn read(path: &Path) -> Option<Vec<Task>> {
    if !path.is_file() {
        return None;
    }
    let text = read_text_file(path, MAX_BYTES).ok_or_log()?;
    Some(parse(&text)).filter(|tasks| !tasks.is_empty())
}

pub(crate) fn parse(text: &str) -> Vec<Task> {
    text.split(['\n', '\r']).filter_map(task).take(MAX_TASKS).collect()
}

fn task(line: &str) -> Option<Task> {
    let (status, text) = markdown::checkbox(markdown::list_item(line)?.content)?;
    let indent = &line[..line.len() - line.trim_start().len()];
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
        let (done, doing, todo) = (Checkbox::Done, Checkbox::Doing, Checkbox::Todo);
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
