//! A worker's environment: the coordinator's, laid over the launcher's own.

use std::env::{join_paths, split_paths};
use std::ffi::OsString;

use crate::agents::Env;
use crate::orca::CODE_VARIABLES;
use crate::runtime::{Screen, WorkerSpec};

/// What describes a tab, beside its `ORCA_*` identity. Orca hooks agents in through the last two.
const OF_THE_TAB: [&str; 8] = [
    "TERM",
    "COLORTERM",
    "TERM_PROGRAM",
    "TERM_PROGRAM_VERSION",
    "COLUMNS",
    "LINES",
    "CODEX_HOME",
    "OPENCODE_CONFIG_DIR",
];

const OF_OUR_OWN_TAB: [&str; 2] = ["ORCA_AGENT_LAUNCH_TOKEN", "ORCA_ENVIRONMENT"];

pub(super) fn of(job: &WorkerSpec) -> Env {
    overlay(std::env::vars_os().collect(), job)
}

fn overlay(mut env: Env, job: &WorkerSpec) -> Env {
    let is_ours = |name: &OsString| name.to_string_lossy().starts_with("ORCA_FLOW_");
    env.retain(|name, _| !is_ours(name));
    let own_path = take_path(&mut env);
    for (name, value) in &job.env {
        let text = name.to_string_lossy();
        let of_the_tab = text.starts_with("ORCA_") || OF_THE_TAB.contains(&&*text);
        // These would pass the worker off as the agent that started us, or send its mail elsewhere.
        let misleads = job.screen == Screen::Tab && OF_OUR_OWN_TAB.contains(&&*text);
        if !(misleads || of_the_tab && env.contains_key(name)) {
            env.insert(name.clone(), value.clone());
        }
    }
    env.retain(|name, _| !CODE_VARIABLES.iter().any(|secret| name == secret));
    let given_path = take_path(&mut env);
    let mut path = vec![job.bin.clone()];
    if job.screen == Screen::Tab {
        // Workers report with the tab's `orca`; the coordinator's may be the GNOME screen reader.
        let find = |path: &OsString| which::which_in("orca", Some(path), &job.cwd).ok();
        let tabs = find(&own_path).filter(|orca| Some(orca) != find(&given_path).as_ref());
        path.extend(tabs.and_then(|orca| orca.parent().map(Into::into)));
    }
    for folder in
        [given_path, own_path].iter().filter(|path| !path.is_empty()).flat_map(split_paths)
    {
        if !path.contains(&folder) {
            path.push(folder);
        }
    }
    path.retain(|folder| join_paths([folder]).is_ok());
    env.insert("PATH".into(), join_paths(path).unwrap_or_default());
    env.insert("PWD".into(), job.cwd.clone().into());
    env
}

/// Windows spells it `Path`.
fn take_path(env: &mut Env) -> OsString {
    ["PATH", "Path"]
        .iter()
        .find_map(|name| env.remove(std::ffi::OsStr::new(name)))
        .unwrap_or_default()
}
