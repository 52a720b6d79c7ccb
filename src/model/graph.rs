//! A graph of things that wait for each other: steps, checklist items or batch entries.
//! A node is a position in the caller's list.

/// More cycles than this would not help a reader, and a large file could have very many.
const MAX_CYCLES: usize = 10;

/// A graph without cycles.
#[derive(Clone, Debug, Default)]
pub(crate) struct Graph {
    waits: Vec<Vec<usize>>,
    /// Every node, each after the nodes that it waits for.
    order: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    New,
    Open,
    Done,
}

impl Graph {
    /// Builds the graph in which node `n` waits for the nodes `waits[n]`. Removes one wait from
    /// each cycle, and also returns the first cycles. Each node of a cycle waits for the next.
    pub(crate) fn new(mut waits: Vec<Vec<usize>>) -> (Self, Vec<Vec<usize>>) {
        let mut visits = vec![Visit::New; waits.len()];
        let (mut order, mut cycles) = (Vec::new(), Vec::new());
        for start in 0..waits.len() {
            if visits[start] == Visit::Done {
                continue;
            }
            // A depth-first search. The path holds each open node and the index of its next wait.
            let mut path = vec![(start, 0)];
            while let Some((node, index)) = path.pop() {
                let Some(&next) = waits[node].get(index) else {
                    visits[node] = Visit::Done;
                    order.push(node);
                    continue;
                };
                visits[node] = Visit::Open;
                match visits[next] {
                    Visit::New => path.extend([(node, index + 1), (next, 0)]),
                    Visit::Done => path.push((node, index + 1)),
                    Visit::Open => {
                        waits[node].swap_remove(index);
                        path.push((node, index));
                        if cycles.len() < MAX_CYCLES {
                            let nodes = path.iter().map(|&(node, _)| node);
                            cycles.push(nodes.skip_while(|&node| node != next).collect());
                        }
                    }
                }
            }
        }
        (Self { waits, order }, cycles)
    }

    /// Returns the nodes that `node` waits for directly.
    pub(crate) fn waits(&self, node: usize) -> &[usize] {
        &self.waits[node]
    }

    /// Tells for each node whether all the nodes that it waits for, directly or not, are done.
    pub(crate) fn unblocked(&self, is_done: impl Fn(usize) -> bool) -> Vec<bool> {
        let mut unblocked = vec![false; self.waits.len()];
        for &node in &self.order {
            unblocked[node] = self.waits[node].iter().all(|&wait| unblocked[wait] && is_done(wait));
        }
        unblocked
    }

    /// Tells for each node whether it is a root or waits for a root, directly or not.
    pub(crate) fn downstream(&self, is_root: impl Fn(usize) -> bool) -> Vec<bool> {
        let unblocked = self.unblocked(|node| !is_root(node));
        (0..self.waits.len()).map(|node| !unblocked[node] || is_root(node)).collect()
    }

    /// Tells for each node whether it is a root or a root waits for it, directly or not.
    pub(crate) fn upstream(&self, is_root: impl Fn(usize) -> bool) -> Vec<bool> {
        let mut reached: Vec<bool> = (0..self.waits.len()).map(is_root).collect();
        for &node in self.order.iter().rev() {
            if reached[node] {
                self.waits[node].iter().for_each(|&wait| reached[wait] = true);
            }
        }
        reached
    }

    /// Returns for each node the lowest node that it is connected to, in either direction.
    pub(crate) fn components(&self) -> Vec<usize> {
        let mut lowest: Vec<usize> = (0..self.waits.len()).collect();
        for (node, waits) in self.waits.iter().enumerate() {
            for &wait in waits {
                let (a, b) = (lowest[node], lowest[wait]);
                if a != b {
                    lowest.iter_mut().filter(|n| **n == a.max(b)).for_each(|n| *n = a.min(b));
                }
            }
        }
        lowest
    }

    pub(crate) fn ancestors(&self) -> Ancestors {
        let count = self.waits.len();
        let mut bits = vec![vec![0u64; count.div_ceil(64)]; count];
        for &node in &self.order {
            for &wait in &self.waits[node] {
                for word in 0..bits[node].len() {
                    bits[node][word] |= bits[wait][word];
                }
                bits[node][wait / 64] |= 1 << (wait % 64);
            }
        }
        Ancestors(bits)
    }
}

/// For each node, one bit for each node that it waits for, directly or not.
pub(crate) struct Ancestors(Vec<Vec<u64>>);

impl Ancestors {
    /// Returns whether `later` can start only after `earlier`.
    pub(crate) fn precedes(&self, earlier: usize, later: usize) -> bool {
        self.0[later][earlier / 64] >> (earlier % 64) & 1 == 1
    }
}
