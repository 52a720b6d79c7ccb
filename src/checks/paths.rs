//! Sets of files as a contract names them: files, folders and `*` patterns.

use globset::{GlobBuilder, GlobMatcher};

use super::markdown::{code_spans, words};
use super::{Result, failed};
use crate::util;

/// One file, folder or pattern, relative to the repository's root.
#[derive(Clone, Debug)]
pub(crate) struct Pattern {
    pub text: String,
    glob: Option<GlobMatcher>,
}

impl Pattern {
    pub(crate) fn new(typed: &str) -> Result<Self> {
        let text = relative(typed)?;
        if text.chars().all(|c| "*./".contains(c)) {
            let too_wide = failed(format!("`{typed}` covers everything"));
            return Err(too_wide.hint("name the files or folders"));
        }
        if !text.contains(['*', '{']) {
            return Ok(Self { text, glob: None });
        }
        // Square brackets are literal, because web frameworks use them in file names.
        let escape = |c: char| if "[]".contains(c) { format!("[{c}]") } else { c.into() };
        let escaped: String = text.chars().map(escape).collect();
        let glob = GlobBuilder::new(&escaped).literal_separator(true).build();
        let glob = glob.map_err(|error| failed(format!("`{typed}`: {}", error.kind())))?;
        Ok(Self { text, glob: Some(glob.compile_matcher()) })
    }

    pub(crate) fn covers(&self, path: &str) -> bool {
        path.strip_prefix(&self.text).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            || self.glob.as_ref().is_some_and(|glob| glob.is_match(path))
    }
}

pub(crate) fn any_covers<'a>(patterns: impl IntoIterator<Item = &'a Pattern>, path: &str) -> bool {
    patterns.into_iter().any(|pattern| pattern.covers(path))
}

/// Returns the paths in a field's value, which are in backticks or separated by commas.
pub(crate) fn listed(value: &str) -> Vec<&str> {
    if is_none(value) {
        return Vec::new();
    }
    let (spans, _) = code_spans(value);
    if spans.is_empty() { value.split(',').map(str::trim).collect() } else { spans }
}

pub(crate) fn patterns(value: &str) -> Result<Vec<Pattern>> {
    listed(value).into_iter().map(Pattern::new).collect()
}

/// Returns whether `text` says "none" or "n/a", with or without an explanation after it.
pub(crate) fn is_none(text: &str) -> bool {
    let first = text.split(['(', ':', ',', ';']).next().unwrap_or_default();
    matches!(words(first).as_str(), "none" | "n a")
}

/// Returns a typed path as git spells it. Fails if the path leaves the repository.
pub(crate) fn relative(typed: &str) -> Result<String> {
    util::paths::relative(typed.trim())
        .map_err(|_| failed(format!("`{typed}` must be a path from the root of the repository")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_covers_a_file_a_folder_or_what_its_stars_match() {
        let covers = |pattern, path| Pattern::new(pattern).unwrap().covers(path);
        assert!(covers("./src/", "src/a/b.rs") && !covers("src", "src2/b.rs"));
        assert!(covers("src\\*.rs", "src/b.rs") && !covers("src/*.rs", "src/a/b.rs"));
        assert!(covers("app/[id]/**", "app/[id]/page.ts") && !covers("app/[id]/**", "app/i/x"));
    }

    #[test]
    fn a_pattern_may_neither_cover_everything_nor_leave_the_repository() {
        for pattern in ["**", ".", "**/*", "*.*", "../x", "/etc", "C:\\x"] {
            assert!(Pattern::new(pattern).is_err(), "{pattern}");
        }
    }
}
