//! The JSON5 form: a list of entries, alone or under `entries`.

use std::collections::HashSet;

use super::{Draft, MAX_ENTRIES, Options, Placed, Problems, Subject, lines};
use crate::batch::remote::Machine;
use crate::config::syntax::{self, Kind, Member, Node};
use crate::config::{Diagnostic, quoted, spelling};

const TOP_KEYS: [&str; 4] = ["entries", "config", "agent", "enable"];
const ENTRY_KEYS: [&str; 8] =
    ["name", "objective", "issue", "after", "environment", "config", "agent", "enable"];

/// The text's tree; `None` if it is a list of lines. A broken JSON5 file is never taken for one,
/// because each of its lines would become a paid run.
pub fn tree(text: &str, origin: &str) -> Option<Result<Node, Diagnostic>> {
    let name = origin.to_lowercase();
    let is_named_so = [".json", ".json5", ".jsonc"].iter().any(|end| name.ends_with(end));
    let mut content =
        text.lines().map(str::trim).filter(|l| !l.is_empty() && !lines::is_comment(l));
    let first = content.next()?;
    if !is_named_so && !first.starts_with(['[', '{']) && !first.starts_with("/*") {
        return None;
    }
    let head: String = first.chars().filter(|c| !c.is_whitespace()).take(12).collect();
    let head = head.replace('\'', "\"");
    let is_punctuation = |line: &str| line.chars().all(|c| "[]{}, ".contains(c));
    let looks_so = first.ends_with(['[', '{', ','])
        || ["/*", "[\"", "[{"].iter().any(|opening| head.starts_with(opening))
        || TOP_KEYS.iter().any(|key| head.replace('"', "").starts_with(&format!("{{{key}:")))
        || content.any(is_punctuation);
    match syntax::parse(text) {
        Err(_) if !is_named_so && !looks_so => None,
        Err(mut problem) if !is_named_so => {
            problem.fix += "; if the file is a list of objectives, begin its first one with `- `";
            Some(Err(problem))
        }
        parsed => Some(parsed),
    }
}

pub fn read(root: &Node, problems: &mut Problems) -> (Options, Vec<Draft>) {
    let mut options = Options::default();
    let mut list = root;
    if let Kind::Object(members) = &root.kind {
        for member in known(members, &TOP_KEYS, problems) {
            match member.key.as_str() {
                "entries" => list = &member.value,
                _ => option(member, &mut options, problems),
            }
        }
    }
    let Kind::Array(items) = &list.kind else {
        let fix = r#"write { entries: ["an objective", { objective: "another" }] }"#;
        problems.add(&list.span, "a batch needs a list of entries", fix);
        return (options, Vec::new());
    };
    let is_comment =
        |item: &&Node| matches!(&item.kind, Kind::String(it) if syntax::is_comment(it));
    let items = items.iter().filter(|item| !is_comment(item)).take(MAX_ENTRIES + 1);
    (options, items.map(|item| entry(item, problems)).collect())
}

fn entry(node: &Node, problems: &mut Problems) -> Draft {
    let mut draft = Draft { span: node.span.clone(), ..Draft::default() };
    let members = match &node.kind {
        Kind::Object(members) => members,
        Kind::String(_) => {
            draft.subject = text(node, "an objective", problems).map(|(it, _)| Subject::of(&it));
            return draft;
        }
        _ => {
            let fix = r##"write "an objective", "#12" for an issue, or { objective: "…" }"##;
            problems.add(&node.span, "an entry must be a string or an object", fix);
            return draft;
        }
    };
    let before = problems.0.len();
    for member in known(members, &ENTRY_KEYS, problems) {
        let (value, key) = (&member.value, quoted(&member.key));
        match member.key.as_str() {
            "objective" | "issue" if draft.subject.is_some() => {
                let message = "an entry has an `objective` or an `issue`, not both";
                problems.add(&member.key_span, message, "remove one of them");
            }
            "objective" => draft.subject = objective(value, problems),
            "issue" => draft.subject = issue(value, problems),
            "name" => draft.name = text(value, &key, problems),
            "after" => draft.after = texts(value, &key, problems),
            "environment" => draft.machine = machine(value, problems),
            _ => option(member, &mut draft.options, problems),
        }
    }
    if draft.subject.is_none() && problems.0.len() == before {
        problems.add(&node.span, "this entry has nothing to do", "add `objective` or `issue`");
    }
    draft
}

