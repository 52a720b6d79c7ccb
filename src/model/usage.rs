//! The tokens that an agent spent. The journal stores this type.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

/// Tokens spent. No count includes another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// The agent's own estimate, where it gives one.
    pub usd: Option<f64>,
}

impl Usage {
    pub fn total(&self) -> u64 {
        let cached = self.cache_read.saturating_add(self.cache_write);
        self.input.saturating_add(self.output).saturating_add(cached)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.output = self.output.saturating_add(other.output);
        self.cache_read = self.cache_read.saturating_add(other.cache_read);
        self.cache_write = self.cache_write.saturating_add(other.cache_write);
        self.usd = [self.usd, other.usd].into_iter().flatten().reduce(|a, b| a + b);
    }
}
