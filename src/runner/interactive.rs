//! Detects the end of an interactive agent's turn, and types into the agent when that is safe.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tokio::sync::Notify;
use tokio::time::sleep;

use super::context::{RunContext, role_of, turn_dir};
use super::{Result, launch};
use crate::agents::Agent;
use crate::agents::screen::Obstacle;
use crate::engine::prompt::PromptContext;
use crate::engine::{Attempt, State, mail};
use crate::journal::{Event, MailKind, Notice, NudgeReason, Subject};
use crate::model::plan::Step;
use crate::model::{AttemptId, Ending, QuestionId};
use crate::orca::Code;
use crate::runtime::orca::{Observation, ScreenPoller};
use crate::util::blocking::unblock;
use crate::util::error::OkOrLog;
use crate::util::term;

const LONGEST_POLL_INTERVAL: Duration = Duration::from_secs(120);
/// How long a screen must stay unchanged before its content is trusted.
const SETTLE_TIME: Duration = Duration::from_secs(1);
/// How often Orca may refuse to type a line before the turn continues without the line.
const MAX_TYPING_REFUSALS: u32 = 3;

/// Waits for the agent's report, or until its screen shows that no report is coming. Waits for ever
/// if the worker is not an interactive agent in a tab.
pub(super) async fn watch(
    context: &RunContext,
    attempt: &Attempt,
    activity: &Notify,
) -> Result<Ending> {
    let monitor = match context.tab_of(attempt) {
        Some((tabs, tab)) if attempt.interactive => {
            let run = context.store.state();
            let role = role_of(&run, attempt)?;
            let answered = run.questions.iter().filter(|question| question.answer.is_some());
            TurnMonitor {
                context,
                attempt,
                poller: ScreenPoller::new(&tabs.session, tab.terminal.as_str().into()),
                step: role.step.clone(),
                artifact: context.artifact(&role.artifact()),
                rejected_at: None,
                first_line: first_line(context, &run, attempt),
                delivered: answered.map(|question| question.id).collect(),
                typing_refusals: 0,
            }
        }
        _ => return std::future::pending().await,
    };
    tokio::select! {
        biased;
        () = context.store.until(|run| run.attempt(attempt.id).turn.reported_now) => {
            let succeeded = context.store.attempt(attempt.id).turn.reported == Some(true);
            Ok(Ending::Reported { succeeded })
        }
        ending = monitor.run(activity) => ending,
    }
}

/// The questions whose answers the agent has got.
type Delivered = HashSet<QuestionId>;

struct TurnMonitor<'a> {
    context: &'a RunContext,
    attempt: &'a Attempt,
    poller: ScreenPoller<'a>,
    step: Step,
    artifact: PathBuf,
    /// The modification time of the artifact that this turn's nudge rejects.
    rejected_at: Option<SystemTime>,
    /// The nudge or the prompt, until it is typed.
    first_line: Option<String>,
    delivered: Delivered,
    typing_refusals: u32,
}

