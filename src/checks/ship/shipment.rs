//! What a shipcheck has found so far, and the verdict that follows from it.

use std::collections::BTreeMap;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::Shipcheck;
use super::ci::Red;
use super::smoke::Regression;
use crate::checks::repo::{Tree, short};
use crate::checks::{Result, Stop};
use crate::util::term;

const FILE: &str = "ship.json";

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Shipment {
    pub commit: String,
    /// `HEAD` after the last stage. Outside a run, another `HEAD` starts another shipcheck.
    head: String,
    /// The run that it is part of.
    run: Option<std::path::PathBuf>,
    rows: BTreeMap<Stage, (StageStatus, String)>,
    /// The remote branch that the commit was found on.
    pub branch: Option<String>,
    pub red: Option<Red>,
    /// Each CI fix or rerun.
    pub attempts: Vec<String>,
    /// A CI fix that waits in a pull request.
    pub unmerged_fix: Option<String>,
    /// What was served before.
    pub baseline: Option<String>,
    pub live_since: Option<SystemTime>,
    /// The smoke results that ran into a wall, to tell them from later ones.
    pub walled: Option<SystemTime>,
    pub regressions: Vec<Regression>,
    /// The checkout when the regressions were found.
    pub smoked: Tree,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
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

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Shipped,
    WithRegressions,
    NotShipped,
    Blocked,
}

impl Verdict {
    fn words(self) -> &'static str {
        match self {
            Self::Shipped => "SHIPPED",
            Self::WithRegressions => "SHIPPED WITH REGRESSIONS",
            Self::NotShipped => "NOT SHIPPED",
            Self::Blocked => "BLOCKED",
        }
    }
}

impl Shipment {
    pub fn has_passed(&self, stage: Stage) -> bool {
        self.rows.get(&stage).is_some_and(|(standing, _)| *standing == StageStatus::Passed)
    }

    /// Goes on with another commit, of which nothing is known yet.
    pub fn retarget(&mut self, commit: String) {
        self.rows.retain(|stage, _| *stage < Stage::Ci);
        self.commit = commit;
    }

    fn verdict(&self) -> Verdict {
        let needed = [Stage::Ci, Stage::Secrets, Stage::Live, Stage::Smoke];
        if self.rows.values().any(|(standing, _)| *standing == StageStatus::Blocked) {
            Verdict::Blocked
        } else if !needed.into_iter().all(|stage| self.has_passed(stage)) {
            Verdict::NotShipped
        } else if self.regressions.is_empty() {
            Verdict::Shipped
        } else {
            Verdict::WithRegressions
        }
    }

    fn summary(&self) -> String {
        use Stage::{Checklists, Ci, Live, Regressions, Secrets, Smoke};
        let mut text = format!("# {}\n\nCommit {}\n\n", self.verdict().words(), self.commit);
        text += "| Stage | Result | Detail |\n|---|---|---|\n";
        let stages = [Checklists, Ci, Secrets, Live, Smoke, Regressions];
        let names = ["Checklists", "CI", "Secrets", "Live", "Smoke", "Regressions"];
        for (stage, name) in stages.iter().zip(names) {
            let (standing, detail) = match self.rows.get(stage) {
                Some((standing, detail)) => (format!("{standing:?}"), detail.replace('|', "\\|")),
                None => ("Not reached".into(), String::new()),
            };
            text += &format!("| {name} | {standing} | {detail} |\n");
        }
        text + &crate::checks::markdown::list_section("CI fixes and reruns", &self.attempts)
    }
}

impl Shipcheck<'_> {
    fn shipment(&self) -> Result<Shipment> {
        let context = self.context;
        let commit = context.repo.commit_of(self.revision.as_deref().unwrap_or("HEAD"))?;
        let goes_on = |known: &Shipment| {
            known.run.is_some() && known.run == context.setting.run_dir
                || known.commit == commit
                || self.revision.is_none() && known.head == commit
        };
        let known = context.load(FILE)?.filter(goes_on);
        let shipment =
            known.unwrap_or(Shipment { head: commit.clone(), commit, ..Shipment::default() });
        Ok(Shipment { run: context.setting.run_dir.clone(), ..shipment })
    }

    /// Runs one stage and records its last line. A run can end at any stage, so each leaves the
    /// verdict so far in `SHIPCHECK.md`.
    pub(super) fn stage(
        &self,
        stage: Stage,
        check: impl FnOnce(&mut Shipment) -> Result<String>,
    ) -> Result<String> {
        let mut shipment = self.shipment()?;
        let result = check(&mut shipment);
        let (standing, text) = match &result {
            Ok(text) => (StageStatus::Passed, text),
            Err(Stop::Failed(text)) => (StageStatus::Failed, text),
            Err(Stop::NeedsPerson(text) | Stop::Refused(text)) => (StageStatus::Blocked, text),
        };
        let (details, last) = text.trim_end().rsplit_once('\n').unwrap_or(("", text));
        shipment.rows.insert(stage, (standing, term::one_line(last, 600)));
        if self.revision.is_none() {
            shipment.head = self.context.repo.commit_of("HEAD")?;
        }
        self.context.save(FILE, &shipment)?;
        self.context.write_artifact("SHIPCHECK.md", shipment.summary())?;
        let ending = format!("{details}\n{}: {last}", shipment.verdict().words());
        let ending = ending.trim_start().to_owned();
        result.map_err(|stop| match stop {
            Stop::Failed(_) => Stop::Failed(ending),
            Stop::NeedsPerson(_) => Stop::NeedsPerson(ending),
            Stop::Refused(_) => Stop::Refused(ending),
        })
    }
}

/// The rows of all stages. Only SHIPPED passes.
pub fn verdict(check: &Shipcheck) -> Result<String> {
    let shipment = check.shipment()?;
    if shipment.rows.is_empty() {
        return Err(Stop::Refused(
            "no stage was checked by hand for this commit; a run's verdict is in its SHIPCHECK.md"
                .into(),
        ));
    }
    let verdict = shipment.verdict();
    let text = format!("{}\n{}: {}", shipment.summary(), verdict.words(), short(&shipment.commit));
    match verdict {
        Verdict::Shipped => Ok(text),
        Verdict::WithRegressions | Verdict::NotShipped => Err(Stop::Failed(text)),
        Verdict::Blocked => Err(Stop::NeedsPerson(text)),
    }
}
