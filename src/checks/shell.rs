//! Runs a shell command that the user or an agent wrote, such as a test.

use std::io;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use crate::platform::{self, Process};

/// Returns the command that runs `line` in `folder`. It is not told where the run's records are.
pub(crate) fn command(line: &str, folder: &Path) -> Command {
    let words = platform::shell(line);
    let mut command = Command::new(&words[0]);
    platform::shell_arguments(&mut command, &words[1..]);
    command.current_dir(folder).env_remove("ORCA_FLOW_RUN_DIR").env_remove("ORCA_FLOW_OUT");
    crate::git::remove_inherited_variables(&mut command);
    command
}

/// Runs `command` with no input. After `limit`, ends it with its descendants and returns `None`.
/// The command stays in the process group of orca-flow, so Ctrl-C at the terminal ends it too.
pub(crate) fn run(command: &mut Command, limit: Duration) -> io::Result<Option<Output>> {
    let child = command.stdin(Stdio::null()).spawn()?;
    let process = Process::find(child.id());
    let (sender, receiver) = mpsc::channel();
    // The thread also reads the pipes, because a child whose pipe is full would never end.
    std::thread::spawn(move || sender.send(child.wait_with_output()));
    let output = receiver.recv_timeout(limit).ok().transpose()?;
    if let (None, Some(process)) = (&output, process) {
        process.end_tree();
    }
    Ok(output)
}
