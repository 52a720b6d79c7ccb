//! One call to the Orca CLI: its arguments, its time limit and whether it may be repeated.

use std::fmt::Display;
use std::time::Duration;

/// This is a little more than the 60 s after which Orca's own client gives up.
const DEFAULT_LIMIT: Duration = Duration::from_secs(70);

/// What repeating a call would do.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Effect {
    /// The call changes nothing.
    Read,
    /// Making the call twice has the same effect as making it once.
    Idempotent,
    /// Orca applies the call once for each `--retry-request` id.
    Keyed,
    /// A repeated call would take effect twice.
    Once,
}

pub(super) struct Call {
    pub command: &'static str,
    pub effect: Effect,
    pub flags: Vec<String>,
    pub limit: Duration,
}

impl Call {
    pub(crate) fn new(effect: Effect, command: &'static str) -> Self {
        Self { command, effect, flags: Vec::new(), limit: DEFAULT_LIMIT }
    }

    /// Adds `--name=value`. As a separate argument, a value that starts with `--` would be a flag.
    pub(crate) fn flag(mut self, name: &str, value: impl Display) -> Self {
        self.flags.push(format!("--{name}={value}").replace('\0', ""));
        self
    }

    pub(crate) fn optional(self, name: &str, value: Option<impl Display>) -> Self {
        match value {
            Some(value) => self.flag(name, value),
            None => self,
        }
    }

    pub(crate) fn switch(mut self, name: &str, on: bool) -> Self {
        if on {
            self.flags.push(format!("--{name}"));
        }
        self
    }

    pub(crate) fn with_extra_time(mut self, time: Duration) -> Self {
        self.limit = self.limit.saturating_add(time);
        self
    }

    /// Asks Orca to wait up to `timeout`.
    pub(crate) fn waiting(self, timeout: Duration) -> Self {
        // Orca refuses zero, and its timers overflow at 2^31 ms.
        let timeout = timeout.clamp(Duration::from_millis(1), Duration::from_secs(24 * 3600));
        self.flag("timeout-ms", timeout.as_millis()).with_extra_time(timeout)
    }

    pub(crate) fn is_long(&self) -> bool {
        self.limit > DEFAULT_LIMIT
    }
}
