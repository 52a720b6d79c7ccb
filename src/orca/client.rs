//! Runs calls, with time limits, retries, and the `--full` flag that newer versions of Orca need.

use std::path::{Path, PathBuf};
use std::process;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use tokio::process::Command;
use tokio::sync::{OnceCell, Semaphore};
use tokio::time::{Instant, sleep, timeout};

use super::call::{Call, Effect, Reply};
use super::{Code, Error, Result};
use crate::platform;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// Each call is a Node process of about 70 MiB, and 64 workers may need one at the same moment.
const MAX_PARALLEL_CALLS: usize = 12;
/// The variables in which Orca's CLI looks for a pairing code.
pub(crate) const CODE_VARIABLES: [&str; 2] = ["ORCA_PAIRING_CODE", "ORCA_REMOTE_PAIRING"];

/// Keeps pairing codes from a child process, because a code gives control of another machine.
pub(crate) fn withhold_code(command: &mut process::Command) -> &mut process::Command {
    CODE_VARIABLES.iter().fold(command, process::Command::env_remove)
}

#[derive(Clone, Debug, Deserialize)]
pub struct Status {
    pub reachable: bool,
    /// Such as `ready`, `starting` or `not_running`.
    #[serde(default)]
    pub state: String,
    #[serde(rename = "appVersion")]
    pub version: Option<String>,
    #[serde(default)]
    pub capabilities: Vec<String>,
}

impl Status {
    /// Returns whether this Orca has the runs, tasks and mail that this client relies on.
    pub fn supports_orchestration(&self) -> bool {
        self.capabilities.iter().any(|capability| capability == "orchestration.contract.v1")
    }
}

/// Which Orca a client talks to. It has no `Debug`, because a pairing code is a secret.
#[derive(Clone)]
enum Target {
    Local,
    Environment(String),
    PairingCode(String),
}

/// A client of one Orca. Clones are cheap, and may be used at the same time.
#[derive(Clone)]
pub struct Client {
    program: PathBuf,
    target: Target,
    retry_time: Duration,
    /// Whether this CLI shortens its answers unless it gets `--full`. Older CLIs refuse that flag.
    concise: Arc<OnceCell<bool>>,
    call_slots: Arc<Semaphore>,
}

impl Client {
    /// Returns a client of the Orca on this machine, whatever ORCA_ENVIRONMENT says.
    pub fn new(program: impl Into<PathBuf>) -> Self {
        Self {
            program: program.into(),
            target: Target::Local,
            retry_time: Duration::from_secs(30),
            concise: Arc::default(),
            call_slots: Arc::new(Semaphore::new(MAX_PARALLEL_CALLS)),
        }
    }

    /// Returns a client of a remote machine, given its saved name or an `orca://` pairing link.
    pub fn on(&self, environment: &str) -> Self {
        if environment.starts_with("orca://") {
            return self.paired(environment);
        }
        Self { target: Target::Environment(environment.into()), ..self.clone() }
    }

    /// Returns a client of the remote machine that this pairing code belongs to.
    pub fn paired(&self, code: &str) -> Self {
        Self { target: Target::PairingCode(code.into()), ..self.clone() }
    }

    /// Returns a client that retries a failing call for this long. The default is 30 s.
    pub fn with_retry_time(&self, retry_time: Duration) -> Self {
        Self { retry_time, ..self.clone() }
    }

    pub fn program(&self) -> &Path {
        &self.program
    }

    pub(crate) fn is_local(&self) -> bool {
        matches!(self.target, Target::Local)
    }

    /// Returns Orca's state, without retries. A local Orca that is down is not an error.
    pub async fn status(&self) -> Result<Status> {
        let call = Call::new(Effect::Read, "status");
        self.with_retry_time(Duration::ZERO).call(call).await?.at(&["/runtime"])
    }

