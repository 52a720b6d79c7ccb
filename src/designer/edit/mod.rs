//! Edits to a config's text that leave everything else as it was written.

mod document;
mod style;
#[cfg(test)]
mod tests;

use serde::Deserialize;
use serde_json::Value;

use crate::config::{self, JsonPath, Key, syntax};
use document::Document;

#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "op", rename_all = "lowercase")]
pub(crate) enum Edit {
    /// Creates missing objects on the path, and rewrites only the parts of the value that differ.
    Set { path: JsonPath, value: Value },
    /// Puts a value into a list, at the index that ends `path`.
    Insert { path: JsonPath, value: Value },
    /// Removing a step, a skill or a server also removes the references to it.
    Remove { path: JsonPath },
    /// Moves an entry of a list, with its comments.
    Move { path: JsonPath, to: usize },
    /// Renames a step or the key of a map, and the references to it.
    Rename { path: JsonPath, to: String },
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum Error {
    #[error("the config has a syntax error; correct it in the Source tab first")]
    Syntax,
    #[error("the config has no such place")]
    NoSuchPath,
    #[error("the name `{0}` is taken")]
    Taken(String),
    #[error("a name cannot be empty or begin with //")]
    BadName,
}

pub(crate) fn apply(text: &str, edit: &Edit) -> Result<String, Error> {
    let tree = syntax::parse(text).map_err(|_| Error::Syntax)?;
    let document = Document::new(text, &tree)?;
    match edit {
        Edit::Set { path, value } => document.set(path, value)?,
        Edit::Insert { path, value } => document.insert(path, value)?,
        Edit::Move { path, to } => document.move_to(path, *to)?,
        Edit::Remove { path } => {
            remove_references(&document, &tree.to_value(), path)?;
            document.remove(path)?;
        }
        Edit::Rename { path, to } => rename(&document, &tree.to_value(), path, to)?,
    }
    Ok(document.text())
}

fn remove_references(document: &Document, config: &Value, path: &JsonPath) -> Result<(), Error> {
    // The last reference goes first, so that the indices of the others stay valid.
    for mut reference in references_to(config, path).into_iter().rev() {
        // An empty `after` would start its step at once, so a list is removed with its last item.
        if let [list @ .., Key::Index(_)] = &reference.0[..]
            && document.length(list) == Some(1)
        {
            reference.0.pop();
        }
        document.remove(&reference)?;
    }
    Ok(())
}

fn rename(document: &Document, config: &Value, path: &JsonPath, to: &str) -> Result<(), Error> {
    if to.trim().is_empty() || syntax::is_comment(to) {
        return Err(Error::BadName);
    }
    match path.0.last() {
        Some(Key::Index(index)) => {
            if steps(config).enumerate().any(|(other, step)| other != *index && step["id"] == to) {
                return Err(Error::Taken(to.into()));
            }
            document.set(&path.join("id"), &to.into())?;
        }
        _ => document.rename_key(path, to)?,
    }
    references_to(config, path).iter().try_for_each(|place| document.set(place, &to.into()))
}

fn steps(config: &Value) -> impl Iterator<Item = &Value> {
    config["pipeline"].as_array().into_iter().flatten()
}

/// Returns the paths that refer to the step, skill or server at `target`. The schema marks the
/// fields that can. Within one list, the indices ascend.
fn references_to(config: &Value, target: &JsonPath) -> Vec<JsonPath> {
    let Some((kind, name)) = name_of(config, target) else { return Vec::new() };
    let step_fields = &config::schema()["properties"]["pipeline"]["items"]["properties"];
    let mut references = Vec::new();
    for (index, step) in steps(config).enumerate() {
        let fields = step.as_object().into_iter().flatten();
        for (field, value) in fields.filter(|(field, _)| step_fields[field]["x-refers"] == kind) {
            let path = JsonPath::of("pipeline").join(index).join(field.as_str());
            let items = value.as_array().into_iter().flatten().enumerate();
            references.extend(items.filter(|(_, item)| *item == name).map(|(at, _)| path.join(at)));
            if value == name {
                references.push(path);
            }
        }
    }
    references
}

fn name_of<'a>(config: &'a Value, target: &'a JsonPath) -> Option<(&'a str, &'a str)> {
    match &target.0[..] {
        [Key::Name(section), Key::Index(index)] if section == "pipeline" => {
            let id = steps(config).nth(*index)?["id"].as_str()?;
            // If two steps share an id, the references stay with the step that keeps the id.
            let is_unique = steps(config).filter(|step| step["id"] == id).count() == 1;
            is_unique.then_some(("step", id))
        }
        [Key::Name(section), Key::Name(name)] => Some((section, name)),
        _ => None,
    }
}
