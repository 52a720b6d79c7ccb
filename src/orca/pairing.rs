//! Keeps pairing codes from child processes, because a code gives control of another machine.

use std::process::Command;

/// The variables in which Orca's CLI looks for a pairing code.
pub(crate) const CODE_VARIABLES: [&str; 2] = ["ORCA_PAIRING_CODE", "ORCA_REMOTE_PAIRING"];

pub(crate) fn withhold_code(command: &mut Command) -> &mut Command {
    CODE_VARIABLES.iter().fold(command, Command::env_remove)
}
