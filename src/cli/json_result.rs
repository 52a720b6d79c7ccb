//! For commands that scripts and agents call: one JSON object on stdout, however they end.

use serde_json::{Value, json};

use super::Exit;
use crate::handover::Error;
use crate::util::term;

/// How far a command got.
pub enum Reached {
    /// Every check passed, and `--dry-run` stopped it there.
    Plan(Value),
    /// It went on to change things.
    Work(Result<Value, Error>),
}

/// Runs a command whose `Err` is a refusal, made before anything changed.
pub fn report(command: impl Future<Output = anyhow::Result<Reached>>) -> anyhow::Result<Exit> {
    let failure = |exit, error: anyhow::Error| {
        let error = term::plain(&format!("{error:#}"));
        errln!("error: {error}");
        (exit, json!({ "error": error }))
    };
    let reached = super::block_on(command);
    let dry_run = matches!(reached, Ok(Reached::Plan(_)));
    let (exit, details) = match reached {
        Ok(Reached::Plan(details) | Reached::Work(Ok(details))) => (Exit::Done, details),
        Ok(Reached::Work(Err(error @ Error::Interrupted))) => {
            failure(Exit::Interrupted, error.into())
        }
        Ok(Reached::Work(Err(error))) => failure(Exit::Failed, error.into()),
        Err(error) => failure(Exit::Refused, error),
    };
    let mut object = json!({ "ok": exit == Exit::Done, "dry_run": dry_run });
    for warning in details["warnings"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        errln!("warning: {}", term::plain(warning));
    }
    for (key, value) in details.as_object().into_iter().flatten() {
        object[key] = value.clone();
    }
    outln!("{object}");
    Ok(exit)
}
