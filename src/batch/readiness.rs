//! Checks that a machine can run a batch's pipelines, before any job starts.

use std::path::{Path, PathBuf};

use super::Result;
use super::job::{JobPipeline, PackedConfig};
use crate::config;
use crate::git::CommitId;
use crate::journal::RuntimeKind;
use crate::model::plan::{Plan, Skill};
use crate::runs::RuntimeBackend;
use crate::runs::preflight::{self, AgentReport, is_selected};
use crate::util::blocking::block_on;
use crate::util::error::UserError;
use crate::util::files;
use crate::workspace::Workspace;

/// Returns what is wrong with this machine's runtime, if anything is.
pub(crate) fn runtime_problem(runtime: Option<RuntimeKind>) -> Option<String> {
    let checked = RuntimeBackend::find(runtime).and_then(|backend| block_on(backend.check()));
    checked.err().map(|error| error.to_string())
}

pub(super) fn check_agents(root: &Path, plan: &Plan, runtime: Option<RuntimeKind>) -> AgentReport {
    let kind = RuntimeBackend::find(runtime).map_or(RuntimeKind::Orca, |backend| backend.kind());
    let mut report = preflight::check_agents(plan, is_selected, root, kind);
    // This process may have a terminal, but a job has none.
    if kind == RuntimeKind::Local
        && report.errors.is_empty()
        && let Some(step) = plan.steps.iter().find(|step| is_selected(step) && step.interview)
    {
        let fix = "disable the step, or run on Orca, where it gets a tab";
        let problem = format!("{} is an interview, and this run has no terminal; {fix}", step.id);
        report.errors.push(problem);
    }
    report
}

/// Returns what keeps another machine's pipelines from starting here at `commit`.
pub(crate) fn problems_for_remote_batch(
    here: &Workspace,
    commit: &CommitId,
    pipelines: &[JobPipeline],
) -> Vec<String> {
    let mut problems = Vec::from_iter(fetch_if_missing(here, commit));
    for JobPipeline { packed_config, overrides, runtime, .. } in pipelines {
        let Some(config) = packed_config else { continue };
        // The other machine has checked the config. Only its agents can be missing here.
        let orca_dir = config::orca_dir(&here.root().join(PathBuf::from_iter(&config.folder)));
        let plan = config::check(&config.text, &config.name, orca_dir.as_deref(), overrides).draft;
        problems.extend(check_agents(here.root(), &plan, *runtime).errors);
    }
    problems.extend(pipelines.first().and_then(|pipeline| runtime_problem(pipeline.runtime)));
    problems.dedup();
    problems
}

/// Returns a problem if the commit is missing even after a fetch.
fn fetch_if_missing(here: &Workspace, commit: &CommitId) -> Option<String> {
    let git = here.git().without_password_prompt();
    let is_present = || git.commit_of(commit.as_str()).is_ok();
    if is_present() {
        return None;
    }
    // Git's own message is not shown, because the remote's address may hold a token.
    let fetch = if git.fetch("--all").is_ok() { "does not bring it" } else { "fails there" };
    if is_present() {
        return None;
    }
    let (commit, root) = (commit.short(), here.root().display());
    Some(format!("commit {commit} is missing in {root}, and `git fetch` {fetch}; push it first"))
}

/// Packs the plan's config for another machine. Refuses a skill that this machine alone has.
pub(crate) fn pack_config(here: &Workspace, cwd: &Path, plan: &Plan) -> Result<PackedConfig> {
    let name = plan.source.name.clone();
    let text = match &plan.source.path {
        Some(path) => files::read_text_file(path, config::MAX_BYTES)?,
        None => config::builtin::text(&name).ok_or(UserError::new("no such pipeline"))?.into(),
    };
    for (name, skill) in &plan.skills {
        let Skill::Path(path) = skill else { continue };
        let is_committed = dunce::canonicalize(path).is_ok_and(|real| {
            real.starts_with(here.root())
                && here.git().has_path("HEAD", &real.to_string_lossy()).unwrap_or(false)
        });
        if !is_committed {
            let problem = "is not in the commit, so another machine would lack it";
            let fix = format!("commit {}, or write the skill into the config", path.display());
            return Err(UserError::new(format!("the skill {name} {problem}")).hint(fix));
        }
    }
    let cwd = dunce::canonicalize(cwd)?;
    let folder = cwd.strip_prefix(here.root()).unwrap_or(Path::new(""));
    let folder = folder.iter().map(|part| part.to_string_lossy().into_owned()).collect();
    Ok(PackedConfig { name, text, folder })
}
