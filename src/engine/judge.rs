//! Decides the outcome of an attempt from the evidence of its last turn, and what happens next.

use super::{Attempt, Role, State, Unit, fan};
use crate::journal::{
    AgentUnavailable, Cause, Event, Evidence, ExplainedOutcome, FollowUp, NudgeReason, Outcome,
    Verdict,
};
use crate::model::{Ending, UnitKind};

/// The exit status by which a command pauses the run for a person: `EX_TEMPFAIL`.
pub(crate) const PAUSE_STATUS: i32 = 75;

/// After this many usage limits, which is about a day of waiting, the run pauses for the user.
const MAX_LIMITS: usize = 50;

/// Nudges or settles an attempt whose turn has ended.
pub(super) fn judge(state: &State, attempt: &Attempt) -> Option<Event> {
    let (None, Some((ending, evidence))) = (&attempt.result, &attempt.turn.end) else {
        return None;
    };
    let role = state.role(&attempt.unit)?;
    let turn = EndedTurn { state, attempt, evidence, role, unit: state.unit(&attempt.unit)? };
    let mut unavailable = None;
    let result = match ending {
        Ending::Crashed(why) | Ending::Refused(why) => ExplainedOutcome::new(Outcome::Crashed, why),
        Ending::Lost => ExplainedOutcome::new(Outcome::Lost, "its worker died and left no result"),
        Ending::Stopped => ExplainedOutcome::new(Outcome::Stopped, ""),
        Ending::TimedOut => {
            let note =
                format!("stopped at its hard cap (hardTimeoutMs: {})", role.step.limits.cap_ms);
            ExplainedOutcome::new(Outcome::TimedOut, note)
        }
        Ending::Limited { until, message } => {
            let back_off = 15_000 << turn.count(Outcome::Limited).min(7);
            let until = until.filter(|&until| until > state.now);
            unavailable = Some(AgentUnavailable::Limited(until.unwrap_or(state.now + back_off)));
            ExplainedOutcome::new(Outcome::Limited, message)
        }
        Ending::LoggedOut { message, fix } => {
            let note = format!("{message}; log in with: {fix}");
            unavailable = Some(AgentUnavailable::LoggedOut(note.clone()));
            ExplainedOutcome::new(Outcome::LoggedOut, note)
        }
        Ending::Exited(PAUSE_STATUS) => {
            ExplainedOutcome::new(Outcome::NeedsPerson, &evidence.last_line)
        }
        Ending::Finished | Ending::Exited(_) | Ending::Reported { .. } | Ending::Idle => {
            match turn.evaluate(ending) {
                Ok(result) => result,
                Err(_) if state.stopping.is_some() => ExplainedOutcome::new(Outcome::Stopped, ""),
                Err(nudge_reason) if turn.may_nudge(nudge_reason) => {
                    return Some(Event::Nudged { attempt: attempt.id, nudge_reason });
                }
                Err(nudge_reason) => turn.outcome_without_nudge(nudge_reason),
            }
        }
    };
    // Another attempt would be refused for the same reason.
    let is_refused = matches!(ending, Ending::Refused(_));
    let follow_up = if is_refused { FollowUp::Fail } else { turn.follow_up(result.outcome) };
    Some(Event::Settled { attempt: attempt.id, follow_up, result, unavailable })
}

struct EndedTurn<'a> {
    state: &'a State,
    attempt: &'a Attempt,
    evidence: &'a Evidence,
    role: Role<'a>,
    unit: &'a Unit,
}

