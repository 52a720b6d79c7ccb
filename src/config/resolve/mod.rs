//! Turns a file that fits the schema into a plan: fills in defaults, resolves names and checks
//! rules.

mod agents;
mod artifacts;
mod links;
mod order;
mod registry;
mod selection;
mod step;
mod step_list;
mod work;

use std::path::Path;

use super::diagnostic::{JsonPath, Problems};
use super::format::ConfigFile;
use crate::model::plan::{Budget, Overrides, Plan};
use step_list::StepList;

pub(crate) fn plan(
    file: &ConfigFile,
    orca_dir: Option<&Path>,
    overrides: &Overrides,
    problems: &mut Problems,
) -> Plan {
    let manual = overrides.manual || file.auto_run == Some(false);
    let mut list = StepList::new(&file.pipeline, problems);
    selection::switch(&mut list, overrides, problems);
    let order = order::resolve(&list, problems);

    let default_agents = agents::defaults(&file.defaults.tuning, problems);
    let context = step::Context { file, default_agents, manual };
    let mut steps: Vec<_> =
        list.entries.iter().map(|entry| step::resolve(entry, &context, problems)).collect();
    links::resolve(&mut steps, &list, &order, problems);
    artifacts::resolve(&mut steps, &list, problems);
    agents::swap(&mut steps, &list, &overrides.agents, problems);
    selection::narrow(&mut steps, &list, &order, overrides, problems);
    if steps.is_empty() {
        let fix = r#"add one, such as { "id": "code", "agent": "claude", "spec": "Build it." }"#;
        problems.error(JsonPath::of("pipeline"), "`pipeline` has no steps", fix);
    }

    Plan {
        steps,
        artifacts_dir: artifacts::folder(file.artifacts_dir.as_deref(), problems),
        manual,
        budget: Budget {
            tokens: file.budget.tokens,
            usd: file.budget.usd,
            minutes: file.budget.minutes,
        },
        prices: registry::prices(file, problems),
        skills: registry::skills(file, orca_dir, problems),
        mcp_servers: registry::servers(file, problems),
        worktree: filled(&file.defaults.worktree).map(String::from),
        auto_create_worktree: file.defaults.auto_create_worktree.unwrap_or(false),
        open_status: file.defaults.open_status.unwrap_or(true),
        ..Plan::default()
    }
}

/// As in the Node kit, a blank string leaves a field unset.
fn filled(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.trim().is_empty())
}
