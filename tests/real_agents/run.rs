//! A run as its `--json` events tell it.

use orca_flow::model::Usage;
use serde_json::Value;

use crate::support::Ran;

pub struct Run(Vec<Value>);

impl From<Ran> for Run {
    fn from(ran: Ran) -> Self {
        Self(ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect())
    }
}

impl Run {
    /// One field of each event of this name.
    pub fn each(&self, name: &str, field: &str) -> Vec<&Value> {
        self.0.iter().filter(|event| event["event"] == name).map(|event| &event[field]).collect()
    }

    pub fn tokens(&self) -> Usage {
        let usage = self.each("run-ended", "usage")[0];
        let [input, output, cache_read, cache_write] =
            ["input", "output", "cacheRead", "cacheWrite"].map(|key| usage[key].as_u64().unwrap());
        Usage { input, output, cache_read, cache_write, usd: None }
    }
}
