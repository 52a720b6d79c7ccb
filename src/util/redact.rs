//! Keeps the values of `${env:NAME}` out of what an agent is recorded to have said. A CLI may quote
//! a server's address in an error, and a model may repeat what it saw.

use std::cmp::Reverse;

use bstr::ByteSlice;

/// A shorter value is a port or a switch, and would match words that have nothing to do with it.
const SHORTEST: usize = 8;

/// `text` with each reference replaced by what `with` makes of its name.
pub fn replace_references(text: &str, with: &mut impl FnMut(&str) -> String) -> String {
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

/// Each value with its reference. The longest comes first, since it may hold another.
#[derive(Clone, Default)]
pub struct Redactor(Vec<(String, String)>);

impl Redactor {
    pub fn new(
        names: impl Iterator<Item = String>,
        mut value_of: impl FnMut(&str) -> String,
    ) -> Self {
        let mut pairs: Vec<_> = names
            .map(|name| (value_of(&name).trim().to_owned(), format!("${{env:{name}}}")))
            .filter(|(value, _)| value.len() >= SHORTEST)
            .collect();
        pairs.sort_by_key(|(value, _)| Reverse(value.len()));
        Self(pairs)
    }

    pub fn hide(&self, text: &mut String) {
        for (value, reference) in &self.0 {
            if text.contains(value) {
                *text = text.replace(value, reference);
            }
        }
    }

    /// Hides values in what a stream has brought so far, and gives how much of it can be passed
    /// on: the rest may be the start of a value.
    pub fn hide_so_far(&self, text: &mut Vec<u8>) -> usize {
        for (value, reference) in &self.0 {
            *text = text.replace(value, reference);
        }
        let starts = self.0.iter().flat_map(|(value, _)| {
            (1..value.len()).rev().find(|&length| text.ends_with(&value.as_bytes()[..length]))
        });
        text.len() - starts.max().unwrap_or(0)
    }
}
