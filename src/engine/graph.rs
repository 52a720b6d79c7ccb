//! A plan's dependencies, by position.

use std::collections::HashMap;

use crate::model::plan::{Plan, StepId};

#[derive(Clone, Debug, Default)]
pub(super) struct Graph {
    position: HashMap<StepId, usize>,
    after: Vec<Vec<usize>>,
    /// Every step, each after those that it waits for.
    order: Vec<usize>,
}

impl Graph {
    pub fn of(plan: &Plan) -> Self {
        let position: HashMap<_, _> =
            plan.steps.iter().enumerate().map(|(i, step)| (step.id.clone(), i)).collect();
        let after: Vec<Vec<usize>> = (plan.steps.iter())
            .map(|step| step.after.iter().filter_map(|id| position.get(id).copied()).collect())
            .collect();
        let mut unmet: Vec<usize> = after.iter().map(Vec::len).collect();
        let mut followers = vec![Vec::new(); after.len()];
        for (step, earlier) in after.iter().enumerate() {
            earlier.iter().for_each(|&e| followers[e].push(step));
        }
        let mut order: Vec<usize> = (0..after.len()).filter(|&i| unmet[i] == 0).collect();
        let mut next = 0;
        while let Some(&step) = order.get(next) {
            next += 1;
            for &follower in &followers[step] {
                unmet[follower] -= 1;
                if unmet[follower] == 0 {
                    order.push(follower);
                }
            }
        }
        Self { position, after, order }
    }

    pub fn position(&self, id: &StepId) -> Option<usize> {
        self.position.get(id).copied()
    }

    /// For each step: whether `done` holds for all that it waits for, however indirectly.
    pub fn unblocked(&self, done: impl Fn(usize) -> bool) -> Vec<bool> {
        let mut free = vec![false; self.after.len()];
        for &step in &self.order {
            free[step] = self.after[step].iter().all(|&earlier| free[earlier] && done(earlier));
        }
        free
    }

    /// For each step: whether it is a root, or waits for one.
    pub fn downstream(&self, is_root: impl Fn(usize) -> bool) -> Vec<bool> {
        let free = self.unblocked(|step| !is_root(step));
        free.iter().enumerate().map(|(step, free)| !free || is_root(step)).collect()
    }

    /// For each step: whether it is a root, or a root waits for it.
    pub fn upstream(&self, is_root: impl Fn(usize) -> bool) -> Vec<bool> {
        let mut reached: Vec<bool> = (0..self.after.len()).map(is_root).collect();
        for &step in self.order.iter().rev() {
            if reached[step] {
                self.after[step].iter().for_each(|&earlier| reached[earlier] = true);
            }
        }
        reached
    }
}
