//! Writes Markdown in which text from users and agents stays text.

use crate::util::term::one_line;

/// `text` on one line, with no character that starts markup.
pub fn inert(text: &str, max: usize) -> String {
    let mut escaped = String::new();
    for c in one_line(text, max).chars() {
        if "\\`*[]<>|&~".contains(c) || c == '_' && !escaped.ends_with(char::is_alphanumeric) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// A table. A heading that ends in `:` has its column set to the right, and an empty cell is a dash.
pub fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let line = |cells: [String; N]| format!("| {} |\n", cells.join(" | "));
    let cell = |text: String| if text.is_empty() { "-".into() } else { inert(&text, 500) };
    let rule = headings.map(|heading| if heading.ends_with(':') { "---:" } else { "---" }.into());
    let head = [headings.map(|heading| heading.trim_end_matches(':').into()), rule];
    head.into_iter().chain(rows.into_iter().map(|row| row.map(cell))).map(line).collect()
}

/// Lines as a block of code, which nothing in them can end.
pub fn code(lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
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
