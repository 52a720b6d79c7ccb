//! Describes a plan for a dry run or a preview.

use crate::engine::prompt::PromptContext;
use crate::model::plan::{AgentChoice, FanKind, Permissions, Plan, Selection, Step, StepId, Work};
use crate::platform;
use crate::util::{term, words};

/// Returns a line for each step of this run, then the parallel groups and the skipped steps.
pub(crate) fn describe(plan: &Plan) -> String {
    let is_selected = |step: &&Step| step.selection == Selection::Selected;
    let (selected, skipped): (Vec<_>, Vec<_>) = plan.steps.iter().partition(is_selected);
    let width = selected.iter().map(|step| step.id.as_str().chars().count()).max().unwrap_or(0);
    let is_graph = !in_list_order(plan);
    let list = |ids: &[StepId]| ids.iter().map(StepId::as_str).collect::<Vec<_>>().join(",");

    let mut lines = vec![format!("Steps ({}):", selected.len())];
    for (index, step) in selected.iter().enumerate() {
        let leads = selected.get(index + 1).is_some_and(|next| next.leader() == &step.id);
        let mut line = format!("{:>3}. {:width$}  {}", index + 1, step.id, work(&step.work));
        if is_graph {
            line += &format!(" after=[{}]", list(&step.after));
        }
        line += &format!(" reads=[{}] writes={}", list(&step.reads), step.writes);
        let marks = marks(step, leads);
        if !marks.is_empty() {
            line += &format!(" {{{}}}", marks.join(", "));
        }
        lines.push(line);
    }
    let groups = selected.chunk_by(|a, b| b.parallel_with.is_some() && a.leader() == b.leader());
    for group in groups.filter(|group| group.len() > 1) {
        let ids: Vec<&str> = group.iter().map(|step| step.id.as_str()).collect();
        lines.push(format!("Parallel group: {}", ids.join(" + ")));
    }
    if !skipped.is_empty() {
        let reasons = skipped.iter().map(|step| match step.selection {
            Selection::Earlier => format!("{} (until a fix round needs it)", step.id),
            Selection::Excluded => format!("{} (not in --only)", step.id),
            Selection::Disabled | Selection::Selected => format!("{} (disabled)", step.id),
        });
        lines.push(format!("Skipped: {}", words::list(reasons)));
    }
    term::plain(&lines.join("\n"))
}

/// Returns the prompt or the command line of a step's first attempt.
pub(crate) fn preview(plan: &Plan, step: &Step, objective: &str) -> String {
    let context = PromptContext::before_run(plan, step, objective);
    match &step.work {
        Work::Agent { .. } => context.prompt(),
        Work::Argv(words) => platform::command_line(context.arguments(words)),
        Work::Shell(line) => line.clone(),
    }
}

/// Returns whether each group waits only for the group before it. `after` is then not shown.
fn in_list_order(plan: &Plan) -> bool {
    let mut before: &[Step] = &[];
    plan.steps.chunk_by(|a, b| a.leader() == b.leader()).all(|group| {
        let ids = std::mem::replace(&mut before, group).iter().map(|step| &step.id);
        group[0].after.iter().eq(ids)
    })
}

fn work(work: &Work) -> String {
    let agent = |choice: &AgentChoice| {
        let mut text = choice.command.join(" ");
        text.extend(choice.model.iter().map(|model| format!(" model={model}")));
        text.extend(choice.effort.iter().map(|effort| format!(" effort={effort}")));
        term::one_line(&text, 120)
    };
    let line = match work {
        Work::Agent { agents, .. } => {
            return format!("agent={}", agents.iter().map(agent).collect::<Vec<_>>().join("|"));
        }
        Work::Argv(words) => &platform::command_line(words),
        Work::Shell(line) => line,
    };
    format!("run=({})", term::one_line(line, 80))
}

fn marks(step: &Step, leads: bool) -> Vec<String> {
    let mut marks = Vec::new();
    marks.extend(step.on_fail_goto.iter().map(|to| format!("onFail->{to} x{}", step.max_retries)));
    marks.extend(step.parallel_with.iter().map(|leader| format!("parallel-with {leader}")));
    let flags = [
        (leads, "parallel-group"),
        (step.judging && step.on_fail_goto.is_none() && !step.work.is_command(), "verdict"),
        (step.gate, "gate"),
        (step.interview, "interactive"),
        (step.read_only, "read-only"),
        (step.snapshot, "on a snapshot"),
        (step.headless == Some(true), "headless"),
        (step.permissions == Some(Permissions::ReadOnly), "permissions=read-only"),
        (step.permissions == Some(Permissions::Workspace), "permissions=workspace"),
        (step.permissions == Some(Permissions::Full), "permissions=full"),
    ];
    marks.extend(flags.iter().filter(|(on, _)| *on).map(|(_, mark)| mark.to_string()));
    marks.extend(step.fan.iter().map(|fan| match &fan.kind {
        FanKind::ForEach(source) => format!("forEach {source} ({} at once)", fan.max_parallel),
        FanKind::Candidates { count, .. } => format!("candidates={count}"),
    }));
    for (label, names) in [("skills", &step.skills), ("mcp", &step.mcp)] {
        if !names.is_empty() {
            marks.push(format!("{label}={}", names.join(",")));
        }
    }
    marks
}