    /// Makes a call, and repeats it while that is safe and may help.
    pub(super) async fn call(&self, call: Call) -> Result<Reply> {
        let new_id = || uuid::Uuid::new_v4().to_string();
        let mut request_id = if call.effect == Effect::Keyed { Some(new_id()) } else { None };
        let mut first_failure = None;
        let mut pause = FIRST_PAUSE;
        loop {
            let error = match self.run_with_full_answer(&call, request_id.as_deref()).await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            let id_is_refused = request_id.as_ref().is_some_and(|id| refuses_id(&error, id));
            if first_failure.is_none() && id_is_refused {
                request_id = None;
                continue;
            }
            if let Error::Refused { code, request_id: given, .. } = &error {
                request_id = match code {
                    // Orca gives this id the same answer for ever, so a new id is needed. That is
                    // safe: a second task or run stays unused, and a second dispatch is refused.
                    Code::OperationUnknown => request_id.map(|_| new_id()),
                    _ => request_id.or_else(|| given.clone()),
                };
            }
            let is_safe_to_repeat = matches!(call.effect, Effect::Read | Effect::Idempotent)
                || request_id.is_some()
                || !error.may_have_applied();
            let waited = first_failure.get_or_insert_with(Instant::now).elapsed();
            if !error.is_transient() || !is_safe_to_repeat || waited >= self.retry_time {
                return Err(error);
            }
            tracing::debug!("{error}; trying again");
            sleep(pause.min(self.retry_time - waited)).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// Makes the call once, in the form that makes this version of Orca answer in full.
    async fn run_with_full_answer(&self, call: &Call, request_id: Option<&str>) -> Result<Reply> {
        let run = |full| self.run(call, request_id, full);
        if call.effect == Effect::Read && !self.concise.initialized() {
            // A read does not wait for the probe. It is made again if it needed the flag.
            let (concise, reply) = tokio::join!(self.is_concise(), run(false));
            if !concise? {
                return reply;
            }
        }
        let concise = self.is_concise().await?;
        match run(concise).await {
            Err(error) if concise && refuses_full(&error) => run(false).await,
            reply => reply,
        }
    }

    /// Returns whether this Orca shortens its answers by default.
    pub(crate) async fn is_concise(&self) -> Result<bool> {
        self.concise.get_or_try_init(|| self.probe()).await.copied()
    }

    /// Tests for `--full`. This works while Orca is down, as it checks flags before it connects.
    async fn probe(&self) -> Result<bool> {
        let call = Call::new(Effect::Read, "orchestration run-list").flag("limit", 1);
        match self.run(&call, None, true).await {
            Ok(_) => Ok(true),
            Err(error @ Error::Refused { .. }) => Ok(!refuses_full(&error)),
            Err(Error::Unreadable { .. }) => Ok(false),
            Err(error) => Err(error),
        }
    }

    async fn run(&self, call: &Call, request_id: Option<&str>, full: bool) -> Result<Reply> {
        let mut command = Command::new(&*self.program);
        command.args(call.command.split(' ')).args(&call.flags);
        command.args(request_id.map(|id| format!("--retry-request={id}")));
        if full {
            command.arg("--full");
        }
        command.arg("--json");
        withhold_code(command.as_std_mut()).env_remove("ORCA_ENVIRONMENT");
        let mut secret = None;
        if let Target::Environment(name) = &self.target {
            command.arg(format!("--environment={name}"));
        } else if let Target::PairingCode(code) = &self.target {
            // The code goes in the environment, because every user can read the arguments.
            command.env(CODE_VARIABLES[0], code);
            secret = Some(code.as_str());
        }
        let _slot = if call.is_long() { None } else { self.call_slots.acquire().await.ok() };
        tracing::debug!("orca {}", call.command);
        match timeout(call.limit, platform::output_in_own_group(&mut command)).await {
            Ok(Ok(output)) => Reply::parse(call.command, &output.stdout, &output.stderr, secret),
            Ok(Err(cause)) => Err(Error::Spawn { program: self.program.clone(), cause }),
            Err(_) => Err(Error::TimedOut { command: call.command, limit: call.limit }),
        }
    }
}

fn refuses_full(error: &Error) -> bool {
    error.code() == Some(Code::InvalidArgument) && error.mentions("--full")
}

/// Some versions of Orca take only the request ids that they made themselves.
fn refuses_id(error: &Error, id: &str) -> bool {
    matches!(error.code(), Some(Code::InvalidArgument | Code::Other))
        && (error.mentions("--retry-request") || error.mentions(id))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_call_that_hangs_ends_at_its_limit_and_may_have_taken_effect() {
        let client = Client::new("/bin/sh");
        client.concise.set(false).unwrap();
        let mut call = Call::new(Effect::Once, "-c");
        (call.flags, call.limit) = (vec!["exec sleep 600".into()], Duration::from_millis(20));
        let error = client.call(call).await.err().unwrap();
        assert!(matches!(error, Error::TimedOut { .. }) && error.may_have_applied());
    }
}
