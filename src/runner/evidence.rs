//! Collects what a turn left on the disk, and records the end of the turn.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use fs_err::{self as fs, File};

use super::Result;
use super::context::{RunContext, role_of, turn_dir};
use crate::agents;
use crate::engine::{Attempt, verdict};
use crate::journal::{Artifact, Checkpoint, Event, Evidence};
use crate::model::Ending;
use crate::model::plan::Work;
use crate::runtime::TurnResult;
use crate::util::error::OkOrLog;
use crate::workspace::disk;

/// Only the start of a line can be a verdict or a code fence, so no more bytes of a line are read.
const LINE_START: u64 = 2048;

pub(super) async fn end_turn(
    context: &Arc<RunContext>,
    attempt: Attempt,
    result: TurnResult,
) -> Result {
    let (artifact, patch, read_only, before, is_own_check) = {
        let run = context.store.state();
        let role = role_of(&run, &attempt)?;
        let before = attempt.before.and_then(|before| run.checkpoints[before].tree.clone());
        let is_own_check = matches!(role.work(), Work::Argv(words) if words[0] == "orca-flow");
        (role.artifact(), role.patch(), role.read_only(), before, is_own_check)
    };
    let TurnResult { ending, session, last_line, .. } = result;
    let make_event = move |context: &RunContext| {
        let worktree = attempt.worker_worktree.as_ref();
        let path = context.artifact(&artifact);
        match ending {
            // A launcher that was killed has not removed its agent's files from the worktree.
            Ending::Lost | Ending::Stopped => {
                agents::remove_leftovers(context.cwd(worktree), &context.agent_files(worktree))
                    .ok_or_log();
            }
            Ending::Finished | Ending::Exited(_) | Ending::TimedOut if attempt.agent.is_none() => {
                context.checkpoints.restore_wiped_artifacts()?;
                // A command's output is its artifact, unless the command wrote an artifact. A crash
                // cannot leave half of this copy.
                if !path.exists() {
                    disk::copy(&turn_dir(&context.run, &attempt).output(), &path)?;
                }
            }
            _ => {}
        }
        let mut evidence =
            Evidence { after: context.take_checkpoint(worktree)?, ..Evidence::default() };
        evidence.artifact = read_artifact(&path, digest_in(&evidence.after, &artifact));
        if let (Some(before), Some(after)) = (&before, &evidence.after.tree) {
            if read_only && before != after {
                (evidence.altered, evidence.added) = context.checkpoints.compare(before, after)?;
            }
            if let (Some(patch), Some(worktree)) = (patch, worktree) {
                let patch = context.artifact(&patch);
                context.checkpoints.write_patch(&worktree.base, after, &patch)?;
            }
        }
        // Our own checks end with a line for people. Another command's output may be private.
        if matches!(ending, Ending::Exited(_)) || is_own_check {
            evidence.last_line = last_line;
        }
        Ok(Event::TurnEnded { attempt: attempt.id, ending, evidence, session })
    };
    context.record_with_checkpoint(make_event).await
}

/// Returns the artifact's digest if `checkpoint` found the artifact changed, and so has hashed it.
fn digest_in(checkpoint: &Checkpoint, artifact: &str) -> Option<String> {
    checkpoint.artifacts.iter().find(|change| change.path == artifact)?.digest.clone()
}

fn read_artifact(path: &Path, known_digest: Option<String>) -> Option<Artifact> {
    let reader = read_verdict(path)?;
    Some(Artifact {
        bytes: fs::metadata(path).ok_or_log()?.len(),
        digest: known_digest.or_else(|| disk::digest(path))?,
        verdict: reader.verdict(),
        ends_in_fail: reader.ends_in_fail(),
        unclear: reader.is_unclear(),
        pick: reader.pick(),
    })
}

/// Feeds an artifact to a verdict reader. Returns `None` unless it is a readable regular file.
pub(super) fn read_verdict(path: &Path) -> Option<verdict::Reader> {
    if !path.symlink_metadata().is_ok_and(|file| file.is_file()) {
        return None;
    }
    let file = File::open(path).ok_or_log()?;
    let mut text = BufReader::new(encoding_rs_io::DecodeReaderBytes::new(file));
    let (mut reader, mut line) = (verdict::Reader::default(), Vec::new());
    while text.by_ref().take(LINE_START).read_until(b'\n', &mut line).ok_or_log()? > 0 {
        if !line.ends_with(b"\n") {
            text.skip_until(b'\n').ok_or_log()?;
        }
        reader.feed(&String::from_utf8_lossy(&line));
        line.clear();
    }
    Some(reader)
}
