//! Reads a batch file in JSON5: a list of entries, alone or under the key `entries`.
//!
//! `shape` reports unknown keys and values of the wrong type, so the readers here skip such values.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::{Draft, MAX_ENTRIES, Options, Problems, Spanned, Subject, lines};
use crate::batch::remote::Machine;
use crate::config::syntax::{self, Member, Node, NodeKind};
use crate::config::{Diagnostic, shape};

const TOP_KEYS: [&str; 4] = ["entries", "config", "agent", "enable"];

static TOP_SCHEMA: LazyLock<Value> = LazyLock::new(|| with_options(json!({ "entries": true })));

static ENTRY_SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    let text = json!({ "type": "string" });
    let object = with_options(json!({
        "name": text, "objective": one_or_more_strings(), "issue": true,
        "after": one_or_more_strings(), "environment": text,
    }));
    let fix = r##"write "an objective", "#12" for an issue, or { objective: "…" }"##;
    json!({ "anyOf": [text, object], "x-name": "an entry", "x-fix": fix })
});

fn one_or_more_strings() -> Value {
    json!({ "anyOf": [{ "type": "string" }, { "type": "array", "items": { "type": "string" } }] })
}

/// Returns the schema of an object with these properties and the keys of [`Options`]. Any other key
/// is an error, because a misspelt `after` would drop a wait.
fn with_options(mut properties: Value) -> Value {
    let text = json!({ "type": "string" });
    let by_step = json!({ "type": "object", "additionalProperties": text });
    properties["config"] = text.clone();
    properties["agent"] = json!({ "anyOf": [text, by_step] });
    properties["enable"] = one_or_more_strings();
    json!({ "type": "object", "properties": properties, "x-closed": true })
}

/// Parses the text, or returns `None` if the text is a list of lines. A broken JSON5 file is never
/// read as lines, because each line would become a paid run.
pub(crate) fn tree(text: &str, origin: &str) -> Option<Result<Node, Diagnostic>> {
    let name = origin.to_lowercase();
    let has_json_name = [".json", ".json5", ".jsonc"].iter().any(|end| name.ends_with(end));
    let mut content =
        text.lines().map(str::trim).filter(|l| !l.is_empty() && !lines::is_comment(l));
    let first = content.next()?;
    if !has_json_name && !first.starts_with(['[', '{']) && !first.starts_with("/*") {
        return None;
    }
    let head: String = first.chars().filter(|c| !c.is_whitespace()).take(12).collect();
    let head = head.replace('\'', "\"");
    let is_punctuation = |line: &str| line.chars().all(|c| "[]{}, ".contains(c));
    let looks_like_json = first.ends_with(['[', '{', ','])
        || ["/*", "[\"", "[{"].iter().any(|opening| head.starts_with(opening))
        || TOP_KEYS.iter().any(|key| head.replace('"', "").starts_with(&format!("{{{key}:")))
        || content.any(is_punctuation);
    match syntax::parse(text) {
        Err(_) if !has_json_name && !looks_like_json => None,
        Err(mut problem) if !has_json_name => {
            problem.fix += "; if the file is a list of objectives, begin its first one with `- `";
            Some(Err(problem))
        }
        parsed => Some(parsed),
    }
}

pub(crate) fn read(root: &Node, problems: &mut Problems) -> (Options, Vec<Draft>) {
    if matches!(root.kind, NodeKind::Object(_)) {
        problems.extend(shape::errors(root, &TOP_SCHEMA));
    }
    let options = options(root, problems);
    let list = field(root, "entries").map_or(root, |member| &member.value);
    let NodeKind::Array(items) = &list.kind else {
        let fix = r#"write { entries: ["an objective", { objective: "another" }] }"#;
        problems.add(&list.span, "a batch needs a list of entries", fix);
        return (options, Vec::new());
    };
    let items = items.iter().filter(|item| !item.as_str().is_some_and(syntax::is_comment));
    (options, items.take(MAX_ENTRIES + 1).map(|item| entry(item, problems)).collect())
}

