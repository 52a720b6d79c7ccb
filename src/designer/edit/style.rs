//! Writes new keys and strings in the quoting style of the file.

use jsonc_parser::cst::{CstNode, CstObjectProp, CstStringLit};
use serde_json::Value;

use crate::config::syntax::{Node, NodeKind, is_comment};

/// A list that is longer than this on one line gets a line for each entry.
const LONG_LIST: usize = 80;

pub(crate) struct Style {
    bare_keys: bool,
    /// `'` or `"`.
    quote: char,
}

impl Style {
    /// Returns the style that most of the file uses.
    pub(crate) fn of(text: &str, tree: &Node) -> Self {
        let (mut bare, mut single_quotes) = (0, 0);
        let vote = |yes: bool| if yes { 1 } else { -1 };
        tree.visit(&mut |node| match &node.kind {
            NodeKind::String(_) => single_quotes += vote(text[node.span.start..].starts_with('\'')),
            NodeKind::Object(members) => {
                for member in members.iter().filter(|member| !is_comment(&member.key)) {
                    bare += vote(!text[member.key_span.start..].starts_with(['"', '\'']));
                }
            }
            _ => {}
        });
        Self { bare_keys: bare > 0, quote: if single_quotes > 0 { '\'' } else { '"' } }
    }

    /// Restyles a value that was just inserted.
    pub(crate) fn apply(&self, node: &CstNode) {
        if let Some(string) = node.as_string_lit() {
            string.set_raw_value(literal(&string.decoded_value().unwrap_or_default(), self.quote));
        } else if let Some(object) = node.as_object() {
            object.properties().iter().for_each(|property| self.apply_to_property(property));
        } else if let Some(list) = node.as_array() {
            list.elements().iter().for_each(|item| self.apply(item));
            if list.to_string().len() > LONG_LIST {
                list.ensure_multiline();
            }
        }
    }

    /// Returns `name: value` on one line.
    pub(crate) fn inline_field(&self, name: &str, value: &Value) -> String {
        format!("{}: {}", self.key(name), self.inline(value))
    }

    fn inline(&self, value: &Value) -> String {
        match value {
            Value::String(text) => literal(text, self.quote),
            Value::Array(items) => {
                let items: Vec<_> = items.iter().map(|item| self.inline(item)).collect();
                format!("[{}]", items.join(", "))
            }
            Value::Object(map) if !map.is_empty() => {
                let fields: Vec<_> = map.iter().map(|(k, v)| self.inline_field(k, v)).collect();
                format!("{{ {} }}", fields.join(", "))
            }
            _ => value.to_string(),
        }
    }

    fn key(&self, name: &str) -> String {
        if self.bare_keys { bare_key(name, self.quote) } else { literal(name, '"') }
    }

    pub(crate) fn apply_to_property(&self, property: &CstObjectProp) {
        if let Some(key) = property.name().and_then(|name| name.as_string_lit()) {
            key.set_raw_value(self.key(&key.decoded_value().unwrap_or_default()));
        }
        property.value().iter().for_each(|value| self.apply(value));
    }
}

/// Renames a key, and keeps its quoting style if the new name allows that.
pub(crate) fn rename(property: &CstObjectProp, name: &str) {
    let Some(key) = property.name() else { return };
    if let Some(word) = key.as_word_lit() {
        word.set_raw_value(bare_key(name, '"'));
    } else if let Some(string) = key.as_string_lit() {
        set_text(&string, name);
    }
}

/// Changes the text of a string, and keeps its kind of quotes.
pub(crate) fn set_text(string: &CstStringLit, text: &str) {
    let quote = if string.raw_value().starts_with('\'') { '\'' } else { '"' };
    string.set_raw_value(literal(text, quote));
}

/// Writes a key without quotes, unless the name needs them.
fn bare_key(name: &str, quote: char) -> String {
    let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_word { name.into() } else { literal(name, quote) }
}

fn literal(text: &str, quote: char) -> String {
    if quote == '"' {
        return Value::from(text).to_string();
    }
    // JSON's escapes are also valid between single quotes.
    let escaped = |piece: &str| {
        let json = Value::from(piece).to_string();
        json[1..json.len() - 1].replace('\'', "\\'")
    };
    format!("'{}'", text.split('"').map(escaped).collect::<Vec<_>>().join("\""))
}
