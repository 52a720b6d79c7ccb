//! Resolves the named settings that steps share: skills, MCP servers and prices.

use std::collections::BTreeMap;
use std::path::Path;

use super::filled;
use crate::config::diagnostic::{JsonPath, Problems, quoted};
use crate::config::format::{PriceFile, ServerFile, SkillFile, Text};
use crate::model::plan::{McpServer, Price, Skill, Transport};
use crate::util::paths;

/// A fault in a named setting. `what` continues a sentence that starts with the name.
pub(super) struct Fault {
    field: Option<&'static str>,
    what: String,
    fix: &'static str,
}

const KEEP_ONE: &str = "keep one of the two";
const ADD_ONE: &str = "add one of the two";

fn fault<T>(field: &'static str, what: impl Into<String>, fix: &'static str) -> Result<T, Fault> {
    Err(Fault { field: Some(field), what: what.into(), fix })
}

/// Resolves each entry of a top-level section. A faulty entry is reported and left out.
pub(super) fn each<W, T>(
    section: &str,
    noun: &str,
    entries: &BTreeMap<String, W>,
    problems: &Problems,
    resolve: impl Fn(&str, &W) -> Result<T, Fault>,
) -> BTreeMap<String, T> {
    let mut resolved = BTreeMap::new();
    for (name, written) in entries {
        match resolve(name, written) {
            Ok(value) => drop(resolved.insert(name.clone(), value)),
            Err(Fault { field, what, fix }) => {
                let mut path = JsonPath::of(section).join(name.as_str());
                path.0.extend(field.map(Into::into));
                problems.error(path, format!("{noun} {} {what}", quoted(name)), fix);
            }
        }
    }
    resolved
}

pub(super) fn skill(name: &str, written: &SkillFile, base: &Path) -> Result<Skill, Fault> {
    if let Some(why) = paths::flaw(name) {
        let what = format!("has a name that is not safe for a folder: {why}");
        return Err(Fault { field: None, what, fix: "use letters, digits and dashes" });
    }
    let prompt = written.prompt.as_ref().map(Text::joined).filter(|text| !text.trim().is_empty());
    match (filled(&written.path), prompt, filled(&written.description)) {
        (Some(_), Some(_), _) => fault("prompt", "has both `path` and `prompt`", KEEP_ONE),
        (None, None, _) => fault("path", "has neither `path` nor `prompt`", ADD_ONE),
        (None, Some(_), None) => {
            let fix = "say when the agent should use it";
            fault("description", "has a `prompt` but no `description`", fix)
        }
        (None, Some(prompt), Some(description)) => {
            Ok(Skill::Inline { description: description.into(), prompt })
        }
        (Some(typed), None, _) => match dunce::canonicalize(base.join(typed.replace('\\', "/"))) {
            Ok(path) if path.is_file() || path.join("SKILL.md").is_file() => Ok(Skill::Path(path)),
            Ok(_) => {
                fault("path", "is a folder without SKILL.md", "add that file, or name one file")
            }
            Err(_) => {
                let (path, base) = (quoted(typed), base.display());
                let what = format!("has the `path` {path}, which does not exist in {base}");
                fault("path", what, "write the path as seen from that folder")
            }
        },
    }
}

pub(super) fn server(_name: &str, written: &ServerFile) -> Result<McpServer, Fault> {
    let (args, env) = (written.args.clone(), written.env.clone());
    let transport = match (filled(&written.command), filled(&written.url)) {
        (Some(_), Some(_)) => return fault("url", "has both `command` and `url`", KEEP_ONE),
        (None, None) => return fault("command", "has neither `command` nor `url`", ADD_ONE),
        (Some(command), None) => Transport::Stdio { command: command.into(), args, env },
        (None, Some(url)) => Transport::Http { url: url.into(), headers: written.headers.clone() },
    };
    Ok(McpServer { transport, extra: written.extra.clone() })
}

/// A missing price would count as free, and a budget would then never be reached.
pub(super) fn price(_name: &str, written: &PriceFile) -> Result<Price, Fault> {
    let fix = "give it in US dollars for a million tokens";
    let Some(input) = written.input else { return fault("input", "has no `input`", fix) };
    let Some(output) = written.output else { return fault("output", "has no `output`", fix) };
    let cache_read = written.cache_read.unwrap_or(input);
    let cache_write = written.cache_write.unwrap_or(input);
    Ok(Price { input, output, cache_read, cache_write })
}
