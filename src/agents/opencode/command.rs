//! OpenCode's command line, and the settings that it takes from the environment.

use serde_json::{Map, Value, json};

use crate::agents::Result;
use crate::agents::draft::{Draft, word};
use crate::model::plan::Permissions;

pub(super) fn build(draft: &mut Draft) -> Result<()> {
    let request = draft.request;
    if request.is_headless() {
        draft.subcommand("run");
        draft.option(&["--format"], "json");
        // Without a title it asks the model for one, and counts that nowhere.
        draft.option(&["--title"], "orca-flow");
        draft.flag(&["--print-logs"]);
        draft.option(&["--log-level"], "ERROR");
        draft.option(&["--variant"], request.choice.effort.as_deref());
    }
    draft.model();
    draft.continue_or_mark();
    draft.option(&["--session", "-s", "--continue", "-c"], draft.resume);

    if let Some(level) = request.level().filter(|_| !draft.has(&["--auto"])) {
        // A question would end a headless run, so all that is not denied below is approved.
        if !request.is_attended() || level == Permissions::Full {
            draft.push(["--auto"]);
        }
        if level != Permissions::Full {
            let rules = rules(draft, level)?;
            draft.default_env("OPENCODE_PERMISSION", &rules.to_string());
        }
    }
    super::config::deliver(draft)?;

    if request.is_headless() {
        draft.prompt_on_stdin();
    } else {
        draft.push([format!("--prompt={}", draft.prompt_argument()?)]);
    }
    Ok(())
}

fn rules(draft: &Draft, level: Permissions) -> Result<Value> {
    let request = draft.request;
    let otherwise = if request.is_attended() { "ask" } else { "deny" };
    // The last rule that matches decides.
    let only = |patterns: Vec<String>| {
        let allowed = patterns.into_iter().map(|pattern| (pattern, json!("allow")));
        [("*".to_owned(), json!(otherwise))].into_iter().chain(allowed).collect::<Map<_, _>>()
    };
    let outside = draft.outside_artifacts().into_iter().chain(draft.readable_folder()?);
    let mut rules = json!({ "external_directory": only(outside.map(|f| f + "/*").collect()) });
    if level == Permissions::ReadOnly {
        rules["edit"] = only(vec![format!("{}/*", relative_artifacts(draft))]).into();
        let commands = draft.read_only_commands().into_iter().map(|start| start + " *");
        let mut bash = only(commands.collect());
        if request.is_headless() {
            bash.insert("*>*".to_owned(), json!(otherwise));
        }
        rules["bash"] = bash.into();
    }
    Ok(rules)
}

/// Edits are matched by their path from the worktree's root.
fn relative_artifacts(draft: &Draft) -> String {
    let (cwd, artifacts) = (&draft.request.cwd, &draft.request.artifacts);
    let mut shared = cwd.ancestors().enumerate();
    let found = shared.find_map(|(up, base)| Some((up, artifacts.strip_prefix(base).ok()?)));
    found.map_or_else(|| word(artifacts), |(up, rest)| "../".repeat(up) + &word(rest))
}
