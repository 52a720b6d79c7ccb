//! orca-flow takes an objective through a pipeline of coding agents, and believes none of them.
//!
//! `docs/architecture.md` shows how data flows through these modules.

// An item is `pub` only if the binary, a test or a benchmark needs it.
#![warn(unreachable_pub)]

#[macro_use]
pub mod util;

mod agents;
mod batch;
mod checks;
pub mod cli;
pub mod config;
mod designer;
pub mod engine;
pub mod git;
mod handover;
pub mod journal;
pub mod model;
pub mod orca;
pub mod platform;
mod report;
pub mod runner;
mod runs;
mod runtime;
mod web;
pub mod workspace;

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
