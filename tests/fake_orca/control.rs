//! Requests with which a test reads or changes the fake's state directly, without the CLI.

use std::time::Duration;

use serde_json::{Value, json};

use crate::protocol::{Request, Snapshot};
use crate::state::{Orca, State};

pub fn perform(orca: &Orca, request: Request) -> Value {
    if let Request::Watch(seen) = request {
        orca.until(Duration::from_secs(1), |state| (Some(state.version) != seen).then_some(()));
        return json!(snapshot(&orca.lock()));
    }
    let done = orca.change(|state| {
        match request {
            Request::Type { terminal, keys } => state.terminal(&terminal)?.write(&keys)?,
            Request::CloseTab(terminal) => state.terminal_mut(&terminal)?.close(false)?,
            Request::SetDown(down) => {
                state.down = down;
                state.boot += u32::from(down);
                state.terminals.iter_mut().for_each(|tab| tab.forgotten = tab.pty.is_none());
            }
            Request::Inject { command, fault, times } => state.faults.push((command, fault, times)),
            Request::Pair { name, socket } => drop(state.paired.insert(name, socket)),
            Request::Cli(_) | Request::Watch(_) => unreachable!(),
        }
        Ok(())
    });
    json!(done.map_err(|failure: crate::state::Failure| failure.message))
}

fn snapshot(state: &State) -> Snapshot {
    Snapshot {
        version: state.version,
        calls: state.calls.clone(),
        tabs: state.terminals.iter().map(|terminal| terminal.tab()).collect(),
        tasks: state.tasks.iter().map(|task| task.listed(state)).collect(),
        waits: state.waits,
        most_waits: state.most_waits,
    }
}
