//! Random plans that hold to what `config` checks.

use super::world::Dice;
use crate::model::plan::{AgentChoice, Fan, FanKind, Limits, Plan, Selection, Step, StepId, Work};

pub fn random(dice: &mut Dice) -> Plan {
    let mut plan = Plan { manual: dice.one_in(3), ..Plan::default() };
    plan.budget.tokens = dice.one_in(8).then_some(500);
    // For each step, the places of its ancestors.
    let mut ancestors: Vec<Vec<usize>> = Vec::new();
    let from = if dice.one_in(4) { dice.below(3) } else { 0 };
    for place in 0..from + 1 + dice.below(6) {
        let id = |place: usize| StepId::from(format!("s{place}").as_str());
        let leader = place
            .checked_sub(1)
            .filter(|&last| plan.steps[last].parallel_with.is_none() && dice.one_in(4));
        let mut after: Vec<usize> = match leader {
            Some(leader) => ancestors[leader].clone(),
            None if dice.one_in(4) => (0..place).filter(|_| dice.one_in(2)).collect(),
            None => (0..place).collect(),
        };
        let direct = after.iter().copied().map(id).collect();
        after.extend(after.clone().iter().flat_map(|&earlier| &ancestors[earlier]));
        after.sort_unstable();
        after.dedup();
        let reads: Vec<StepId> = after.iter().copied().filter(|_| dice.one_in(2)).map(id).collect();
        let on_fail_goto =
            (!after.is_empty() && dice.one_in(2)).then(|| id(after[dice.below(after.len())]));
        let fan = match dice.below(8) {
            0 => reads.first().cloned().map(FanKind::ForEach),
            1 => Some(FanKind::Candidates {
                count: 2 + dice.below(2) as u32,
                check: dice.one_in(2).then(Work::default),
                judge: dice.one_in(2).then(|| agents(dice)),
            }),
            _ => None,
        };
        plan.steps.push(Step {
            id: id(place),
            selection: match dice.below(12) {
                _ if place < from => Selection::Earlier,
                0 => Selection::Disabled,
                1 => Selection::Excluded,
                _ => Selection::Selected,
            },
            work: if dice.one_in(4) { Work::default() } else { agents(dice) },
            writes: format!("{place}.md"),
            after: direct,
            parallel_with: leader.map(id),
            max_retries: dice.below(3) as u32,
            judging: on_fail_goto.is_some() || dice.one_in(6),
            read_only: dice.one_in(4),
            snapshot: dice.one_in(2),
            gate: dice.one_in(3),
            limits: Limits {
                nudge_retries: dice.below(3) as u32,
                start_retries: dice.below(3) as u32,
                ..Limits::default()
            },
            fan: fan.map(|kind| Fan { kind, max_parallel: 1 + dice.below(3) as u32 }),
            reads,
            on_fail_goto,
            ..Step::default()
        });
        ancestors.push(after);
    }
    plan
}

fn agents(dice: &mut Dice) -> Work {
    let agent =
        |name: &&str| AgentChoice { command: vec![(*name).into()], ..AgentChoice::default() };
    Work::Agent {
        agents: ["one", "two"][dice.below(2)..].iter().map(agent).collect(),
        spec: String::new(),
    }
}
