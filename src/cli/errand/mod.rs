//! What `batch` and `run --environment` share, and the hidden commands that carry out their orders.

pub mod attend;
mod commission;
pub mod elsewhere;
pub mod envoy;
mod mission;
mod vet;

use anyhow::{Result, anyhow};

pub use self::commission::{Assignment, BatchPlan};
use crate::batch::remote::Machine;
use crate::platform;

/// The machine that `--environment` names. Clap would print a value that it turns down.
pub fn machine(name: &str) -> Result<Machine> {
    Machine::named(name).map_err(|(problem, fix)| anyhow!("{problem}; {fix}"))
}

/// The command that was typed, less these flags.
pub fn same_command(without: &[&str]) -> String {
    let words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let words = words.filter(|word| !without.contains(&word.as_str()));
    platform::command_line(["orca-flow".to_owned()].into_iter().chain(words))
}
