//! Finds where steps refer to other steps, skills and servers. The schema marks those fields.

use serde_json::Value;

use crate::config::{self, JsonPath, Key};

/// Returns the id of each entry of the pipeline.
pub(crate) fn step_ids(config: &Value) -> impl Iterator<Item = Option<&str>> {
    steps(config).map(|step| step["id"].as_str())
}

fn steps(config: &Value) -> impl Iterator<Item = &Value> {
    config["pipeline"].as_array().into_iter().flatten()
}

/// Returns the paths that refer to the step, skill or server at `target`, in the order of each list.
pub(crate) fn to(config: &Value, target: &JsonPath) -> Vec<JsonPath> {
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
            let id = step_ids(config).nth(*index)??;
            // If two steps share an id, the references stay with the step that keeps the id.
            let is_unique = step_ids(config).filter(|other| *other == Some(id)).count() == 1;
            is_unique.then_some(("step", id))
        }
        [Key::Name(section), Key::Name(name)] => Some((section, name)),
        _ => None,
    }
}
