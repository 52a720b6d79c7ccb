//! Skills, MCP servers, prices and the budget as they are written.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Text;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct SkillFile {
    /// # Path
    /// A folder with SKILL.md, or one file, relative to .orca/. Or write the skill out below.
    pub path: Option<String>,
    /// # Description
    /// When the agent should use it.
    pub description: Option<String>,
    /// # Instructions
    /// The skill itself.
    pub prompt: Option<Text>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct ServerFile {
    /// # Command
    /// The program of a local server.
    pub command: Option<String>,
    /// # Arguments
    pub args: Vec<String>,
    /// # Environment
    pub env: BTreeMap<String, String>,
    /// # URL
    /// The address of a remote server, instead of a command.
    pub url: Option<String>,
    /// # Headers
    pub headers: BTreeMap<String, String>,
    #[serde(flatten)]
    pub extra: serde_json::Map<String, serde_json::Value>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct BudgetFile {
    /// # Tokens
    #[schemars(range(min = 1))]
    pub tokens: Option<u64>,
    /// # US dollars
    /// As the agents report them, or from `prices`.
    #[schemars(extend("exclusiveMinimum" = 0))]
    pub usd: Option<f64>,
    /// # Minutes
    #[schemars(extend("exclusiveMinimum" = 0))]
    pub minutes: Option<f64>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct PriceFile {
    /// # Input
    #[schemars(range(min = 0))]
    pub input: Option<f64>,
    /// # Output
    #[schemars(range(min = 0))]
    pub output: Option<f64>,
    /// # Cache read
    /// Unset, the price of input.
    #[schemars(range(min = 0))]
    pub cache_read: Option<f64>,
    /// # Cache write
    /// Unset, the price of input.
    #[schemars(range(min = 0))]
    pub cache_write: Option<f64>,
}
