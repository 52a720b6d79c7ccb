//! What must hold of a pipeline, and of a machine, before any errand starts.

use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::batch::job::Carried;
use crate::cli::host::{RuntimeBackend, RuntimeChoice};
use crate::cli::preflight::{self, Survey};
use crate::config;
use crate::journal::RuntimeKind;
use crate::model::plan::{Plan, Selection, Skill, Step};
use crate::util::files;
use crate::workspace::Workspace;

fn host(runtime: Option<RuntimeKind>) -> Result<RuntimeBackend> {
    RuntimeBackend::find(runtime.map_or(RuntimeChoice::Auto, RuntimeChoice::from))
}

/// What is wrong with this machine's runtime.
pub async fn runtime(runtime: Option<RuntimeKind>) -> Option<String> {
    async { host(runtime)?.check().await }.await.err().map(|error| format!("{error:#}"))
}

/// The plan's agents on this machine.
pub fn staff(here: &Workspace, plan: &Plan, runtime: Option<RuntimeKind>) -> Survey {
    let kind = host(runtime).map_or(RuntimeKind::Orca, |host| host.kind());
    let is_selected = |step: &Step| step.selection == Selection::Selected;
    let mut survey = preflight::survey(plan, is_selected, here.root(), kind);
    // We may have a terminal, but the run will not.
    let interview = plan.steps.iter().find(|step| is_selected(step) && step.interview);
    if let Some(step) = interview.filter(|_| kind == RuntimeKind::Local && survey.errors.is_empty())
    {
        let fix = "disable the step, or run on Orca, where it gets a tab";
        survey
            .errors
            .push(format!("{} is an interview, and this run has no terminal; {fix}", step.id));
    }
    survey
}

/// The plan's config, packed for another machine.
pub fn carried(here: &Workspace, cwd: &Path, plan: &Plan) -> Result<Carried> {
    let text = match &plan.source.path {
        Some(path) => files::read_text_file(path, config::MAX_BYTES)?,
        None => config::builtin::text(&plan.source.name).context("no such pipeline")?.into(),
    };
    for (name, skill) in &plan.skills {
        let Skill::Path(path) = skill else { continue };
        let inside = dunce::canonicalize(path).ok().filter(|path| path.starts_with(here.root()));
        let listed = inside.map(|path| {
            here.git().run(&["ls-tree", "--name-only", "HEAD", "--", &path.to_string_lossy()])
        });
        if !listed.is_some_and(|listed| listed.is_ok_and(|listed| !listed.is_empty())) {
            bail!(
                "the skill {name} is not in the commit, so another machine would lack it; \
                 commit {}, or write the skill into the config",
                path.display()
            );
        }
    }
    let cwd = dunce::canonicalize(cwd)?;
    let folder = cwd.strip_prefix(here.root()).unwrap_or(Path::new(""));
    let folder = folder.iter().map(|part| part.to_string_lossy().into_owned()).collect();
    Ok(Carried { name: plan.source.name.clone(), text, folder })
}
