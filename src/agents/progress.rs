//! What a turn's output has shown so far. Its size does not grow with the output.

use std::time::{Duration, Instant};

use super::trouble::{Cause, Trouble};
use crate::model::Usage;

/// A CLI may wait this long on a limit by itself; a per-minute limit is over by then.
pub(super) const PATIENCE_MS: u64 = 65_000;

#[derive(Default)]
pub(super) struct Progress {
    pub session: Option<String>,
    /// The conversation began before this turn.
    pub resumed: bool,
    /// What the stream says that this turn spent.
    pub usage: Option<Usage>,
    /// The failure that the CLI itself ended on.
    pub failure: Option<Trouble>,
    /// A failure that it would go on retrying for minutes.
    pub stuck: Option<Trouble>,
    /// Before this moment `stuck` may still pass by itself.
    doubt_until: Option<Instant>,
    /// When the limit that it last named ends, in epoch milliseconds.
    pub resets_at: Option<i64>,
    /// Retries since the model last answered, and the time that they take.
    retries: u32,
    waited_ms: u64,
}

impl Progress {
    pub fn saw_session(&mut self, id: &str) {
        if !id.is_empty() && id.len() <= 200 && self.session.as_deref() != Some(id) {
            self.session = Some(id.to_owned());
        }
    }

    pub fn spend(&mut self, usage: Usage) {
        *self.usage.get_or_insert_default() += usage;
    }

    /// The model answered, so whatever went wrong before is over.
    pub fn answered(&mut self) {
        (self.failure, self.stuck, self.doubt_until) = (None, None, None);
        (self.retries, self.waited_ms) = (0, 0);
    }

    /// The CLI waits on a limit without saying for how long, so only its silence can tell.
    pub fn waiting(&mut self, trouble: Trouble) {
        if trouble.cause == Cause::Limit {
            self.stuck = Some(trouble);
            self.doubt_until.get_or_insert(Instant::now() + Duration::from_millis(PATIENCE_MS));
        }
    }

    /// More tokens were spent, perhaps by a subagent whose answers the stream does not show.
    pub fn advanced(&mut self) {
        if self.doubt_until.take().is_some() {
            self.stuck = None;
        }
    }

    pub fn hopeless(&self) -> Option<&Trouble> {
        self.stuck.as_ref().filter(|_| self.doubt_until.is_none_or(|until| until <= Instant::now()))
    }

    /// The CLI will try again after `delay_ms`.
    pub fn retrying(&mut self, trouble: Trouble, delay_ms: u64) {
        self.retries = self.retries.saturating_add(1);
        self.waited_ms = self.waited_ms.saturating_add(delay_ms);
        match trouble.cause {
            // The first retries may renew an expired token.
            Cause::Login if self.retries >= 3 => self.stuck = Some(trouble),
            Cause::Limit if self.waited_ms > PATIENCE_MS => {
                self.stuck = Some(trouble.lasting(delay_ms));
            }
            _ => {}
        }
    }
}
