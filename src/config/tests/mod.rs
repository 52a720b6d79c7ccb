//! The config compiler from text to plan, and the helpers that its tests share.

mod faults;
mod plans;
mod text;

use super::{Checked, Severity, check};
use crate::model::plan::{Overrides, Plan};

/// A config of these steps, whose agent is claude unless they say otherwise.
fn pipeline(steps: &str) -> String {
    format!("{{ defaults: {{ agent: 'claude' }}, pipeline: [{steps}] }}")
}

fn checked(text: &str) -> Checked {
    check(text, "test", None, &Overrides::default())
}

#[track_caller]
fn plan_with(text: &str, overrides: &Overrides) -> Plan {
    let checked = check(text, "test", None, overrides);
    assert!(!checked.has_errors(), "{:#?}", checked.diagnostics);
    checked.draft
}

#[track_caller]
fn plan(text: &str) -> Plan {
    plan_with(text, &Overrides::default())
}

fn messages(checked: &Checked, severity: Severity) -> Vec<String> {
    let found = checked.diagnostics.iter().filter(|found| found.severity == severity);
    found.map(|found| format!("{}; {}", found.message, found.fix)).collect()
}
