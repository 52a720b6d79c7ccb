//! Asks whether Orca is running, and what it can do.

use std::time::Duration;

use serde::Deserialize;

use super::call::{Call, Effect};
use super::{Client, Result};

#[derive(Clone, Debug, Deserialize)]
pub struct Status {
    pub reachable: bool,
    /// Such as `ready`, `starting` or `not_running`.
    #[serde(default)]
    pub state: String,
    #[serde(rename = "appVersion")]
    pub version: Option<String>,
    #[serde(default)]
    pub capabilities: Vec<String>,
}

impl Status {
    /// Returns whether this Orca has the runs, tasks and mail that this client relies on.
    pub fn supports_orchestration(&self) -> bool {
        self.capabilities.iter().any(|capability| capability == "orchestration.contract.v1")
    }
}

impl Client {
    /// Returns Orca's state, without retries. A local Orca that is down is not an error.
    pub async fn status(&self) -> Result<Status> {
        let call = Call::new(Effect::Read, "status");
        self.with_retry_time(Duration::ZERO).call(call).await?.at(&["/runtime"])
    }
}
