//! Finds all the work that is still running for this tab, and that would end if the tab closed.

use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::conversation::Conversation;
use super::variable;
use crate::agents::Agent;
use crate::handover::{Result, fail};
use crate::platform::{self, Process, ProcessInfo};
use crate::workspace::Workspace;

#[derive(Serialize, Deserialize)]
pub(crate) struct WorkSources {
    pub tab_id: String,
    #[serde(rename = "lineage")]
    pub ancestry: ProcessAncestry,
    pub conversation: Option<Conversation>,
}

impl WorkSources {
    /// Describes each piece of running work. Fails if a source cannot be read, because any work
    /// could then be running.
    pub(crate) fn running(&mut self, workspace: &Workspace) -> Result<Vec<String>> {
        let mut work = Vec::new();
        if let Some(conversation) = &mut self.conversation {
            let since = self.ancestry.agent.map_or(0, |agent| agent.started as i64);
            work.extend(conversation.running(since, chrono::Utc::now().timestamp())?);
        }
        let is_alive = |run: &_| workspace.is_active(run);
        let runs = workspace.current_run().into_iter().chain(workspace.find_run(None));
        work.extend(runs.filter(is_alive).map(|run| format!("run {}", run.id)));
        work.extend(self.ancestry.running()?);
        // Orca keeps the status of an agent that has ended, so it counts only under an agent.
        if self.ancestry.agent.is_some() {
            work.extend(reported_by_hooks(&self.tab_id)?);
        }
        work.sort();
        work.dedup();
        Ok(work)
    }
}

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
    fn running(&self) -> Result<Vec<String>> {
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

/// Orca's data folder under the home folder, on Linux, macOS and Windows.
const DATA_FOLDERS: [&str; 3] =
    [".config/orca", "Library/Application Support/orca", "AppData/Roaming/orca"];
/// The flags that only newer versions of Orca save, and the work that each stands for.
const WORK_FLAGS: [(&str, &str); 2] = [
    ("claudeRunningNonAgentTask", "a background task"),
    ("claudeTaskWakeupPending", "a scheduled wake-up"),
];

/// Describes the work that an agent's hooks have reported to Orca for this tab.
fn reported_by_hooks(tab_id: &str) -> Result<Vec<String>> {
    let usual = DATA_FOLDERS.iter().filter_map(|folder| Some(std::env::home_dir()?.join(folder)));
    let folders = variable("ORCA_USER_DATA_PATH").map(PathBuf::from).into_iter().chain(usual);
    let mut files = folders.map(|folder| folder.join("agent-hooks/last-status.json"));
    let Some(file) = files.find(|file| file.exists()) else { return Ok(Vec::new()) };
    let Ok(status) = serde_json::from_slice::<Value>(&fs_err::read(&file)?) else {
        let file = file.display();
        return fail(format!("{file} is not JSON, so Orca's view of running work is unknown"));
    };
    let entries = status["entries"].as_object().into_iter().flat_map(|entries| entries.values());
    let mut work = Vec::new();
    for entry in entries.filter(|entry| entry["tabId"] == tab_id) {
        let payload = &entry["payload"];
        let subagents = payload["subagents"].as_array().into_iter().flatten();
        let busy = subagents.filter(|agent| agent["state"] != "idle" && agent["state"] != "done");
        work.extend(busy.map(|agent| format!("subagent {}", agent["id"].as_str().unwrap_or("?"))));
        // The turn has ended, but a background task or a schedule keeps the agent working.
        if payload["state"] == "working" && payload["turnCompletedAt"].is_number() {
            work.push("background work".into());
        }
        for (flag, description) in WORK_FLAGS {
            if entry[flag] == true || payload[flag] == true {
                work.push(description.into());
            }
        }
    }
    Ok(work)
}
