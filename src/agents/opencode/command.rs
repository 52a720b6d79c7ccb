//! OpenCode's command line, and the settings that it takes from the environment.

use serde_json::{Map, Value, json};

use crate::agents::Result;
use crate::agents::draft::{LaunchDraft, path_text};
use crate::model::plan::Permissions;

pub(super) fn build(draft: &mut LaunchDraft) -> Result<()> {
    let request = draft.request;
    if request.is_headless() {
        draft.subcommand("run");
        draft.option(&["--format"], "json");
        // Without a title, OpenCode asks the model for one, and does not report that usage.
        draft.option(&["--title"], "orca-flow");
        draft.flag(&["--print-logs"]);
        draft.option(&["--log-level"], "ERROR");
        draft.option(&["--variant"], request.choice.effort.as_deref());
    }
    draft.model();
    draft.continue_or_mark();
    draft.option(&["--session", "-s", "--continue", "-c"], draft.resume);

    if let Some(level) = draft.level_unless(&["--auto"]) {
        // A question would end a headless turn, so everything that no rule denies is approved.
        if !request.is_attended() || level == Permissions::Full {
            draft.push(["--auto"]);
        }
        if level != Permissions::Full {
            let rules = rules(draft, level)?;
            draft.default_env("OPENCODE_PERMISSION", &rules.to_string());
        }
    }
    super::config::deliver(draft)?;

    draft.add_prompt("--prompt")
}

fn rules(draft: &LaunchDraft, level: Permissions) -> Result<Value> {
    let request = draft.request;
    let otherwise = if request.is_attended() { "ask" } else { "deny" };
    // The last rule that matches decides.
    let allow_only = |patterns: Vec<String>| {
        let allowed = patterns.into_iter().map(|pattern| (pattern, json!("allow")));
        [("*".to_owned(), json!(otherwise))].into_iter().chain(allowed).collect::<Map<_, _>>()
    };
    let outside = draft.outside_artifacts().into_iter().chain(draft.readable_folder()?);
    let mut rules =
        json!({ "external_directory": allow_only(outside.map(|f| f + "/*").collect()) });
    if level == Permissions::ReadOnly {
        rules["edit"] = allow_only(vec![format!("{}/*", relative_artifacts(draft))]).into();
        let commands = draft.read_only_commands().into_iter().map(|start| start + " *");
        let mut bash = allow_only(commands.collect());
        if request.is_headless() {
            bash.insert("*>*".to_owned(), json!(otherwise));
        }
        rules["bash"] = bash.into();
    }
    Ok(rules)
}

/// Returns the artifacts folder relative to the worktree, because OpenCode matches edits that way.
fn relative_artifacts(draft: &LaunchDraft) -> String {
    let (cwd, artifacts) = (&draft.request.cwd, &draft.request.artifacts);
    let mut shared = cwd.ancestors().enumerate();
    let found = shared.find_map(|(up, base)| Some((up, artifacts.strip_prefix(base).ok()?)));
    found.map_or_else(|| path_text(artifacts), |(up, rest)| "../".repeat(up) + &path_text(rest))
}
