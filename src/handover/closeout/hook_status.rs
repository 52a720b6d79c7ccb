//! Reads what an agent's hooks have told Orca about the work that is running in a tab.

use std::path::PathBuf;

use serde_json::Value;

use super::variable;
use crate::handover::{Result, fail};

/// Orca's data folder under the home folder, on Linux, macOS and Windows.
const DATA_FOLDERS: [&str; 3] =
    [".config/orca", "Library/Application Support/orca", "AppData/Roaming/orca"];
/// The flags that only newer versions of Orca save, and the work that each stands for.
const WORK_FLAGS: [(&str, &str); 2] = [
    ("claudeRunningNonAgentTask", "a background task"),
    ("claudeTaskWakeupPending", "a scheduled wake-up"),
];

pub(crate) fn running(tab_id: &str) -> Result<Vec<String>> {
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
        let set =
            WORK_FLAGS.iter().filter(|(flag, _)| entry[flag] == true || payload[flag] == true);
        work.extend(set.map(|(_, description)| description.to_string()));
    }
    Ok(work)
}
