//! Makes a plan from a file that fits the schema: fills defaults, resolves names and checks rules.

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
use super::format::{BudgetFile, ConfigFile};
use crate::model::plan::{Budget, Overrides, Plan};
use registry::{each, price, server};
use step_list::StepList;

pub(crate) fn plan(
    file: &ConfigFile,
    orca_dir: Option<&Path>,
    overrides: &Overrides,
    problems: &Problems,
) -> Plan {
    let manual = overrides.manual || file.auto_run == Some(false);
    let mut list = StepList::new(&file.pipeline, problems);
    selection::switch(&mut list, overrides);
    let order = order::resolve(&list);

    let default_agents = agents::defaults(&file.defaults.tuning, problems);
    let context = step::Context { file, default_agents, manual };
    let mut steps: Vec<_> = list.entries.iter().map(|step| step::resolve(step, &context)).collect();
    links::resolve(&mut steps, &list, &order);
    artifacts::resolve(&mut steps, &list);
    agents::swap(&mut steps, &list, &overrides.agents);
    selection::narrow(&mut steps, &list, &order, overrides);
    if steps.is_empty() {
        let fix = r#"add one, such as { "id": "code", "agent": "claude", "spec": "Build it." }"#;
        problems.error(JsonPath::of("pipeline"), "`pipeline` has no steps", fix);
    }

    let base = orca_dir.unwrap_or(Path::new("."));
    let skill = |name: &str, written: &_| registry::skill(name, written, base);
    let BudgetFile { tokens, usd, minutes } = file.budget;
    Plan {
        steps,
        artifacts_dir: artifacts::folder(file.artifacts_dir.as_deref(), problems),
        manual,
        budget: Budget { tokens, usd, minutes },
        prices: each("prices", "the price of", &file.prices, problems, price),
        skills: each("skills", "skill", &file.skills, problems, skill),
        mcp_servers: each("mcpServers", "MCP server", &file.mcp_servers, problems, server),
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
