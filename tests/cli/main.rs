//! The binary as users call it: one module for each feature. Scripted agents are shell scripts.

#![cfg(unix)]

#[path = "../support/mod.rs"]
mod support;

mod architecture;
mod batch;
mod checks;
mod closeout;
mod config;
#[path = "../exhaustive/crashes.rs"]
mod crash_sample;
mod designer;
mod doctor;
mod git_environment;
mod history;
mod init;
mod json_events;
mod limits;
mod manual;
#[path = "../exhaustive/many_workers.rs"]
mod many_workers;
mod notify;
mod on_orca;
mod orca_answers;
mod orca_client;
mod orca_fake;
mod orca_find;
mod rewind;
mod run;
mod schema;
mod skills;
mod snapshots;
mod spinoff;
mod status;
mod unread_output;
mod usage;
mod workspace;

// The suite `exhaustive` runs the same tests with a crash after every event, and with 64 workers.
const CRASH_POINTS: support::CrashPoints = support::CrashPoints::Sample;
const MANY_WORKERS: usize = 20;
