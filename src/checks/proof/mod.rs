//! Runs a test command, and keeps what happened as evidence.

mod old_code;
mod output;

use std::fmt;
use std::io::BufReader;
use std::path::Path;
use std::time::Instant;

use fs_err::{self as fs, File};
use serde::{Deserialize, Serialize};

pub(crate) use old_code::{prove_regression_test, run_on_old_code};

use self::output::{Sign, TestOutput};
use super::markdown::{Block, fenced, inline};
use super::repo::Repo;
use super::{Context, Result, paths, shell};

/// The folders of installed packages. Git ignores them, so a new worktree and a copy lack them.
const PACKAGE_FOLDERS: [&[&str]; 3] = [NODE, PYTHON, &["vendor"]];
const NODE: &[&str] = &["node_modules"];
const PYTHON: &[&str] = &[".venv", "venv"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum TestOutcome {
    Passed,
    Failed,
    TimedOut,
    MissingCommand,
    MissingPackages,
    NoTests,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TestResult {
    pub command: String,
    pub outcome: TestOutcome,
    pub exit: Option<i32>,
    pub seconds: f64,
    /// The file with the whole output, relative to the records folder.
    pub log: String,
    pub tail: String,
    /// Whether a test runner that always prints a count of its tests has printed that count.
    #[serde(default)]
    counted: bool,
}

/// Returns the command in the `Run:` field of `block`, unless the field says "none".
pub(crate) fn command_in(block: &Block) -> Option<String> {
    block.code("Run").filter(|line| !paths::is_none(line))
}

pub(crate) fn run_test(context: &Context, line: &str) -> Result<TestResult> {
    run_test_in(context, &context.repo.root, line)
}

fn run_test_in(context: &Context, folder: &Path, line: &str) -> Result<TestResult> {
    let log = format!("logs/{}.log", &uuid::Uuid::new_v4().simple().to_string()[..12]);
    fs::create_dir_all(context.records.join("logs"))?;
    let (file, path) = File::create(context.records.join(&log))?.into_parts();
    context.note_change();
    let mut command = shell::command(line, folder);
    let started = Instant::now();
    let limit = context.settings.test_timeout;
    let ended = shell::run(command.stdout(file.try_clone()?).stderr(file), limit)?;
    let seconds = started.elapsed().as_secs_f64();
    let output = output::read(BufReader::new(File::open(path)?))?;
    let exit = ended.as_ref().and_then(|ended| ended.status.code());
    let mut outcome = output.outcome(line, exit);
    if ended.is_none() {
        outcome = TestOutcome::TimedOut;
    } else if lacks_packages(&context.repo, outcome, &output) {
        outcome = TestOutcome::MissingPackages;
    }
    let (command, counted) = (line.to_owned(), output.is_counted(line));
    Ok(TestResult { command, outcome, exit, seconds, log, counted, tail: output.tail() })
}

/// Returns whether a test failed because packages are missing, as it would with any code.
fn lacks_packages(repo: &Repo, outcome: TestOutcome, output: &TestOutput) -> bool {
    let has = |folder: &Path, names: &[&str]| names.iter().any(|name| folder.join(name).is_dir());
    let main = repo.workspace.main_checkout();
    let only_in_main = |names| has(main, names) && !has(&repo.root, names);
    match outcome {
        TestOutcome::MissingCommand => PACKAGE_FOLDERS.into_iter().any(only_in_main),
        // The message alone is not enough, because the change may be what adds that module.
        TestOutcome::Failed => {
            output.has(Sign::MissingNodePackage) && only_in_main(NODE)
                || output.has(Sign::MissingPythonModule) && only_in_main(PYTHON)
        }
        _ => false,
    }
}

impl TestResult {
    /// Returns whether the command exited with 0 without the count that it printed `earlier`.
    pub(crate) fn ended_early(&self, earlier: &Self) -> bool {
        self.outcome == TestOutcome::Passed && earlier.counted && !self.counted
    }

    /// Returns the command, its outcome and the end of its output.
    pub(crate) fn details(&self) -> String {
        let summary = format!("{} {self}", inline(&self.command));
        if self.tail.is_empty() { summary } else { format!("{summary}\n{}", fenced(&self.tail)) }
    }
}

impl fmt::Display for TestResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use TestOutcome::{Failed, MissingCommand, MissingPackages, NoTests, Passed, TimedOut};
        let seconds = self.seconds;
        match (self.outcome, self.exit) {
            (Passed, _) => write!(f, "passed in {seconds:.1} s"),
            (Failed, Some(code)) => write!(f, "failed with exit {code} in {seconds:.1} s"),
            (Failed, None) => write!(f, "crashed after {seconds:.1} s"),
            (TimedOut, _) => write!(f, "timed out after {seconds:.0} s, which is no proof"),
            (MissingCommand, _) => f.write_str("needs a missing command, which is no proof"),
            (MissingPackages, _) => f.write_str(
                "needs the project's packages, which is no proof: install them in this worktree",
            ),
            (NoTests, _) => f.write_str("matched zero tests, which is no proof"),
        }
    }
}
