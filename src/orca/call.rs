//! One call to the Orca CLI, described: its arguments, its time limit and whether it may be repeated.

use std::fmt::Display;
use std::time::Duration;

/// A little over the 60 s after which Orca's own client gives up.
const LIMIT: Duration = Duration::from_secs(70);

/// What repeating a call would do.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Effect {
    /// It changes nothing.
    Read,
    /// Doing it twice is the same as doing it once.
    Idempotent,
    /// Orca applies it once for each `--retry-request` id.
    Keyed,
    /// It would happen twice.
    Once,
}

pub(super) struct Call {
    pub command: &'static str,
    pub effect: Effect,
    pub flags: Vec<String>,
    pub limit: Duration,
}

impl Call {
    pub fn new(effect: Effect, command: &'static str) -> Self {
        Self { command, effect, flags: Vec::new(), limit: LIMIT }
    }

    /// Adds `--name=value`. As two arguments, a value that begins with `--` would be read as a flag.
    pub fn flag(mut self, name: &str, value: impl Display) -> Self {
        self.flags.push(format!("--{name}={value}").replace('\0', ""));
        self
    }

    pub fn optional(self, name: &str, value: Option<impl Display>) -> Self {
        match value {
            Some(value) => self.flag(name, value),
            None => self,
        }
    }

    pub fn switch(mut self, name: &str, on: bool) -> Self {
        self.flags.extend(on.then(|| format!("--{name}")));
        self
    }

    /// Allows for `time` more than a plain call takes.
    pub fn lasting(mut self, time: Duration) -> Self {
        self.limit = self.limit.saturating_add(time);
        self
    }

    /// Asks Orca to wait up to `timeout`.
    pub fn waiting(self, timeout: Duration) -> Self {
        // Orca refuses zero, and its timers overflow at 2^31 ms.
        let timeout = timeout.clamp(Duration::from_millis(1), Duration::from_secs(24 * 3600));
        self.flag("timeout-ms", timeout.as_millis()).lasting(timeout)
    }

    pub fn is_long(&self) -> bool {
        self.limit > LIMIT
    }
}
