//! Tells when an interactive agent's turn is over, and types into it when that is safe.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use tokio::sync::Notify;
use tokio::time::sleep;

use super::context::RunContext;
use super::{Error, Result, job, launch, mail};
use crate::agents::Agent;
use crate::agents::screen::Sight;
use crate::engine::prompt::Brief;
use crate::engine::{Attempt, State};
use crate::journal::{Event, MailKind, Notice, NudgeReason, Subject, Tab};
use crate::model::plan::Step;
use crate::model::{Ending, QuestionId};
use crate::orca::Code;
use crate::runtime::orca::{Look, ScreenPoller, Session};
use crate::util::term;

/// The longest pause between two looks at a screen.
const LONGEST: Duration = Duration::from_secs(120);
/// How long a screen must stand still before what it shows is believed.
const A_MOMENT: Duration = Duration::from_secs(1);
/// How often Orca may refuse a line before the turn goes on without it.
const TYPING_TRIES: u32 = 3;

/// Waits for the agent's report, or for its screen to show that none is coming.
pub(super) async fn watch(
    context: &RunContext,
    session: &Session,
    attempt: &Attempt,
    tab: &Tab,
    life: &Notify,
) -> Result<Ending> {
    let poller = ScreenPoller::new(session, tab.terminal.as_str().into());
    tokio::select! {
        biased;
        () = context.store.until(|run| run.attempt(attempt.id).turn.reported_now) => {
            Ok(Ending::Reported { succeeded: context.store.attempt(attempt.id).turn.reported == Some(true) })
        }
        ending = TurnMonitor::new(context, attempt, poller)?.keep(life) => ending,
    }
}

/// The watch over one turn.
struct TurnMonitor<'a> {
    context: &'a RunContext,
    attempt: &'a Attempt,
    poller: ScreenPoller<'a>,
    step: Step,
    artifact: PathBuf,
    /// When the artifact that a nudge complains of was written.
    faulted: Option<SystemTime>,
    /// The nudge, or the prompt, while it has yet to be typed.
    opening: Option<String>,
    /// Answers that the agent has had.
    told: HashSet<QuestionId>,
    refusals: u32,
}

impl<'a> TurnMonitor<'a> {
    fn new(
        context: &'a RunContext,
        attempt: &'a Attempt,
        poller: ScreenPoller<'a>,
    ) -> Result<Self> {
        let run = context.store.state();
        let role = run.role(&attempt.unit).ok_or_else(|| Error::Unplanned(attempt.unit.clone()))?;
        let answered = run.questions.iter().filter(|question| question.answer.is_some());
        let mut vigil = Self {
            context,
            attempt,
            poller,
            step: role.step.clone(),
            artifact: context.artifact(&role.artifact()),
            faulted: None,
            opening: opening(context, &run, attempt),
            told: answered.map(|question| question.id).collect(),
            refusals: 0,
        };
        // A nudge that an earlier coordinator typed may have been answered since.
        if attempt.turn.nudge != Some(NudgeReason::Artifact) && !attempt.turn.typed {
            vigil.faulted = written(&vigil.artifact);
        }
        Ok(vigil)
    }

    async fn keep(mut self, life: &Notify) -> Result<Ending> {
        let patience = Duration::from_millis(self.step.limits.nudge_ms);
        let (moment, mut still) = (A_MOMENT.min(patience), Duration::ZERO);
        loop {
            let next = patience.checked_sub(still).filter(|left| !left.is_zero());
            let look = self.look(next.unwrap_or(patience)).await;
            still = look.still;
            self.show(&look, life)?;
            match look.sight {
                Some(Sight::Trouble(ending)) if look.lasted >= moment => return Ok(ending),
                _ if !look.is_clear => continue,
                _ => {}
            }
            let is_stalled = still >= patience;
            // An agent that has drawn nothing yet may be about to draw a dialog.
            let is_resting =
                is_stalled || still >= moment && !look.busy && !look.screen.trim().is_empty();
            if !is_resting {
                continue;
            }
            // An agent reports once, so after a nudge its artifact is the only sign that it is done.
            if self.has_heeded() {
                return Ok(Ending::Idle);
            }
            if !self.type_next().await? && is_stalled && self.has_given_up(&look) {
                return Ok(Ending::Idle);
            }
        }
    }

    /// The next look, which comes sooner when there is something to act on.
    async fn look(&mut self, within: Duration) -> Look {
        let often = LONGEST.min(Duration::from_millis(self.step.limits.silence_ms / 3)).min(within);
        loop {
            let (heeded, answered) = (self.has_heeded(), self.answer().is_some());
            let is_parked = self.context.store.state().attempt(self.attempt.id).dialog.is_some();
            let is_due = is_parked || answered || self.opening.is_some();
            let Self { context, attempt, poller, artifact, faulted, told, .. } = self;
            let rewritten = async {
                while written(artifact).is_none_or(|at| Some(at) == *faulted) {
                    sleep(A_MOMENT / 2).await;
                }
            };
            tokio::select! {
                look = poller.look(often, is_due) => return look,
                () = rewritten, if attempt.turn.nudge.is_some() && !heeded => {}
                () = context.store.until(|run| answer(run, attempt, told).is_some()), if !answered => {}
            }
            self.poller.hurry();
        }
    }

