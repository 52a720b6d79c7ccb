//! Kills a run after every one of its events, for several pipelines. This takes minutes, so it
//! runs only by name: `cargo test --test crash_matrix`. Plain `cargo test` runs a sample.

#![cfg(unix)]

#[path = "../support/mod.rs"]
mod support;

mod pipelines;

const CRASH_POINTS: support::CrashPoints = support::CrashPoints::EveryEvent;
