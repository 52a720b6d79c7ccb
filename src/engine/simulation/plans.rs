//! Generates random plans that obey the rules that `config` checks.

use super::world::Rng;
use crate::model::plan::{AgentChoice, Fan, FanKind, Limits, Plan, Selection, Step, StepId, Work};

pub(crate) fn random(rng: &mut Rng) -> Plan {
    let mut plan = Plan { manual: rng.one_in(3), ..Plan::default() };
    plan.budget.tokens = rng.one_in(8).then_some(500);
    // The positions of each step's ancestors.
    let mut ancestors: Vec<Vec<usize>> = Vec::new();
    let from = if rng.one_in(4) { rng.below(3) } else { 0 };
    for position in 0..from + 1 + rng.below(6) {
        let id = |position: usize| StepId::from(format!("s{position}").as_str());
        let leader = position
            .checked_sub(1)
            .filter(|&last| plan.steps[last].parallel_with.is_none() && rng.one_in(4));
        let mut after: Vec<usize> = match leader {
            Some(leader) => ancestors[leader].clone(),
            None if rng.one_in(4) => (0..position).filter(|_| rng.one_in(2)).collect(),
            None => (0..position).collect(),
        };
        let direct = after.iter().copied().map(id).collect();
        after.extend(after.clone().iter().flat_map(|&earlier| &ancestors[earlier]));
        after.sort_unstable();
        after.dedup();
        let reads: Vec<StepId> = after.iter().copied().filter(|_| rng.one_in(2)).map(id).collect();
        let on_fail_goto =
            (!after.is_empty() && rng.one_in(2)).then(|| id(after[rng.below(after.len())]));
        let fan = match rng.below(8) {
            0 => reads.first().cloned().map(FanKind::ForEach),
            1 => Some(FanKind::Candidates {
                count: 2 + rng.below(2) as u32,
                check: rng.one_in(2).then(Work::default),
                judge: rng.one_in(2).then(|| agents(rng)),
            }),
            _ => None,
        };
        plan.steps.push(Step {
            id: id(position),
            selection: match rng.below(12) {
                _ if position < from => Selection::Earlier,
                0 => Selection::Disabled,
                1 => Selection::Excluded,
                _ => Selection::Selected,
            },
            work: if rng.one_in(4) { Work::default() } else { agents(rng) },
            writes: format!("{position}.md"),
            after: direct,
            parallel_with: leader.map(id),
            max_retries: rng.below(3) as u32,
            judging: on_fail_goto.is_some() || rng.one_in(6),
            read_only: rng.one_in(4),
            snapshot: rng.one_in(2),
            gate: rng.one_in(3),
            limits: Limits {
                nudge_retries: rng.below(3) as u32,
                start_retries: rng.below(3) as u32,
                ..Limits::default()
            },
            fan: fan.map(|kind| Fan { kind, max_parallel: 1 + rng.below(3) as u32 }),
            reads,
            on_fail_goto,
            ..Step::default()
        });
        ancestors.push(after);
    }
    plan
}

fn agents(rng: &mut Rng) -> Work {
    let agent =
        |name: &&str| AgentChoice { command: vec![(*name).into()], ..AgentChoice::default() };
    Work::Agent {
        agents: ["one", "two"][rng.below(2)..].iter().map(agent).collect(),
        spec: String::new(),
    }
}
