//! `--dry-run`: shows the plan. It calls neither Orca nor an agent, and changes nothing.

use anyhow::Result;

use crate::cli::{Exit, questions};
use crate::config;
use crate::model::plan::Plan;
use crate::report::notify;
use crate::runs::worktree::WorktreeChoice;
use crate::runs::{StartRequest, list};
use crate::util::term;
use crate::workspace::Workspace;

pub(crate) fn show(request: &StartRequest, plan: &Plan, machine: Option<&str>) -> Result<Exit> {
    let here = Workspace::discover(&request.folder, &plan.artifacts_dir)?;
    if request.output.json {
        outln!("{}", serde_json::to_string(plan)?);
        return Ok(Exit::Done);
    }
    let orca_dir = config::orca_dir(&request.folder);
    let (notifications, warnings) = notify::load(orca_dir.as_deref(), here.main_checkout());
    warnings.iter().for_each(|warning| errln!("warning: {warning}"));
    let worktree = match machine {
        Some(machine) if machine != "local" => format!("a new one on {machine}, from HEAD"),
        _ => WorktreeChoice::of(&request.worktree, plan, &here).to_string(),
    };
    let mode = if plan.manual { "manual: gates and interviews are on" } else { "auto-run" };
    let notifications = notifications.map_or("off".into(), |config| config.to_string());
    let mut lines = vec![
        format!("Config:        {}", config_location(plan)),
        format!("Worktree:      {worktree}"),
        format!("Mode:          {mode}"),
        format!("Notifications: {notifications}"),
    ];
    if let Some(objective) = &request.objective {
        lines.push(format!("Objective:     {}", term::one_line(objective, 100)));
    }
    let (_, earlier_runs) = list::earlier(&here)?;
    if !earlier_runs.is_empty() {
        lines.push(questions::list_earlier_runs(&earlier_runs));
    }
    outln!("{}\n\n{}", term::plain(&lines.join("\n")), config::describe(plan).trim_end());
    Ok(Exit::Done)
}

pub(crate) fn config_location(plan: &Plan) -> String {
    match &plan.source.path {
        Some(path) => path.display().to_string(),
        None => format!("{} (built in)", plan.source.name),
    }
}
