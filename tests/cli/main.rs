//! The binary as users call it: one module for each feature. Scripted agents are shell scripts.

#![cfg(unix)]

#[path = "../support/mod.rs"]
mod support;

mod batch;
mod checks;
mod closeout;
mod config;
#[path = "../crash_matrix/pipelines.rs"]
mod crash_sample;
mod designer;
mod doctor;
mod history;
mod init;
mod json_events;
mod limits;
mod manual;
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

/// The suite `crash_matrix` runs the tests of `crash_sample` with a crash after every event.
const CRASH_POINTS: support::CrashPoints = support::CrashPoints::Sample;
