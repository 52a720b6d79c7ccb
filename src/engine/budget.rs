//! Compares what a run has spent with its budget.

use std::time::Duration;

use super::State;
use crate::model::Usage;
use crate::model::plan::{AgentChoice, Plan};

/// Returns the cost of `usage` in US dollars, if the config has prices for this agent.
pub(super) fn price(plan: &Plan, agent: &AgentChoice, usage: &Usage) -> Option<f64> {
    let price = plan.price(agent)?;
    let millionths = usage.input as f64 * price.input
        + usage.output as f64 * price.output
        + usage.cache_read as f64 * price.cache_read
        + usage.cache_write as f64 * price.cache_write;
    Some(millionths / 1e6)
}

/// Returns how much longer workers may work, if there is a limit.
pub(crate) fn time_left(state: &State) -> Option<Duration> {
    let limit_ms = (state.plan.budget.minutes? * 60_000.0) as u64;
    Some(Duration::from_millis(limit_ms.saturating_sub(state.worked_ms)))
}

/// Describes the budget that is used up, if there is one.
pub(super) fn spent(state: &State) -> Option<String> {
    let budget = state.plan.budget;
    let (tokens, usd) = (state.spent.total(), state.spent.usd.unwrap_or(0.0));
    if let Some(limit) = budget.tokens.filter(|&limit| tokens >= limit) {
        return Some(format!("the budget of {limit} tokens is spent ({tokens} used)"));
    }
    if let Some(limit) = budget.usd.filter(|&limit| usd >= limit) {
        return Some(format!("the budget of ${limit} is spent (an estimated ${usd:.2} used)"));
    }
    let (minutes, left) = (budget.minutes?, time_left(state)?);
    if left.is_zero() { Some(format!("the budget of {minutes} minutes is spent")) } else { None }
}
