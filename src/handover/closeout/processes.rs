//! Finds the processes that would end if this tab closed.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};

use crate::agents::Agent;
use crate::handover::{Result, fail};
use crate::platform::{self, Process, ProcessInfo};

/// The processes between the tab's shell and the `closeout` command.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct ProcessAncestry {
    shell: Option<Process>,
    /// The agent that ran the command, if an agent did.
    pub agent: Option<Process>,
    /// The command's process and its ancestors, up to the shell.
    chain: Vec<Process>,
}

impl ProcessAncestry {
    pub(crate) fn of_this_process(tab_id: &str) -> Self {
        let mut chain = platform::own_ancestry();
        let tab_variable = OsString::from(format!("ORCA_TAB_ID={tab_id}"));
        let shell = chain.iter().rposition(|process| process.environment.contains(&tab_variable));
        if let Some(shell) = shell {
            chain.truncate(shell + 1);
        }
        Self {
            shell: shell.map(|index| chain[index].id),
            agent: chain.iter().skip(1).find(|process| is_agent(process)).map(|agent| agent.id),
            chain: chain.iter().map(|process| process.id).collect(),
        }
    }

    /// Returns whether the agent that ran the command has ended.
    pub(crate) fn agent_has_ended(&self) -> bool {
        let Some(agent) = self.agent else { return false };
        platform::live_processes().is_some_and(|live| live.iter().all(|other| other.id != agent))
    }

    /// Describes the shell's other jobs, and the commands that Claude Code runs. A script that ran
    /// `closeout` counts too, once `closeout` has ended. An agent does not count, because an agent
    /// never ends by itself.
    pub(crate) fn running(&self) -> Result<Vec<String>> {
        let Some(live) = platform::live_processes() else {
            return fail("the processes of this machine cannot be listed");
        };
        let in_closeout = self.chain.first().is_some_and(|first| first.pid == std::process::id());
        let ignored: Vec<&Process> = if in_closeout {
            self.chain.iter().collect()
        } else {
            self.chain.iter().skip_while(|process| Some(**process) != self.agent).collect()
        };
        let work = live.iter().filter(|info| self.is_work(info) && !ignored.contains(&&info.id));
        Ok(work.map(|info| format!("{} (pid {})", info.name.display(), info.id.pid)).collect())
    }

    fn is_work(&self, process: &ProcessInfo) -> bool {
        let is_claude_command =
            process.command.iter().any(|word| word.to_string_lossy().contains("shell-snapshots"));
        process.parent.is_some()
            && (process.parent == self.shell || is_claude_command && process.parent == self.agent)
    }
}

/// An agent may be a program of its own, or a script that an interpreter runs.
fn is_agent(process: &ProcessInfo) -> bool {
    let mut names = process.command.iter().take(2).chain([&process.name]);
    names.any(|name| !Agent::named(&name.to_string_lossy()).is_custom())
}
