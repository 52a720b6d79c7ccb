//! The commands that take a run further, quoted for the user's shell. Every view shows these.

use serde::Serialize;

use crate::engine::{Phase, Question, State, StepState, time_left};
use crate::journal::{Finish, MailKind, Outcome, RuntimeKind, Subject};
use crate::model::plan::{Step, StepId};
use crate::platform::command_line;
use crate::workspace::RunDir;

/// A longer objective is named by its file.
const LONGEST_QUOTED: usize = 400;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Hint {
    pub label: &'static str,
    pub command: String,
}

fn flow<S: AsRef<str>>(label: &'static str, words: impl IntoIterator<Item = S>) -> Hint {
    Hint { label, command: format!("orca-flow {}", command_line(words)) }
}

pub struct Hints<'a> {
    state: &'a State,
    run: &'a RunDir,
    /// The run's number, if commands must name it.
    number: Option<String>,
}

impl<'a> Hints<'a> {
    /// Commands that name the run, for a reader who may be anywhere in the repository, later.
    pub fn named(state: &'a State, run: &'a RunDir) -> Self {
        Self { state, run, number: Some(run.number().to_string()) }
    }

    /// Commands for this terminal, which name the run only if they would find another one here.
    pub fn here(state: &'a State, run: &'a RunDir) -> Self {
        let here = crate::workspace::Workspace::discover(".", &state.plan.artifacts_dir);
        match here.and_then(|here| here.find_run(None)) {
            Ok(found) if found.id == run.id => Self { state, run, number: None },
            _ => Self::named(state, run),
        }
    }

    /// A command that takes the run as its argument.
    fn on_run(&self, label: &'static str, command: &str, flags: &[&str]) -> Hint {
        flow(
            label,
            [command].into_iter().chain(self.number.as_deref()).chain(flags.iter().copied()),
        )
    }

    /// A command that takes the run as a flag.
    fn within_run(&self, label: &'static str, command: &str, arguments: &[&str]) -> Hint {
        let run = self.number.iter().flat_map(|number| ["--run", number]);
        flow(label, [command].into_iter().chain(arguments.iter().copied()).chain(run))
    }

    pub fn resume(&self) -> Hint {
        self.on_run("Resume", "resume", &[])
    }

    pub fn answering(&self, question: &Question) -> Vec<Hint> {
        match (&question.subject, &question.step) {
            (Subject::Mail { kind: MailKind::MergeReady, .. }, _) => Vec::new(),
            (Subject::Mail { .. }, Some(step)) if self.state.open_questions().count() > 1 => {
                vec![self.within_run("Answer", "answer", &["your answer", "--step", step.as_str()])]
            }
            (Subject::Mail { .. }, _) | (_, None) => {
                vec![self.within_run("Answer", "answer", &["your answer"])]
            }
            (_, Some(step)) => vec![
                self.within_run("Approve", "approve", &[step.as_str()]),
                self.within_run("Reject", "reject", &[step.as_str()]),
            ],
        }
    }

    /// What to do now that no coordinator goes on with the run, the likeliest first.
    pub fn next(&self) -> Vec<Hint> {
        let state = self.state;
        let Some(conclusion) = state.conclusion.as_ref().filter(|_| state.undo.is_none()) else {
            return vec![self.resume()];
        };
        let stuck = conclusion.step.as_ref().and_then(|id| state.step(id));
        match (conclusion.finish, stuck) {
            (Finish::Succeeded, _) => self.after_success(),
            (Finish::OverBudget, _) => vec![self.with_more_budget()],
            (Finish::Failed | Finish::Unknown, Some((step, at))) => self.after_failure(step, at),
            _ => {
                let waiting = state.open_questions().filter(|question| question.blocks());
                let mut hints: Vec<Hint> = waiting.flat_map(|q| self.answering(q)).collect();
                let label = if hints.is_empty() { "Resume" } else { "Then" };
                hints.push(Hint { label, ..self.resume() });
                hints
            }
        }
    }

