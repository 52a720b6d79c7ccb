//! orca-flow takes an objective through a pipeline of coding agents, and believes none of them.
//!
//! `docs/architecture.md` shows how data flows through these modules.

#[macro_use]
pub mod util;

pub mod agents;
pub mod batch;
pub mod checks;
pub mod cli;
pub mod config;
pub mod designer;
pub mod engine;
pub mod git;
pub mod handover;
pub mod journal;
pub mod model;
pub mod orca;
pub mod platform;
pub mod report;
pub mod runner;
pub mod runs;
pub mod runtime;
pub mod web;
pub mod workspace;

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
