//! Checks a syntax tree against a JSON Schema, and keeps the values that fit.
//!
//! In a schema, `x-name` and `x-fix` word the error for a value of the wrong type, and `x-closed`
//! makes every unknown key of an object an error.

use std::collections::HashSet;
use std::ops::Range;

use serde_json::{Map, Value};

use super::diagnostic::{Diagnostic, JsonPath, Key, Problems, Severity, quoted};
use super::format::{self, ConfigFile, MAX_STEPS};
use super::spelling;
use super::syntax::{MAX_INTEGER, Member, Node, NodeKind, is_comment};

/// Returns the config without the values that were reported as problems.
pub(crate) fn read(root: &Node, problems: &mut Problems) -> ConfigFile {
    let mut walk = Walk { path: JsonPath::default(), problems };
    let Some(value) = walk.value(root, format::schema()) else { return ConfigFile::default() };
    serde_json::from_value(value).unwrap_or_else(|error| {
        problems.error(JsonPath::default(), error.to_string(), "see CONFIGURATION.md");
        ConfigFile::default()
    })
}

/// Returns the errors of a tree that is not a config.
pub(crate) fn errors(root: &Node, schema: &Value) -> Vec<Diagnostic> {
    let mut problems = Problems::new(root);
    Walk { path: JsonPath::default(), problems: &mut problems }.value(root, schema);
    problems.into_sorted()
}

struct Walk<'a, 'b> {
    path: JsonPath,
    problems: &'a mut Problems<'b>,
}

impl Walk<'_, '_> {
    fn value(&mut self, node: &Node, schema: &Value) -> Option<Value> {
        if *schema == true {
            return Some(node.to_value());
        }
        let Some(alternative) =
            alternatives(schema).into_iter().find(|alternative| admits(alternative, &node.kind))
        else {
            return self.mismatch(node, schema);
        };
        match &node.kind {
            NodeKind::Object(members) => Some(self.object(members, alternative).into()),
            NodeKind::Array(items) => self.array(node, items, &alternative["items"]),
            NodeKind::Number(number) if !in_range(*number, alternative) => {
                self.mismatch(node, schema)
            }
            NodeKind::String(text)
                if !choices(alternative).is_none_or(|all| all.contains(&&**text)) =>
            {
                self.mismatch(node, schema)
            }
            _ => Some(node.to_value()),
        }
    }

    fn array(&mut self, node: &Node, items: &[Node], schema: &Value) -> Option<Value> {
        let of_steps = schema["type"] == "object";
        if of_steps && items.len() > MAX_STEPS {
            let message = format!("{} steps are more than the limit of {MAX_STEPS}", items.len());
            return self.reject(&node.span, message, "split the pipeline, or use `forEach`".into());
        }
        let mut kept = Some(Vec::new());
        for (index, item) in items.iter().enumerate() {
            self.path.0.push(index.into());
            let value = match &item.kind {
                NodeKind::String(text) if of_steps && is_comment(text) => None,
                _ => self.value(item, schema),
            };
            self.path.0.pop();
            // An empty step replaces a rejected step, so that the other steps keep their positions.
            match (value.or_else(|| of_steps.then(|| Map::new().into())), &mut kept) {
                (Some(value), Some(kept)) => kept.push(value),
                _ => kept = None,
            }
        }
        if kept.is_none() {
            self.problems.reject(self.path.clone());
        }
        kept.map(Value::Array)
    }

    fn object(&mut self, members: &[Member], schema: &Value) -> Map<String, Value> {
        let mut kept = Map::new();
        let mut seen = HashSet::new();
        for member in members.iter().filter(|member| !is_comment(&member.key)) {
            self.path.0.push(member.key.as_str().into());
            if !seen.insert(&member.key) {
                let message = format!("duplicate key {}", quoted(&member.key));
                self.report(Severity::Error, &member.key_span, message, "keep one of them".into());
            } else if let Some(value) = self.member(member, schema) {
                kept.insert(member.key.clone(), value);
            }
            self.path.0.pop();
        }
        kept
    }

    fn member(&mut self, member: &Member, object: &Value) -> Option<Value> {
        let others = &object["additionalProperties"];
        let field = object["properties"].get(&member.key);
        match field.or(others.is_object().then_some(others)) {
            // As in the Node kit, null leaves a field unset.
            Some(schema) if field.is_some() && matches!(member.value.kind, NodeKind::Null) => {
                alternatives(schema)
                    .iter()
                    .any(|alternative| admits(alternative, &NodeKind::Null))
                    .then_some(Value::Null)
            }
            Some(schema) => self.value(&member.value, schema),
            None => self.unknown(member, object),
        }
    }

    fn unknown(&mut self, member: &Member, object: &Value) -> Option<Value> {
        let key = quoted(&member.key);
        let known = object["properties"].as_object().into_iter().flat_map(Map::keys);
        let known = known.map(String::as_str);
        if let Some(meant) = spelling::near_miss(&member.key, known.clone()) {
            let fix = format!("did you mean `{meant}`? A key that begins with // is a comment");
            self.report(Severity::Error, &member.key_span, format!("unknown key {key}"), fix);
            let mut path = self.path.clone();
            path.0.pop();
            self.problems.reject(path.join(meant));
        } else if object["x-closed"] == true {
            let fix = spelling::choose(&member.key, known, "");
            self.report(Severity::Error, &member.key_span, format!("unknown key {key}"), fix);
        } else if object["additionalProperties"] == true {
            return Some(member.value.to_value());
        } else if self.problems.has_room(Severity::Warning) {
            let fix = match home_of(&member.key) {
                Some(place) => format!("it belongs {place}"),
                None => "remove it, or begin it with // to make it a comment".into(),
            };
            let message = format!("unknown key {key} is ignored");
            self.report(Severity::Warning, &member.key_span, message, fix);
        }
        None
    }

