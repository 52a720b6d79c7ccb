//! MCP servers in the format that most CLIs share, and the `${env:NAME}` references in them.
//!
//! A secret never reaches a file or an argument. A CLI gets its own spelling of the reference, or
//! the value in its environment. If neither works, the server is refused.

use serde_json::{Map, Value, json};

use super::request::variable;
use super::{Agent, Env};
use crate::model::plan::{McpServer, Transport};
use crate::util::error::UserError;
use crate::util::redact::{Redactor, replace_references};

pub(super) type Fields = Map<String, Value>;

/// Applies [`replace_references`] to every string in `value`.
pub(super) fn replace_within(value: &mut Value, with: &mut impl FnMut(&str) -> String) {
    each_string(value, &mut |text| *text = replace_references(text, with));
}

pub(super) fn each_string(value: &mut Value, change: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_string(item, change)),
        Value::Object(fields) => fields.values_mut().for_each(|field| each_string(field, change)),
        _ => {}
    }
}

/// Returns a function that looks up a reference's value. The value may only go into an environment.
pub(super) fn value_in(env: &Env) -> impl FnMut(&str) -> String {
    |name| variable(env, name).map(|value| value.to_string_lossy().into_owned()).unwrap_or_default()
}

/// Returns a redactor for the values of the variables that these servers refer to.
pub(crate) fn redactor<'a>(servers: impl Iterator<Item = &'a McpServer>, env: &Env) -> Redactor {
    Redactor::new(servers.flat_map(variables_of), value_in(env))
}

/// Returns the names of the variables that `value` refers to.
fn references(mut value: Value) -> Vec<String> {
    let mut names = Vec::new();
    replace_within(&mut value, &mut |name| {
        names.push(name.to_owned());
        String::new()
    });
    names
}

/// Returns a server as `mcpServers` holds it, with its references as the config spells them.
pub(super) fn common_fields(server: &McpServer) -> Value {
    let mut fields = match &server.transport {
        Transport::Stdio { command, args, env } => {
            json!({ "command": command, "args": args, "env": env })
        }
        Transport::Http { url, headers } => json!({"type": "http", "url": url, "headers": headers}),
    };
    server.extra.iter().for_each(|(key, value)| fields[key] = value.clone());
    fields
}

/// Returns [`common_fields`] for the CLIs that spell a reference `${NAME}`.
pub(super) fn with_shell_references(server: &McpServer) -> Value {
    let mut value = common_fields(server);
    replace_within(&mut value, &mut |name| format!("${{{name}}}"));
    value
}

/// Returns a server's name in a form that is valid in a tool's name or a dotted key.
pub(super) fn identifier(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

pub(super) fn variables_of(server: &McpServer) -> Vec<String> {
    references(common_fields(server))
}

/// Returns every reason why `agent` cannot be given this server.
pub(super) fn refusals(agent: &Agent, name: &str, server: &McpServer, env: &Env) -> Vec<UserError> {
    let mut refusals = Vec::new();
    for (field, value) in common_fields(server).as_object().into_iter().flatten() {
        for secret in references(value.clone()) {
            let (problem, hint) = if matches!(field.as_str(), "command" | "args") {
                let problem = "where every process on the machine could read its value";
                (problem.to_owned(), "pass it in `env` instead")
            } else if !(agent.cli.takes_secret_in)(field) {
                let problem = format!("which {} can only take as plain text", agent.name());
                (problem, "move it to another field, or use another agent")
            } else if variable(env, &secret).is_none() {
                (format!("but {secret} is not set"), "set it and try again")
            } else {
                continue;
            };
            let reference = format!("MCP server `{name}` has ${{env:{secret}}} in `{field}`");
            refusals.push(UserError::new(format!("{reference}, {problem}")).hint(hint));
        }
    }
    refusals
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use crate::util::redact::replace_references as replace;

    #[test]
    fn references_are_respelt_and_other_text_stays() {
        let respelt = replace("Bearer ${env:A}:${env:B} $C ${env:open", &mut |n| format!("<{n}>"));
        assert_eq!(respelt, "Bearer <A>:<B> $C ${env:open");
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn the_same_spelling_changes_nothing(text in r"(\$\{env:|\}|\$|\{|[Aé ]){0,12}") {
            prop_assert_eq!(replace(&text, &mut |name| format!("${{env:{name}}}")), text);
        }
    }
}