impl TurnMonitor<'_> {
    async fn run(mut self, activity: &Notify) -> Result<Ending> {
        // If an earlier coordinator typed the nudge, the agent may have rewritten the artifact since.
        if self.attempt.turn.nudge != Some(NudgeReason::Artifact) && !self.attempt.turn.typed {
            self.rejected_at = modified_at(&self.artifact).await;
        }
        let idle_limit = Duration::from_millis(self.step.limits.nudge_ms);
        let settle_time = SETTLE_TIME.min(idle_limit);
        let mut unchanged_for = Duration::ZERO;
        loop {
            let left = idle_limit.saturating_sub(unchanged_for);
            let seen = self.observe(if left.is_zero() { idle_limit } else { left }).await;
            unchanged_for = seen.unchanged_for;
            self.report(&seen, activity).await?;
            match seen.obstacle {
                Some(Obstacle::Failure(ending)) if seen.obstacle_for >= settle_time => {
                    return Ok(ending);
                }
                _ if !seen.is_safe_to_type => continue,
                _ => {}
            }
            let is_stalled = unchanged_for >= idle_limit;
            // An agent that has drawn nothing yet may be about to draw a dialog.
            let is_idle =
                unchanged_for >= settle_time && !seen.busy && !seen.screen.trim().is_empty();
            if !is_stalled && !is_idle {
                continue;
            }
            // An agent reports only once. After a nudge, only its artifact shows that it is done.
            if self.has_obeyed_nudge().await {
                return Ok(Ending::Idle);
            }
            if !self.type_next_line().await? && is_stalled && self.has_given_up(&seen).await {
                return Ok(Ending::Idle);
            }
        }
    }

    /// Returns the next observation of the screen. It comes sooner when there is something to do.
    async fn observe(&mut self, within: Duration) -> Observation {
        let third_of_silence = Duration::from_millis(self.step.limits.silence_ms / 3);
        let interval = LONGEST_POLL_INTERVAL.min(third_of_silence).min(within);
        loop {
            let has_obeyed = self.has_obeyed_nudge().await;
            let has_answer = self.answer().is_some();
            let has_dialog = self.context.store.state().attempt(self.attempt.id).dialog.is_some();
            if has_dialog || has_answer || self.first_line.is_some() {
                self.poller.expect_change();
            }
            let Self { context, attempt, poller, artifact, rejected_at, delivered, .. } = self;
            let rewritten = async {
                while !is_rewritten(artifact, *rejected_at).await {
                    sleep(SETTLE_TIME / 2).await;
                }
            };
            let answered = context.store.until(|run| answer(run, attempt.id, delivered).is_some());
            tokio::select! {
                seen = poller.observe(interval) => return seen,
                () = rewritten, if attempt.turn.nudge.is_some() && !has_obeyed => {}
                () = answered, if !has_answer => {}
            }
            self.poller.poll_soon();
        }
    }

    async fn has_obeyed_nudge(&self) -> bool {
        self.attempt.turn.nudge.is_some() && is_rewritten(&self.artifact, self.rejected_at).await
    }

    fn answer(&self) -> Option<(QuestionId, String)> {
        answer(&self.context.store.state(), self.attempt.id, &self.delivered)
    }

    /// Returns whether an agent whose screen has long been unchanged will do nothing more.
    async fn has_given_up(&self, seen: &Observation) -> bool {
        let has_artifact = modified_at(&self.artifact).await.is_some();
        let run = self.context.store.state();
        let attempt = run.attempt(self.attempt.id);
        // Before the agent's first work, an unchanged screen may be a dialog that we do not know.
        let has_begun = seen.has_worked
            || attempt.turn.typed
            || has_artifact
            || attempt.usage().is_some_and(|usage| usage.total() > 0);
        // An interviewer waits for a person. With nudges turned off, only the cap ends the wait.
        let may_wait = self.step.interview || self.step.limits.nudge_retries == 0;
        has_begun
            && (has_artifact || attempt.turn.nudge.is_some() || !may_wait)
            && mail::open_questions(&run, attempt.id).next().is_none()
    }

    /// Tries to type the next line for the agent. Returns whether there was such a line.
    async fn type_next_line(&mut self) -> Result<bool> {
        let (question, line) = match (&self.first_line, self.answer()) {
            (Some(line), _) => (None, line.clone()),
            (None, Some((question, line))) => (Some(question), line),
            (None, None) => return Ok(false),
        };
        match self.poller.type_line(&line).await {
            Err(error) if error.code() == Some(Code::AgentPromptBlocked) => return Ok(true),
            Err(error) if !error.may_have_applied() => {
                if !error.is_transient() {
                    self.typing_refusals += 1;
                }
                if self.typing_refusals < MAX_TYPING_REFUSALS {
                    return Ok(true);
                }
                let warning = format!("nothing could be typed into its tab: {error}");
                self.context.notice(self.attempt.id, Notice::Warning(warning))?;
            }
            // Orca often fails to see that a turn began. A second copy would start another turn.
            Err(_) | Ok(()) => {}
        }
        self.delivered.extend(question);
        if self.first_line.take().is_some() {
            self.context.record(Event::Typed { attempt: self.attempt.id })?;
        }
        Ok(true)
    }

    /// Saves a changed screen, and records a dialog that has appeared or gone.
    async fn report(&self, seen: &Observation, activity: &Notify) -> Result {
        let Self { context, attempt, .. } = self;
        if seen.unchanged_for.is_zero() {
            activity.notify_one();
            save_screen(context, attempt, &seen.screen).await;
        }
        let dialog = match &seen.obstacle {
            Some(Obstacle::Dialog(dialog)) => Some(dialog.clone()),
            _ => None,
        };
        if dialog != context.store.attempt(attempt.id).dialog {
            context.notice(attempt.id, dialog.map_or(Notice::DialogGone, Notice::Dialog))?;
        }
        Ok(())
    }
}

/// Returns `None` if the file does not exist.
async fn modified_at(file: &Path) -> Option<SystemTime> {
    let file = file.to_owned();
    unblock(move || file.metadata()?.modified()).await.ok()
}

async fn is_rewritten(artifact: &Path, rejected_at: Option<SystemTime>) -> bool {
    modified_at(artifact).await.is_some_and(|at| Some(at) != rejected_at)
}

/// After the tab has closed, only its last screen explains what the agent did.
async fn save_screen(context: &RunContext, attempt: &Attempt, screen: &str) {
    if !screen.trim().is_empty() {
        let (file, text) = (turn_dir(&context.run, attempt).output(), format!("{screen}\n"));
        unblock(|| fs_err::write(file, text)).await.ok_or_log();
    }
}

/// Saves and returns what a tab shows after its turn. The text is empty if Orca cannot read it.
pub(super) async fn save_last_screen(context: &RunContext, attempt: &Attempt) -> String {
    let Some((tabs, tab)) = context.tab_of(attempt) else { return String::new() };
    let screen = tabs.session.read_screen(&tab.terminal.as_str().into()).await.unwrap_or_default();
    save_screen(context, attempt, &screen).await;
    screen
}

/// Returns the line that must be typed to begin this turn: a nudge, or the prompt of an agent that
/// takes no prompt at its launch.
fn first_line(context: &RunContext, run: &State, attempt: &Attempt) -> Option<String> {
    if attempt.turn.typed {
        return None;
    }
    if attempt.launch < attempt.turn.number {
        let prompts = PromptContext::of(run, attempt, &context.workspace.artifacts_path())?;
        return Some(prompts.nudge(attempt.turn.nudge?));
    }
    if Agent::of(attempt.agent.as_ref()?).takes_prompt_at_launch() {
        return None;
    }
    let file = launch::prompt_file(context, attempt);
    Some(format!("[orca-flow] Read {} and do all that it says.", file.display()))
}

/// Returns an answer that must be typed. An agent waits for a reply only after Orca's `ask`, and
/// would never read a reply to its other mail.
fn answer(run: &State, id: AttemptId, delivered: &Delivered) -> Option<(QuestionId, String)> {
    run.questions.iter().find_map(|question| {
        let Subject::Mail { kind, attempt: sender, .. } = question.subject else { return None };
        if sender != Some(id) || kind == MailKind::Question || delivered.contains(&question.id) {
            return None;
        }
        let text = term::one_line(&question.answer.as_ref()?.text, 4000);
        let asked = term::one_line(&question.text, 80);
        Some((question.id, format!("[orca-flow] The answer to \"{asked}\": {text}")))
    })
}
