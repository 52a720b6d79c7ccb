//! Snapshots of what users and agents read: the console output and the prompts.
//!
//! The expected text is in `expected/`. After a change that you intend, record it again with
//! `INSTA_UPDATE=always cargo test --test cli snapshots`, and read the difference in git.

mod commands;
mod prompts;
mod runs;
mod transcript;

use std::sync::LazyLock;

use regex::Regex;

use crate::support::Project;

/// Patterns for text that differs between two runs of a test, each with its replacement.
const VARYING: &[(&str, &str)] = &[
    (r"\b(in|after) (\d+\.\ds|\d+m \d\ds|\d+s)\b", "$1 [duration]"),
    // A column of durations is aligned on the right, so the spaces before a duration vary too.
    (r"(?m) {2,}(\d+\.\ds|\d+m \d\ds|\d+s)(  |$)", "  [duration]$2"),
    (r#""(at|\w+At|\w*[mM]s)":( ?)\d+"#, r#""$1":$2[milliseconds]"#),
    (r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d)?", "[date]"),
    (r"-\d{8}-\d{6}-[0-9a-f]{6}\b", "-[date]-[hash]"),
    (r"-\d{8}-\d{6}\b", "-[date]"),
    (r"/batches/[0-9a-f]+", "/batches/[hash]"),
    (r"(/unmerged/\S+)-[0-9a-f]{8}\b", "$1-[hash]"),
    (r"(?m)^index [0-9a-f]+\.\.[0-9a-f]+", "index [hash]..[hash]"),
    (r"orca-flow-demo-\w+", "orca-flow-demo-[random]"),
    (r"git version .*", "git version [version]"),
];

/// The patterns of [`VARYING`]. They are compiled once, because a debug build does that slowly.
static FILTERS: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    VARYING
        .iter()
        .map(|(pattern, replacement)| (Regex::new(pattern).unwrap(), *replacement))
        .collect()
});

/// Compares `text` with the snapshot `expected/NAME.snap`.
#[track_caller]
fn assert_snapshot(name: &str, project: &Project, text: &str) {
    let mut text = text.replace(project.root.to_str().unwrap(), "[scratch]");
    for (pattern, replacement) in FILTERS.iter() {
        text = pattern.replace_all(&text, *replacement).into_owned();
    }
    insta::with_settings!({
        snapshot_path => "expected",
        prepend_module_to_snapshot => false,
        omit_expression => true,
    }, {
        insta::assert_snapshot!(name, text);
    });
}
