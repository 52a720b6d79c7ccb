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
pub(crate) fn read(root: &Node, problems: &Problems) -> ConfigFile {
    let mut walk = Walk { path: JsonPath::default(), problems };
    let Some(value) = walk.value(root, format::schema()) else { return ConfigFile::default() };
    serde_json::from_value(value).unwrap_or_else(|error| {
        problems.error(JsonPath::default(), error.to_string(), "see CONFIGURATION.md");
        ConfigFile::default()
    })
}

/// Returns the errors of a tree that is not a config.
pub(crate) fn errors(root: &Node, schema: &Value) -> Vec<Diagnostic> {
    let problems = Problems::new(root);
    Walk { path: JsonPath::default(), problems: &problems }.value(root, schema);
    problems.into_sorted()
}

struct Walk<'a> {
    path: JsonPath,
    problems: &'a Problems<'a>,
}

impl Walk<'_> {
    fn value(&mut self, node: &Node, schema: &Value) -> Option<Value> {
        if *schema == true {
            return Some(node.to_value());
        }
        let Some(form) = form_for(schema, &node.kind) else { return self.mismatch(node, schema) };
        let is_choice = |text| choices(form).is_none_or(|all| all.contains(&text));
        match &node.kind {
            NodeKind::Object(members) => Some(self.object(members, form).into()),
            NodeKind::Array(items) => self.array(node, items, &form["items"]),
            NodeKind::Number(number) if !in_range(*number, form) => self.mismatch(node, schema),
            NodeKind::String(text) if !is_choice(text.as_str()) => self.mismatch(node, schema),
            _ => Some(node.to_value()),
        }
    }

    fn array(&mut self, node: &Node, items: &[Node], schema: &Value) -> Option<Value> {
        let of_steps = schema["type"] == "object";
        if of_steps && items.len() > MAX_STEPS {
            let message = format!("{} steps are more than the limit of {MAX_STEPS}", items.len());
            return self.reject(&node.span, message, "split the pipeline, or use `forEach`");
        }
        let mut kept = Vec::new();
        for (index, item) in items.iter().enumerate() {
            self.path.0.push(index.into());
            let value = match &item.kind {
                NodeKind::String(text) if of_steps && is_comment(text) => None,
                _ => self.value(item, schema),
            };
            self.path.0.pop();
            // An empty step replaces a rejected step, so that the others keep their positions.
            kept.extend(if of_steps { value.or(Some(Map::new().into())) } else { value });
        }
        if kept.len() < items.len() {
            self.problems.reject(self.path.clone());
            return None;
        }
        Some(kept.into())
    }

    fn object(&mut self, members: &[Member], schema: &Value) -> Map<String, Value> {
        let mut kept = Map::new();
        let mut seen = HashSet::new();
        for member in members.iter().filter(|member| !is_comment(&member.key)) {
            self.path.0.push(member.key.as_str().into());
            if !seen.insert(&member.key) {
                let message = format!("duplicate key {}", quoted(&member.key));
                self.report(Severity::Error, &member.key_span, message, "keep one of them");
            } else if let Some(value) = self.member(member, schema) {
                kept.insert(member.key.clone(), value);
            }
            self.path.0.pop();
        }
        kept
    }

    fn member(&mut self, member: &Member, object: &Value) -> Option<Value> {
        let others = &object["additionalProperties"];
        match (object["properties"].get(&member.key), &member.value.kind) {
            // As in the Node kit, null leaves a field unset.
            (Some(schema), null @ NodeKind::Null) => form_for(schema, null).map(|_| Value::Null),
            (Some(schema), _) => self.value(&member.value, schema),
            (None, _) if others.is_object() => self.value(&member.value, others),
            (None, _) => self.unknown(member, object),
        }
    }

    fn unknown(&self, member: &Member, object: &Value) -> Option<Value> {
        let message = format!("unknown key {}", quoted(&member.key));
        let known = object["properties"].as_object().into_iter().flat_map(Map::keys);
        let known = known.map(String::as_str);
        if let Some(meant) = spelling::near_miss(&member.key, known.clone()) {
            let fix = format!("did you mean `{meant}`? A key that begins with // is a comment");
            self.report(Severity::Error, &member.key_span, message, &fix);
            let mut path = self.path.clone();
            path.0.pop();
            self.problems.reject(path.join(meant));
        } else if object["x-closed"] == true {
            let fix = spelling::choose(&member.key, known, "");
            self.report(Severity::Error, &member.key_span, message, &fix);
        } else if object["additionalProperties"] == true {
            return Some(member.value.to_value());
        } else if self.problems.has_room(Severity::Warning) {
            let fix = match home_of(&member.key) {
                Some(place) => format!("it belongs {place}"),
                None => "remove it, or begin it with // to make it a comment".into(),
            };
            self.report(Severity::Warning, &member.key_span, message + " is ignored", &fix);
        }
        None
    }

    fn mismatch(&self, node: &Node, schema: &Value) -> Option<Value> {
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
        let wanted: Vec<String> = forms(schema).into_iter().filter_map(expectation).collect();
        let wanted = wanted.join(" or ");
        let message = format!("{subject} must be {wanted}, not {}", found(&node.kind));
        let takes = |kind: NodeKind| form_for(schema, &kind).is_some();
        let is_bool = |text| json5::from_str::<bool>(text).is_ok();
        let fix = match &node.kind {
            _ if let Some(fix) = schema["x-fix"].as_str() => fix,
            NodeKind::String(_) if takes(NodeKind::Array(vec![])) => "put it in square brackets",
            NodeKind::String(text) if is_bool(text) && takes(NodeKind::Bool(true)) => {
                "remove the quotes"
            }
            NodeKind::String(_) if takes(NodeKind::Number(0.0)) => "write digits, without quotes",
            NodeKind::Number(_) | NodeKind::Bool(_) if wanted == "a string" => "put it in quotes",
            _ => &format!("write {wanted}"),
        };
        self.reject(&node.span, message, fix)
    }

    fn reject(&self, span: &Range<usize>, message: String, fix: &str) -> Option<Value> {
        self.report(Severity::Error, span, message, fix);
        self.problems.reject(self.path.clone());
        None
    }

    fn report(&self, severity: Severity, span: &Range<usize>, message: String, fix: &str) {
        let (fix, span, path) = (fix.into(), Some(span.clone()), self.path.clone());
        self.problems.push(Diagnostic { severity, message, fix, span, path });
    }
}

