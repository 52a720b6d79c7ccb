//! Formats numbers, times and lists for people.

use chrono::{DateTime, Local};

/// Formats milliseconds as `0.4s`, `12s`, `3m 05s` or `2h 10m`.
pub(crate) fn duration(ms: i64) -> String {
    let ms = ms.max(0);
    let seconds = ms / 1000;
    match seconds {
        ..10 => format!("{seconds}.{}s", ms % 1000 / 100),
        10..60 => format!("{seconds}s"),
        60..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        _ => format!("{}h {:02}m", seconds / 3600, seconds % 3600 / 60),
    }
}

/// Formats milliseconds since 1970 as a local date and time.
pub(crate) fn time(epoch_ms: i64) -> String {
    let time = DateTime::from_timestamp_millis(epoch_ms).unwrap_or_default();
    time.with_timezone(&Local).format("%Y-%m-%d %H:%M:%S").to_string()
}

/// Formats a number as `1,234,567`.
pub(crate) fn count(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

/// Returns `1 step`, `2 steps` and so on.
pub(crate) fn plural(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Rounds to cents, except that less than a cent is not shown as zero.
pub(crate) fn dollars(usd: f64) -> String {
    if usd > 0.0 && usd < 0.01 { format!("${usd:.4}") } else { format!("${usd:.2}") }
}

/// Joins the items with commas.
pub(crate) fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// Returns `text: note`, or only `text` if the note is empty.
pub(crate) fn noted(text: impl Into<String>, note: &str) -> String {
    if note.is_empty() { text.into() } else { format!("{}: {note}", text.into()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_keep_two_units() {
        let shown = [-5, 450, 12_900, 185_000, 7_800_000].map(duration);
        assert_eq!(shown, ["0.0s", "0.4s", "12s", "3m 05s", "2h 10m"]);
    }

    #[test]
    fn a_fraction_of_a_cent_is_not_free() {
        assert_eq!([0.0, 0.0031, 1.239].map(dollars), ["$0.00", "$0.0031", "$1.24"]);
    }
}
