//! The commands that a user can type next, quoted for the user's shell. Every view shows them.

use serde::{Deserialize, Serialize};

use crate::engine::{Phase, Question, State, StepState, time_left};
use crate::journal::{MailKind, Outcome, RunOutcome, RuntimeKind, Subject};
use crate::model::plan::{Step, StepId};
use crate::platform::command_line;
use crate::workspace::RunDir;

/// A longer objective is passed as a file.
const MAX_QUOTED_OBJECTIVE: usize = 400;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Hint {
    pub label: String,
    pub command: String,
}

impl Hint {
    pub(crate) fn new(label: &str, words: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self { label: label.into(), command: command_line(words) }
    }
}

pub(crate) struct Hints<'a> {
    state: &'a State,
    run: &'a RunDir,
    /// The run's number, if commands must name it.
    number: Option<String>,
}

impl<'a> Hints<'a> {
    /// Returns hints that name the run, so they work later and from anywhere in the repository.
    pub(crate) fn named(state: &'a State, run: &'a RunDir) -> Self {
        Self { state, run, number: Some(run.number().to_string()) }
    }

    /// Returns hints that name the run only if, in this folder, they would find another run.
    pub(crate) fn here(state: &'a State, run: &'a RunDir) -> Self {
        let here = crate::workspace::Workspace::discover(".", &state.plan.artifacts_dir);
        match here.and_then(|here| here.find_run(None)) {
            Ok(found) if found.id == run.id => Self { state, run, number: None },
            _ => Self::named(state, run),
        }
    }

    fn with_run_argument(&self, label: &str, command: &str, flags: &[&str]) -> Hint {
        let words = ["orca-flow", command].into_iter().chain(self.number.as_deref());
        Hint::new(label, words.chain(flags.iter().copied()))
    }

    fn with_run_flag(&self, label: &str, command: &str, words: &[&str]) -> Hint {
        let run = self.number.iter().flat_map(|number| ["--run", number]);
        Hint::new(label, ["orca-flow", command].into_iter().chain(words.iter().copied()).chain(run))
    }

    pub(crate) fn resume(&self) -> Hint {
        self.with_run_argument("Resume", "resume", &[])
    }

    pub(crate) fn answering(&self, question: &Question) -> Vec<Hint> {
        let answer = |arguments: &[&str]| vec![self.with_run_flag("Answer", "answer", arguments)];
        match (&question.subject, &question.step) {
            (Subject::Mail { kind: MailKind::MergeReady, .. }, _) => Vec::new(),
            (Subject::Mail { .. }, Some(step)) if self.state.open_questions().count() > 1 => {
                answer(&["your answer", "--step", step.as_str()])
            }
            (Subject::Mail { .. }, _) | (_, None) => answer(&["your answer"]),
            (_, Some(step)) => vec![
                self.with_run_flag("Approve", "approve", &[step.as_str()]),
                self.with_run_flag("Reject", "reject", &[step.as_str()]),
            ],
        }
    }

    /// Returns what the user can do with a run that has no coordinator, the most likely first.
    pub(crate) fn next(&self) -> Vec<Hint> {
        let state = self.state;
        let (Some(conclusion), None) = (&state.conclusion, &state.undo) else {
            return vec![self.resume()];
        };
        let stopped_at = conclusion.step.as_ref().and_then(|id| state.step(id));
        match (conclusion.finish, stopped_at) {
            (RunOutcome::Succeeded, _) => self.after_success(),
            (RunOutcome::OverBudget, _) => vec![self.with_more_budget()],
            (RunOutcome::Failed | RunOutcome::Unknown, Some((step, step_state))) => {
                self.after_failure(step, step_state)
            }
            _ => {
                let waiting = state.open_questions().filter(|question| question.blocks());
                let mut hints: Vec<Hint> = waiting.flat_map(|q| self.answering(q)).collect();
                let label = if hints.is_empty() { "Resume" } else { "Then" };
                hints.push(self.with_run_argument(label, "resume", &[]));
                hints
            }
        }
    }

