//! Running a pipeline on Orca: the fake one, with a scripted `claude` in its tabs.

mod endings;
mod fan_out;
mod faults;
mod mail;
mod pipeline;
mod reports;
mod screens;
mod views;
mod worktree;

use crate::support::{INTERACTIVE, OrcaProject};
