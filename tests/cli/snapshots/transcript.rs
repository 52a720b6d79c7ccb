//! A record of commands: for each one its arguments, exit status, stdout and stderr.

use std::fmt::Write;

use super::assert_snapshot;
use crate::support::{Project, Ran};

pub struct Transcript<'a> {
    project: &'a Project,
    text: String,
}

impl<'a> Transcript<'a> {
    pub fn new(project: &'a Project) -> Self {
        Self { project, text: String::new() }
    }

    /// Runs orca-flow with the shell words in `arguments`, and records the result.
    pub fn run(&mut self, arguments: &str) -> &mut Self {
        self.run_with(arguments, |_| {})
    }

    /// Like [`Transcript::run`], but `adjust` can first remove what depends on timing.
    pub fn run_with(&mut self, arguments: &str, adjust: impl FnOnce(&mut Ran)) -> &mut Self {
        let words = shlex::split(arguments).unwrap();
        let mut ran = self.project.flow(&words.iter().map(String::as_str).collect::<Vec<_>>());
        adjust(&mut ran);
        let status = ran.code.expect("no signal ends the command");
        writeln!(self.text, "$ orca-flow {arguments}\n--- exit status {status}").unwrap();
        writeln!(self.text, "--- stdout\n{}--- stderr\n{}--- end\n", ran.stdout, ran.stderr)
            .unwrap();
        self
    }

    #[track_caller]
    pub fn assert_snapshot(&self, name: &str) {
        assert_snapshot(name, self.project, &self.text);
    }
}

/// Sorts each group of neighbouring lines for which `is_parallel` is true. Workers that run at
/// the same time can end in any order.
pub fn sort_parallel_lines(text: &mut String, is_parallel: impl Fn(&str) -> bool) {
    let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
    for group in lines.chunk_by_mut(|first, second| is_parallel(first) && is_parallel(second)) {
        group.sort_unstable();
    }
    *text = lines.concat();
}

/// Removes every line that contains `part`.
pub fn remove_lines(text: &mut String, part: &str) {
    *text = text.split_inclusive('\n').filter(|line| !line.contains(part)).collect();
}