/// Returns the forms that a schema allows: the alternatives of `anyOf`, or else the schema itself.
fn forms(schema: &Value) -> Vec<&Value> {
    match schema["anyOf"].as_array() {
        Some(schemas) => schemas.iter().flat_map(forms).collect(),
        None => vec![schema],
    }
}

fn has_type(form: &Value, name: &str) -> bool {
    form["type"] == name || form["type"].as_array().is_some_and(|all| all.iter().any(|t| t == name))
}

/// Returns the first form of `schema` that has the type of this value.
fn form_for<'a>(schema: &'a Value, kind: &NodeKind) -> Option<&'a Value> {
    forms(schema).into_iter().find(|form| match kind {
        NodeKind::Null => has_type(form, "null"),
        NodeKind::Bool(_) => has_type(form, "boolean"),
        NodeKind::Number(n) => {
            has_type(form, "number") || has_type(form, "integer") && n.fract() == 0.0
        }
        NodeKind::String(_) => has_type(form, "string"),
        NodeKind::Array(_) => has_type(form, "array"),
        NodeKind::Object(_) => has_type(form, "object"),
    })
}

fn in_range(number: f64, form: &Value) -> bool {
    let largest = if form["format"] == "uint32" { u32::MAX.into() } else { MAX_INTEGER };
    form["minimum"].as_f64().is_none_or(|least| number >= least)
        && form["exclusiveMinimum"].as_f64().is_none_or(|below| number > below)
        && number <= form["maximum"].as_f64().unwrap_or(largest)
}

fn choices(form: &Value) -> Option<Vec<&str>> {
    form["enum"].as_array().map(|all| all.iter().filter_map(Value::as_str).collect())
}

/// Describes the values that a form allows.
fn expectation(form: &Value) -> Option<String> {
    if let Some(all) = choices(form) {
        return Some(format!("one of \"{}\"", all.join("\", \"")));
    }
    let range = match (form.get("minimum"), form.get("maximum"), form.get("exclusiveMinimum")) {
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
    let (_, words) = words.iter().find(|(name, _)| has_type(form, name))?;
    Some(format!("{words}{range}"))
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
