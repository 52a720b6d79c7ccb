//! Writes what each attempt, and the whole run, has changed in the code.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Read};
use std::path::PathBuf;

use serde::Serialize;

use super::document::{MAX_SHOWN_BYTES, write_document};
use crate::engine::State;
use crate::git::{DiffStat, Git, TreeId};

/// The key of the whole run's diff. The key of an attempt's diff is the attempt's id. The key for a
/// step with several units is `step-` and the id of its first attempt.
pub(crate) const RUN_KEY: &str = "run";
/// This many pairs of trees fit in any pipe's buffer, so writing them never waits for git.
const PAIRS_PER_PROCESS: usize = 30;

#[derive(Clone, PartialEq)]
pub(crate) struct DiffRequest {
    pub key: String,
    pub before: TreeId,
    pub after: TreeId,
}

#[derive(Serialize)]
pub(crate) struct Diff {
    document: String,
    /// The end of the later tree's id.
    version: String,
    files: u64,
    insertions: u64,
    deletions: u64,
    #[serde(skip)]
    request: DiffRequest,
}

impl Diff {
    fn empty(request: DiffRequest) -> Self {
        let after = request.after.as_str();
        let version = after[after.len().saturating_sub(12)..].to_owned();
        let document = format!("diff-{}", request.key);
        Self { document, version, files: 0, insertions: 0, deletions: 0, request }
    }
}

#[derive(Default)]
pub(crate) struct Diffs {
    pub by_key: BTreeMap<String, Diff>,
    folder: PathBuf,
    /// This many of the first attempts have an outcome and a diff, which cannot change any more.
    finished_attempts: usize,
}

impl Diffs {
    pub(crate) fn new(folder: PathBuf) -> Self {
        Self { folder, ..Self::default() }
    }

    /// Returns what the run has changed, as of the last update.
    pub(crate) fn of_run(&self) -> Option<DiffStat> {
        let Diff { files, insertions, deletions, .. } = *self.by_key.get(RUN_KEY)?;
        Some(DiffStat { files, insertions, deletions })
    }

    /// Writes the diffs that are missing or out of date.
    pub(crate) fn update(&mut self, state: &State, git: &Git) -> io::Result<()> {
        let mut requests = Vec::new();
        let mut need = |key: String, before: Option<&TreeId>, after: Option<&TreeId>| {
            let (Some(before), Some(after)) = (before, after) else { return };
            let request = DiffRequest { key, before: before.clone(), after: after.clone() };
            if before == after {
                self.by_key.insert(request.key.clone(), Diff::empty(request));
            } else if self.by_key.get(&request.key).is_none_or(|diff| diff.request != request) {
                // If git fails, the old figures must not be taken for the new figures.
                self.by_key.remove(&request.key);
                requests.push(request);
            }
        };
        let tree = |checkpoint: Option<usize>| state.checkpoints[checkpoint?].tree.as_ref();
        let attempts = &state.attempts[self.finished_attempts..];
        for attempt in attempts {
            need(attempt.id.0.to_string(), tree(attempt.before), tree(attempt.after));
        }
        for (step, step_state) in state.each_step() {
            if let Some(merged) = tree(step_state.gathered)
                && let Some(first) = state.attempts.iter().find(|a| a.unit.step == step.id)
            {
                need(format!("step-{}", first.id.0), tree(first.before), Some(merged));
            }
        }
        need(RUN_KEY.into(), state.origin.as_ref(), tree(Some(state.latest_checkpoint)));
        for requests in requests.chunks(PAIRS_PER_PROCESS) {
            let pairs = requests.iter().map(|request| (&request.before, &request.after));
            git.read_patches(pairs, |output| self.write_patches(output, requests))?;
        }
        self.finished_attempts += attempts.iter().take_while(|a| a.result.is_some()).count();
        Ok(())
    }

    /// Writes a document for each patch in the output of [`Git::read_patches`].
    pub(crate) fn write_patches(
        &mut self,
        mut output: impl BufRead,
        mut requests: &[DiffRequest],
    ) -> io::Result<()> {
        let mut current: Option<Patch> = None;
        // A line is read in pieces, because a generated file may be one huge line.
        let (mut piece, mut starts_line) = (Vec::new(), true);
        while output.by_ref().take(8192).read_until(b'\n', &mut piece)? > 0 {
            // Git leaves out a pair whose trees it does not have, so any later request may follow.
            if starts_line && let Some(index) = requests.iter().position(|r| is_header(&piece, r)) {
                let diff = Diff::empty(requests[index].clone());
                requests = &requests[index + 1..];
                self.write_patch(current.replace(Patch {
                    diff,
                    start: Vec::new(),
                    is_in_hunk: false,
                }))?;
            } else if let Some(patch) = &mut current {
                if patch.start.len() <= MAX_SHOWN_BYTES {
                    patch.start.extend(&piece);
                }
                if starts_line {
                    patch.count_line(&piece);
                }
            }
            starts_line = piece.ends_with(b"\n");
            piece.clear();
        }
        self.write_patch(current)
    }

    fn write_patch(&mut self, patch: Option<Patch>) -> io::Result<()> {
        let Some(Patch { diff, start, .. }) = patch else { return Ok(()) };
        write_document(&self.folder, &diff.document, "change.diff", &start)?;
        self.by_key.insert(diff.request.key.clone(), diff);
        Ok(())
    }
}

fn is_header(line: &[u8], request: &DiffRequest) -> bool {
    let rest = line.strip_prefix(request.before.as_str().as_bytes());
    rest.is_some_and(|rest| rest.trim_ascii() == request.after.as_str().as_bytes())
}

struct Patch {
    diff: Diff,
    /// As much of the text as the viewer shows.
    start: Vec<u8>,
    is_in_hunk: bool,
}

impl Patch {
    fn count_line(&mut self, line: &[u8]) {
        match line {
            [b'@', ..] => self.is_in_hunk = true,
            [b'+', ..] if self.is_in_hunk => self.diff.insertions += 1,
            [b'-', ..] if self.is_in_hunk => self.diff.deletions += 1,
            _ if line.starts_with(b"diff --git ") => {
                self.diff.files += 1;
                self.is_in_hunk = false;
            }
            _ => {}
        }
    }
}
