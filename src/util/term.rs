//! Prints without failing on a closed stream, and makes text safe for a terminal.

/// Prints a line on stdout. A closed stdout is not an error.
#[macro_export]
macro_rules! outln {
    ($($arg:tt)*) => {{
        use std::io::Write as _;
        let _ = writeln!(std::io::stdout(), $($arg)*);
    }};
}

/// Prints a line on stderr. A closed stderr is not an error.
#[macro_export]
macro_rules! errln {
    ($($arg:tt)*) => {{
        use std::io::Write as _;
        let _ = writeln!(std::io::stderr(), $($arg)*);
    }};
}

/// Returns `text` without escape sequences and control characters, except newlines and tabs.
pub(crate) fn plain(text: &str) -> String {
    let is_unsafe = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
    console::strip_ansi_codes(text).replace(is_unsafe, "")
}

/// Returns `text` as one plain line of at most `max` characters.
pub(crate) fn one_line(text: &str, max: usize) -> String {
    let plain = plain(text);
    let mut chars =
        plain.split_whitespace().flat_map(|word| std::iter::once(' ').chain(word.chars())).skip(1);
    let mut line: String = chars.by_ref().take(max).collect();
    if chars.next().is_some() {
        line.pop();
        line.push('…');
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_line_breaks_do_not_reach_the_terminal() {
        assert_eq!(one_line("\x1b[31mred\x07\r\n  text", 20), "red text");
        assert_eq!(one_line("héllo wörld", 6), "héllo…");
    }
}
