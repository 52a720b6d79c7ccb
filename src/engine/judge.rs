//! Decides the outcome of an attempt from the evidence of its last turn, and what happens next.

use super::{Attempt, Role, State, StepState, Unit, fan};
use crate::journal::{
    AgentUnavailable, Cause, Event, Evidence, ExplainedOutcome, FollowUp, NudgeReason, Outcome,
    Verdict,
};
use crate::model::{Ending, UnitKind};
use crate::util::words::{noted, plural};

/// The exit status by which a command pauses the run for a person: `EX_TEMPFAIL`.
pub(crate) const PAUSE_STATUS: i32 = 75;

/// After this many usage limits, which is about a day of waiting, the run pauses for the user.
const MAX_LIMITS: usize = 50;

/// Nudges or settles an attempt whose turn has ended.
pub(super) fn judge(state: &State, attempt: &Attempt) -> Option<Event> {
    let (None, Some((ending, evidence))) = (&attempt.result, &attempt.turn.end) else {
        return None;
    };
    let (step, step_state) = state.step(&attempt.unit.step)?;
    let role = Role { step, part: attempt.unit.part };
    let unit = step_state.unit(role.part)?;
    let turn = EndedTurn { state, step_state, attempt, evidence, role, unit };
    let mut unavailable = None;
    let (outcome, note) = match ending {
        Ending::Crashed(why) | Ending::Refused(why) => (Outcome::Crashed, why.clone()),
        Ending::Lost => (Outcome::Lost, "its worker died and left no result".into()),
        Ending::Stopped => (Outcome::Stopped, String::new()),
        Ending::TimedOut => {
            let cap_ms = step.limits.cap_ms;
            (Outcome::TimedOut, format!("stopped at its hard cap (hardTimeoutMs: {cap_ms})"))
        }
        Ending::Limited { until, message } => {
            let back_off = 15_000 << turn.count(Outcome::Limited).min(7);
            let until = until.filter(|&until| until > state.now);
            unavailable = Some(AgentUnavailable::Limited(until.unwrap_or(state.now + back_off)));
            (Outcome::Limited, message.clone())
        }
        Ending::LoggedOut { message, fix } => {
            let note = format!("{message}; log in with: {fix}");
            unavailable = Some(AgentUnavailable::LoggedOut(note.clone()));
            (Outcome::LoggedOut, note)
        }
        Ending::Exited(PAUSE_STATUS) => (Outcome::NeedsPerson, evidence.last_line.clone()),
        Ending::Finished | Ending::Exited(_) | Ending::Reported { .. } | Ending::Idle => {
            match turn.evaluate(ending) {
                Ok(result) => result,
                Err(_) if state.stopping.is_some() => (Outcome::Stopped, String::new()),
                Err(nudge_reason) if turn.may_nudge(nudge_reason) => {
                    return Some(Event::Nudged { attempt: attempt.id, nudge_reason });
                }
                Err(missing) => turn.outcome_without_nudge(missing),
            }
        }
    };
    // Another attempt would be refused for the same reason.
    let is_refused = matches!(ending, Ending::Refused(_));
    let follow_up = if is_refused { FollowUp::Fail } else { turn.follow_up(outcome) };
    let result = ExplainedOutcome { outcome, note };
    Some(Event::Settled { attempt: attempt.id, follow_up, result, unavailable })
}

struct EndedTurn<'a> {
    state: &'a State,
    step_state: &'a StepState,
    attempt: &'a Attempt,
    evidence: &'a Evidence,
    role: Role<'a>,
    unit: &'a Unit,
}

