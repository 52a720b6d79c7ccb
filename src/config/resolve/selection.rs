//! Selects the steps of this run: by `--enable` and `--grill-me`, then `--only`, then `--from`.

use super::order::Order;
use super::step::GRILL;
use super::step_list::StepList;
use crate::config::diagnostic::Severity::{Error, Warning};
use crate::config::diagnostic::quoted;
use crate::model::plan::{Overrides, Selection, Step};
use crate::platform;

/// Turns steps on and off.
pub(crate) fn switch(list: &mut StepList, overrides: &Overrides) {
    for id in &overrides.enable {
        if let Some(index) = list.for_flag("--enable", id) {
            list.entries[index].enabled = true;
        }
    }
    match (overrides.grill, list.position(GRILL)) {
        (Some(on), Some(index)) => list.entries[index].enabled = on,
        (Some(on), None) => {
            let flag = if on { "--grill-me" } else { "--no-grill-me" };
            let message = format!("{flag} needs a step with the id `{GRILL}`, and there is none");
            list.problems.flag(Error, message, "leave the flag out, or add such a step");
        }
        (None, _) => {}
    }
}

/// Leaves out the enabled steps that `--only` and `--from` do not select.
pub(crate) fn narrow(steps: &mut [Step], list: &StepList, order: &Order, overrides: &Overrides) {
    if !overrides.only.is_empty() {
        let typed = overrides.only.iter().filter(|id| !id.trim().is_empty());
        let kept: Vec<_> = typed.filter_map(|id| list.for_flag("--only", id)).collect();
        for &index in kept.iter().filter(|&&index| steps[index].selection == Selection::Disabled) {
            let message = format!("--only names {}, which is disabled", list.entries[index].name());
            list.problems.flag(Warning, message, &enable(&steps[index]));
        }
        leave_out(steps, Selection::Excluded, |index| !kept.contains(&index));
    }
    if let Some(from) = overrides.from.as_ref().and_then(|id| list.for_flag("--from", id)) {
        let name = list.entries[from].name();
        match steps[from].selection {
            Selection::Disabled => {
                let message = format!("--from names {name}, which is disabled");
                list.problems.flag(Error, message, &enable(&steps[from]));
            }
            Selection::Excluded => {
                let message = format!("--from names {name}, which --only leaves out");
                list.problems.flag(Error, message, "add it to --only");
            }
            Selection::Selected | Selection::Earlier => {
                let precedes = |a, b| order.ancestors.precedes(a, b);
                let is_earlier = |i| precedes(i, from) || i < from && !precedes(from, i);
                leave_out(steps, Selection::Earlier, is_earlier);
            }
        }
    }
    // A step on standby runs at once only if the command line asks for it by name.
    let named = || overrides.only.iter().chain(&overrides.from);
    leave_out(steps, Selection::Earlier, |index| {
        let entry = &list.entries[index];
        entry.file.standby == Some(true) && !named().any(|id| id.trim() == entry.id)
    });
    if !steps.is_empty() && steps.iter().all(|step| step.selection != Selection::Selected) {
        let fix = "enable a step, or select other ones";
        list.problems.flag(Error, "no steps are left to run", fix);
    }
    for (step, leader) in steps.iter().zip(&order.leaders) {
        if let Some(leader) = leader.map(|leader| &steps[leader])
            && step.selection == Selection::Selected
            && matches!(leader.selection, Selection::Earlier | Selection::Excluded)
        {
            let (member, leader) = (quoted(step.id.as_str()), quoted(leader.id.as_str()));
            let message = format!("step {member} runs without its parallel partner {leader}");
            list.problems.flag(Warning, message, &format!("to run both, select {leader} too"));
        }
    }
}

fn leave_out(steps: &mut [Step], reason: Selection, applies: impl Fn(usize) -> bool) {
    for (index, step) in steps.iter_mut().enumerate() {
        if step.selection == Selection::Selected && applies(index) {
            step.selection = reason;
        }
    }
}

fn enable(step: &Step) -> String {
    format!("add {}", platform::command_line(["--enable", step.id.as_str()]))
}
