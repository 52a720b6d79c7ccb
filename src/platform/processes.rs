//! Lists processes, and ends a process together with everything that it started.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use sysinfo::{
    Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, Signal, System, UpdateKind,
};

use crate::util::error::OkOrLog;

/// How long a process gets to save its work before it is killed.
const GRACE_PERIOD: Duration = Duration::from_secs(2);
/// The system gives no event for the end of a process that is not our child.
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Identifies a process. The start time tells it from a later process with the same id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Process {
    pub pid: u32,
    /// In seconds since 1970.
    pub started: u64,
}

impl Process {
    /// Returns the process that has this id. It does not list the other processes.
    pub(crate) fn find(pid: u32) -> Option<Self> {
        let pid = Pid::from_u32(pid);
        let system = scan(ProcessesToUpdate::Some(&[pid]), ProcessRefreshKind::nothing())?;
        system.process(pid).map(Self::of)
    }

    fn of(process: &sysinfo::Process) -> Self {
        Self { pid: process.pid().as_u32(), started: process.start_time() }
    }

    /// Ends this process and all its descendants, and waits until they are gone.
    /// The calling process is never ended.
    pub(crate) fn end_tree(self) {
        let began = Instant::now();
        // Kept between scans, because a process whose parent has ended gets another parent.
        let mut tree = HashMap::from([(Pid::from_u32(self.pid), self.started)]);
        let mut signalled = HashSet::new();
        while let Some(system) = scan(ProcessesToUpdate::All, ProcessRefreshKind::nothing()) {
            update_tree(&mut tree, &system);
            let alive: Vec<_> = (tree.keys().filter_map(|pid| system.process(*pid)))
                .filter(|process| is_alive(process) && process.pid().as_u32() != std::process::id())
                .collect();
            // A process that outlives a kill belongs to another user, or hangs in the kernel.
            if alive.is_empty() || began.elapsed() > GRACE_PERIOD * 3 {
                return;
            }
            for process in alive {
                // Windows has no signal that asks a process to end.
                if began.elapsed() > GRACE_PERIOD
                    || signalled.insert(process.pid()) && process.kill_with(Signal::Term).is_none()
                {
                    process.kill();
                }
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }
}

/// Ends every process that this process started, and waits until they are gone.
pub(crate) fn end_descendants() {
    if let Some(this) = Process::find(std::process::id()) {
        this.end_tree();
    }
}

/// Removes the processes that have ended from `tree`, and adds the descendants of the others.
fn update_tree(tree: &mut HashMap<Pid, u64>, system: &System) {
    tree.retain(|pid, started| system.process(*pid).is_some_and(|p| p.start_time() == *started));
    loop {
        let size_before = tree.len();
        for (pid, process) in system.processes() {
            let is_older_member = |pid: Option<Pid>| {
                pid.and_then(|pid| tree.get(&pid)).is_some_and(|&t| t <= process.start_time())
            };
            if is_older_member(process.parent())
                || cfg!(unix) && is_older_member(process.session_id())
            {
                tree.insert(*pid, process.start_time());
            }
        }
        if tree.len() == size_before {
            return;
        }
    }
}

/// What the system tells about a process. It has no `Debug`, because it may hold secrets.
pub(crate) struct ProcessInfo {
    pub id: Process,
    pub parent: Option<Process>,
    pub name: OsString,
    /// The program and its arguments.
    pub command: Vec<OsString>,
    /// Entries of the form `NAME=value`. Only [`own_ancestry`] reads them.
    pub environment: Vec<OsString>,
}

impl ProcessInfo {
    fn of(process: &sysinfo::Process, system: &System) -> Self {
        Self {
            id: Process::of(process),
            parent: process.parent().and_then(|pid| system.process(pid)).map(Process::of),
            name: process.name().to_owned(),
            command: process.cmd().to_vec(),
            environment: process.environ().to_vec(),
        }
    }
}

/// Returns every process that has not ended, or `None` if the system does not list them.
pub(crate) fn live_processes() -> Option<Vec<ProcessInfo>> {
    let details = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always);
    let system = scan(ProcessesToUpdate::All, details)?;
    let live = system.processes().values().filter(|process| is_alive(process));
    Some(live.map(|process| ProcessInfo::of(process, &system)).collect())
}

/// Returns this process, its parent, the parent of that process, and so on.
pub(crate) fn own_ancestry() -> Vec<ProcessInfo> {
    let details = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always);
    let Some(mut system) = scan(ProcessesToUpdate::All, details) else { return Vec::new() };
    let this = system.process(Pid::from_u32(std::process::id()));
    let ancestors = std::iter::successors(this, |process| system.process(process.parent()?));
    // Windows reuses ids, so parents can form a cycle.
    let pids: Vec<Pid> = ancestors.take(64).map(sysinfo::Process::pid).collect();
    let environment = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&pids), false, environment);
    pids.iter().filter_map(|pid| Some(ProcessInfo::of(system.process(*pid)?, &system))).collect()
}

fn scan(which: ProcessesToUpdate, details: ProcessRefreshKind) -> Option<System> {
    let mut system = System::new().ok_or_log()?;
    system.refresh_processes_specifics(which, true, details.without_tasks());
    Some(system)
}

fn is_alive(process: &sysinfo::Process) -> bool {
    process.status() != ProcessStatus::Zombie
}
