//! Runs calls: time limits, retries, and the flag that newer versions of Orca need.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::process::Command;
use tokio::sync::{OnceCell, Semaphore};
use tokio::time::Instant;

use super::call::{Call, Effect};
use super::pairing::{CODE_VARIABLES, withhold_code};
use super::reply::Reply;
use super::{Code, Error, Result};
use crate::platform;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// Each call is a Node process of about 70 MiB, and 64 workers may need one at the same moment.
const AT_ONCE: usize = 12;

/// Which Orca a client talks to. It has no `Debug`, because a pairing code is a secret.
#[derive(Clone)]
enum Target {
    Local,
    Environment(Arc<str>),
    PairingCode(Arc<str>),
}

/// A way to one Orca. Clones are cheap and may be used at the same time.
#[derive(Clone)]
pub struct Client {
    program: Arc<Path>,
    target: Target,
    patience: Duration,
    /// Whether this CLI shortens its answers unless given `--full`. Older ones refuse that flag.
    concise: Arc<OnceCell<bool>>,
    turns: Arc<Semaphore>,
}

impl Client {
    /// A client of the Orca on this machine, whatever ORCA_ENVIRONMENT says.
    pub fn new(program: impl Into<PathBuf>) -> Self {
        Self {
            program: program.into().into(),
            target: Target::Local,
            patience: Duration::from_secs(30),
            concise: Arc::default(),
            turns: Arc::new(Semaphore::new(AT_ONCE)),
        }
    }

    /// A client of a paired Orca, given by its saved name or by an `orca://` pairing link.
    pub fn on(&self, environment: &str) -> Self {
        if environment.starts_with("orca://") {
            return self.paired(environment);
        }
        Self { target: Target::Environment(environment.into()), ..self.clone() }
    }

    /// A client of the Orca that `code` pairs with.
    pub fn paired(&self, code: &str) -> Self {
        Self { target: Target::PairingCode(code.into()), ..self.clone() }
    }

    /// A client that goes on retrying a failing call for `patience` (30 s unless set).
    pub fn with_patience(&self, patience: Duration) -> Self {
        Self { patience, ..self.clone() }
    }

    pub fn program(&self) -> &Path {
        &self.program
    }

    pub fn is_local(&self) -> bool {
        matches!(self.target, Target::Local)
    }

    /// Makes a call, and repeats it while that is safe and may help.
    pub(super) async fn call(&self, call: Call) -> Result<Reply> {
        let new_id = || uuid::Uuid::new_v4().to_string();
        let mut request = (call.effect == Effect::Keyed).then(new_id);
        let mut first_failure = None;
        let mut pause = FIRST_PAUSE;
        loop {
            let error = match self.in_full(&call, request.as_deref()).await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            if first_failure.is_none() && request.take_if(|id| refuses_id(&error, id)).is_some() {
                continue;
            }
            if let Error::Refused { code, request: given, .. } = &error {
                request = match code {
                    // Orca answers this id in the same way for ever. A second task or run would
                    // only lie unused, and a second dispatch is refused.
                    Code::OperationUnknown => request.map(|_| new_id()),
                    _ => request.or_else(|| given.clone()),
                };
            }
            let safe = matches!(call.effect, Effect::Read | Effect::Idempotent)
                || request.is_some()
                || !error.may_have_applied();
            let waited = first_failure.get_or_insert_with(Instant::now).elapsed();
            if !error.is_transient() || !safe || waited >= self.patience {
                return Err(error);
            }
            tracing::debug!("{error}; trying again");
            tokio::time::sleep(pause.min(self.patience - waited)).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// One try, in the form that makes this version of Orca answer in full.
    async fn in_full(&self, call: &Call, request: Option<&str>) -> Result<Reply> {
        let probe = self.concise.get_or_try_init(|| self.probe());
        let concise = if call.effect == Effect::Read && !self.concise.initialized() {
            // A read need not wait for the probe: it is made again if it went without the flag.
            let (concise, reply) = tokio::join!(probe, self.run(call, request, false));
            if !*concise? {
                return reply;
            }
            true
        } else {
            *probe.await?
        };
        match self.run(call, request, concise).await {
            Err(error) if concise && refuses_full(&error) => self.run(call, request, false).await,
            reply => reply,
        }
    }

    /// Whether this is an Orca that shortens its answers by default.
    pub async fn is_concise(&self) -> Result<bool> {
        self.concise.get_or_try_init(|| self.probe()).await.copied()
    }

    /// Orca checks flags before it connects, so this tells the versions apart even while it is down.
    async fn probe(&self) -> Result<bool> {
        let call = Call::new(Effect::Read, "orchestration run-list").flag("limit", 1);
        match self.run(&call, None, true).await {
            Ok(_) => Ok(true),
            Err(error @ Error::Refused { .. }) => Ok(!refuses_full(&error)),
            Err(Error::Unreadable { .. }) => Ok(false),
            Err(error) => Err(error),
        }
    }

    async fn run(&self, call: &Call, request: Option<&str>, full: bool) -> Result<Reply> {
        let mut command = Command::new(&*self.program);
        command.args(call.command.split(' ')).args(&call.flags);
        command.args(request.map(|id| format!("--retry-request={id}")));
        command.args(full.then_some("--full")).arg("--json");
        withhold_code(command.as_std_mut()).env_remove("ORCA_ENVIRONMENT");
        let mut secret = None;
        match &self.target {
            Target::Local => {}
            Target::Environment(name) => {
                command.arg(format!("--environment={name}"));
            }
            Target::PairingCode(code) => {
                // Every user of a machine can read an argument list.
                command.env(CODE_VARIABLES[0], &**code);
                secret = Some(&**code);
            }
        }
        let _turn = if call.is_long() { None } else { self.turns.acquire().await.ok() };
        tracing::debug!("orca {}", call.command);
        let output = tokio::time::timeout(call.limit, platform::output_in_own_group(&mut command))
            .await
            .map_err(|_| Error::TimedOut { command: call.command, limit: call.limit })?
            .map_err(|cause| Error::Spawn { program: self.program.to_path_buf(), cause })?;
        Reply::parse(call.command, &output.stdout, &output.stderr, secret)
    }
}

fn refuses_full(error: &Error) -> bool {
    error.code() == Some(Code::InvalidArgument) && error.mentions("--full")
}

/// Some versions take only request ids that they made themselves.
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