impl EndedTurn<'_> {
    /// Returns the outcome of a turn that ended normally, or what is missing to decide the outcome.
    fn evaluate(&self, ending: &Ending) -> Result<(Outcome, String), NudgeReason> {
        let Self { evidence, role, .. } = self;
        // A snapshot may lack dependencies, and installing them rewrites a lock file in every
        // attempt. That does no harm, because the snapshot is deleted.
        let mut altered = evidence.altered.clone();
        altered.retain(|file| !(role.on_snapshot() && is_lock_file(file)));
        if !altered.is_empty() {
            let mut note = format!("it is read-only, but changed {}", short_list(&altered));
            if self.count(Outcome::Tampered) > 0 {
                note += "; if the build or the tests write that, have git ignore it, or take readOnly off the step";
            }
            return Ok((Outcome::Tampered, note));
        }
        if let Ending::Exited(status) = ending {
            let note = noted(format!("exit status {status}"), &evidence.last_line);
            return Ok((Outcome::Rejected, note));
        }
        let reported = self.attempt.turn.reported;
        // A judge's failure starts a fix round, which needs the report.
        if reported == Some(false) && (!role.judges() || evidence.artifact.is_some()) {
            return Ok((Outcome::Rejected, "the worker reported failure".into()));
        }
        let artifact = evidence.artifact.as_ref().ok_or(NudgeReason::Artifact)?;
        let is_command = role.work().is_command();
        if role.judges() && artifact.verdict == Some(Verdict::Fail)
            || artifact.ends_in_fail && (role.judges() || !is_command)
        {
            return Ok((Outcome::Rejected, format!("{} says FAIL", role.artifact())));
        }
        if role.part == UnitKind::Judge {
            let eligible = fan::passing_candidates(self.step_state);
            artifact.pick.filter(|pick| eligible.contains(pick)).ok_or(NudgeReason::Pick)?;
        } else if !is_command && artifact.verdict.is_none() {
            // A reviewer that asks for changes may still report to Orca that the review succeeded.
            // So that report replaces a verdict only if the artifact mentions no verdict.
            if role.judges() && (reported.is_none() || artifact.unclear) {
                return Err(NudgeReason::Verdict);
            }
            if artifact.bytes < role.step.limits.min_bytes {
                return Err(NudgeReason::Size(artifact.bytes));
            }
        }
        if !is_command && self.fixed_nothing(&artifact.digest) {
            let note = "the fix round changed neither the code nor its report";
            return Ok((Outcome::Unchanged, note.into()));
        }
        let mut notes = vec![evidence.last_line.clone()];
        notes.retain(|line| !line.is_empty());
        if self.attempt.nudges() > 0 {
            notes.push(format!("artifact recovered via nudge ({} sent)", self.attempt.nudges()));
        }
        if !evidence.added.is_empty() {
            notes.push(format!("it is read-only, and added {}", short_list(&evidence.added)));
        }
        Ok((Outcome::Passed, notes.join("; ")))
    }

    /// Returns whether this attempt is a fix that changed nothing since the step last passed.
    fn fixed_nothing(&self, digest: &str) -> bool {
        let step = self.step_state;
        let Some(first) = step.first_checkpoint else { return false };
        let (before, after) = (&self.state.checkpoints[first], &self.evidence.after);
        let own = [Some(self.role.artifact()), self.role.progress()];
        step.feedback.is_some()
            && step.passed_digest.as_deref() == Some(digest)
            && before.tree.is_some()
            && (&before.tree, &before.head) == (&after.tree, &after.head)
            && after.artifacts.iter().all(|it| own.iter().flatten().any(|path| *path == it.path))
    }

    fn may_nudge(&self, nudge_reason: NudgeReason) -> bool {
        // When only the verdict or the pick is missing, one nudge is always worth its cost.
        let at_least = u32::from(matches!(nudge_reason, NudgeReason::Verdict | NudgeReason::Pick));
        !self.role.work().is_command()
            && self.attempt.nudges() < self.role.step.limits.nudge_retries.max(at_least)
    }

    fn outcome_without_nudge(&self, nudge_reason: NudgeReason) -> (Outcome, String) {
        let file = self.role.artifact();
        let (outcome, what) = match nudge_reason {
            NudgeReason::Artifact => (Outcome::NoArtifact, format!("{file} is missing")),
            NudgeReason::Size(bytes) => {
                let least = self.role.step.limits.min_bytes;
                (Outcome::NoArtifact, format!("{file} is too small ({bytes} of {least} bytes)"))
            }
            NudgeReason::Verdict => (Outcome::NoVerdict, format!("{file} has no VERDICT line")),
            NudgeReason::Pick => (Outcome::NoVerdict, format!("{file} picks no candidate")),
        };
        match self.attempt.nudges() {
            0 => (outcome, what),
            n => (outcome, format!("{what} after {}", plural(n as usize, "nudge"))),
        }
    }

    /// Decides what happens to the unit after an attempt with this outcome.
    fn follow_up(&self, outcome: Outcome) -> FollowUp {
        let step = self.role.step;
        let is_command = self.role.work().is_command();
        let is_item = matches!(self.role.part, UnitKind::Item(_));
        let is_winner = self.step_state.winner.map(UnitKind::Candidate) == Some(self.role.part);
        let failures = [Outcome::Rejected, Outcome::NoArtifact, Outcome::TimedOut];
        let failed_before: usize = failures.iter().map(|&failure| self.count(failure)).sum();
        let has_repairs_left = self.step_state.cause == Some(Cause::Repair)
            && failed_before + 1 < step.limits.repair_attempts as usize;
        let (retry, proceed) = (FollowUp::Again(Cause::Retry), FollowUp::Again(Cause::Continue));
        let is_verdict = outcome == Outcome::Rejected && (self.role.judges() || is_command);
        let may_retry = failures.contains(&outcome) && failed_before < step.max_retries as usize;
        match outcome {
            Outcome::Passed if (is_item || is_winner) && self.role.on_branch() => FollowUp::Merge,
            Outcome::Passed => FollowUp::Done,
            Outcome::Stopped | Outcome::LoggedOut => proceed,
            Outcome::Limited if self.count(outcome) < MAX_LIMITS => proceed,
            Outcome::Lost if is_command => FollowUp::Ask,
            Outcome::Lost | Outcome::Crashed if !is_command => retry,
            Outcome::Tampered if self.count(outcome) == 0 => retry,
            Outcome::NoArtifact if has_repairs_left => retry,
            // A failed item is tried again alone, so that the work on the other items is not lost.
            _ if is_item && may_retry && !is_verdict => retry,
            _ => FollowUp::Fail,
        }
    }

    /// Counts the unit's earlier attempts that had this outcome.
    fn count(&self, outcome: Outcome) -> usize {
        let results = self.state.settled(self.unit).filter_map(|attempt| attempt.result.as_ref());
        results.filter(|result| result.outcome == outcome).count()
    }
}

fn is_lock_file(path: &str) -> bool {
    let ends =
        [".lock", ".lockb", ".lockfile", "lock.json", "lock.yaml", "go.sum", "Package.resolved"];
    ends.iter().any(|end| path.ends_with(end))
}

/// Lists the first few of `files`, and says how many more there are.
pub(super) fn short_list(files: &[String]) -> String {
    const SHOWN: usize = 8;
    if files.len() <= SHOWN {
        return files.join(", ");
    }
    format!("{} and {} more", files[..SHOWN].join(", "), files.len() - SHOWN)
}
