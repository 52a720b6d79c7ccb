//! Gathers what a turn left on the disk, and records the turn's end.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use super::context::RunContext;
use super::{Error, Result, at};
use crate::agents;
use crate::engine::{Attempt, verdict};
use crate::journal::{Artifact, Event, Evidence};
use crate::model::Ending;
use crate::model::plan::Work;
use crate::runtime::{TurnDir, TurnResult};
use crate::util::files;

/// Only the start of a line can be a verdict or a fence.
const LINE_START: u64 = 2048;

pub(super) async fn end_turn(
    context: &Arc<RunContext>,
    attempt: &Attempt,
    folder: TurnDir,
    result: TurnResult,
) -> Result {
    let (artifact, patch, read_only, before, sums_up) = {
        let run = context.store.state();
        let role = run.role(&attempt.unit).ok_or_else(|| Error::Unplanned(attempt.unit.clone()))?;
        let before = attempt.before.and_then(|before| run.checkpoints[before].tree.clone());
        // Our own checks end with a line for people. Another command's output may be private.
        let sums_up = matches!(role.work(), Work::Argv(words) if words[0] == "orca-flow");
        (context.artifact(&role.artifact()), role.patch(), role.read_only(), before, sums_up)
    };
    let TurnResult { ending, session, last_line, .. } = result;
    let (id, worker_worktree, is_command) =
        (attempt.id, attempt.worker_worktree.clone(), attempt.agent.is_none());
    let ran_out = matches!(ending, Ending::Finished | Ending::Exited(_) | Ending::TimedOut);
    let was_killed = matches!(ending, Ending::Lost | Ending::Stopped);
    if is_command && ran_out || was_killed {
        let (artifact, worker_worktree) = (artifact.clone(), worker_worktree.clone());
        context
            .blocking(move |context| {
                if was_killed {
                    // A launcher that was killed has not taken its agent's files out of the worktree.
                    let _ = agents::heal(
                        context.cwd(worker_worktree.as_ref()),
                        &context.agent_files(worker_worktree.as_ref()),
                    );
                    return Ok(());
                }
                context.checkpoints.mend()?;
                keep_output(&folder.output(), &artifact)
            })
            .await?;
    }
    context
        .with_checkpoint(worker_worktree.clone(), move |context, after| {
            let mut evidence = Evidence { artifact: read(&artifact), ..Evidence::default() };
            if let Some((before, after)) = before.as_ref().zip(after.tree.as_ref()) {
                if read_only && before != after {
                    (evidence.altered, evidence.added) =
                        context.checkpoints.compare(before, after)?;
                }
                if let Some((patch, worker_worktree)) = patch.zip(worker_worktree) {
                    context.checkpoints.write_patch(
                        &worker_worktree.base,
                        after,
                        &context.artifact(&patch),
                    )?;
                }
            }
            if matches!(ending, Ending::Exited(_)) || sums_up {
                evidence.last_line = last_line;
            }
            Ok(Event::TurnEnded {
                attempt: id,
                ending,
                evidence: Evidence { after, ..evidence },
                session,
            })
        })
        .await
}

/// A command's output is its artifact, unless it wrote one.
fn keep_output(output: &Path, artifact: &Path) -> Result {
    if artifact.exists() {
        return Ok(());
    }
    // By way of another name, so that a crash cannot leave half of it to be taken for the whole.
    let folder = artifact.parent().unwrap_or(artifact);
    let copy = || {
        fs::create_dir_all(folder)?;
        let draft = tempfile::Builder::new().prefix(".tmp-").tempfile_in(folder)?.into_temp_path();
        fs::copy(output, &draft)?;
        draft.persist(artifact).map_err(|error| error.error)
    };
    copy().map_err(at(artifact))
}

/// What an artifact says; `None` unless it is a regular file that can be read.
pub(super) fn read(path: &Path) -> Option<Artifact> {
    let bytes = path.symlink_metadata().ok().filter(|file| file.is_file())?.len();
    let digest = files::digest(File::open(path).ok()?).ok()?;
    let mut text = BufReader::new(encoding_rs_io::DecodeReaderBytes::new(File::open(path).ok()?));
    let (mut reader, mut line) = (verdict::Reader::default(), Vec::new());
    while text.by_ref().take(LINE_START).read_until(b'\n', &mut line).ok()? > 0 {
        if !line.ends_with(b"\n") {
            text.skip_until(b'\n').ok()?;
        }
        reader.feed(&String::from_utf8_lossy(&line));
        line.clear();
    }
    let (verdict, ends_in_fail, pick) = (reader.verdict(), reader.ends_in_fail(), reader.pick());
    Some(Artifact { bytes, digest, verdict, ends_in_fail, unclear: reader.is_unclear(), pick })
}
