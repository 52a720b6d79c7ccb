//! The fake's whole state, which one lock protects, and the call that is being answered.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::args::Args;
use crate::mail::{Delivery, Message};
use crate::protocol::{self, Fault, Invocation, Settings};
use crate::runs::{Dispatch, Run, Task};
use crate::terminals::Terminal;
use crate::worktrees::{Notes, Repo};

const WAIT_SLOTS: usize = 16;

pub type Answer = Result<Value, Failure>;

#[derive(Debug)]
pub struct Failure {
    pub code: String,
    pub message: String,
    pub data: Option<Value>,
}

impl Failure {
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.into(), message: message.into(), data: None }
    }

    /// Many of Orca's errors have their code as their message.
    pub fn bare(code: &str) -> Self {
        Self::new(code, code)
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new("invalid_argument", message)
    }

    pub fn other(message: impl Into<String>) -> Self {
        Self::new("runtime_error", message)
    }

    pub fn down() -> Self {
        Self::new("runtime_unavailable", "Could not connect to the running Orca app.")
    }

    pub fn dropped() -> Self {
        Self::new(
            "runtime_unavailable",
            "The Orca runtime closed the connection before responding.",
        )
    }

    pub fn with(self, data: Value) -> Self {
        Self { data: Some(data), ..self }
    }
}

/// The state of a call that had a request id.
pub enum Receipt {
    Running { boot: u32 },
    Done(Value),
}

#[derive(Default)]
pub struct State {
    /// This number grows with every change.
    pub version: u64,
    pub down: bool,
    /// How many times Orca has gone down.
    pub boot: u32,
    pub calls: Vec<protocol::Call>,
    pub faults: Vec<(String, Fault, usize)>,
    pub paired: HashMap<String, PathBuf>,
    /// The input and the state of each call, by its request id.
    pub receipts: HashMap<String, (String, Receipt)>,
    pub waits: usize,
    pub most_waits: usize,
    pub repos: Vec<Repo>,
    pub notes: HashMap<PathBuf, Notes>,
    pub terminals: Vec<Terminal>,
    pub runs: Vec<Run>,
    pub tasks: Vec<Task>,
    pub dispatches: Vec<Dispatch>,
    pub messages: Vec<Message>,
    pub deliveries: Vec<Delivery>,
}

pub struct Orca {
    pub settings: Settings,
    state: Mutex<State>,
    changed: Condvar,
}

impl Orca {
    pub fn new(settings: Settings) -> Self {
        Self { settings, state: Mutex::default(), changed: Condvar::new() }
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Changes the state, and wakes every thread that waits for a change.
    pub fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.lock();
        state.version += 1;
        self.changed.notify_all();
        change(&mut state)
    }

    /// Calls `ready` after each change and every 200 ms, until it returns a value. Returns `None`
    /// after `limit`.
    pub fn until<T>(
        &self,
        limit: Duration,
        mut ready: impl FnMut(&mut State) -> Option<T>,
    ) -> Option<T> {
        let start = Instant::now();
        let mut state = self.lock();
        loop {
            if let Some(found) = ready(&mut state) {
                return Some(found);
            }
            let pause = limit.checked_sub(start.elapsed())?.min(Duration::from_millis(200));
            state = self.changed.wait_timeout(state, pause).unwrap_or_else(|e| e.into_inner()).0;
        }
    }
}

/// One call of the CLI, while it is answered.
pub struct Call<'a> {
    pub orca: &'static Orca,
    pub args: &'a Args,
    pub caller: &'a Invocation,
    /// This becomes true when the calling process has ended.
    pub abandoned: &'a AtomicBool,
    pub boot: u32,
}

impl Call<'_> {
    /// Waits in one of Orca's wait slots, up to the call's `--timeout-ms`.
    pub fn long_wait<T>(
        &self,
        mut ready: impl FnMut(&mut State) -> Option<Result<T, Failure>>,
    ) -> Result<Option<T>, Failure> {
        self.orca.change(|state| {
            if state.waits >= WAIT_SLOTS {
                return Err(Failure::new("runtime_busy", "Every slot for long waits is taken."));
            }
            state.waits += 1;
            state.most_waits = state.most_waits.max(state.waits);
            Ok(())
        })?;
        let found = self.orca.until(self.args.timeout(), |state| {
            let cut = state.boot != self.boot || self.abandoned.load(Ordering::SeqCst);
            if cut { Some(Err(Failure::dropped())) } else { ready(state) }
        });
        self.orca.change(|state| state.waits -= 1);
        found.transpose()
    }

    /// Returns the terminal that counts as the sender of an orchestration command.
    pub fn sender(&self) -> Result<&str, Failure> {
        let own = self.caller.terminal.as_deref().filter(|_| !self.caller.remote);
        let named = self.args.get("from").or(self.args.get("terminal"));
        if self.orca.settings.attested && own.zip(named).is_some_and(|(own, named)| own != named) {
            return Err(Failure::new("consumer_fenced", "The caller is another terminal."));
        }
        named.or(own).ok_or_else(|| match self.args.command.as_str() {
            "orchestration check" => Failure::bare("no_active_terminal"),
            _ => Failure::new("no_active_sender_terminal", "No sender terminal: pass --from."),
        })
    }
}

pub fn uuid() -> String {
    uuid::Uuid::new_v4().to_string()
}

pub fn new_id(prefix: &str) -> String {
    format!("{prefix}_{}", &uuid()[24..])
}
