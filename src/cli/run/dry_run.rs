//! `--dry-run`: the plan, with no Orca, no agent and no change.

use anyhow::Result;

use super::place::Choice;
use super::{Args, chooser};
use crate::cli::Exit;
use crate::config::{self, Loaded};
use crate::report::notify;
use crate::util::term;
use crate::workspace::Workspace;

pub fn show(
    args: &Args,
    loaded: &Loaded,
    here: &Workspace,
    objective: Option<&str>,
) -> Result<Exit> {
    let plan = &loaded.plan;
    if args.watching.json {
        outln!("{}", serde_json::to_string(plan)?);
        return Ok(Exit::Done);
    }
    let (notifications, warnings) = notify::load(loaded.orca_dir.as_deref(), here.main_checkout());
    warnings.iter().for_each(|warning| errln!("warning: {warning}"));
    let source = plan.source.path.as_ref().map(|path| path.display().to_string());
    let mut lines = vec![
        format!("Config:        {}", source.unwrap_or(format!("{} (built in)", plan.source.name))),
        match args.environment.as_ref().filter(|name| *name != "local") {
            Some(machine) => format!("Worktree:      a new one on {machine}, from HEAD"),
            None => format!("Worktree:      {}", Choice::of(args, plan, here)),
        },
        format!(
            "Mode:          {}",
            if plan.manual { "manual: gates and interviews are on" } else { "auto-run" }
        ),
        format!(
            "Notifications: {}",
            notifications.map_or("off".into(), |config| config.to_string())
        ),
    ];
    lines.extend(
        objective.map(|objective| format!("Objective:     {}", term::one_line(objective, 100))),
    );
    let earlier = chooser::entries(here)?;
    lines.extend((!earlier.is_empty()).then(|| chooser::listing(&earlier)));
    outln!("{}\n\n{}", term::plain(&lines.join("\n")), config::describe(plan).trim_end());
    Ok(Exit::Done)
}