    fn has_heeded(&self) -> bool {
        let is_rewritten = || written(&self.artifact).is_some_and(|at| Some(at) != self.faulted);
        self.attempt.turn.nudge.is_some() && is_rewritten()
    }

    fn answer(&self) -> Option<(QuestionId, String)> {
        answer(&self.context.store.state(), self.attempt, &self.told)
    }

    /// Whether an agent whose screen has long stood still will do no more by itself.
    fn has_given_up(&self, look: &Look) -> bool {
        let run = self.context.store.state();
        let now = run.attempt(self.attempt.id);
        let (is_written, is_nudged) = (written(&self.artifact).is_some(), now.turn.nudge.is_some());
        // Before its first turn, a still screen may be a dialog that nobody recognises.
        let has_begun = look.seen_working
            || now.turn.typed
            || is_written
            || now.usage().is_some_and(|usage| usage.total() > 0);
        // An interviewer waits for a person; and with nudges off, only the cap ends the wait.
        let may_wait = self.step.interview || self.step.limits.nudge_retries == 0;
        has_begun
            && (is_written || is_nudged || !may_wait)
            && mail::open_questions(&run, now.id).next().is_none()
    }

    /// Types the line that is due, and says whether there was one.
    async fn type_next(&mut self) -> Result<bool> {
        let (question, line) = match (&self.opening, self.answer()) {
            (Some(line), _) => (None, line.clone()),
            (None, Some((question, line))) => (Some(question), line),
            (None, None) => return Ok(false),
        };
        match self.poller.type_line(&line).await {
            Err(error) if error.code() == Some(Code::AgentPromptBlocked) => return Ok(true),
            Err(error) if !error.may_have_applied() => {
                self.refusals += u32::from(!error.is_transient());
                if self.refusals < TYPING_TRIES {
                    return Ok(true);
                }
                let warning = format!("nothing could be typed into its tab: {error}");
                self.context.store.notice(self.attempt.id, Notice::Warning(warning))?;
            }
            // Orca often misses that a turn began, and a second copy would start another.
            Err(_) | Ok(()) => {}
        }
        self.told.extend(question);
        if self.opening.take().is_some() {
            self.context.store.record(Event::Typed { attempt: self.attempt.id })?;
        }
        Ok(true)
    }

    /// Passes on what a look found.
    fn show(&self, look: &Look, life: &Notify) -> Result {
        let Self { context, attempt, .. } = self;
        if look.still.is_zero() {
            life.notify_one();
            keep_screen(context, attempt, &look.screen);
        }
        let dialog = match &look.sight {
            Some(Sight::Dialog(dialog)) => Some(dialog.clone()),
            _ => None,
        };
        if dialog != context.store.attempt(attempt.id).dialog {
            context.store.notice(attempt.id, dialog.map_or(Notice::DialogGone, Notice::Dialog))?;
        }
        Ok(())
    }
}

fn written(artifact: &std::path::Path) -> Option<SystemTime> {
    artifact.metadata().and_then(|file| file.modified()).ok()
}

/// The tab will close, and its last screen is all that explains what the agent did.
fn keep_screen(context: &RunContext, attempt: &Attempt, screen: &str) {
    if !screen.trim().is_empty() {
        let _ = std::fs::write(job::folder(context, attempt).output(), format!("{screen}\n"));
    }
}

/// Reads and keeps what a tab shows after its turn. Empty if that cannot be read.
pub(super) async fn last_screen(
    context: &RunContext,
    session: &Session,
    attempt: &Attempt,
    tab: &Tab,
) -> String {
    let screen = session.read_screen(&tab.terminal.as_str().into()).await.unwrap_or_default();
    keep_screen(context, attempt, &screen);
    screen
}

/// The line that this turn still needs typed: a nudge, or a prompt that the agent takes no other way.
fn opening(context: &RunContext, run: &State, attempt: &Attempt) -> Option<String> {
    if attempt.turn.typed {
        return None;
    }
    if attempt.launch < attempt.turn.number {
        let brief = Brief::of(run, attempt, &context.workspace.artifacts_path())?;
        return Some(brief.nudge(attempt.turn.nudge?));
    }
    let file = launch::prompt_file(context, attempt);
    let is_given = Agent::of(attempt.agent.as_ref()?).takes_prompt_at_launch();
    (!is_given).then(|| format!("[orca-flow] Read {} and do all that it says.", file.display()))
}

/// An answer for the agent. Only `ask` waits for one: a reply to other mail would lie unread.
fn answer(
    run: &State,
    attempt: &Attempt,
    told: &HashSet<QuestionId>,
) -> Option<(QuestionId, String)> {
    run.questions.iter().filter(|question| !told.contains(&question.id)).find_map(|question| {
        let Subject::Mail { kind, attempt: sender, .. } = &question.subject else { return None };
        let is_unread = *sender == Some(attempt.id) && *kind != MailKind::Question;
        let text = term::one_line(&question.answer.as_ref().filter(|_| is_unread)?.text, 4000);
        let asked = term::one_line(&question.text, 80);
        Some((question.id, format!("[orca-flow] The answer to \"{asked}\": {text}")))
    })
}
