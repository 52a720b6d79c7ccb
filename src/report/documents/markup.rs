//! Writes Markdown in which text from users and agents cannot become markup.

use crate::util::term::one_line;

/// Returns `text` on one line of at most `max` characters, with all markup escaped.
pub(crate) fn escape_text(text: &str, max: usize) -> String {
    escape(&one_line(text, max), "\\`*[]<>|&~")
}

/// Puts a backslash before each `special` character, and before an underscore that starts a word.
/// Inside a word, an underscore is not markup.
pub(crate) fn escape(text: &str, special: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        if special.contains(c) || (c == '_' && !escaped.ends_with(char::is_alphanumeric)) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

pub(crate) fn fact_list<'a>(facts: impl Iterator<Item = (&'a str, String)>) -> String {
    facts.map(|(label, value)| format!("- **{label}:** {}\n", escape_text(&value, 500))).collect()
}

/// Returns a table. A heading that ends in `:` aligns its column right. An empty cell shows a dash.
pub(crate) fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let line = |cells: [String; N]| format!("| {} |\n", cells.join(" | "));
    let cell = |text: String| if text.is_empty() { "-".into() } else { escape_text(&text, 500) };
    let rule = headings.map(|heading| if heading.ends_with(':') { "---:" } else { "---" }.into());
    let head = [headings.map(|heading| heading.trim_end_matches(':').into()), rule];
    head.into_iter().chain(rows.into_iter().map(|row| row.map(cell))).map(line).collect()
}

/// Returns an indented code block, which no text in the lines can end.
pub(crate) fn code(lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let lines = lines.into_iter().map(|line| crate::util::term::plain(line.as_ref()));
    lines.map(|line| format!("    {}\n", line.replace('\n', "\n    "))).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use pulldown_cmark::{Event, Options, Parser};

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn a_cell_reads_back_as_the_text_that_went_in(text in r"a[a_*|\\`<>&;!\[\]()#~ \n-]{0,16}") {
            let table = table(["A", "B"], [[text.clone(), "end".into()]]);
            let read: String = (Parser::new_ext(&table, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH))
                .filter_map(|event| if let Event::Text(text) = event { Some(text.to_string()) } else { None })
                .collect();
            prop_assert_eq!(read, format!("AB{}end", one_line(&text, 500)));
        }
    }
}
