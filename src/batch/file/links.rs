//! Checks the entries against each other: they differ, `after` names entries that exist, and
//! connected entries use the same machine.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

use super::{Draft, Entry, Problems};
use crate::batch::remote::Machine;
use crate::config::{quoted, spelling};
use crate::model::graph::Graph;

pub(crate) fn resolve(mut drafts: Vec<Draft>, text: &str, problems: &mut Problems) -> Vec<Entry> {
    let breaks: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
    for draft in &mut drafts {
        draft.line = breaks.partition_point(|at| *at < draft.span.start) + 1;
        for (name, _) in draft.name.iter_mut().chain(&mut draft.after) {
            *name = name.nfc().collect();
        }
    }
    let names = names(&drafts, problems);
    let graph = waits(&drafts, &names, problems);
    let groups = graph.components();
    let machines = machines(&drafts, &groups, problems);
    let entries = drafts.into_iter().enumerate().filter_map(|(position, draft)| {
        Some(Entry {
            line: draft.line,
            name: draft.name.map(|(name, _)| name),
            subject: draft.subject?,
            options: draft.options,
            machine: machines.get(&groups[position]).cloned(),
            after: graph.waits(position).to_vec(),
            group: groups[position],
        })
    });
    entries.collect()
}

/// Returns the position of each named entry. Reports repeated names, and repeated subjects among
/// the entries that have no name.
fn names<'a>(drafts: &'a [Draft], problems: &mut Problems) -> HashMap<&'a str, usize> {
    let (mut names, mut unnamed) = (HashMap::new(), HashMap::new());
    for (position, draft) in drafts.iter().enumerate() {
        if let Some((name, span)) = &draft.name {
            let first = *names.entry(name.as_str()).or_insert(position);
            if first != position {
                let message =
                    format!("line {} has the name {} already", drafts[first].line, quoted(name));
                problems.add(span, message, "give each entry a name of its own");
            }
        } else if let Some(subject) = &draft.subject {
            let first = *unnamed.entry(subject.digest()).or_insert(position);
            if first != position {
                let fix = "remove one; to run it twice, use JSON5 and give each a `name`";
                problems.add(&draft.span, format!("this repeats line {}", drafts[first].line), fix);
            }
        }
    }
    names
}

fn waits(drafts: &[Draft], names: &HashMap<&str, usize>, problems: &mut Problems) -> Graph {
    let name_of = |position: usize| drafts[position].name.as_ref().map(|(name, _)| name.as_str());
    let mut after = vec![Vec::new(); drafts.len()];
    for (draft, positions) in drafts.iter().zip(&mut after) {
        for (name, span) in &draft.after {
            match names.get(name.as_str()) {
                Some(position) => positions.push(*position),
                None if problems.has_room() => {
                    let known = (0..drafts.len()).filter_map(name_of);
                    let fix = spelling::choose(name, known, "give that entry a `name`");
                    problems.add(span, format!("no entry is named {}", quoted(name)), fix);
                }
                None => {}
            }
        }
        positions.sort_unstable();
        positions.dedup();
    }
    let (graph, cycles) = Graph::new(after);
    for cycle in cycles {
        let members = cycle.iter().take(12).chain(&cycle[..1]);
        let members: Vec<_> = members.copied().filter_map(name_of).map(quoted).collect();
        let message = format!("entries wait for each other: {}", members.join(" → "));
        problems.add(&drafts[cycle[0]].after[0].1, message, "take one of them out of `after`");
    }
    graph
}

/// Returns the machine of each group of connected entries. A result stays on the machine that made
/// it, so a group can have only one machine.
fn machines(
    drafts: &[Draft],
    groups: &[usize],
    problems: &mut Problems,
) -> HashMap<usize, Machine> {
    let mut machines = HashMap::new();
    for (draft, group) in drafts.iter().zip(groups) {
        let Some((machine, span)) = &draft.machine else { continue };
        let first = machines.entry(*group).or_insert_with(|| machine.clone());
        if first != machine {
            let message = format!("`after` ties this entry to one that runs on {first}");
            problems.add(span, message, "entries that build on each other need one environment");
        }
    }
    machines
}
