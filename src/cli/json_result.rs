//! Prints one JSON object on stdout however a command ends, for the scripts and agents that call it.

use serde_json::{Value, json};

use super::Exit;
use crate::handover::{Error, Result};
use crate::util::blocking::block_on;
use crate::util::term;

/// The result of a command that has passed its checks.
pub(crate) enum Response {
    DryRun(Value),
    Performed(Result<Value>),
}

impl Response {
    /// Returns `plan` in a dry run. Otherwise performs `work`, which does nothing until it is awaited.
    pub(crate) async fn of(
        dry_run: bool,
        plan: Value,
        work: impl Future<Output = Result<Value>>,
    ) -> Self {
        if dry_run { Self::DryRun(plan) } else { Self::Performed(work.await) }
    }
}

/// Runs `command` and prints its result. The command may return `Err` only if it changed nothing.
pub(crate) fn print_json(command: impl Future<Output = Result<Response>>) -> anyhow::Result<Exit> {
    let print_error = |error: Error| {
        let error = term::plain(&error.to_string());
        errln!("error: {error}");
        json!({ "error": error })
    };
    let response = block_on(command);
    let dry_run = matches!(response, Ok(Response::DryRun(_)));
    let (exit, details) = match response {
        Ok(Response::DryRun(details) | Response::Performed(Ok(details))) => (Exit::Done, details),
        Ok(Response::Performed(Err(error @ Error::Other(_)))) => (Exit::Failed, print_error(error)),
        Ok(Response::Performed(Err(interrupted))) => (Exit::Interrupted, print_error(interrupted)),
        Err(error) => (Exit::Refused, print_error(error)),
    };
    for warning in details["warnings"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        errln!("warning: {}", term::plain(warning));
    }
    let mut object = json!({ "ok": exit == Exit::Done, "dry_run": dry_run });
    for (key, value) in details.as_object().into_iter().flatten() {
        object[key] = value.clone();
    }
    outln!("{object}");
    Ok(exit)
}
