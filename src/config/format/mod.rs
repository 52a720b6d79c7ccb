//! The shape of a config file, defined once.
//!
//! The JSON Schema is made from these types, and from the schema come the checks of keys and types
//! and the designer's forms. A field's doc comment is therefore its label and its help. `x-group`
//! names a form's section, `x-refers` what a name points at, and `x-default` what unset means.

mod step;
mod tuning;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::Deserialize;
use serde_json::{Value, json};

pub(crate) use step::{Pick, Run, StepFile, Text};
pub(crate) use tuning::{AgentEntry, Agents, Tuning};

pub(crate) const MAX_STEPS: usize = 1000;

/// # An orca-flow pipeline
/// A JSON5 file. Keys that begin with // are comments.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ConfigFile {
    /// # Schema
    /// Where an editor finds this schema.
    #[serde(rename = "$schema")]
    _schema: Option<String>,
    /// # Run unattended
    /// Agents decide for themselves. When off, gates and interviews wait for you.
    #[schemars(extend("x-group" = "Run", "x-default" = true))]
    pub auto_run: Option<bool>,
    /// # Fix rounds
    /// How often each judging step may send the work back.
    #[schemars(extend("x-group" = "Run", "x-default" = 2))]
    pub max_retries: Option<u32>,
    /// # Artifacts folder
    /// Where the steps' files go, relative to the worktree.
    #[schemars(extend("x-group" = "Run", "x-default" = ".orca/artifacts"))]
    pub artifacts_dir: Option<String>,
    /// # Defaults
    /// What holds for every step that does not say otherwise.
    pub defaults: Defaults,
    /// # Budget
    /// What a run may spend, across resumes. At a limit the run pauses.
    pub budget: BudgetFile,
    /// # Prices
    /// US dollars for a million tokens, by model, or by agent for steps that name no model.
    pub prices: BTreeMap<String, PriceFile>,
    /// # Skills
    /// Instructions that steps can ask for by name.
    pub skills: BTreeMap<String, SkillFile>,
    /// # MCP servers
    /// Tool servers that steps can ask for by name. Write a secret as ${env:NAME}.
    pub mcp_servers: BTreeMap<String, ServerFile>,
    /// # Steps
    /// They run in this order, unless `after` or `parallelWith` says otherwise.
    pub pipeline: Vec<StepFile>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Defaults {
    /// # Worktree
    /// Always run here: name:NAME, path:FOLDER, or . for the current folder.
    #[schemars(extend("x-group" = "Worktree"))]
    pub worktree: Option<String>,
    /// # Create a worktree
    /// In a main checkout, make a new worktree without asking.
    #[schemars(extend("x-group" = "Worktree", "x-default" = false))]
    pub auto_create_worktree: Option<bool>,
    /// # Open the status page
    /// Show it in the browser when a run starts.
    #[schemars(extend("x-group" = "Worktree", "x-default" = true))]
    pub open_status: Option<bool>,
    #[serde(flatten)]
    pub tuning: Tuning,
}

/// Returns the JSON Schema of a config file.
pub(crate) fn schema() -> &'static Value {
    static SCHEMA: LazyLock<Value> = LazyLock::new(|| {
        let settings = SchemaSettings::draft07()
            .with(|settings| settings.inline_subschemas = true)
            .with_transform(RecursiveTransform(allow_comments));
        let mut schema = settings.into_generator().into_root_schema_for::<ConfigFile>();
        // These two let VS Code accept a commented file whose name ends in .json.
        schema.insert("allowComments".into(), true.into());
        schema.insert("allowTrailingCommas".into(), true.into());
        schema.to_value()
    });
    &SCHEMA
}

/// Allows comment keys in every object, and makes editors mark the keys that orca-flow warns about.
fn allow_comments(schema: &mut Schema) {
    schema.remove("default");
    if schema.get("properties").is_some() && schema.get("additionalProperties").is_none() {
        schema.insert("additionalProperties".into(), false.into());
    }
    if schema.get("additionalProperties").is_some() {
        schema.insert("patternProperties".into(), json!({ "^//": true }));
    }
}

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
