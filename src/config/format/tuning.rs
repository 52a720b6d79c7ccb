//! The fields that both a step and `defaults` may hold.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use crate::model::plan::Permissions;

#[derive(Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Tuning {
    /// # Agent
    /// An agent's name or any command line. Of a list, the first that is installed and logged in runs.
    #[schemars(extend("x-group" = "Agent"))]
    pub agent: Option<Agents>,
    /// # Model
    /// For the first agent only. "default" leaves the choice to the agent.
    #[serde(deserialize_with = "null_cancels")]
    #[schemars(extend("x-group" = "Agent"))]
    pub model: Option<String>,
    /// # Effort
    /// How hard the first agent thinks, in its own words, such as low or high.
    #[serde(deserialize_with = "null_cancels")]
    #[schemars(extend("x-group" = "Agent"))]
    pub effort: Option<String>,
    /// # Permissions
    /// What the agent may do without asking.
    #[schemars(extend("x-group" = "Agent"))]
    pub permissions: Option<Permissions>,
    /// # Headless
    /// Run without the agent's own screen. Unset, it has one on Orca when you are there.
    #[schemars(extend("x-group" = "Agent"))]
    pub headless: Option<bool>,
    /// # Workers at once
    /// How many items or candidates run at the same time.
    #[schemars(range(min = 1), extend("x-group" = "Fan-out", "x-default" = 3))]
    pub max_parallel: Option<u32>,
    /// # Silence warning
    /// Milliseconds of silence before one warning.
    #[schemars(extend("x-group" = "Limits", "x-default" = 900_000))]
    pub timeout_ms: Option<u64>,
    /// # Time limit
    /// Milliseconds that one attempt may work. Unset, four times the silence warning.
    #[schemars(extend("x-group" = "Limits"))]
    pub hard_timeout_ms: Option<u64>,
    /// # Wait at a gate
    /// Milliseconds without an answer before the run pauses.
    #[schemars(extend("x-group" = "Limits", "x-default" = 3_600_000))]
    pub gate_timeout_ms: Option<u64>,
    /// # Tries after a crash
    /// How often a crashed agent is started again.
    #[schemars(extend("x-group" = "Limits", "x-default" = 2))]
    pub start_retries: Option<u32>,
    /// # Nudges
    /// How often an agent is reminded of an artifact that it has not written.
    #[schemars(extend("x-group" = "Limits", "x-default" = 2))]
    pub nudge_retries: Option<u32>,
    /// # Idle before a nudge
    /// Milliseconds that an agent's screen stands still before it counts as idle.
    #[schemars(range(min = 1), extend("x-group" = "Limits", "x-default" = 120_000))]
    pub nudge_timeout_ms: Option<u64>,
    /// # Smallest artifact
    /// Bytes that an agent's artifact must have.
    #[schemars(extend("x-group" = "Limits", "x-default" = 200))]
    pub readiness_min_bytes: Option<u64>,
    /// # Repairs
    /// Attempts at making an artifact that a later step finds missing.
    #[schemars(extend("x-group" = "Limits", "x-default" = 3))]
    pub readiness_retries: Option<u32>,
    #[serde(flatten)]
    _sleeps: Sleeps,
}

// These fields set the Node kit's sleeps. orca-flow accepts them and ignores them.
#[derive(Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Sleeps {
    /// Without effect.
    warmup_timeout_ms: Option<f64>,
    /// Without effect.
    start_grace_ms: Option<f64>,
    /// Without effect.
    send_attempts: Option<f64>,
    /// Without effect.
    start_retry_delay_ms: Option<f64>,
    /// Without effect.
    start_timeout_ms: Option<f64>,
}

/// A step's `null` overrides the default, where a missing field would inherit it.
fn null_cancels<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    Option::deserialize(from).map(|text| Some(text.unwrap_or_default()))
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(extend("x-widget" = "agents"))]
pub(crate) enum Agents {
    // First, because serde would also read a short list as the fields of one entry.
    List(Vec<AgentEntry>),
    One(AgentEntry),
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum AgentEntry {
    Line(String),
    Detailed {
        /// # Agent
        /// An agent's name or any command line.
        agent: Option<String>,
        /// # Model
        model: Option<String>,
        /// # Effort
        effort: Option<String>,
    },
}
