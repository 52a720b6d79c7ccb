//! The processes that would die with this tab.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};
use sysinfo::{
    Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind,
};

use crate::handover::{Result, agent, stop};

/// A process. Its start time tells it from a later one with the same number.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Seen {
    pid: u32,
    pub started: u64,
}

impl Seen {
    fn of(process: &Process) -> Self {
        Self { pid: process.pid().as_u32(), started: process.start_time() }
    }
}

/// Where in the tab this command was started.
#[derive(Default, Serialize, Deserialize)]
pub struct ProcessAncestry {
    /// The tab's own shell.
    shell: Option<Seen>,
    /// The agent that ran this command, if one did.
    pub agent: Option<Seen>,
    /// This process and those above it.
    chain: Vec<Seen>,
}

impl ProcessAncestry {
    pub fn of_this_process(tab_id: &str) -> Self {
        let Some(mut system) = table() else { return Self::default() };
        let pids: Vec<Pid> =
            ancestry(&system, Pid::from_u32(std::process::id())).map(Process::pid).collect();
        let environment = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&pids), false, environment);
        let chain: Vec<&Process> = pids.iter().filter_map(|pid| system.process(*pid)).collect();
        let mark = OsString::from(format!("ORCA_TAB_ID={tab_id}"));
        let shell = chain.iter().rposition(|process| process.environ().contains(&mark));
        let within = &chain[..shell.map_or(chain.len(), |at| at + 1)];
        Self {
            shell: shell.map(|at| Seen::of(chain[at])),
            agent: within
                .iter()
                .skip(1)
                .find(|process| is_agent(process))
                .map(|agent| Seen::of(agent)),
            chain: within.iter().map(|process| Seen::of(process)).collect(),
        }
    }

    /// Whether the agent that ran this command has ended.
    pub fn lost_its_agent(&self) -> bool {
        let gone =
            |agent| table().is_some_and(|system| !live(&system).any(|p| Seen::of(p) == agent));
        self.agent.is_some_and(gone)
    }

    /// The shell's other jobs, and the commands that Claude Code runs. A script that ran closeout
    /// counts too, once closeout itself has ended; an agent does not, as it never ends by itself.
    pub fn running(&self) -> Result<Vec<String>> {
        let Some(system) = table() else { stop!("the processes of this machine cannot be listed") };
        let is = |process: &Process, seen: Option<Seen>| Some(Seen::of(process)) == seen;
        let under = |process: &Process, parent| {
            process
                .parent()
                .and_then(|pid| system.process(pid))
                .is_some_and(|found| is(found, parent))
        };
        let in_closeout = self.chain.first().is_some_and(|first| first.pid == std::process::id());
        let above_agent = self.chain.iter().skip_while(|seen| Some(**seen) != self.agent);
        let exempt: Vec<&Seen> =
            if in_closeout { self.chain.iter().collect() } else { above_agent.collect() };
        let work = live(&system).filter(|process| {
            let of_claude =
                process.cmd().iter().any(|word| word.to_string_lossy().contains("shell-snapshots"));
            (under(process, self.shell) || of_claude && under(process, self.agent))
                && !exempt.contains(&&Seen::of(process))
        });
        Ok(work
            .map(|process| format!("{} (pid {})", process.name().display(), process.pid()))
            .collect())
    }
}

fn table() -> Option<System> {
    let mut system = System::new().ok()?;
    let arguments = ProcessRefreshKind::nothing().without_tasks().with_cmd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, arguments);
    Some(system)
}

fn live(system: &System) -> impl Iterator<Item = &Process> {
    system.processes().values().filter(|process| process.status() != ProcessStatus::Zombie)
}

fn ancestry(system: &System, from: Pid) -> impl Iterator<Item = &Process> {
    // Windows reuses numbers, so parents can form a ring.
    std::iter::successors(system.process(from), |process| system.process(process.parent()?))
        .take(64)
}

/// An agent may be a program of its own, or a script that an interpreter runs.
fn is_agent(process: &Process) -> bool {
    let words = process.cmd().iter().take(2).map(OsString::as_os_str).chain([process.name()]);
    words.into_iter().any(|word| !agent::named(&word.to_string_lossy()).is_custom())
}
