//! Fills in the defaults of one step. `links` and `artifacts` resolve its references and files.

use std::collections::{BTreeMap, HashSet};

use super::step_list::ListedStep;
use super::{filled, work};
use crate::config::diagnostic::quoted;
use crate::config::format::{ConfigFile, Tuning};
use crate::config::spelling;
use crate::model::plan::{AgentChoice, Limits, Selection, Step};

/// The id of the step that always interviews the user.
pub(crate) const GRILL: &str = "grill";

const DEFAULT_FIX_ROUNDS: u32 = 2;
const HOUR_MS: u64 = 3_600_000;

/// What all steps share.
pub(crate) struct Context<'a> {
    pub file: &'a ConfigFile,
    pub default_agents: Option<Vec<AgentChoice>>,
    pub manual: bool,
}

pub(crate) fn resolve(entry: &ListedStep, context: &Context) -> Step {
    let (file, config) = (entry.file, context.file);
    let defaults = &config.defaults.tuning;
    let work = work::work(entry, context);
    let fan = work::fan(entry, &work, context);
    let is_agent = !work.is_command();
    let interview =
        is_agent && (entry.id == GRILL || context.manual && file.interactive == Some(true));
    if interview && fan.is_some() {
        let what = "is an interview, so it cannot have several workers";
        entry.fault("interactive", what, "hold the interview in a step of its own");
    }
    let goes_back = filled(&file.on_fail_goto).is_some();
    if goes_back && file.verdict == Some(false) {
        let what = "has `onFailGoto`, so it needs a verdict all the same";
        entry.warn("verdict", what, "remove `verdict`");
    }
    let mut limits = limits(&file.tuning, defaults);
    if interview {
        limits.silence_ms = limits.silence_ms.max(HOUR_MS);
        limits.cap_ms = limits.cap_ms.max(4 * HOUR_MS);
    }
    if !is_agent {
        limits.min_bytes = 0;
    }
    let skills = known(entry, "skills", &file.skills, &config.skills);
    let mcp = known(entry, "mcp", &file.mcp, &config.mcp_servers);
    let headless = file.tuning.headless.or(defaults.headless);
    Step {
        id: entry.id.into(),
        title: filled(&file.title).unwrap_or(entry.id).to_owned(),
        selection: if entry.enabled { Selection::Selected } else { Selection::Disabled },
        max_retries: file.max_retries.or(config.max_retries).unwrap_or(DEFAULT_FIX_ROUNDS),
        judging: !is_agent || goes_back || file.verdict == Some(true),
        read_only: file.read_only == Some(true),
        gate: file.gate == Some(true),
        headless: if is_agent && !interview { headless } else { None },
        permissions: if is_agent { file.tuning.permissions.or(defaults.permissions) } else { None },
        skills: if is_agent { skills } else { Vec::new() },
        mcp: if is_agent { mcp } else { Vec::new() },
        interview,
        limits,
        work,
        fan,
        ..Step::default()
    }
}

fn limits(own: &Tuning, defaults: &Tuning) -> Limits {
    // A time of 0 is unset, as in the Node kit.
    let time = |field: fn(&Tuning) -> Option<u64>| {
        [own, defaults].into_iter().filter_map(field).find(|ms| *ms > 0)
    };
    let count = |field: fn(&Tuning) -> Option<u32>| field(own).or(field(defaults));
    let usual = Limits::default();
    let silence_ms = time(|t| t.timeout_ms).unwrap_or(usual.silence_ms);
    let min_bytes = own.readiness_min_bytes.or(defaults.readiness_min_bytes);
    Limits {
        silence_ms,
        cap_ms: time(|t| t.hard_timeout_ms).unwrap_or(4 * silence_ms),
        gate_ms: time(|t| t.gate_timeout_ms).unwrap_or(usual.gate_ms),
        nudge_ms: time(|t| t.nudge_timeout_ms).unwrap_or(usual.nudge_ms),
        start_retries: count(|t| t.start_retries).unwrap_or(usual.start_retries),
        nudge_retries: count(|t| t.nudge_retries).unwrap_or(usual.nudge_retries),
        repair_attempts: count(|t| t.readiness_retries).unwrap_or(usual.repair_attempts),
        min_bytes: min_bytes.unwrap_or(usual.min_bytes),
    }
}

/// Returns the names in a step's field that a top-level section defines, without repeats.
fn known<T>(
    entry: &ListedStep,
    field: &str,
    names: &[String],
    defined: &BTreeMap<String, T>,
) -> Vec<String> {
    let (noun, section) =
        if field == "mcp" { ("MCP server", "mcpServers") } else { ("skill", field) };
    let mut seen = HashSet::new();
    let mut found = Vec::new();
    for (item, name) in names.iter().enumerate().filter(|(_, name)| seen.insert(*name)) {
        if defined.contains_key(name) {
            found.push(name.clone());
        } else if entry.problems.has_room(entry.severity()) {
            let message = format!("{} names an unknown {noun} {}", entry.name(), quoted(name));
            let otherwise = format!("define it in the top-level `{section}`");
            let fix = spelling::choose(name, defined.keys().map(String::as_str), &otherwise);
            let path = entry.path.join(field).join(item);
            entry.problems.report(entry.severity(), path, message, &fix);
        }
    }
    found
}
