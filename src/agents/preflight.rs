//! Checks a run's agents before anything starts.

use super::{Agent, Env, mcp};
use crate::model::plan::{AgentChoice, Permissions, Plan, Step};

/// Each finding is a sentence that names its fix. No finding is repeated.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Findings {
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
}

/// Checks what `steps` ask of their agents, against this process's environment.
pub(crate) fn preflight(plan: &Plan, steps: &[&Step]) -> Findings {
    let env: Env = std::env::vars_os().collect();
    let mut findings = Findings::default();
    for step in steps {
        for choice in step.work.agents() {
            let agent = Agent::of(choice);
            for warning in unsupported_settings(step, choice, &agent) {
                findings.warnings.push(format!("step `{}`: {} {warning}", step.id, agent.name()));
            }
            if agent.is_custom() {
                continue;
            }
            let servers = step.mcp.iter().filter_map(|name| plan.mcp_servers.get_key_value(name));
            for (name, server) in servers {
                let refusals = mcp::refusals(&agent, name, server, &env);
                findings.errors.extend(refusals.iter().map(ToString::to_string));
            }
        }
    }
    findings.errors.sort();
    findings.errors.dedup();
    findings.warnings.dedup();
    findings
}

fn unsupported_settings(step: &Step, choice: &AgentChoice, agent: &Agent) -> Vec<&'static str> {
    let custom = agent.is_custom();
    let may_be_typed = !custom && !agent.takes_prompt_at_launch() && step.headless != Some(true);
    let mut warnings = Vec::new();
    if custom && !(step.skills.is_empty() && step.mcp.is_empty()) {
        warnings.push(
            "is not a known agent, so it gets no skills or MCP servers; set them up in its own way",
        );
    }
    if may_be_typed && !step.skills.is_empty() {
        warnings.push("gets skills only when it runs headless; set `headless: true`");
    }
    if choice.effort.is_some() && !agent.cli.takes_effort {
        warnings.push("has no flag for `effort`, which is left out");
    }
    if custom && step.permissions.is_some() {
        let warning = "is not a known agent, so `permissions` does not limit it; use its own flags";
        warnings.push(warning);
    }
    if !custom && step.permissions == Some(Permissions::ReadOnly) && !agent.cli.read_only {
        warnings.push(
            "has no read-only mode that can write an artifact, so it gets `workspace`; \
             `readOnly: true` still catches its changes",
        );
    }
    warnings
}
