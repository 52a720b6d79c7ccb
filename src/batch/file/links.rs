//! What holds between entries: each can be told apart, waits for others that exist, and shares a
//! machine with them.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

use super::{Draft, Entry, Problems};
use crate::batch::remote::Machine;
use crate::config::{Graph, quoted, spelling};

pub fn resolve(mut drafts: Vec<Draft>, text: &str, problems: &mut Problems) -> Vec<Entry> {
    for draft in &mut drafts {
        for (name, _) in draft.name.iter_mut().chain(&mut draft.after) {
            *name = name.nfc().collect();
        }
    }
    let breaks: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
    let lines: Vec<usize> = drafts
        .iter()
        .map(|draft| breaks.partition_point(|at| *at < draft.span.start) + 1)
        .collect();
    let names = names(&drafts, &lines, problems);
    let after = waits(&drafts, &names, problems);
    let campaigns = campaigns(&after);
    let machines = machines(&drafts, &campaigns, problems);
    let linked = drafts.into_iter().zip(lines).zip(after).zip(campaigns);
    let entries = linked.filter_map(|(((draft, line), after), campaign)| {
        let (name, machine) = (draft.name.map(|(name, _)| name), machines.get(&campaign).cloned());
        let (subject, options) = (draft.subject?, draft.options);
        Some(Entry { line, name, subject, options, machine, after, campaign })
    });
    entries.collect()
}

/// The place of each named entry. One without a name is known by what it does.
fn names<'a>(
    drafts: &'a [Draft],
    lines: &[usize],
    problems: &mut Problems,
) -> HashMap<&'a str, usize> {
    let (mut names, mut unnamed) = (HashMap::new(), HashMap::new());
    for (place, draft) in drafts.iter().enumerate() {
        if let Some((name, span)) = &draft.name {
            let first = *names.entry(name.as_str()).or_insert(place);
            if first != place {
                let message =
                    format!("line {} has the name {} already", lines[first], quoted(name));
                problems.add(span, message, "give each entry a name of its own");
            }
        } else if let Some(subject) = &draft.subject {
            let first = *unnamed.entry(subject.digest()).or_insert(place);
            if first != place {
                let fix = "remove one; to run it twice, use JSON5 and give each a `name`";
                problems.add(&draft.span, format!("this repeats line {}", lines[first]), fix);
            }
        }
    }
    names
}

fn waits(
    drafts: &[Draft],
    names: &HashMap<&str, usize>,
    problems: &mut Problems,
) -> Vec<Vec<usize>> {
    let name_of = |place: usize| drafts[place].name.as_ref().map(|(name, _)| name.as_str());
    let mut after = vec![Vec::new(); drafts.len()];
    for (draft, places) in drafts.iter().zip(&mut after) {
        for (name, span) in &draft.after {
            match names.get(name.as_str()) {
                Some(place) => places.push(*place),
                None if problems.has_room() => {
                    let known = (0..drafts.len()).filter_map(name_of);
                    let fix = spelling::choose(name, known, "give that entry a `name`");
                    problems.add(span, format!("no entry is named {}", quoted(name)), fix);
                }
                None => {}
            }
        }
        places.sort_unstable();
        places.dedup();
    }
    let (graph, cycles) = Graph::new(after, vec![None; drafts.len()]);
    for cycle in cycles {
        let round = cycle.iter().take(12).chain(&cycle[..1]);
        let round: Vec<_> = round.filter_map(|place| name_of(*place)).map(quoted).collect();
        let message = format!("entries wait for each other: {}", round.join(" → "));
        problems.add(&drafts[cycle[0]].after[0].1, message, "take one of them out of `after`");
    }
    graph.after
}

/// For each entry, the first place among those that it is connected to.
fn campaigns(after: &[Vec<usize>]) -> Vec<usize> {
    let mut campaigns: Vec<usize> = (0..after.len()).collect();
    for (place, earlier) in after.iter().enumerate() {
        for &other in earlier {
            let (a, b) = (campaigns[place], campaigns[other]);
            if a != b {
                campaigns.iter_mut().filter(|it| **it == a.max(b)).for_each(|it| *it = a.min(b));
            }
        }
    }
    campaigns
}

/// A result stays on the machine that made it, so a campaign has one machine.
fn machines(
    drafts: &[Draft],
    campaigns: &[usize],
    problems: &mut Problems,
) -> HashMap<usize, Machine> {
    let mut machines = HashMap::new();
    for (draft, campaign) in drafts.iter().zip(campaigns) {
        let Some((machine, span)) = &draft.machine else { continue };
        let first = machines.entry(*campaign).or_insert_with(|| machine.clone());
        if first != machine {
            let message = format!("`after` ties this entry to one that runs on {first}");
            problems.add(span, message, "entries that build on each other need one environment");
        }
    }
    machines
}