/// A string, or a list of lines.
fn objective(node: &Node, problems: &mut Problems) -> Option<Subject> {
    let lines =
        serde_json::from_value::<Vec<String>>(node.to_value()).map(|lines| lines.join("\n"));
    let joined = lines.ok().map(|text| Node { span: node.span.clone(), kind: Kind::String(text) });
    text(joined.as_ref().unwrap_or(node), "`objective`", problems).map(|(it, _)| Subject::of(&it))
}

fn issue(node: &Node, problems: &mut Problems) -> Option<Subject> {
    let value = node.to_value();
    let number = value.as_u64().or_else(|| value.as_str()?.trim_start_matches('#').parse().ok());
    if number.is_none() {
        problems.add(&node.span, "`issue` must be an issue's number", "write it as in issue: 12");
    }
    number.map(Subject::Issue)
}

fn machine(node: &Node, problems: &mut Problems) -> Option<Placed<Machine>> {
    let (name, span) = text(node, "`environment`", problems)?;
    let machine = Machine::named(&name).map_err(|(message, fix)| problems.add(&span, message, fix));
    Some((machine.ok()?, span))
}

fn option(member: &Member, options: &mut Options, problems: &mut Problems) {
    let (value, key) = (&member.value, quoted(&member.key));
    match (member.key.as_str(), &value.kind) {
        ("config", _) => options.config = text(value, &key, problems).map(|(it, _)| it),
        ("enable", _) => {
            options.enable.extend(texts(value, &key, problems).into_iter().map(|it| it.0))
        }
        (_, Kind::Object(steps)) => {
            let steps = steps.iter().filter(|step| !syntax::is_comment(&step.key));
            options.agents.extend(steps.filter_map(|step| {
                Some(format!("{}={}", step.key, text(&step.value, "an agent", problems)?.0))
            }));
        }
        _ => options.agents.extend(text(value, &key, problems).map(|(it, _)| format!("*={it}"))),
    }
}

/// The members that mean something. Any other is an error: a misspelt `after` would drop a wait.
fn known<'a>(members: &'a [Member], keys: &[&str], problems: &mut Problems) -> Vec<&'a Member> {
    let mut seen = HashSet::new();
    let is_known = |Member { key, key_span, value }: &&Member| {
        if syntax::is_comment(key) || !problems.has_room() {
            return false;
        } else if !keys.contains(&key.as_str()) {
            let fix = spelling::choose(key, keys.iter().copied(), "");
            problems.add(key_span, format!("unknown key {}", quoted(key)), fix);
            return false;
        } else if !seen.insert(key.clone()) {
            problems.add(key_span, format!("duplicate key {}", quoted(key)), "keep one of them");
            return false;
        }
        !matches!(value.kind, Kind::Null)
    };
    members.iter().filter(is_known).collect()
}

fn text(node: &Node, what: &str, problems: &mut Problems) -> Option<Placed<String>> {
    match &node.kind {
        Kind::String(text) if !text.trim().is_empty() => {
            return Some((text.trim().into(), node.span.clone()));
        }
        Kind::String(_) => {
            problems.add(&node.span, format!("{what} is empty"), "fill it in, or remove it")
        }
        _ => problems.add(&node.span, format!("{what} must be a string"), "write text in quotes"),
    }
    None
}

/// A string, or a list of them.
fn texts(node: &Node, what: &str, problems: &mut Problems) -> Vec<Placed<String>> {
    let items = match &node.kind {
        Kind::Array(items) => &items[..],
        _ => std::slice::from_ref(node),
    };
    items.iter().filter_map(|item| text(item, what, problems)).collect()
}
