//! Works out everything that the page shows about a config, by asking `config` and the engine.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::agents::{self, Agent};
use crate::config::{self, Checked, DEFAULT_FILE, Diagnostic, syntax};
use crate::model::plan::{Overrides, Selection, Step};
use crate::platform;

#[derive(Serialize)]
pub(crate) struct Analysis {
    /// The config as plain data, or `None` if the text cannot be parsed.
    value: Option<Value>,
    problems: Vec<Problem>,
    steps: Vec<Step>,
    text: String,
}

#[derive(Serialize)]
struct Problem {
    #[serde(flatten)]
    diagnostic: Diagnostic,
    line: usize,
}

pub(crate) fn analyse(text: String, folder: &Path) -> Analysis {
    let checked = config::check(&text, "", Some(folder), &Overrides::default());
    let problems = checked.diagnostics.into_iter().map(|diagnostic| {
        let before = &text.as_bytes()[..diagnostic.span.as_ref().map_or(0, |span| span.start)];
        Problem { line: before.iter().filter(|&&byte| byte == b'\n').count() + 1, diagnostic }
    });
    let value = syntax::parse(&text).ok().map(|top| top.to_value());
    Analysis { value, problems: problems.collect(), steps: checked.draft.steps, text }
}

/// A run that the user has described on the page. The designer never starts it.
#[derive(Deserialize)]
pub(crate) struct RunDraft {
    pub path: String,
    /// The unsaved text of the config. If it is `None`, the file is read.
    pub text: Option<String>,
    #[serde(default)]
    pub objective: String,
    #[serde(default)]
    pub options: Overrides,
}

#[derive(Serialize)]
pub(crate) struct DryRun {
    /// The exit status of the same dry run on the command line: 2 if the run would be refused.
    code: u8,
    output: String,
    command: String,
}

impl RunDraft {
    fn check(&self, text: &str, folder: &Path) -> Checked {
        config::check(text, &self.path, Some(folder), &self.options)
    }

    pub(crate) fn dry_run(&self, text: &str, folder: &Path) -> DryRun {
        let checked = self.check(text, folder);
        let steps = checked.draft.steps.iter().filter(|step| step.selection == Selection::Selected);
        let preflight = agents::preflight(&checked.draft, &steps.collect::<Vec<_>>());
        let (code, output) = if checked.has_errors() {
            (2, config::refusal(&checked, text, &self.path))
        } else if !preflight.errors.is_empty() {
            (2, format!("error: {}", preflight.errors.join("\nerror: ")))
        } else {
            let render = |warning| config::render(warning, text, &self.path);
            let mut parts: Vec<String> = checked.diagnostics.iter().map(render).collect();
            parts.extend(preflight.warnings.iter().map(|warning| format!("warning: {warning}")));
            parts.push(config::describe(&checked.draft));
            (0, parts.join("\n\n"))
        };
        DryRun { code, output, command: self.command() }
    }

    /// Returns the prompt that the step's first worker would get.
    pub(crate) fn prompt(&self, text: &str, folder: &Path, step: &str) -> Option<String> {
        let plan = self.check(text, folder).draft;
        let objective = Some(self.objective.trim()).filter(|typed| !typed.is_empty());
        let step = plan.step(step)?;
        let takes_skills = step.work.agents().first().is_some_and(|a| !Agent::of(a).is_custom());
        let skills = plan.skills.keys().filter(|name| takes_skills && step.skills.contains(name));
        let files: Vec<_> = skills.map(|name| (&**name, "<its SKILL.md>".into())).collect();
        let prompt = config::preview(&plan, step, objective.unwrap_or("(your objective)"));
        Some(prompt + &agents::skills_section(&files))
    }

    fn command(&self) -> String {
        let options = &self.options;
        let objective = self.objective.trim();
        // `run` keeps an objective such as "status" from being taken for a command.
        let mut words = vec!["orca-flow".to_owned(), "run".into()];
        let mut flag = |name: &str, value: &str| {
            if value.starts_with('-') {
                words.push(format!("{name}={value}"));
            } else {
                words.extend([name.into(), value.into()]);
            }
        };
        if self.path != DEFAULT_FILE {
            flag("--config", &self.path);
        }
        options.from.iter().for_each(|id| flag("--from", id));
        options.enable.iter().for_each(|id| flag("--enable", id));
        options.agents.iter().for_each(|swap| flag("--agent", swap));
        if options.manual {
            words.push("--manual".into());
        }
        if objective.starts_with('-') {
            words.push("--".into());
        }
        if !objective.is_empty() {
            words.push(objective.into());
        }
        platform::command_line(words)
    }
}
