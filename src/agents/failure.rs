//! Tells limits and login failures from other errors, and reads when a limit ends. The input is
//! always a CLI's own error, and never text that a model wrote.

use std::sync::LazyLock;

use chrono::{DateTime, Datelike, Duration, Local, Month, NaiveDate, NaiveTime, TimeZone, Utc};
use regex::Regex;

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
        let until = if cause == Cause::Limit { reset_time(&lower, Local::now()) } else { None };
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

static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
    let date =
        r"(?<month>[a-z]{3,9}) (?<day>[0-9]{1,2})(?:st|nd|rd|th)?,? (?:(?<year>[0-9]{4}),? )?";
    let time = r"(?<hour>[0-9]{1,2})(?::(?<minute>[0-9]{2}))? ?(?<half>[ap])m(?<utc> \(?utc)?";
    Regex::new(&format!("(?:again|resets?) (?:at |on )?(?:{date}(?:at )?)?{time}")).unwrap()
});

static DELAY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:again|retry|retrying|resets?) (?:in|after) ((?:[0-9.]+ ?[a-z]+,? ?)+)").unwrap()
});

static AMOUNT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"([0-9.]+) ?([a-z]+)").unwrap());

/// Returns when a limit ends according to lower-case `text`, in milliseconds since 1970. A time
/// without a zone is in the zone of `now`.
fn reset_time<Tz: TimeZone>(text: &str, now: DateTime<Tz>) -> Option<i64> {
    match CLOCK.captures(text) {
        Some(clock) if clock.name("utc").is_some() => clock_time(&clock, now.with_timezone(&Utc)),
        Some(clock) => clock_time(&clock, now),
        None => now.timestamp_millis().checked_add(delay_ms(text)?),
    }
}

fn clock_time<Tz: TimeZone>(clock: &regex::Captures, now: DateTime<Tz>) -> Option<i64> {
    let number = |name| clock.name(name).and_then(|found| found.as_str().parse::<u32>().ok());
    let hour = number("hour")? % 12 + if &clock["half"] == "p" { 12 } else { 0 };
    let time = NaiveTime::from_hms_opt(hour, number("minute").unwrap_or(0), 0)?;
    let days = match clock.name("month") {
        Some(month) => {
            let month = month.as_str().parse::<Month>().ok()?.number_from_month();
            let year = number("year").map(|year| year as i32);
            [year.unwrap_or(now.year()), year.unwrap_or(now.year() + 1)]
                .map(|year| NaiveDate::from_ymd_opt(year, month, number("day")?))
        }
        None => [Some(now.date_naive()), now.date_naive().succ_opt()],
    };
    // Seconds are not printed, so a time that has just passed means today and not tomorrow.
    let recently = now.clone() - Duration::minutes(5);
    let zone = now.timezone();
    let moments = days.into_iter().flatten().map(|day| day.and_time(time));
    let mut moments = moments.filter_map(|moment| zone.from_local_datetime(&moment).latest());
    moments.find(|moment| *moment > recently).map(|moment| moment.timestamp_millis())
}

/// Returns the delay that lower-case `text` names, as in "try again in 2 hours 5 minutes".
pub(super) fn delay_ms(text: &str) -> Option<i64> {
    let delay = DELAY.captures(text)?;
    let parts = AMOUNT.captures_iter(&delay[1]).map_while(|part| {
        let unit = match &part[2] {
            "ms" => 1.0,
            "s" | "sec" | "second" | "seconds" => 1e3,
            "m" | "min" | "minute" | "minutes" => 60e3,
            "h" | "hour" | "hours" => 3_600e3,
            "d" | "day" | "days" => 86_400e3,
            _ => return None,
        };
        Some(part[1].parse::<f64>().ok()? * unit)
    });
    parts.reduce(|a, b| a + b).map(|ms| ms as i64)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn read(text: &str) -> Option<String> {
        let now = DateTime::parse_from_rfc3339("2027-01-02T18:00:30+01:00").unwrap();
        let moment = DateTime::from_timestamp_millis(reset_time(&text.to_lowercase(), now)?)?;
        Some(moment.format("%F %T").to_string())
    }

    #[test]
    fn every_wording_gives_its_moment_in_utc() {
        for (text, moment) in [
            ("or try again at 8:00 PM.", "2027-01-02 19:00:00"),
            ("try again at 6:00 PM", "2027-01-02 17:00:00"),
            ("Try again at Jan 6th, 2027 5:12 AM.", "2027-01-06 04:12:00"),
            ("5-hour limit · resets 8pm (UTC)", "2027-01-02 20:00:00"),
            ("resets 12am (Europe/Paris)", "2027-01-02 23:00:00"),
            ("resets Jan 1, 3pm", "2028-01-01 14:00:00"),
            ("Suggested retry after 1s.", "2027-01-02 17:00:31"),
            ("try again in 2 days 3 hours 1 minute", "2027-01-04 20:01:30"),
            ("quota will reset after 1h2m3s.", "2027-01-02 18:02:33"),
        ] {
            assert_eq!(read(text).as_deref(), Some(moment), "{text}");
        }
        assert_eq!(read("Please try again later."), None);
        assert_eq!(read("try again at Feb 31st, 2027 5:12 AM"), None);
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn no_moment_lies_long_past(
            text in "(resets|again at|retry in) ([a-z]{3} [0-9]{1,2}, )?[0-9.:]{1,24} ?(am|pm|d|ms)"
        ) {
            let now = DateTime::parse_from_rfc3339("2027-01-02T18:00:30+01:00").unwrap();
            prop_assert!(reset_time(&text, now).is_none_or(|at| at > now.timestamp_millis() - 300_000));
        }
    }
}