    fn after_success(&self) -> Vec<Hint> {
        let invocation = &self.state.invocation;
        let mut hints = Vec::new();
        if self.state.span().is_some_and(|(base, result)| base != result) {
            hints.push(self.within_run("Review", "diff", &[]));
            if invocation.created || !invocation.typed_in.starts_with(&invocation.worktree) {
                hints.push(self.on_run("Apply", "apply", &[]));
            }
        }
        if invocation.created {
            let path = invocation.worktree.display().to_string();
            // Its work is uncommitted, and the run's checkpoints keep it for `apply`.
            let command = match invocation.runtime {
                RuntimeKind::Local => command_line(["git", "worktree", "remove", "--force", &path]),
                RuntimeKind::Orca => {
                    let selector = format!("path:{path}");
                    command_line(["orca", "worktree", "rm", "--worktree", &selector, "--force"])
                }
            };
            hints.push(Hint { label: "Clean up", command });
        }
        hints
    }

    fn after_failure(&self, step: &Step, at: &StepState) -> Vec<Hint> {
        let Phase::Failed(ruling) = &at.phase else { return vec![self.resume()] };
        let gap = at.inputs.as_ref().and_then(|inputs| inputs.gaps.first());
        let logs = self.within_run("Logs", "logs", &[step.id.as_str()]);
        match (ruling.outcome, gap) {
            (Outcome::NoInput, Some(gap)) => vec![self.starting_at(&gap.producer)],
            (Outcome::NoInput | Outcome::Declined, _) => vec![self.resume()],
            (Outcome::Rejected, _) if self.spent_its_rounds(step, at) => {
                vec![self.on_run("Resume", "resume", &["--retries", "1"]), logs]
            }
            _ => vec![self.resume(), logs],
        }
    }

    fn spent_its_rounds(&self, step: &Step, at: &StepState) -> bool {
        step.on_fail_goto.is_some() && at.jumps >= step.max_retries.saturating_add(at.extra_retries)
    }

    /// Each budget that is spent, raised to twice what was used.
    fn with_more_budget(&self) -> Hint {
        let State { plan, spent, worked_ms, .. } = self.state;
        let (tokens, usd) = (spent.total(), spent.usd.unwrap_or(0.0));
        let doubled = |used: f64| (used * 2.0).ceil().max(1.0).to_string();
        let raises = [
            (
                plan.budget.tokens.is_some_and(|limit| tokens >= limit),
                "--budget-tokens",
                tokens as f64,
            ),
            (plan.budget.usd.is_some_and(|limit| usd >= limit), "--budget-usd", usd),
            (
                time_left(self.state).is_some_and(|left| left.is_zero()),
                "--budget-minutes",
                *worked_ms as f64 / 60_000.0,
            ),
        ];
        let flags: Vec<String> = (raises.into_iter().filter(|(is_spent, ..)| *is_spent))
            .flat_map(|(_, flag, used)| [flag.to_owned(), doubled(used)])
            .collect();
        self.on_run("Resume", "resume", &flags.iter().map(String::as_str).collect::<Vec<_>>())
    }

    /// The run's own command line, starting at `step` in the same worktree.
    fn starting_at(&self, step: &StepId) -> Hint {
        let State { invocation, objective, .. } = self.state;
        let mut words = vec!["--from".to_owned(), step.to_string()];
        words.extend(flags(self.state));
        if invocation.runtime == RuntimeKind::Local {
            words.extend(["--runtime", "local"].map(String::from));
        }
        words.push("--worktree".into());
        words.push(match invocation.typed_in == invocation.worktree {
            true => ".".into(),
            false => format!("path:{}", invocation.worktree.display()),
        });
        if objective.len() > LONGEST_QUOTED || objective.contains(char::is_control) {
            let file = self.run.path.join("objective.md");
            words.extend(["--objective-file".into(), file.display().to_string()]);
        } else {
            words.extend(objective.starts_with('-').then(|| "--".to_owned()));
            words.push(objective.to_string());
        }
        flow("Run", words)
    }
}

/// The flags that a run was started with, but for those that pick its steps and its place.
pub fn flags(state: &State) -> Vec<String> {
    let overrides = &state.invocation.overrides;
    let valued = (state.invocation.config.iter().map(|config| ["--config", config]))
        .chain(overrides.agents.iter().map(|agent| ["--agent", agent]))
        .chain(overrides.enable.iter().map(|step| ["--enable", step]));

    valued
        .flatten()
        .chain(overrides.grill.map(|on| if on { "--grill-me" } else { "--no-grill-me" }))
        .chain(overrides.manual.then_some("--manual"))
        .map(str::to_owned)
        .collect()
}
