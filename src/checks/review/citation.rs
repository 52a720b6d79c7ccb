//! A file, a line and a quote, and the check that the file really contains the quote there.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::checks::markdown::{self, Block, inline, squeeze};
use crate::checks::repo::Repo;
use crate::checks::{Result, failed, paths};
use crate::git::TreeId;

/// How many lines a quote may be away from the cited line.
const LINE_TOLERANCE: usize = 2;
/// A shorter quote could be found anywhere, so it needs a line number.
const MIN_LENGTH_WITHOUT_LINE: usize = 12;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Citation {
    pub path: String,
    pub line: Option<usize>,
    pub quote: String,
}

impl Citation {
    /// Reads two fields of `block`. The first has the form `path:line`.
    pub(crate) fn read(block: &Block, file_field: &str, quote_field: &str) -> Result<Self> {
        let required = |name, form| {
            block.field(name).ok_or_else(|| failed(format!("it has no \"{name}: `{form}`\" line")))
        };
        let typed = required(file_field, "path:line")?;
        let location = match markdown::code_span(&typed) {
            Some((path, rest)) if rest.starts_with(':') => format!("{path}{}", rest.trim_end()),
            Some((location, _)) => location.to_owned(),
            None => typed,
        };
        let (path, position) = location.split_once(':').unwrap_or((&location, ""));
        let digits = position.trim().split(|c: char| !c.is_ascii_digit()).next();
        let line = digits.and_then(|digits| digits.parse().ok());
        let text = required(quote_field, "text")?;
        let quote = match markdown::code_span(&text) {
            Some((code, _)) if !text.ends_with('`') => code,
            // The quote may contain backticks, so only the outermost backticks are removed.
            _ => text.trim_matches(['`', '"', '“', '”']).trim(),
        };
        Ok(Self { path: paths::relative(path)?, line, quote: squeeze([quote]) })
    }

    /// Looks for the quote in the checkout, and then in `base`, since the change may have removed it.
    pub(crate) fn check(&self, repo: &Repo, base: Option<&TreeId>) -> Result<()> {
        let in_checkout = match fs_err::read(repo.root.join(&self.path)) {
            Ok(bytes) => self.find_in(&String::from_utf8_lossy(&bytes)),
            Err(_) => Err(failed(format!("invented file: {} does not exist", inline(&self.path)))),
        };
        let is_in = |tree| self.find_in(&repo.text_of(tree, &self.path)).is_ok();
        if in_checkout.is_err() && base.is_some_and(is_in) { Ok(()) } else { in_checkout }
    }

    fn find_in(&self, file: &str) -> Result<()> {
        let (quote, path) = (inline(&self.quote), inline(&self.path));
        let min_length = if self.line.is_some() { 1 } else { MIN_LENGTH_WITHOUT_LINE };
        if self.quote.chars().count() < min_length {
            let too_short = failed(format!("the quote {quote} is too short"));
            return Err(too_short.hint("quote more, and give the line"));
        }
        // The file is joined into one line, so that a quote may differ in spacing and line breaks.
        let (mut joined, mut line_starts) = (String::new(), Vec::new());
        for line in file.lines() {
            line_starts.push(joined.len());
            joined.extend(line.split_whitespace().flat_map(|word| [word, " "]));
        }
        let line_of = |offset| line_starts.partition_point(|start| *start <= offset);
        let mut first_match = None;
        for (offset, _) in joined.match_indices(&self.quote) {
            let (first, last) = (line_of(offset), line_of(offset + self.quote.len() - 1));
            let accepted = first.saturating_sub(LINE_TOLERANCE)..=last + LINE_TOLERANCE;
            if self.line.is_none_or(|line| accepted.contains(&line)) {
                return Ok(());
            }
            first_match.get_or_insert(first);
        }
        Err(failed(match first_match {
            Some(line) => format!("wrong line: {quote} is on line {line}, not at {self}"),
            None => format!("invented quote: {quote} is nowhere in {path}"),
        }))
    }
}

impl fmt::Display for Citation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        f.write_str(&inline(&format!("{}{line}", self.path)))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const FILE: &str = "a\n\nlet  x = `one`;\r\n\tlet y = 2;\n\n\n\nend";

    /// Returns the fault of a citation of `FILE`.
    fn fault(location: &str, quote: &str) -> Option<String> {
        let text = format!("File: {location}\nQuote: {quote}");
        let citation = Citation::read(&markdown::sections(&text)[0], "File", "Quote");
        Some(citation.and_then(|citation| citation.find_in(FILE)).err()?.to_string())
    }

    #[test]
    fn a_quote_may_differ_in_spacing_and_by_two_lines() {
        assert_eq!(fault("`a.js:1`", "`let x = `one`;`"), None);
        assert_eq!(fault("`a.js`:6-7", "\n```\nlet x = `one`;\nlet y\n```"), None);
        assert!(fault("a.js:7", "let y").unwrap().contains("is on line 4"));
        assert!(fault("a.js:4", "let y = 3").unwrap().contains("invented quote"));
        assert!(fault("a.js", "let y").unwrap().contains("too short"));
        assert!(fault("a.js:1", "``").unwrap().contains("too short"));
        assert!(fault("../a.js:4", "let y").unwrap().contains("root of the repository"));
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn every_line_of_a_file_can_be_cited(lines in prop::collection::vec("[ a-cé]{0,5}", 1..20)) {
            for (line, text) in (1..).zip(&lines).filter(|(_, text)| !text.trim().is_empty()) {
                let quote = squeeze([text.as_str()]);
                let citation = Citation { path: "a".into(), line: Some(line), quote };
                prop_assert!(citation.find_in(&lines.join("\n")).is_ok());
            }
        }
    }
}
