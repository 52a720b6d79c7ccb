//! What a turn's output has shown so far. This state does not grow with the output.

use std::time::{Duration, Instant};

use super::failure::{Cause, Failure};
use crate::model::Usage;

/// A CLI may wait this long on a limit by itself, because a per-minute limit is over by then.
pub(super) const MAX_WAIT_MS: u64 = 65_000;

#[derive(Default)]
pub(super) struct StreamState {
    pub session: Option<String>,
    /// Whether the conversation began before this turn.
    pub resumed: bool,
    /// What the stream says that this turn spent.
    pub usage: Option<Usage>,
    /// The failure with which the CLI ended the turn.
    pub failure: Option<Failure>,
    /// A failure that the CLI would keep retrying for minutes.
    pub retried_failure: Option<Failure>,
    /// Before this moment, `retried_failure` may still pass by itself.
    may_pass_until: Option<Instant>,
    /// When the limit that the CLI last named ends, in milliseconds since 1970.
    pub resets_at: Option<i64>,
    /// The number of retries since the model last answered, and their total delay.
    retries: u32,
    waited_ms: u64,
}

impl StreamState {
    pub(crate) fn saw_session(&mut self, id: &str) {
        if !id.is_empty() && id.len() <= 200 && self.session.as_deref() != Some(id) {
            self.session = Some(id.to_owned());
        }
    }

    pub(crate) fn spend(&mut self, usage: Usage) {
        *self.usage.get_or_insert_default() += usage;
    }

    /// Records that the model answered, which ends every earlier failure.
    pub(crate) fn answered(&mut self) {
        (self.failure, self.retried_failure, self.may_pass_until) = (None, None, None);
        (self.retries, self.waited_ms) = (0, 0);
    }

    /// Records that the CLI waits on a limit for an unknown time. Only a long silence shows that
    /// the wait is too long.
    pub(crate) fn waiting(&mut self, failure: Failure) {
        if failure.cause == Cause::Limit {
            self.retried_failure = Some(failure);
            self.may_pass_until.get_or_insert(Instant::now() + Duration::from_millis(MAX_WAIT_MS));
        }
    }

    /// Records that more tokens were spent, perhaps by a subagent that the stream does not show.
    pub(crate) fn tokens_were_spent(&mut self) {
        if self.may_pass_until.take().is_some() {
            self.retried_failure = None;
        }
    }

    pub(crate) fn lasting_failure(&self) -> Option<&Failure> {
        let may_pass = self.may_pass_until.is_some_and(|until| Instant::now() < until);
        if may_pass { None } else { self.retried_failure.as_ref() }
    }

    /// Records that the CLI will try again after `delay_ms`.
    pub(crate) fn retrying(&mut self, failure: Failure, delay_ms: u64) {
        self.retries = self.retries.saturating_add(1);
        self.waited_ms = self.waited_ms.saturating_add(delay_ms);
        match failure.cause {
            // The first retries may renew an expired token.
            Cause::Login if self.retries >= 3 => self.retried_failure = Some(failure),
            Cause::Limit if self.waited_ms > MAX_WAIT_MS => {
                self.retried_failure = Some(failure.lasting(delay_ms));
            }
            _ => {}
        }
    }
}