fn entry(node: &Node, problems: &mut Problems) -> Draft {
    let problems_before = problems.0.len();
    problems.extend(shape::errors(node, &ENTRY_SCHEMA));
    let draft = Draft {
        span: node.span.clone(),
        subject: subject(node, problems),
        name: texts(node, "name", problems).pop(),
        after: texts(node, "after", problems),
        machine: machine(node, problems),
        options: options(node, problems),
        ..Draft::default()
    };
    if draft.subject.is_none() && problems.0.len() == problems_before {
        problems.add(&node.span, "this entry has nothing to do", "add `objective` or `issue`");
    }
    draft
}

fn subject(entry: &Node, problems: &mut Problems) -> Option<Subject> {
    let (text, _) = match (field(entry, "objective"), field(entry, "issue")) {
        (None, None) => filled(entry.as_str()?, entry, "an objective", problems)?,
        (Some(Member { value, .. }), None) => {
            let lines: Option<Vec<&str>> = value.one_or_more().iter().map(Node::as_str).collect();
            filled(&lines?.join("\n"), value, "`objective`", problems)?
        }
        (None, Some(member)) => return issue(&member.value, problems),
        (Some(_), Some(member)) => {
            let message = "an entry has an `objective` or an `issue`, not both";
            problems.add(&member.key_span, message, "remove one of them");
            return None;
        }
    };
    Some(Subject::of(&text))
}

fn issue(node: &Node, problems: &mut Problems) -> Option<Subject> {
    let value = node.to_value();
    let number = value.as_u64().or_else(|| value.as_str()?.trim_start_matches('#').parse().ok());
    if number.is_none() {
        problems.add(&node.span, "`issue` must be an issue's number", "write it as in issue: 12");
    }
    number.map(Subject::Issue)
}

fn machine(entry: &Node, problems: &mut Problems) -> Option<Spanned<Machine>> {
    let (name, span) = texts(entry, "environment", problems).pop()?;
    let machine = Machine::named(&name).map_err(|(message, fix)| problems.add(&span, message, fix));
    Some((machine.ok()?, span))
}

fn options(object: &Node, problems: &mut Problems) -> Options {
    let mut values = |key| texts(object, key, problems).into_iter().map(|(text, _)| text);
    let mut options = Options {
        config: values("config").next(),
        agents: values("agent").map(|agent| format!("*={agent}")).collect(),
        enable: values("enable").collect(),
    };
    if let Some(NodeKind::Object(steps)) = field(object, "agent").map(|member| &member.value.kind) {
        for Member { key, value, .. } in steps.iter().filter(|m| !syntax::is_comment(&m.key)) {
            let agent = value.as_str().and_then(|text| filled(text, value, "an agent", problems));
            options.agents.extend(agent.map(|(agent, _)| format!("{key}={agent}")));
        }
    }
    options
}

/// Returns the member with this key. `null` leaves a field unset.
fn field<'a>(object: &'a Node, key: &str) -> Option<&'a Member> {
    object.member(key).filter(|member| !matches!(member.value.kind, NodeKind::Null))
}

/// Returns the strings of a field that holds one string or a list of strings.
fn texts(object: &Node, key: &str, problems: &mut Problems) -> Vec<Spanned<String>> {
    let nodes = object.member(key).into_iter().flat_map(|member| member.value.one_or_more());
    nodes.filter_map(|node| filled(node.as_str()?, node, &format!("`{key}`"), problems)).collect()
}

/// Returns the trimmed text of `node`, or reports that `what` is empty.
fn filled(text: &str, node: &Node, what: &str, problems: &mut Problems) -> Option<Spanned<String>> {
    if text.trim().is_empty() {
        problems.add(&node.span, format!("{what} is empty"), "fill it in, or remove it");
        return None;
    }
    Some((text.trim().into(), node.span.clone()))
}
