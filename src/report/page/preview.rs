//! A sample status page, made from invented records.

use std::io;
use std::path::{Path, PathBuf};

use fs_err as fs;

use super::diffs::{DiffRequest, RUN_KEY};
use super::{Page, Presence};
use crate::config::{self, builtin};
use crate::engine::State;
use crate::git::TreeId;
use crate::journal::{
    Artifact, Cause, Event, Evidence, ExplainedOutcome, FixRequest, FollowUp, Invocation, MailKind,
    Outcome, Record, Start, Subject,
};
use crate::model::plan::{Overrides, StepId};
use crate::model::{AttemptId, Ending, UnitId, Usage};
use crate::report::status;
use crate::workspace::RunDir;

const RUN: &str = "0007-sample";
const MINUTE: i64 = 60_000;
const ACTIVITY: [&str; 4] = [
    "Read src/auth/session.ts",
    "Edit src/auth/login.ts",
    "Edit tests/login.test.ts",
    "Run npm test -- login",
];

/// Writes the sample into `folder`, and returns the page's path. If `ORCA_STATUS_PREVIEW_RESUME` is
/// set, the first steps come from an earlier run.
pub(crate) fn preview(folder: &Path) -> io::Result<PathBuf> {
    let resumed = std::env::var_os("ORCA_STATUS_PREVIEW_RESUME").is_some_and(|on| !on.is_empty());
    let state = Sample::play(resumed)?;
    let mut page = Page::new(folder.to_owned());
    page.install()?;
    fs::write(folder.join(".gitignore"), "*\n")?;
    // Each file of the sample follows a line with `=== ` and its name.
    for file in include_str!("sample/files.txt").split("=== ").skip(1) {
        let (name, text) = file.split_once('\n').unwrap_or_default();
        fs::write(folder.join(name.trim()), text)?;
    }
    let coding = state.attempts.iter().find(|attempt| attempt.unit.step.as_str() == "coding");
    for key in coding.map(|attempt| attempt.id.0.to_string()).into_iter().chain([RUN_KEY.into()]) {
        let request =
            DiffRequest { key, before: TreeId::new("base"), after: TreeId::new("sample") };
        let patch = concat!("base sample\n", include_str!("sample/change.diff"));
        page.diffs.write_patches(patch.as_bytes(), &[request])?;
    }
    for (attempt, line) in state.open.iter().flat_map(|&id| ACTIVITY.map(|line| (id, line))) {
        page.add_activity(attempt, line.into());
    }
    let run = RunDir { id: RUN.into(), path: folder.to_owned() };
    page.write_status(&status(&state, &run, folder, true))?;
    page.copy_artifacts(&state, |name| Some(folder.join(name)))?;
    page.kit_scripts.write_placeholders()?;
    page.write_index()?;
    page.write_pulse(&state, Presence::Frozen)?;
    Ok(page.path())
}

struct Sample {
    state: State,
    now: i64,
}

impl Sample {
    fn play(resumed: bool) -> io::Result<State> {
        let now = chrono::Utc::now().timestamp_millis() - if resumed { 31 } else { 38 } * MINUTE;
        let mut sample = Self { state: State::default(), now };
        sample.begin(resumed)?;
        let pass = &ExplainedOutcome::new(Outcome::Passed, "");
        if !resumed {
            sample.work(&[("planning", 171, pass)])?;
            sample.work(&[("architecture", 244, pass)])?;
        }
        sample.work(&[("uiux-design", 262, pass), ("detailed-design", 318, pass)])?;
        sample.work(&[("coding", 812, pass)])?;
        let fail = &ExplainedOutcome::new(Outcome::Rejected, "REVIEW.md says FAIL");
        sample.work(&[("security-review", 287, pass), ("code-review", 366, fail)])?;
        let jumps = vec![FixRequest { from: "code-review".into(), to: "coding".into() }];
        let reopened = ["coding", "code-review", "security-review"].map(StepId::from).into();
        sample.apply(Event::FixRound { jumps, reopened, words: None })?;
        let attempt = sample.start("coding", Cause::Fix)?;
        sample.spend(attempt, 347)?;
        let (kind, attempt) = (MailKind::Question, Some(attempt));
        let subject = Subject::Mail { id: String::new(), kind, attempt };
        let text = "Should five failed sign-ins lock the account, or only slow that address down?";
        sample.apply(Event::Asked { subject, text: text.into(), options: Vec::new() })?;
        Ok(sample.state)
    }

    fn begin(&mut self, resumed: bool) -> io::Result<()> {
        let from = if resumed { Some("detailed-design".into()) } else { None };
        let overrides = Overrides { manual: true, from, ..Overrides::default() };
        let text = builtin::text("sdlc").unwrap_or_default();
        let mut plan = config::check(text, "sdlc", None, &overrides).draft;
        plan.budget.usd = Some(20.0);
        let carried: &[&str] = if resumed { &["planning", "architecture"] } else { &[] };
        let carried = carried.iter().copied().map(StepId::from).collect();
        self.apply(Event::Started(Box::new(Start {
            run: RUN.into(),
            objective: "Build a login page with rate limiting and password reset".into(),
            plan,
            invocation: Invocation {
                worktree: "shop.flow/login-page".into(),
                branch: Some("flow-login-page".into()),
                ..Invocation::default()
            },
            carried,
            ..Start::default()
        })))
    }

    /// Records steps that start together. Each has its id, seconds and outcome, the quickest first.
    fn work(&mut self, steps: &[(&str, u64, &ExplainedOutcome)]) -> io::Result<()> {
        let attempts = Vec::from_iter(steps.iter().map(|(id, ..)| self.start(id, Cause::First)));
        for (&(id, seconds, result), attempt) in steps.iter().zip(attempts) {
            let (attempt, result) = (attempt?, result.clone());
            self.spend(attempt, seconds)?;
            let digest =
                self.state.plan.step(id).map(|step| step.writes.clone()).unwrap_or_default();
            let artifact = Some(Artifact { digest, bytes: seconds, ..Artifact::default() });
            let evidence = Evidence { artifact, ..Evidence::default() };
            let ending = Ending::Finished;
            self.apply(Event::TurnEnded { attempt, ending, evidence, session: None })?;
            let follow_up =
                if result.outcome == Outcome::Passed { FollowUp::Done } else { FollowUp::Fail };
            let step_ended = Event::StepEnded { step: id.into(), result: result.clone() };
            self.apply(Event::Settled { attempt, result, follow_up, unavailable: None })?;
            self.apply(step_ended)?;
        }
        Ok(())
    }

    fn start(&mut self, id: &str, cause: Cause) -> io::Result<AttemptId> {
        self.apply(Event::StepStarted { step: id.into() })?;
        let unit = UnitId::whole(id.into());
        self.apply(Event::AttemptStarted { unit, cause, agent: Some(0), session: None })?;
        Ok(AttemptId(self.state.attempts.len() as u32))
    }

    fn spend(&mut self, attempt: AttemptId, seconds: u64) -> io::Result<()> {
        self.now = self.state.attempt(attempt).started_at + seconds as i64 * 1000;
        let [input, output, cache_read, cache_write] =
            [94, 47, 1310, 122].map(|rate| rate * seconds);
        let usage =
            Usage { input, output, cache_read, cache_write, usd: Some(seconds as f64 * 0.0027) };
        self.apply(Event::Spent { attempt, launch: 1, usage })
    }

    fn apply(&mut self, event: Event) -> io::Result<()> {
        let record = Record { at: self.now, clock: self.now as u64, event };
        self.state.apply(&record).map_err(io::Error::other)
    }
}