    fn mismatch(&mut self, node: &Node, schema: &Value) -> Option<Value> {
        if !self.problems.has_room(Severity::Error) {
            return None;
        }
        let name = self.path.0.iter().rev().find_map(|key| match key {
            Key::Name(name) => Some(quoted(name)),
            Key::Index(_) => None,
        });
        let subject = match (name, self.path.0.last()) {
            (None, _) => schema["x-name"].as_str().unwrap_or("the config").into(),
            (Some(name), Some(Key::Index(_))) => format!("each entry of {name}"),
            (Some(name), _) => name,
        };
        let alternatives = alternatives(schema);
        let wanted: Vec<String> =
            alternatives.iter().filter_map(|alternative| expectation(alternative)).collect();
        let wanted = wanted.join(" or ");
        let message = format!("{subject} must be {wanted}, not {}", found(&node.kind));
        let takes =
            |kind: NodeKind| alternatives.iter().any(|alternative| admits(alternative, &kind));
        let fix = match &node.kind {
            _ if let Some(fix) = schema["x-fix"].as_str() => fix.into(),
            NodeKind::String(_) if takes(NodeKind::Array(Vec::new())) => {
                "put it in square brackets".into()
            }
            NodeKind::String(text)
                if json5::from_str::<bool>(text).is_ok() && takes(NodeKind::Bool(true)) =>
            {
                "remove the quotes".into()
            }
            NodeKind::String(_) if takes(NodeKind::Number(0.0)) => {
                "write digits, without quotes".into()
            }
            NodeKind::Number(_) | NodeKind::Bool(_) if wanted == "a string" => {
                "put it in quotes".into()
            }
            _ => format!("write {wanted}"),
        };
        self.reject(&node.span, message, fix)
    }

    fn reject(&mut self, span: &Range<usize>, message: String, fix: String) -> Option<Value> {
        self.report(Severity::Error, span, message, fix);
        self.problems.reject(self.path.clone());
        None
    }

    fn report(&mut self, severity: Severity, span: &Range<usize>, message: String, fix: String) {
        let (span, path) = (Some(span.clone()), self.path.clone());
        self.problems.push(Diagnostic { severity, message, fix, span, path });
    }
}

/// Returns the alternatives that a schema allows.
fn alternatives(schema: &Value) -> Vec<&Value> {
    match schema["anyOf"].as_array() {
        Some(schemas) => schemas.iter().flat_map(alternatives).collect(),
        None => vec![schema],
    }
}

fn has_type(alternative: &Value, name: &str) -> bool {
    alternative["type"] == name
        || alternative["type"].as_array().is_some_and(|all| all.iter().any(|t| t == name))
}

fn admits(alternative: &Value, kind: &NodeKind) -> bool {
    match kind {
        NodeKind::Null => has_type(alternative, "null"),
        NodeKind::Bool(_) => has_type(alternative, "boolean"),
        NodeKind::Number(n) => {
            has_type(alternative, "number") || has_type(alternative, "integer") && n.fract() == 0.0
        }
        NodeKind::String(_) => has_type(alternative, "string"),
        NodeKind::Array(_) => has_type(alternative, "array"),
        NodeKind::Object(_) => has_type(alternative, "object"),
    }
}

fn in_range(number: f64, alternative: &Value) -> bool {
    let largest = if alternative["format"] == "uint32" { u32::MAX.into() } else { MAX_INTEGER };
    alternative["minimum"].as_f64().is_none_or(|least| number >= least)
        && alternative["exclusiveMinimum"].as_f64().is_none_or(|below| number > below)
        && number <= alternative["maximum"].as_f64().unwrap_or(largest)
}

fn choices(alternative: &Value) -> Option<Vec<&str>> {
    alternative["enum"].as_array().map(|all| all.iter().filter_map(Value::as_str).collect())
}

/// Describes the values that an alternative allows.
fn expectation(alternative: &Value) -> Option<String> {
    if let Some(all) = choices(alternative) {
        return Some(format!("one of \"{}\"", all.join("\", \"")));
    }
    let range = match (
        alternative.get("minimum"),
        alternative.get("maximum"),
        alternative.get("exclusiveMinimum"),
    ) {
        (Some(least), Some(most), _) => format!(" from {least} to {most}"),
        (Some(least), ..) => format!(" of {least} or more"),
        (.., Some(below)) => format!(" above {below}"),
        _ => String::new(),
    };
    let words = [
        ("boolean", "true or false"),
        ("integer", "a whole number"),
        ("number", "a number"),
        ("string", "a string"),
        ("array", "a list"),
        ("object", "an object"),
    ];
    words
        .iter()
        .find(|(name, _)| has_type(alternative, name))
        .map(|(_, words)| format!("{words}{range}"))
}

fn found(kind: &NodeKind) -> String {
    match kind {
        NodeKind::Null => "null".into(),
        NodeKind::Bool(flag) => flag.to_string(),
        NodeKind::Number(number) if *number > u32::MAX.into() => "a number this large".into(),
        NodeKind::Number(number) => number.to_string(),
        NodeKind::String(text) => format!("the string {}", quoted(text)),
        NodeKind::Array(_) => "a list".into(),
        NodeKind::Object(_) => "an object".into(),
    }
}

/// Returns where an unknown key belongs, if another part of a config has that key.
fn home_of(key: &str) -> Option<&'static str> {
    let top = format::schema();
    let homes = [
        (top, "at the top level"),
        (&top["properties"]["defaults"], "in `defaults`"),
        (&top["properties"]["pipeline"]["items"], "in a step"),
    ];
    homes.iter().find(|(schema, _)| schema["properties"].get(key).is_some()).map(|(_, at)| *at)
}
