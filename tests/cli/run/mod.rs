//! Running a pipeline on the local runtime.

mod agent_lists;
mod candidates;
mod chooser;
mod command_line;
mod commands;
mod control;
mod crashes;
mod evidence;
mod exit_status;
mod fan_out;
mod fix_rounds;
mod gates;
mod journal;
mod order;
mod readiness;
mod resume;
mod signals;
mod worktrees;
