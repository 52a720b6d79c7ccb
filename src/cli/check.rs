//! `orca-flow check`, and what it shares with `ship` and `issue`: the run's variables and the exits.

use std::path::PathBuf;
use std::time::Duration;

use super::Exit;
use crate::checks::{self, CheckErrorKind, CheckSettings, Context, contract, report, review};
use crate::engine::PAUSE_STATUS;
use crate::git::CommitId;
use crate::util::term;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    check: Check,
    #[command(flatten)]
    variables: RunVariables,
}

#[derive(clap::Subcommand)]
enum Check {
    /// Validate a work contract and put it on record
    Contract {
        /// [default: CONTRACT.md among the artifacts]
        file: Option<PathBuf>,
    },
    /// Run each criterion's test before the change, and freeze the tests
    Red,
    /// Run each criterion's test after the change
    Green,
    /// Hold the changed files against the contract's scope
    Scope,
    /// Check each finding's file, line and quote, and freeze the list
    Findings {
        /// [default: REVIEW.md among the artifacts]
        file: Option<PathBuf>,
        /// Each finding must also quote the code that contradicts a document
        #[arg(long)]
        against_code: bool,
    },
    /// Check that each finding has exactly one ruling
    Rulings {
        /// [default: RULINGS.md among the artifacts]
        file: Option<PathBuf>,
    },
    /// Fail while a blocker or warning stands, or if a reviewer edited the work
    Settled,
    /// Check that each finding is fixed with evidence, or deferred with a reason
    Closed {
        /// [default: FIXES.md among the artifacts]
        file: Option<PathBuf>,
    },
    /// Check that only documents and comments changed, and that their links resolve
    Docs,
    /// Print the report on the contract or review that is on record
    Report,
}

/// What a run sets for its steps.
#[derive(clap::Args)]
#[command(next_help_heading = "Set by a run")]
pub(super) struct RunVariables {
    /// The artifacts folder [default: .orca/artifacts]
    #[arg(long, global = true, value_name = "DIR", env = "ORCA_FLOW_ARTIFACTS")]
    artifacts: Option<PathBuf>,
    /// Where the records are kept [default: in the repository's git folder]
    #[arg(long, global = true, value_name = "DIR", env = "ORCA_FLOW_RUN_DIR")]
    run_dir: Option<PathBuf>,
    /// What the work began on [default: HEAD]
    #[arg(long, global = true, value_name = "REVISION", env = "ORCA_FLOW_BASE_TREE")]
    base: Option<String>,
    /// The file that holds the objective
    #[arg(long, global = true, value_name = "FILE", env = "ORCA_FLOW_OBJECTIVE_FILE")]
    objective_file: Option<PathBuf>,
    /// How long one test command may take
    #[arg(long, global = true, value_name = "SECONDS", env = "ORCA_FLOW_TEST_TIMEOUT")]
    #[arg(default_value = "600", value_parser = seconds, help_heading = None)]
    test_timeout: Duration,
}

pub(super) fn seconds(typed: &str) -> Result<Duration, &'static str> {
    let time = typed.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.ok_or("give a number of seconds")
}

impl RunVariables {
    /// Runs a check in the current folder, prints its report, and returns its exit status.
    pub(crate) fn run(
        self,
        check: impl FnOnce(&mut Context) -> checks::Result<String>,
    ) -> anyhow::Result<Exit> {
        let step = std::env::var("ORCA_FLOW_STEP").ok();
        let is_in_run = step.is_some();
        let settings = CheckSettings {
            artifacts: self.artifacts,
            run_dir: self.run_dir,
            base: self.base,
            base_commit: std::env::var("ORCA_FLOW_BASE_COMMIT").ok().map(CommitId::new),
            objective_file: self.objective_file,
            step,
            test_timeout: self.test_timeout,
        };
        let result = checks::run_check(&std::env::current_dir()?, settings, check);
        let has_changed = result.as_ref().is_err_and(|failure| failure.error.is_after_changes());
        let text = term::plain(&result.as_ref().map_or_else(ToString::to_string, String::clone));
        let exit = match result.map_err(|error| error.kind) {
            Ok(_) => Exit::Done,
            Err(CheckErrorKind::Failed) => Exit::Failed,
            // No agent can fix the other kinds, so they must not cost a fix round.
            Err(_) if is_in_run => Exit::Code(PAUSE_STATUS as u8),
            Err(CheckErrorKind::NeedsPerson) => Exit::Paused,
            Err(CheckErrorKind::CannotRun) => {
                errln!("error: {text}");
                return Ok(if has_changed { Exit::Failed } else { Exit::Refused });
            }
        };
        outln!("{}", text.trim());
        Ok(exit)
    }
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    args.variables.run(|context| match args.check {
        Check::Contract { file } => contract::record_contract(context, file),
        Check::Red => contract::red(context),
        Check::Green => contract::green(context),
        Check::Scope => contract::scope(context),
        Check::Findings { file, against_code } => {
            review::findings(context, &context.document(file, "REVIEW.md"), against_code)
        }
        Check::Rulings { file } => review::rulings(context, file),
        Check::Settled => review::settled(context),
        Check::Closed { file } => review::closed(context, file),
        Check::Docs => review::docs(context),
        Check::Report => report::report(context),
    })
}
