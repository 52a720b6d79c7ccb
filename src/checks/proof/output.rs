//! Reads the output of a test runner, and looks for signs that it never ran a test.

use std::collections::{BTreeSet, VecDeque};
use std::io::{self, BufRead, Read};
use std::sync::LazyLock;

use regex::RegexSet;

use super::TestOutcome;
use crate::util::term;

const TAIL_LINES: usize = 25;
const MAX_LINE: u64 = 16 * 1024;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Sign {
    RanSome,
    RanNone,
    MissingCommand,
    MissingNodePackage,
    MissingPythonModule,
    /// Jest and vitest count a file as passed or failed even if it has no test.
    CountsFiles,
    /// Node reports a file in which it ran nothing as one test that passed.
    NodeFilePassed,
    GoPackagePassed,
    GoTestPassed,
    GoTestSkipped,
}

const SIGNS: [(Sign, &str); 10] = [
    (
        Sign::RanSome,
        // Pytest reports an import of code that does not exist yet as an error during collection.
        r"\b[1-9]\d*\ (passed|failed|passing|failing|examples?,|errors?\ in\ [\d.]+s)
        | ^collected\ 0\ items\ /\ [1-9]\d*\ error
        | ^(\#|ℹ)\ (pass|fail)\ [1-9]
        | ^ran\ [1-9]\d*\ tests?
        | tests\ run:\ [1-9]
        | \b(passed|failed):\ +[1-9]
        | ^---\ fail",
    ),
    (
        Sign::RanNone,
        r"^running\ 0\ tests | ^ran\ 0\ tests | ^collected\ 0\ items | tests\ run:\ 0\b
        | \b0\ (passed|passing|examples,)
        | ^(\#|ℹ)\ pass\ 0 | ^1\.\.0\b | ^could\ not\ find\ '\S+\.[cm]?[jt]s'$
        | \bno\ tests?\ (ran|to\ run|found|files|executed|match|were|is\ available|target\ named)
        | \bno\ test\ suite\ found | must\ contain\ at\ least\ one\ test
        | ^stat\ .*:\ directory\ not\ found$
        | ^(tests:?|=+)?\s*\d+\ (skipped|deselected|xfailed|todo)\b",
    ),
    (
        Sign::MissingCommand,
        r"^\S*sh:\ .*not\ found$
        | is\ not\ recognized\ as\ an\ internal
        | ^make.*no\ rule\ to\ make\ target | ^make.*\ error\ 127$
        | \bmissing\ script: | ^error:\ no\ such\ command | ^error:\ usage:\ .*\[file_or_dir\]
        | ^\S*python[\d.]*(\.exe)?:\ (no\ module\ named|can't\ open\ file)
        | ^\S*sh:\ \d+:\ (cannot|can't)\ open",
    ),
    (Sign::MissingNodePackage, r"cannot\ find\ (module|package)\ '@?[a-z][^:']*'"),
    (Sign::MissingPythonModule, r"no\ module\ named\ "),
    (Sign::CountsFiles, r"^test\ (suites:|files)\s+\d"),
    (Sign::NodeFilePassed, r"^(✔|ok\ \d+\ -)\ .*\.[cm]?[jt]sx?(\ \([\d.]+ms\))?$"),
    (Sign::GoPackagePassed, r"^ok\s+\S+\s+(\(cached\)|[\d.]+s)(\s+coverage:[^\[]*)?$"),
    (Sign::GoTestPassed, r"^---\ pass"),
    (Sign::GoTestSkipped, r"^---\ skip"),
];

static PATTERNS: LazyLock<RegexSet> = LazyLock::new(|| {
    RegexSet::new(SIGNS.map(|(_, text)| format!("(?ix){text}"))).expect("the patterns are fixed")
});

#[derive(Default)]
pub(crate) struct TestOutput {
    signs: BTreeSet<Sign>,
    node_files: u64,
    node_passed: u64,
    unittest_ran: u64,
    unittest_skipped: u64,
    last_lines: VecDeque<String>,
}

/// Reads the output line by line, and keeps only its last lines in memory.
pub(crate) fn read(mut output: impl BufRead) -> io::Result<TestOutput> {
    let (mut result, mut bytes) = (TestOutput::default(), Vec::new());
    while output.by_ref().take(MAX_LINE).read_until(b'\n', &mut bytes)? > 0 {
        let line = term::plain(String::from_utf8_lossy(&bytes).trim_end());
        bytes.clear();
        result.read_line(line.trim_start());
        if result.last_lines.len() == TAIL_LINES {
            result.last_lines.pop_front();
        }
        result.last_lines.push_back(line);
    }
    Ok(result)
}

impl TestOutput {
    fn read_line(&mut self, line: &str) {
        let signs: Vec<Sign> = PATTERNS.matches(line).iter().map(|index| SIGNS[index].0).collect();
        if signs.contains(&Sign::CountsFiles) {
            return;
        }
        self.node_files += u64::from(signs.contains(&Sign::NodeFilePassed));
        self.signs.extend(signs);
        let count = |prefix| {
            let digits = line.strip_prefix(prefix)?.split(|c: char| !c.is_ascii_digit()).next();
            digits?.parse::<u32>().ok().map(u64::from)
        };
        self.node_passed += count("# pass ").or(count("ℹ pass ")).unwrap_or(0);
        self.unittest_ran += count("Ran ").unwrap_or(0);
        self.unittest_skipped += count("OK (skipped=").unwrap_or(0);
    }

    pub(crate) fn has(&self, sign: Sign) -> bool {
        self.signs.contains(&sign)
    }

    /// Returns whether a known runner printed its count. Others may count only when a test fails.
    pub(crate) fn is_counted(&self, command: &str) -> bool {
        let runners = ["pytest", "unittest", "jest", "vitest", "mocha", "rspec", "cargo test"];
        self.has(Sign::RanSome) && runners.iter().any(|runner| command.contains(runner))
    }

    pub(crate) fn outcome(&self, command: &str, exit: Option<i32>) -> TestOutcome {
        use TestOutcome::{Failed, MissingCommand, NoTests, Passed};
        let go_skipped = self.has(Sign::GoTestSkipped) && !self.has(Sign::GoTestPassed);
        let ran_some = self.has(Sign::RanSome) || self.has(Sign::GoPackagePassed) && !go_skipped;
        let are_all = |skipped, total| skipped > 0 && skipped >= total;
        let has_node_filter = command.contains("--test-name-pattern");
        match exit {
            // Shells use these statuses for "not found" and "not executable".
            Some(126 | 127 | 9009) => MissingCommand,
            Some(5) if command.contains("pytest") && !ran_some => NoTests,
            _ if (self.has(Sign::RanNone) || go_skipped) && !ran_some => NoTests,
            Some(0) if are_all(self.unittest_skipped, self.unittest_ran) => NoTests,
            // Without a filter, such a file may be a script of plain assertions.
            Some(0) if has_node_filter && are_all(self.node_files, self.node_passed) => NoTests,
            Some(0) => Passed,
            _ if self.has(Sign::MissingCommand) && !ran_some => MissingCommand,
            _ => Failed,
        }
    }

    pub(crate) fn tail(mut self) -> String {
        crate::checks::tool::tail(&self.last_lines.make_contiguous().join("\n"), TAIL_LINES)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn outcome(exit: i32, output: &str) -> TestOutcome {
        read(output.as_bytes()).unwrap().outcome("", Some(exit))
    }

    #[test]
    fn a_runner_that_ran_nothing_proves_nothing() {
        for (exit, output) in [
            (0, "running 0 tests\n\ntest result: ok. 0 passed; 0 failed; 3 filtered out"),
            (0, "running 1 test\ntest result: ok. 0 passed; 0 failed; 1 ignored"),
            (101, "error: no test target named `greet`"),
            (5, "==== 2 deselected in 0.01s ===="),
            (0, "1 skipped in 0.01s"),
            (4, "no tests ran in 0.00s"),
            (0, "Ran 0 tests in 0.000s\n\nOK"),
            (0, "ok  \texample.com/m\t0.002s [no tests to run]"),
            (1, "No tests found, exiting with code 1"),
            (0, "Tests:       3 skipped, 3 total"),
            (0, "  \x1b[32m0 passing\x1b[0m (1ms)\r\n"),
            (0, "# tests 1\n# pass 0\n# fail 0"),
            (0, "0 examples, 0 failures"),
            (0, "collected 1 item\n==== 1 xfailed in 0.20s ===="),
            (0, "Ran 1 test in 0.000s\n\nOK (skipped=1)"),
            (0, "--- SKIP: TestA (0.00s)\nPASS\nok  \tm\t0.014s"),
            (0, "--- PASS: TestA (0.00s)\nPASS\nok  \tm\t0.008s [no tests to run]"),
            (1, "stat /m/nope: directory not found\nFAIL\t./nope [setup failed]"),
            (1, "Could not find 'no.js'"),
            (0, "Test Suites: 1 passed, 1 total\nTests:       3 skipped, 1 todo, 4 total"),
            (1, "Your test suite must contain at least one test.\nTest Suites: 1 failed, 1 total"),
            (1, "Error: No test suite found in file e.test.js\n Test Files  1 failed (1)"),
            (0, " Test Files  1 skipped (1)\n      Tests  4 skipped (4)"),
        ] {
            assert_eq!(outcome(exit, output), TestOutcome::NoTests, "{output}");
        }
    }

    #[test]
    fn one_empty_target_among_others_is_still_a_run() {
        assert_eq!(outcome(0, "running 0 tests\ntest result: ok. 1 passed"), TestOutcome::Passed);
        assert_eq!(outcome(101, "test result: FAILED. 0 passed; 1 failed"), TestOutcome::Failed);
        assert_eq!(outcome(0, "?   \tm/a\t[no test files]\nok  \tm/b\t0.1s"), TestOutcome::Passed);
    }

    #[test]
    fn a_test_that_imports_code_that_does_not_exist_yet_fails() {
        for (exit, output) in [
            (4, "collected 0 items / 1 error\n==== 1 error in 0.26s ===="),
            (2, "2 deselected, 1 error in 0.09s"),
            (1, "Test Suites: 1 failed, 1 total\nTests:       0 total"),
            (1, " Test Files  1 failed (1)\n      Tests  no tests"),
            (1, "FAIL\tm [build failed]\nFAIL"),
        ] {
            assert_eq!(outcome(exit, output), TestOutcome::Failed, "{output}");
        }
    }

    #[test]
    fn a_file_that_node_counts_as_a_test_is_no_match_for_a_filter() {
        let run = |command, text: &str| read(text.as_bytes()).unwrap().outcome(command, Some(0));
        let (filtered, file) = ("node --test --test-name-pattern=x", "✔ a.test.js (14.1ms)\n");
        assert_eq!(run(filtered, &format!("{file}ℹ pass 1")), TestOutcome::NoTests);
        assert_eq!(run(filtered, "1..0\nok 1 - a.test.js\n# pass 1"), TestOutcome::NoTests);
        assert_eq!(run(filtered, &format!("✔ x (1ms)\n{file}ℹ pass 2")), TestOutcome::Passed);
        assert_eq!(run("node --test", &format!("{file}ℹ pass 1")), TestOutcome::Passed);
    }

    #[test]
    fn a_missing_command_is_not_a_failing_test() {
        for (exit, output) in [
            (127, ""),
            (2, "make: *** No rule to make target 'test'.  Stop."),
            (1, "npm error Missing script: \"test\""),
            (1, "/usr/bin/python3: No module named pytest"),
            (2, "sh: 0: cannot open t.sh: No such file"),
        ] {
            assert_eq!(outcome(exit, output), TestOutcome::MissingCommand, "{output}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn no_output_turns_a_failure_into_a_pass(bytes: Vec<u8>, exit in 1..256) {
            prop_assert_ne!(read(&bytes[..]).unwrap().outcome("", Some(exit)), TestOutcome::Passed);
        }
    }
}
