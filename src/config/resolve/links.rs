//! Resolves the references between steps: `after`, `reads`, `forEach` and `onFailGoto`.

use std::collections::HashSet;

use super::filled;
use super::order::Order;
use super::step_list::{Reference, StepList};
use crate::config::diagnostic::{Severity, quoted};
use crate::model::plan::{Permissions, Selection, Step, StepId};

pub(crate) fn resolve(steps: &mut [Step], list: &StepList, order: &Order) {
    let ids: Vec<StepId> = steps.iter().map(|step| step.id.clone()).collect();
    let id = |index: usize| ids[index].clone();
    let writers: Vec<usize> = (0..steps.len()).filter(|&index| may_write(&steps[index])).collect();

    for (index, (step, entry)) in steps.iter_mut().zip(&list.entries).enumerate() {
        let earlier =
            |field, item, id| ancestor(list, order, index, Reference { field, index: item, id });
        let file = entry.file;
        let reads = file.reads.iter().enumerate();
        let mut inputs = Vec::from_iter(reads.filter_map(|(i, id)| earlier("reads", Some(i), id)));
        let checklist = filled(&file.for_each).and_then(|id| earlier("forEach", None, id));
        let target = filled(&file.on_fail_goto).and_then(|id| earlier("onFailGoto", None, id));
        inputs.extend(checklist);
        let mut seen = HashSet::new();
        inputs.retain(|input| seen.insert(*input));

        let is_off = |other: usize| entry.enabled && !list.entries[other].enabled;
        if checklist.is_some_and(is_off) {
            let what = "takes its checklist from a disabled step";
            entry.fault("forEach", what, "enable that step, or disable this one");
        }
        if target.is_some_and(is_off) {
            let what = "goes back to a disabled step, so a failure ends the run";
            entry.warn("onFailGoto", what, "enable that step, or name another");
        }
        if inputs.iter().any(|&input| list.entries[input].file.standby == Some(true)) {
            let what = "reads a step on standby, which may never run";
            entry.fault("reads", what, "leave that step out of `reads`");
        }
        if step.interview && order.leaders[index].is_some() {
            let what = "is interactive, so it cannot run in parallel with another step";
            entry.fault("parallelWith", what, "remove `parallelWith` or `interactive`");
        }
        if filled(&file.for_each).is_some() && checklist.is_none() {
            step.fan = None;
        }

        step.after = order.graph.waits(index).iter().copied().map(id).collect();
        step.parallel_with = order.leaders[index].map(id);
        step.reads = inputs.into_iter().map(id).collect();
        step.on_fail_goto = target.map(id);
        let precedes = |a, b| order.ancestors.precedes(a, b);
        let overlaps = |&other: &usize| !precedes(other, index) && !precedes(index, other);
        step.snapshot = step.read_only && writers.iter().any(overlaps);
    }
}

fn may_write(step: &Step) -> bool {
    step.selection != Selection::Disabled
        && !step.read_only
        && step.permissions != Some(Permissions::ReadOnly)
}

/// Returns the step that a field names, if that step always ends before the step at `index` starts.
fn ancestor(list: &StepList, order: &Order, index: usize, reference: Reference) -> Option<usize> {
    let entry = &list.entries[index];
    let other = list.find(entry, reference)?;
    if order.ancestors.precedes(other, index) {
        return Some(other);
    }
    let name = quoted(reference.id);
    let (why, fix) = if other == index {
        ("is the step itself", "name an earlier step".into())
    } else if order.ancestors.precedes(index, other) {
        ("runs later", format!("move {name} before it, or name an earlier step"))
    } else if entry.file.after.is_some() {
        ("may run at the same time", format!("add {name} to its `after`"))
    } else {
        ("runs in parallel with it", "remove `parallelWith`, or name an earlier step".into())
    };
    // A disabled step writes nothing, so reading it is harmless at any position.
    let harmless = reference.field == "reads" && !list.entries[other].enabled;
    let severity = if harmless { Severity::Warning } else { entry.severity() };
    reference.report(entry, severity, &format!("{name}, which {why}"), &fix);
    None
}
