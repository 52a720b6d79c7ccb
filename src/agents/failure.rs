//! Tells limits and login failures from other errors. The input is always a CLI's own error, and
//! never text that a model wrote.

use chrono::{Local, Utc};

use super::reset;
use crate::model::Ending;
use crate::util::term;

const LIMIT_WORDS: [&str; 12] = [
    "hit your",
    "usage limit",
    "limit reached",
    "rate limit",
    "rate_limit",
    "too many requests",
    "quota",
    "resource_exhausted",
    "credit balance",
    "status: 429",
    "status 429",
    "(429)",
];

const LOGIN_WORDS: [&str; 17] = [
    "not logged in",
    "not signed in",
    "run /login",
    "log in again",
    "sign in again",
    "status 401",
    "401 unauthorized",
    "unauthenticated",
    "invalid api key",
    "invalid x-api-key",
    "incorrect api key",
    "api key not valid",
    "api key is missing",
    "invalid authentication",
    "authentication required",
    "authentication failed",
    "set an auth method",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    Limit,
    Login,
    Other,
}

#[derive(Clone, Debug)]
pub(super) struct Failure {
    pub cause: Cause,
    pub message: String,
    /// When a limit ends, in milliseconds since 1970.
    pub until: Option<i64>,
}

impl Failure {
    /// Classifies an error by its HTTP status (0 if unknown), or else by its message.
    pub(crate) fn new(status: u64, message: &str) -> Self {
        let message = term::one_line(&message[..message.floor_char_boundary(2_000)], 400);
        let lower = message.to_lowercase();
        let cause = match status {
            401 => Cause::Login,
            429 => Cause::Limit,
            _ if LOGIN_WORDS.iter().any(|words| lower.contains(words)) => Cause::Login,
            // Waiting does not help with this quota.
            _ if lower.contains("disk quota") => Cause::Other,
            _ if LIMIT_WORDS.iter().any(|words| lower.contains(words)) => Cause::Limit,
            _ => Cause::Other,
        };
        let until = if cause == Cause::Limit { reset::time(&lower, Local::now()) } else { None };
        Self { cause, message, until }
    }

    /// Records that the failure lasts at least `ms` from now.
    pub(crate) fn lasting(mut self, ms: u64) -> Self {
        let ms = i64::try_from(ms).unwrap_or(i64::MAX);
        self.until = self.until.max(Some(Utc::now().timestamp_millis().saturating_add(ms)));
        self
    }

    pub(crate) fn ending(self, login: &str) -> Ending {
        let Self { cause, message, until } = self;
        match cause {
            Cause::Limit => Ending::Limited { until, message },
            Cause::Login => Ending::LoggedOut { message, fix: login.to_owned() },
            Cause::Other => Ending::Crashed(message),
        }
    }
}
