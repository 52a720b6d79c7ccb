//! Builds the graph of steps from the order of the list, `parallelWith` and `after`.

use std::collections::BTreeSet;

use super::filled;
use super::step_list::{Reference, StepList};
use crate::config::diagnostic::quoted;
use crate::model::graph::{Ancestors, Graph};
use crate::util::term;

/// The order of the steps. A step is its position in the list.
pub(crate) struct Order {
    pub graph: Graph,
    pub ancestors: Ancestors,
    /// For each step with `parallelWith`, the first step of its parallel group.
    pub leaders: Vec<Option<usize>>,
}

pub(crate) fn resolve(list: &StepList) -> Order {
    let count = list.entries.len();
    let mut after: Vec<Vec<usize>> = Vec::with_capacity(count);
    let mut leaders = Vec::with_capacity(count);
    // The earlier steps that no step waits for. To wait for these is to wait for all earlier steps.
    let mut sinks = BTreeSet::new();
    let mut awaited = vec![false; count];
    for (index, entry) in list.entries.iter().enumerate() {
        let leader = leader(list, index, &leaders);
        let waits: Vec<usize> = match (leader, &entry.file.after) {
            (Some(leader), _) => after[leader].clone(),
            (None, Some(ids)) => {
                let named = ids.iter().enumerate().filter_map(|(item, id)| {
                    list.find(entry, Reference { field: "after", index: Some(item), id })
                });
                named.collect::<BTreeSet<_>>().into_iter().collect()
            }
            (None, None) => sinks.iter().copied().collect(),
        };
        for &step in &waits {
            awaited[step] = true;
            sinks.remove(&step);
        }
        if !awaited[index] {
            sinks.insert(index);
        }
        after.push(waits);
        leaders.push(leader);
    }
    let (graph, cycles) = Graph::new(after);
    for cycle in cycles {
        report_cycle(list, &cycle);
    }
    Order { ancestors: graph.ancestors(), graph, leaders }
}

/// Returns the step that the step at `index` runs beside. `leaders` covers the earlier steps.
fn leader(list: &StepList, index: usize, leaders: &[Option<usize>]) -> Option<usize> {
    let entry = &list.entries[index];
    let id = filled(&entry.file.parallel_with)?;
    let target = list.find(entry, Reference { field: "parallelWith", index: None, id })?;
    let name = quoted(id);
    let is_between = |&i: &usize| list.entries[i].enabled && leaders[i] != Some(target);
    let (what, fix) = if target >= index {
        ("which does not come before it".into(), "name the step just above it".into())
    } else if let Some(first) = leaders[target] {
        let first = quoted(list.entries[first].id);
        (format!("which is itself parallel with {first}"), format!("name {first} here too"))
    } else if let Some(between) = (target + 1..index).find(is_between) {
        let between = quoted(list.entries[between].id);
        (format!("but {between} stands between them"), format!("move it directly after {name}"))
    } else if entry.file.after.is_some() {
        ("and also an `after` of its own".into(), "keep one of the two".into())
    } else {
        return Some(target);
    };
    entry.fault("parallelWith", &format!("has `parallelWith` {name}, {what}"), &fix);
    None
}

fn report_cycle(list: &StepList, cycle: &[usize]) {
    let entries = || cycle.iter().map(|&step| &list.entries[step]);
    let ids: Vec<&str> = entries().chain(entries().take(1)).map(|entry| entry.id).collect();
    let message = format!("`after` makes a cycle: {}", ids.join(" waits for "));
    let fix = "remove one of these waits; a step without `after` waits for all above it";
    if let Some(entry) = entries().find(|entry| entry.file.after.is_some()).or(entries().next()) {
        list.problems.error(entry.path.join("after"), term::one_line(&message, 300), fix);
    }
}
