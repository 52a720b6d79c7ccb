//! A worker's environment: the launcher's own variables, overridden by the coordinator's.

use std::env::{join_paths, split_paths};
use std::ffi::{OsStr, OsString};

use crate::agents::Env;
use crate::git;
use crate::orca::CODE_VARIABLES;
use crate::runtime::{Screen, WorkerSpec};

/// These and `ORCA_*` describe a tab. Orca installs its hooks in agents through the last two.
const TAB_VARIABLES: [&str; 8] = [
    "TERM",
    "COLORTERM",
    "TERM_PROGRAM",
    "TERM_PROGRAM_VERSION",
    "COLUMNS",
    "LINES",
    "CODEX_HOME",
    "OPENCODE_CONFIG_DIR",
];

/// With these, Orca would mistake the worker for the agent that started the run, or would send the
/// worker's mail to another place.
const COORDINATOR_TAB_VARIABLES: [&str; 2] = ["ORCA_AGENT_LAUNCH_TOKEN", "ORCA_ENVIRONMENT"];

pub(super) fn of(spec: &WorkerSpec) -> Env {
    let mut env: Env = std::env::vars_os().collect();
    let is_ours = |name: &OsString| name.to_string_lossy().starts_with("ORCA_FLOW_");
    env.retain(|name, _| !is_ours(name));
    let own_path = take_path(&mut env);
    for (name, value) in &spec.env {
        let text = name.to_string_lossy();
        let describes_tab = text.starts_with("ORCA_") || TAB_VARIABLES.contains(&&*text);
        let misleads = spec.screen == Screen::Tab && COORDINATOR_TAB_VARIABLES.contains(&&*text);
        if !(misleads || describes_tab && env.contains_key(name)) {
            env.insert(name.clone(), value.clone());
        }
    }
    env.retain(|name, _| !CODE_VARIABLES.iter().any(|secret| name == secret));
    env.retain(|name, _| !git::INHERITED_VARIABLES.iter().any(|inherited| name == inherited));
    let given_path = take_path(&mut env);
    let mut path = vec![spec.bin.clone()];
    if spec.screen == Screen::Tab {
        // Workers must report with the tab's `orca`. The coordinator's may be the GNOME screen reader.
        let find = |path: &OsString| which::which_in("orca", Some(path), &spec.cwd).ok();
        if let Some(orca) = find(&own_path)
            && find(&given_path).as_ref() != Some(&orca)
        {
            path.extend(orca.parent().map(Into::into));
        }
    }
    let lists = [given_path, own_path];
    for folder in lists.iter().filter(|list| !list.is_empty()).flat_map(split_paths) {
        if !path.contains(&folder) {
            path.push(folder);
        }
    }
    path.retain(|folder| join_paths([folder]).is_ok());
    env.insert("PATH".into(), join_paths(path).unwrap_or_default());
    env.insert("PWD".into(), spec.cwd.clone().into());
    env
}

/// Removes and returns `PATH`, which Windows spells `Path`.
fn take_path(env: &mut Env) -> OsString {
    env.remove(OsStr::new("PATH")).or_else(|| env.remove(OsStr::new("Path"))).unwrap_or_default()
}
