//! What each attempt, and the whole run, changed in the code. One git process serves many diffs.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::Stdio;

use serde::Serialize;

use super::document::{SHOWN, write_text};
use crate::engine::State;
use crate::git::Git;
use crate::workspace::DiffStat;

/// The key of the whole run's diff. An attempt's is its id, and that of a step that fanned out is
/// `step-` and its first attempt's id.
const RUN: &str = "run";
/// So many pairs of trees fit in any pipe's buffer, so writing them never waits for git.
const PAIRS_AT_ONCE: usize = 30;

/// A diff to make: its key, and its two trees as `git diff-tree --stdin` takes and echoes them.
type Wanted = (String, String);

#[derive(Serialize)]
pub struct Diff {
    document: String,
    /// The end of the later tree's id.
    version: String,
    files: u64,
    insertions: u64,
    deletions: u64,
    #[serde(skip)]
    trees: String,
}

impl Diff {
    fn new(key: &str, trees: String, DiffStat { files, insertions, deletions }: DiffStat) -> Self {
        let version = trees[trees.len().saturating_sub(12)..].to_owned();
        Self { document: format!("diff-{key}"), version, files, insertions, deletions, trees }
    }
}

pub struct Diffs {
    folder: PathBuf,
    made: BTreeMap<String, Diff>,
    /// So many of the first attempts need no further look.
    settled: usize,
}

impl Diffs {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, made: BTreeMap::new(), settled: 0 }
    }

    pub fn of_run(&self) -> Option<DiffStat> {
        let Diff { files, insertions, deletions, .. } = *self.made.get(RUN)?;
        Some(DiffStat { files, insertions, deletions })
    }

    pub fn index(&self) -> &BTreeMap<String, Diff> {
        &self.made
    }

    /// Makes the diffs that are missing or out of date.
    pub fn add(&mut self, state: &State, git: &Git) -> io::Result<()> {
        let tree = |place: Option<usize>| state.checkpoints[place?].tree.as_deref();
        // An attempt's trees are final once it has a ruling.
        let unsettled = &state.attempts[self.settled..];
        let attempts = unsettled.iter().map(|attempt| {
            (attempt.id.0.to_string(), tree(attempt.before).zip(tree(attempt.after)))
        });
        let fanned_out = state.each_step().filter_map(|(step, at)| {
            let gathered = tree(at.gathered)?;
            let first = state.attempts.iter().find(|attempt| attempt.unit.step == step.id)?;
            Some((format!("step-{}", first.id.0), tree(first.before).zip(Some(gathered))))
        });
        let mut wanted = Vec::new();
        for (key, trees) in attempts.chain(fanned_out).chain([(
            RUN.to_owned(),
            state.origin.as_deref().zip(tree(Some(state.latest_checkpoint))),
        )]) {
            let Some((before, after)) = trees else { continue };
            let trees = format!("{before} {after}");
            if self.made.get(&key).is_some_and(|made| made.trees == trees) {
                continue;
            }
            if before == after {
                let empty = Diff::new(&key, trees, DiffStat::default());
                self.made.insert(key, empty);
            } else {
                // An old figure must not pass for the new one if git fails.
                self.made.remove(&key);
                wanted.push((key, trees));
            }
        }
        wanted.chunks(PAIRS_AT_ONCE).try_for_each(|wanted| self.ask(git, wanted))?;
        self.settled += unsettled.iter().take_while(|attempt| attempt.ruling.is_some()).count();
        Ok(())
    }

    fn ask(&mut self, git: &Git, wanted: &[Wanted]) -> io::Result<()> {
        let args = ["-c", "core.quotePath=false", "diff-tree", "--stdin", "-r", "-M", "--patch"];
        let mut command = git.command(&args).map_err(io::Error::other)?;
        let mut git =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let pairs: String = wanted.iter().flat_map(|(_, trees)| [trees, "\n"]).collect();
        let asked = git.stdin.take().map_or(Ok(()), |mut input| input.write_all(pairs.as_bytes()));
        let read =
            git.stdout.take().map_or(Ok(()), |output| self.read(BufReader::new(output), wanted));
        git.wait().and(asked).and(read)
    }

    /// Takes in patches that each follow a line with their two trees.
    pub fn read(&mut self, mut output: impl BufRead, wanted: &[Wanted]) -> io::Result<()> {
        let (mut wanted, mut patch) = (wanted.iter(), None::<(&Wanted, Patch)>);
        let (mut piece, mut starts_line) = (Vec::new(), true);
        while output.by_ref().take(8192).read_until(b'\n', &mut piece)? > 0 {
            let is_header =
                |(_, trees): &Wanted| starts_line && piece.trim_ascii_end() == trees.as_bytes();
            // Git leaves out a pair whose trees it does not have.
            if let Some(next) =
                wanted.clone().position(is_header).and_then(|place| wanted.nth(place))
            {
                self.keep(patch.replace((next, Patch::default())))?;
            } else if let Some((_, patch)) = &mut patch {
                patch.push(&piece, starts_line);
            }
            starts_line = piece.ends_with(b"\n");
            piece.clear();
        }
        self.keep(patch)
    }

    fn keep(&mut self, patch: Option<(&Wanted, Patch)>) -> io::Result<()> {
        let Some(((key, trees), patch)) = patch else { return Ok(()) };
        let diff = Diff::new(key, trees.clone(), patch.stat);
        write_text(&self.folder, &diff.document, &patch.head, false)?;
        self.made.insert(key.clone(), diff);
        Ok(())
    }
}

#[derive(Default)]
struct Patch {
    head: Vec<u8>,
    stat: DiffStat,
    in_hunk: bool,
}

impl Patch {
    fn push(&mut self, piece: &[u8], starts_line: bool) {
        if self.head.len() <= SHOWN {
            self.head.extend(piece);
        }
        match piece {
            _ if !starts_line => {}
            _ if piece.starts_with(b"diff --git ") => {
                self.stat.files += 1;
                self.in_hunk = false;
            }
            [b'@', ..] => self.in_hunk = true,
            [b'+', ..] if self.in_hunk => self.stat.insertions += 1,
            [b'-', ..] if self.in_hunk => self.stat.deletions += 1,
            _ => {}
        }
    }
}