    fn after_success(&self) -> Vec<Hint> {
        let invocation = &self.state.invocation;
        let mut hints = Vec::new();
        if self.state.span().is_some_and(|(base, result)| base != result) {
            hints.push(self.with_run_flag("Review", "diff", &[]));
            if invocation.created || !invocation.typed_in.starts_with(&invocation.worktree) {
                hints.push(self.with_run_argument("Apply", "apply", &[]));
            }
        }
        if invocation.created {
            let path = invocation.worktree.display().to_string();
            // `--force` is safe: the work is uncommitted, but the checkpoints keep it for `apply`.
            let selector = format!("path:{path}");
            let words: &[&str] = match invocation.runtime {
                RuntimeKind::Local => &["git", "worktree", "remove", "--force", &path],
                RuntimeKind::Orca => {
                    &["orca", "worktree", "rm", "--worktree", &selector, "--force"]
                }
            };
            hints.push(Hint::new("Clean up", words));
        }
        hints
    }

    fn after_failure(&self, step: &Step, step_state: &StepState) -> Vec<Hint> {
        let Phase::Failed(result) = &step_state.phase else { return vec![self.resume()] };
        let unusable = step_state.inputs.as_ref().and_then(|inputs| inputs.unusable.first());
        let logs = self.with_run_flag("Logs", "logs", &[step.id.as_str()]);
        let max_rounds = step.max_retries.saturating_add(step_state.extra_retries);
        let has_used_all_rounds = step.on_fail_goto.is_some() && step_state.jumps >= max_rounds;
        match (result.outcome, unusable) {
            (Outcome::NoInput, Some(input)) => vec![self.starting_at(&input.producer)],
            (Outcome::NoInput | Outcome::Declined, _) => vec![self.resume()],
            (Outcome::Rejected, _) if has_used_all_rounds => {
                vec![self.with_run_argument("Resume", "resume", &["--retries", "1"]), logs]
            }
            _ => vec![self.resume(), logs],
        }
    }

    /// Returns a resume that raises each spent budget to twice the amount used.
    fn with_more_budget(&self) -> Hint {
        let State { plan, spent, worked_ms, .. } = self.state;
        let (tokens, usd) = (spent.total(), spent.usd.unwrap_or(0.0));
        let mut flags = Vec::new();
        let mut raise = |flag: &str, used: f64| {
            flags.extend([flag.to_owned(), (used * 2.0).ceil().max(1.0).to_string()]);
        };
        if plan.budget.tokens.is_some_and(|limit| tokens >= limit) {
            raise("--budget-tokens", tokens as f64);
        }
        if plan.budget.usd.is_some_and(|limit| usd >= limit) {
            raise("--budget-usd", usd);
        }
        if time_left(self.state).is_some_and(|left| left.is_zero()) {
            raise("--budget-minutes", *worked_ms as f64 / 60_000.0);
        }
        let flags: Vec<&str> = flags.iter().map(String::as_str).collect();
        self.with_run_argument("Resume", "resume", &flags)
    }

    /// Returns the run's own command line, changed to start at `step` in the same worktree.
    fn starting_at(&self, step: &StepId) -> Hint {
        let State { invocation, objective, .. } = self.state;
        let mut words = vec!["orca-flow".to_owned(), "--from".into(), step.to_string()];
        words.extend(flags(self.state));
        if invocation.runtime == RuntimeKind::Local {
            words.extend(["--runtime", "local"].map(String::from));
        }
        words.push("--worktree".into());
        if invocation.typed_in == invocation.worktree {
            words.push(".".into());
        } else {
            words.push(format!("path:{}", invocation.worktree.display()));
        }
        if objective.len() > MAX_QUOTED_OBJECTIVE || objective.contains(char::is_control) {
            let file = self.run.path.join("objective.md");
            words.extend(["--objective-file".into(), file.display().to_string()]);
        } else {
            if objective.starts_with('-') {
                words.push("--".into());
            }
            words.push(objective.to_string());
        }
        Hint::new("Run", words)
    }
}

/// Returns the flags that a run was started with, except those that choose its steps and worktree.
pub(crate) fn flags(state: &State) -> Vec<String> {
    let overrides = &state.invocation.overrides;
    let mut flags = Vec::new();
    flags.extend(state.invocation.config.iter().flat_map(|config| ["--config", config]));
    flags.extend(overrides.agents.iter().flat_map(|agent| ["--agent", agent]));
    flags.extend(overrides.enable.iter().flat_map(|step| ["--enable", step]));
    flags.extend(overrides.grill.map(|on| if on { "--grill-me" } else { "--no-grill-me" }));
    flags.extend(overrides.manual.then_some("--manual"));
    flags.into_iter().map(str::to_owned).collect()
}
