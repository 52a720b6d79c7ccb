//! The record of what a shipcheck has found so far, and the verdict that follows from it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::Shipcheck;
use super::ci::CiFailure;
use super::smoke::Regression;
use crate::checks::markdown::list_section;
use crate::checks::{CheckError, Result, cannot_run, failed, needs_person};
use crate::git::{CommitId, TreeId};
use crate::util::term;

const FILE: &str = "ship.json";

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct ShipRecord {
    pub commit: CommitId,
    /// `HEAD` after the last stage. Outside a run, a different `HEAD` starts a new shipcheck.
    head: CommitId,
    /// The folder of the run that the shipcheck is part of.
    run: Option<PathBuf>,
    /// The status and the last line of each stage that has run.
    rows: BTreeMap<Stage, (StageStatus, String)>,
    /// The remote branch that the commit was found on.
    pub branch: Option<String>,
    #[serde(rename = "red")]
    pub ci_failure: Option<CiFailure>,
    #[serde(rename = "attempts")]
    pub ci_repairs: Vec<String>,
    /// The URL of the pull request in which a CI fix waits.
    pub unmerged_fix: Option<String>,
    /// The id, which may be abbreviated, of the commit that was served before.
    pub baseline: Option<String>,
    pub live_since: Option<SystemTime>,
    /// When the smoke results that reported a login wall were written. Later results differ in this.
    #[serde(rename = "walled")]
    pub blocked_results: Option<SystemTime>,
    pub regressions: Vec<Regression>,
    /// The checkout when the regressions were found. The id is empty before the smoke test.
    #[serde(rename = "smoked")]
    pub smoke_tree: TreeId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Stage {
    Checklists,
    Ci,
    Secrets,
    Live,
    Smoke,
    Regressions,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StageStatus {
    Passed,
    Failed,
    Blocked,
}

impl ShipRecord {
    pub(crate) fn has_passed(&self, stage: Stage) -> bool {
        self.rows.get(&stage).is_some_and(|(status, _)| *status == StageStatus::Passed)
    }

    /// Returns whether `id`, which may be abbreviated, names the commit that is being checked.
    pub(crate) fn is_about(&self, id: &str) -> bool {
        self.commit.as_str().starts_with(id)
    }

    /// Continues with another commit, and removes the results that were about the old commit.
    pub(crate) fn switch_to(&mut self, commit: CommitId) {
        self.rows.retain(|stage, _| *stage < Stage::Ci);
        self.commit = commit;
    }

    /// Returns the status of the whole shipcheck, and the words that show it.
    fn verdict(&self) -> (StageStatus, &'static str) {
        let required = [Stage::Ci, Stage::Secrets, Stage::Live, Stage::Smoke];
        if self.rows.values().any(|(status, _)| *status == StageStatus::Blocked) {
            (StageStatus::Blocked, "BLOCKED")
        } else if !required.into_iter().all(|stage| self.has_passed(stage)) {
            (StageStatus::Failed, "NOT SHIPPED")
        } else if self.regressions.is_empty() {
            (StageStatus::Passed, "SHIPPED")
        } else {
            (StageStatus::Failed, "SHIPPED WITH REGRESSIONS")
        }
    }

    fn summary(&self) -> String {
        use Stage::{Checklists, Ci, Live, Regressions, Secrets, Smoke};
        let (_, verdict) = self.verdict();
        let mut text = format!("# {verdict}\n\nCommit {}\n\n", self.commit);
        text += "| Stage | Result | Detail |\n|---|---|---|\n";
        let stages = [Checklists, Ci, Secrets, Live, Smoke, Regressions];
        let names = ["Checklists", "CI", "Secrets", "Live", "Smoke", "Regressions"];
        for (stage, name) in stages.iter().zip(names) {
            let (status, detail) = match self.rows.get(stage) {
                Some((status, detail)) => (format!("{status:?}"), detail.replace('|', "\\|")),
                None => ("Not reached".into(), String::new()),
            };
            text += &format!("| {name} | {status} | {detail} |\n");
        }
        text + &list_section("CI fixes and reruns", &self.ci_repairs)
    }
}

impl Shipcheck<'_> {
    /// Returns the saved record if this shipcheck continues it, and a new record otherwise.
    fn load_record(&self) -> Result<ShipRecord> {
        let commit = self.context.repo.commit_of(self.revision.as_deref().unwrap_or("HEAD"))?;
        let run = self.context.settings.run_dir.clone();
        let is_continued = |saved: &ShipRecord| {
            run.is_some() && saved.run == run
                || saved.commit == commit
                || self.revision.is_none() && saved.head == commit
        };
        if let Some(saved) = self.context.load(FILE)?.filter(is_continued) {
            return Ok(ShipRecord { run, ..saved });
        }
        Ok(ShipRecord { head: commit.clone(), commit, run, ..ShipRecord::default() })
    }

    /// Runs one stage and records the last line of its report. A run can end at any stage, so each
    /// stage writes the verdict so far to `SHIPCHECK.md`.
    pub(crate) fn run(&self, stage: Stage, file: Option<PathBuf>) -> Result<String> {
        let mut record = self.load_record()?;
        // Every stage leaves a record, even a stage that could not be checked.
        self.context.note_change();
        let result = self.check(stage, file.as_deref(), &mut record);
        let (status, text) = match &result {
            Ok(text) => (StageStatus::Passed, text.clone()),
            Err(error) if error.is_failure() => (StageStatus::Failed, error.to_string()),
            Err(error) => (StageStatus::Blocked, error.to_string()),
        };
        let (details, last) = text.trim_end().rsplit_once('\n').unwrap_or(("", &text));
        record.rows.insert(stage, (status, term::one_line(last, 600)));
        if self.revision.is_none() {
            record.head = self.context.repo.commit_of("HEAD")?;
        }
        self.context.save(FILE, &record)?;
        self.context.write_artifact("SHIPCHECK.md", record.summary())?;
        let (_, verdict) = record.verdict();
        let with_verdict = format!("{details}\n{verdict}: {last}");
        result.map_err(|error| CheckError::new(error.kind, with_verdict.trim_start()))
    }
}

/// Returns the table of all stages. Every verdict other than SHIPPED is an error.
pub(crate) fn verdict(check: &Shipcheck) -> Result<String> {
    let record = check.load_record()?;
    if record.rows.is_empty() {
        let error = cannot_run("no stage was checked by hand for this commit");
        return Err(error.hint("a run's verdict is in its SHIPCHECK.md"));
    }
    let (status, verdict) = record.verdict();
    let text = format!("{}\n{verdict}: {}", record.summary(), record.commit.short());
    match status {
        StageStatus::Passed => Ok(text),
        StageStatus::Failed => Err(failed(text)),
        StageStatus::Blocked => Err(needs_person(text)),
    }
}
