//! Redacts the values of `${env:NAME}` references from recorded output. An agent CLI may quote a
//! server's address in an error, and a model may repeat what it saw.

use std::cmp::Reverse;

use memchr::memmem;

/// A shorter value is a port or a switch, and would match unrelated words.
const MIN_SECRET_BYTES: usize = 8;

/// Returns `text` with each `${env:NAME}` replaced by the result of `with(NAME)`.
pub(crate) fn replace_references(text: &str, with: &mut impl FnMut(&str) -> String) -> String {
    let mut pieces = text.split("${env:");
    let mut replaced = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once('}') {
            Some((name, rest)) => replaced.extend([&with(name), rest]),
            None => replaced.extend(["${env:", piece]),
        }
    }
    replaced
}

/// Each secret with its reference. Longer secrets come first, because one may contain another.
#[derive(Clone, Default)]
pub(crate) struct Redactor(Vec<(String, String)>);

impl Redactor {
    pub(crate) fn new(
        names: impl Iterator<Item = String>,
        mut value_of: impl FnMut(&str) -> String,
    ) -> Self {
        let mut pairs: Vec<_> = names
            .map(|name| (value_of(&name).trim().to_owned(), format!("${{env:{name}}}")))
            .filter(|(value, _)| value.len() >= MIN_SECRET_BYTES)
            .collect();
        pairs.sort_by_key(|(value, _)| Reverse(value.len()));
        Self(pairs)
    }

    pub(crate) fn hide(&self, text: &mut String) {
        for (value, reference) in &self.0 {
            if text.contains(value) {
                *text = text.replace(value, reference);
            }
        }
    }

    /// Redacts the bytes that a stream has delivered so far. Returns how many of the bytes are safe
    /// to pass on; the remaining bytes may be the start of a secret.
    pub(crate) fn hide_so_far(&self, text: &mut Vec<u8>) -> usize {
        for (value, reference) in &self.0 {
            let mut from = 0;
            while let Some(offset) = memmem::find(&text[from..], value.as_bytes()) {
                let start = from + offset;
                text.splice(start..start + value.len(), reference.bytes());
                from = start + reference.len();
            }
        }
        let starts = self.0.iter().flat_map(|(value, _)| {
            (1..value.len()).rev().find(|&length| text.ends_with(&value.as_bytes()[..length]))
        });
        text.len() - starts.max().unwrap_or(0)
    }
}
