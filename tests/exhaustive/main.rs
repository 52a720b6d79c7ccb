//! The full versions of the slowest tests. They take minutes, so they run only by name:
//! `cargo test --test exhaustive`. The suite `cli` includes the same files, with smaller numbers.

#![cfg(unix)]

#[path = "../support/mod.rs"]
mod support;

mod crashes;
mod many_workers;

const CRASH_POINTS: support::CrashPoints = support::CrashPoints::EveryEvent;
const MANY_WORKERS: usize = 64;
