//! Performs a job in a process of its own: starts the job's run, or resumes it.

use std::path::PathBuf;
use std::time::Duration;

use super::dir::{ERROR, WORKTREE};
use super::result_commit::starting_commit;
use super::{JobDir, JobId, JobRequest, Result, ResumePolicy};
use crate::engine::status::RunStatus;
use crate::journal::RunOutcome;
use crate::runs::worktree::{self, WorktreeRequest};
use crate::runs::{self, Nobody, RunHistory, RuntimeBackend, StartRequest};
use crate::util::error::UserError;
use crate::workspace::{RunDir, Workspace};

/// The system has no event for the end of a process that is not our child.
const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// Returns how the run ended, or `None` if there was nothing to do.
pub(crate) fn perform(here: &Workspace, id: &JobId) -> Result<Option<RunOutcome>> {
    let dir = JobDir::of(here, id);
    let (_lock, waited) = dir.lock()?;
    let request = dir.request()?;
    let result = match dir.run() {
        Some(run) if waited => resume(&dir, run, ResumePolicy::Crashed),
        Some(run) => resume(&dir, run, request.resume_policy),
        None => start(&dir, request),
    };
    // This saves the run's id, in case no batch is watching the job.
    dir.run();
    if let Err(error) = &result {
        dir.write(ERROR, &error.to_string()).map_err(UserError::after_changes)?;
    }
    result
}

fn resume(dir: &JobDir, run: RunDir, mut policy: ResumePolicy) -> Result<Option<RunOutcome>> {
    // If the run ends while we wait for it, resume it only if it crashed.
    while dir.here.coordinator_alive(&run) {
        policy = ResumePolicy::Crashed;
        std::thread::sleep(POLL_INTERVAL);
    }
    let history = RunHistory::read(run).map_err(|cause| {
        UserError::new("its run was deleted or is damaged; start over with --new").caused_by(cause)
    })?;
    if dir.is_cancelled() || !policy.covers(RunStatus::of(&history.state, false)) {
        return Ok(None);
    }
    runs::resume(&dir.here, history.run, Default::default(), &Nobody).map(Some)
}

fn start(dir: &JobDir, request: JobRequest) -> Result<Option<RunOutcome>> {
    let Some(start) = request.start else {
        return Err(UserError::new("its run is not on this machine").hint("start over with --new"));
    };
    if dir.is_cancelled() {
        return Ok(Some(RunOutcome::Interrupted));
    }
    let path = match dir.worktree() {
        Some(path) => path,
        None => {
            let backend = RuntimeBackend::find(start.pipeline.runtime)?;
            let commit = starting_commit(&dir.here, &start)?;
            let (name, retry) = (request.id.as_str(), Some("run the same command again"));
            dunce::canonicalize(worktree::create_at(&dir.here, &backend, name, &commit, retry)?)?
        }
    };
    dir.write(WORKTREE, &path.to_string_lossy())?;
    if dir.is_cancelled() {
        return Ok(Some(RunOutcome::Interrupted));
    }

    let (mut folder, mut config) = (std::env::current_dir()?, start.pipeline.config);
    if let Some(packed) = &start.pipeline.packed_config {
        config = Some(dir.unpack(packed)?.display().to_string());
        // The config's skills are those of the commit, and the main checkout may be at another.
        let wanted = path.join(PathBuf::from_iter(&packed.folder));
        folder = wanted.ancestors().find(|folder| folder.is_dir()).unwrap_or(&path).to_owned();
    }
    let selector = Some(format!("path:{}", path.display()));
    let request = StartRequest {
        folder,
        objective: Some(runs::objective::checked(&start.objective)?),
        config,
        overrides: start.pipeline.overrides,
        runtime: start.pipeline.runtime,
        worktree: WorktreeRequest { selector, create: false, is_made_for_run: true },
        ..StartRequest::default()
    };
    let plan = request.load_config()?;
    runs::start(request, plan, &Nobody).map(Some)
}
