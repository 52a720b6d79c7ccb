//! Parses JSON5 into a tree in which every value and key has its byte range.

use std::ops::Range;

use jsonc_parser::common::Ranged;
use jsonc_parser::errors::ParseErrorKind;
use jsonc_parser::{CollectOptions, ParseOptions, ast};
use serde_json::Value;

use super::diagnostic::{Diagnostic, JsonPath, Key, Severity};

const MAX_DEPTH: usize = 64;

/// The largest whole number that JSON represents exactly.
pub(crate) const MAX_INTEGER: f64 = ((1u64 << 53) - 1) as f64;

#[derive(Debug)]
pub(crate) struct Node {
    /// In bytes.
    pub span: Range<usize>,
    pub kind: NodeKind,
}

#[derive(Debug)]
pub(crate) enum NodeKind {
    Null,
    Bool(bool),
    Number(f64),
    String(String),
    Array(Vec<Node>),
    /// In the order of the text, repeated keys included.
    Object(Vec<Member>),
}

#[derive(Debug)]
pub(crate) struct Member {
    pub key: String,
    pub key_span: Range<usize>,
    pub value: Node,
}

/// Returns whether a key, or a string in a list of steps, is a comment as the Node kit writes it.
pub(crate) fn is_comment(text: &str) -> bool {
    text.starts_with("//")
}

impl Node {
    pub(crate) fn as_str(&self) -> Option<&str> {
        if let NodeKind::String(text) = &self.kind { Some(text) } else { None }
    }

    /// Returns the items of a list, or else this value alone.
    pub(crate) fn one_or_more(&self) -> &[Node] {
        if let NodeKind::Array(items) = &self.kind { items } else { std::slice::from_ref(self) }
    }

    pub(crate) fn member(&self, key: &str) -> Option<&Member> {
        let NodeKind::Object(members) = &self.kind else { return None };
        members.iter().find(|member| member.key == key)
    }

    pub(crate) fn child(&self, key: &Key) -> Option<&Node> {
        match (key, &self.kind) {
            (Key::Index(index), NodeKind::Array(items)) => items.get(*index),
            (Key::Name(name), _) => self.member(name).map(|member| &member.value),
            (Key::Index(_), _) => None,
        }
    }

    /// Calls `see` with this node and with every node inside it.
    pub(crate) fn visit(&self, see: &mut impl FnMut(&Self)) {
        see(self);
        match &self.kind {
            NodeKind::Array(items) => items.iter().for_each(|item| item.visit(see)),
            NodeKind::Object(members) => members.iter().for_each(|member| member.value.visit(see)),
            _ => {}
        }
    }

    /// Returns the value without comment keys. If a key is repeated, its first value counts.
    pub(crate) fn to_value(&self) -> Value {
        match &self.kind {
            NodeKind::Null => Value::Null,
            NodeKind::Bool(flag) => (*flag).into(),
            NodeKind::Number(n) if n.fract() == 0.0 && n.abs() <= MAX_INTEGER => (*n as i64).into(),
            NodeKind::Number(n) => (*n).into(),
            NodeKind::String(text) => text.as_str().into(),
            NodeKind::Array(items) => items.iter().map(Self::to_value).collect(),
            NodeKind::Object(members) => {
                let mut map = serde_json::Map::new();
                for member in members.iter().filter(|member| !is_comment(&member.key)) {
                    map.entry(&member.key).or_insert_with(|| member.value.to_value());
                }
                map.into()
            }
        }
    }
}

pub(crate) fn parse(text: &str) -> Result<Node, Diagnostic> {
    // `jsonc_parser` gives byte ranges but refuses a tab inside a string, which JSON5 allows. So it
    // gets spaces in place of tabs, and `decode` reads such strings from the original text.
    let spaced = text.replace('\t', " ");
    let options = ParseOptions { allow_missing_commas: false, ..ParseOptions::default() };
    let parsed = jsonc_parser::parse_to_ast(&spaced, &CollectOptions::default(), &options);
    match parsed.map(|parsed| parsed.value) {
        Ok(Some(value)) => convert(value, text, 1),
        Ok(None) => {
            let fix = "begin with { \"pipeline\": [] }, or let `orca-flow init --force` write one";
            Err(error_at(0..0, "the config is empty".into(), fix))
        }
        Err(error) => Err(explain(error.kind(), span(&error.range()), text)),
    }
}

fn explain(kind: &ParseErrorKind, span: Range<usize>, text: &str) -> Diagnostic {
    let found = text.get(span.start..).unwrap_or_default();
    let fix = match kind {
        ParseErrorKind::NestingDepthExceeded => return too_deep(span),
        ParseErrorKind::ExpectedComma => "put a comma between the two entries",
        ParseErrorKind::String(_) if found.starts_with(['\r', '\n']) => {
            "close the quote on this line; a spec of several lines is a list of strings"
        }
        ParseErrorKind::String(_) => "close the quote, and write a backslash as \\\\",
        _ if found.starts_with(['“', '”', '‘', '’']) => {
            "use straight quotes, not curly ones"
        }
        _ if found.starts_with('`') => "remove the Markdown fence, or use straight quotes",
        _ if found.starts_with(['<', '=', '>']) => "finish the merge that left this marker",
        _ => "look for a missing quote, comma or bracket at or just before this place",
    };
    error_at(span, format!("this is not JSON5: {}", kind.to_string().to_lowercase()), fix)
}

fn too_deep(span: Range<usize>) -> Diagnostic {
    let message = format!("the config is nested deeper than the limit of {MAX_DEPTH} levels");
    error_at(span, message, "remove the extra brackets")
}

fn error_at(span: Range<usize>, message: String, fix: &str) -> Diagnostic {
    let (severity, path) = (Severity::Error, JsonPath::default());
    Diagnostic { severity, message, fix: fix.into(), span: Some(span), path }
}

fn span(range: &jsonc_parser::common::Range) -> Range<usize> {
    range.start..range.end
}

fn convert(value: ast::Value, text: &str, depth: usize) -> Result<Node, Diagnostic> {
    let place = span(&value.range());
    let kind = match value {
        ast::Value::Array(_) | ast::Value::Object(_) if depth > MAX_DEPTH => {
            return Err(too_deep(place));
        }
        ast::Value::NullKeyword(_) => NodeKind::Null,
        ast::Value::BooleanLit(flag) => NodeKind::Bool(flag.value),
        ast::Value::NumberLit(n) => NodeKind::Number(json5::from_str(n.value).unwrap_or(f64::NAN)),
        ast::Value::StringLit(string) => NodeKind::String(decode(string, text)),
        ast::Value::Array(array) => {
            let items = array.elements.into_iter().map(|item| convert(item, text, depth + 1));
            NodeKind::Array(items.collect::<Result<_, _>>()?)
        }
        ast::Value::Object(object) => {
            let members = object.properties.into_iter().map(|property| {
                let key_span = span(&property.name.range());
                let key = match property.name {
                    ast::ObjectPropName::String(string) => decode(string, text),
                    word => word.into_string(),
                };
                Ok(Member { key, key_span, value: convert(property.value, text, depth + 1)? })
            });
            NodeKind::Object(members.collect::<Result<_, _>>()?)
        }
    };
    Ok(Node { span: place, kind })
}

fn decode(string: ast::StringLit, text: &str) -> String {
    let literal = &text[span(&string.range)];
    if literal.contains('\t')
        && let Ok(decoded) = json5::from_str(literal)
    {
        return decoded;
    }
    string.value.into_owned()
}