impl EndedTurn<'_> {
    /// Returns the outcome of a turn that ended normally, or what is missing to decide the outcome.
    fn evaluate(&self, ending: &Ending) -> Result<ExplainedOutcome, NudgeReason> {
        let Self { evidence, role, .. } = self;
        let rejected = |note: String| Ok(ExplainedOutcome::new(Outcome::Rejected, note));
        // A snapshot may lack dependencies, and installing them rewrites a lock file in every
        // attempt. That does no harm, because the snapshot is deleted.
        let mut altered = evidence.altered.clone();
        altered.retain(|file| !(role.on_snapshot() && is_lock_file(file)));
        if !altered.is_empty() {
            let mut note = format!("it is read-only, but changed {}", short_list(&altered));
            if self.count(Outcome::Tampered) > 0 {
                note += "; if the build or the tests write that, have git ignore it, or take readOnly off the step";
            }
            return Ok(ExplainedOutcome::new(Outcome::Tampered, note));
        }
        if let Ending::Exited(status) = ending {
            let colon = if evidence.last_line.is_empty() { "" } else { ": " };
            return rejected(format!("exit status {status}{colon}{}", evidence.last_line));
        }
        let reported = self.attempt.turn.reported;
        // A judge's failure starts a fix round, which needs the report.
        if reported == Some(false) && (!role.judges() || evidence.artifact.is_some()) {
            return rejected("the worker reported failure".into());
        }
        let artifact = evidence.artifact.as_ref().ok_or(NudgeReason::Artifact)?;
        let is_command = role.work().is_command();
        if role.judges() && artifact.verdict == Some(Verdict::Fail)
            || artifact.ends_in_fail && (role.judges() || !is_command)
        {
            return rejected(format!("{} says FAIL", role.artifact()));
        }
        if role.part == UnitKind::Judge {
            let eligible = fan::eligible(self.state, &self.attempt.unit.step);
            artifact.pick.filter(|pick| eligible.contains(pick)).ok_or(NudgeReason::Pick)?;
        } else if !is_command && artifact.verdict.is_none() {
            // A reviewer that asks for changes may still report to Orca that the review succeeded.
            // So a reported success replaces a verdict only if the artifact does not mention a
            // verdict.
            if role.judges() && (reported.is_none() || artifact.unclear) {
                return Err(NudgeReason::Verdict);
            }
            if artifact.bytes < role.step.limits.min_bytes {
                return Err(NudgeReason::Size(artifact.bytes));
            }
        }
        if !is_command && self.fixed_nothing(&artifact.digest) {
            let note = "the fix round changed neither the code nor its report";
            return Ok(ExplainedOutcome::new(Outcome::Unchanged, note));
        }
        let mut notes = vec![evidence.last_line.clone()];
        notes.retain(|line| !line.is_empty());
        if self.attempt.nudges() > 0 {
            notes.push(format!("artifact recovered via nudge ({} sent)", self.attempt.nudges()));
        }
        if !evidence.added.is_empty() {
            notes.push(format!("it is read-only, and added {}", short_list(&evidence.added)));
        }
        Ok(ExplainedOutcome::new(Outcome::Passed, notes.join("; ")))
    }

    /// Returns whether this attempt is a fix that changed nothing since the step last passed.
    fn fixed_nothing(&self, digest: &str) -> bool {
        let Some((_, step)) = self.state.step(&self.attempt.unit.step) else { return false };
        let Some(before) =
            step.first_checkpoint.map(|first_checkpoint| &self.state.checkpoints[first_checkpoint])
        else {
            return false;
        };
        let after = &self.evidence.after;
        let own = [Some(self.role.artifact()), self.role.progress()];
        step.feedback.is_some()
            && step.passed_digest.as_deref() == Some(digest)
            && before.tree.is_some()
            && (&before.tree, &before.head) == (&after.tree, &after.head)
            && after
                .artifacts
                .iter()
                .all(|change| own.iter().flatten().any(|path| *path == change.path))
    }

    fn may_nudge(&self, nudge_reason: NudgeReason) -> bool {
        // When only the verdict or the pick is missing, one nudge is always worth its cost.
        let at_least = u32::from(matches!(nudge_reason, NudgeReason::Verdict | NudgeReason::Pick));
        !self.role.work().is_command()
            && self.attempt.nudges() < self.role.step.limits.nudge_retries.max(at_least)
    }

    fn outcome_without_nudge(&self, nudge_reason: NudgeReason) -> ExplainedOutcome {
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
            0 => ExplainedOutcome::new(outcome, what),
            1 => ExplainedOutcome::new(outcome, format!("{what} after 1 nudge")),
            n => ExplainedOutcome::new(outcome, format!("{what} after {n} nudges")),
        }
    }

    /// Decides what happens to the unit after an attempt with this outcome.
    fn follow_up(&self, outcome: Outcome) -> FollowUp {
        let step = self.role.step;
        let is_command = self.role.work().is_command();
        let winner = self.state.step(&step.id).and_then(|(_, state)| state.winner);
        let is_wanted = matches!(self.role.part, UnitKind::Item(_))
            || winner.map(UnitKind::Candidate) == Some(self.role.part);
        let is_repair =
            self.state.step(&step.id).is_some_and(|(_, s)| s.cause == Some(Cause::Repair));
        let failures = [Outcome::Rejected, Outcome::NoArtifact, Outcome::TimedOut];
        let failed_before: usize = failures.iter().map(|&failure| self.count(failure)).sum();
        match outcome {
            Outcome::Passed if is_wanted && self.role.on_branch() => FollowUp::Merge,
            Outcome::Passed => FollowUp::Done,
            Outcome::Stopped | Outcome::LoggedOut => FollowUp::Again(Cause::Continue),
            Outcome::Limited if self.count(outcome) < MAX_LIMITS => {
                FollowUp::Again(Cause::Continue)
            }
            Outcome::Lost if is_command => FollowUp::Ask,
            Outcome::Lost | Outcome::Crashed if !is_command => FollowUp::Again(Cause::Retry),
            Outcome::Tampered if self.count(outcome) == 0 => FollowUp::Again(Cause::Retry),
            Outcome::NoArtifact
                if is_repair && failed_before + 1 < step.limits.repair_attempts as usize =>
            {
                FollowUp::Again(Cause::Retry)
            }
            // A failed item is tried again alone, so that the work on the other items is not lost.
            _ if matches!(self.role.part, UnitKind::Item(_))
                && failures.contains(&outcome)
                && !(outcome == Outcome::Rejected && (self.role.judges() || is_command))
                && failed_before < step.max_retries as usize =>
            {
                FollowUp::Again(Cause::Retry)
            }
            _ => FollowUp::Fail,
        }
    }

    /// Counts the unit's earlier attempts that had this outcome.
    fn count(&self, outcome: Outcome) -> usize {
        let rulings = self
            .unit
            .settled_attempts
            .iter()
            .filter_map(|&id| self.state.attempt(id).result.as_ref());
        rulings.filter(|result| result.outcome == outcome).count()
    }
}

fn is_lock_file(path: &str) -> bool {
    [".lock", ".lockb", ".lockfile", "lock.json", "lock.yaml", "go.sum", "Package.resolved"]
        .iter()
        .any(|end| path.ends_with(end))
}

/// Lists the first few of `files`, and says how many more there are.
pub(super) fn short_list(files: &[String]) -> String {
    const SHOWN: usize = 8;
    match files.len().checked_sub(SHOWN) {
        None | Some(0) => files.join(", "),
        Some(more) => format!("{} and {more} more", files[..SHOWN].join(", ")),
    }
}
