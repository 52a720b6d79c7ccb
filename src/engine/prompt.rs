//! The words that a worker gets: the step's spec, and the rules that the engine holds it to.

use std::fmt::Write as _;
use std::path::Path;

use super::judge::some_of;
use super::{Attempt, Role, State, StepState, fan};
use crate::journal::{Cause, NudgeReason};
use crate::model::Part;
use crate::model::plan::{FanKind, Plan, Step, StepId, Work};

/// All that goes into one worker's prompt.
pub struct Brief<'a> {
    plan: &'a Plan,
    role: Role<'a>,
    objective: &'a str,
    /// The artifacts folder as the worker should spell it.
    artifacts: String,
    run: Option<(&'a State, &'a StepState, &'a Attempt)>,
}

// REMOVE: use `config::preview`
pub use crate::config::preview;

impl<'a> Brief<'a> {
    /// Describes a step's first worker, for a preview outside any run.
    pub fn before_run(plan: &'a Plan, step: &'a Step, objective: &'a str) -> Self {
        let part = match step.fan_kind() {
            None => Part::Whole,
            Some(FanKind::Candidates { .. }) => Part::Candidate(1),
            Some(FanKind::ForEach(_)) => Part::Item(1),
        };
        let role = Role { step, part };
        Self { plan, role, objective, artifacts: plan.artifacts_dir.clone(), run: None }
    }

    /// `artifacts` is absolute, for a worker that is not in the run's worktree.
    pub fn of(run: &'a State, attempt: &'a Attempt, artifacts: &Path) -> Option<Self> {
        let (step, state) = run.step(&attempt.unit.step)?;
        Some(Self {
            plan: &run.plan,
            role: Role { step, part: attempt.unit.part },
            objective: &run.objective,
            artifacts: match attempt.worker_worktree {
                Some(_) => artifacts.display().to_string(),
                None => run.plan.artifacts_dir.clone(),
            },
            run: Some((run, state, attempt)),
        })
    }

    fn path(&self, file: &str) -> String {
        format!("{}/{file}", self.artifacts)
    }

    fn out(&self) -> String {
        self.path(&self.role.artifact())
    }

    fn producer(&self, id: &StepId) -> Option<&Step> {
        match self.run {
            Some((run, ..)) => run.step(id).map(|(step, _)| step),
            None => self.plan.step(id.as_str()),
        }
    }

    fn named(&self, step: &Step) -> String {
        format!("{} ({})", step.title, self.path(&step.writes))
    }

    fn reads(&self) -> Vec<String> {
        let inputs = self.run.and_then(|(_, state, _)| state.inputs.as_ref());
        let is_there = |step: &&Step| match inputs {
            Some(inputs) => !inputs.absent.contains(&step.id),
            None => step.selection != crate::model::plan::Selection::Disabled,
        };
        let producers = self.role.step.reads.iter().filter_map(|id| self.producer(id));
        producers.filter(is_there).map(|step| self.named(step)).collect()
    }

    /// The checklist item that this worker has.
    pub fn item(&self) -> Option<&'a str> {
        let Part::Item(n) = self.role.part else { return None };
        let Some((_, state, _)) = self.run else { return Some("<one checklist item>") };
        state.items().get(n as usize - 1).map(|item| item.text.as_str())
    }

    /// `template` with its placeholders filled in one pass, so that no value is read as one.
    fn fill(&self, template: &str, is_argument: bool) -> String {
        let mut pieces = template.split('{');
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (name, rest) = piece.split_once('}').unwrap_or_default();
            let value = match name {
                "out" => Some(self.out()),
                "artifacts" => Some(self.artifacts.clone()),
                "tasks" => self.role.progress().map(|file| self.path(&file)),
                "reads" if self.reads().is_empty() => Some("no earlier input".into()),
                "reads" => Some(self.reads().join(", ")),
                "item" if self.role.step.fan.is_none() => None,
                "item" => Some(self.item().unwrap_or("the findings of this fix round").into()),
                "objective" if is_argument => Some(self.objective.into()),
                _ => None,
            };
            filled.extend(value.as_deref().map_or(["{", piece], |value| [value, rest]));
        }
        filled
    }

    /// A command's arguments with their placeholders filled.
    pub fn arguments(&self, words: &[String]) -> Vec<String> {
        words.iter().map(|word| self.fill(word, true)).collect()
    }

    /// The whole prompt. It stands alone, whether or not a conversation is continued.
    pub fn prompt(&self) -> String {
        let step = self.role.step;
        let Work::Agent { spec, .. } = self.role.work() else { return String::new() };
        let mut sections = vec![
            format!("# {}", step.title),
            format!("OVERALL OBJECTIVE: {}", self.objective),
            self.fill(spec.trim(), false),
        ];
        if !spec.contains("{reads}") && !self.reads().is_empty() {
            sections.push(format!("Inputs from earlier steps: {}.", self.reads().join(", ")));
        }
        sections.extend(self.share(spec));
        if let Some((run, state, attempt)) = self.run {
            sections.extend(self.fix_round(state));
            sections.extend(self.history(run, state, attempt));
        }
        sections.push(self.rules());
        sections.join("\n\n") + "\n"
    }

    /// This worker's part in a step that fans out.
    fn share(&self, spec: &str) -> Option<String> {
        let step = self.role.step;
        let apart = "Work only in the current folder, which is a worktree of your own.";
        match self.role.part {
            Part::Whole | Part::Check(_) => None,
            Part::Item(_) => {
                let item = self
                    .item()
                    .filter(|_| !spec.contains("{item}"))
                    .map(|item| format!("{item}\n\n"));
                let others = "Other workers have the other items, so do this one and no more.";
                Some(format!("## Your item\n\n{}{others} {apart}", item.unwrap_or_default()))
            }
            Part::Candidate(_) => Some(format!(
                "Several workers do this task apart, and the best result is kept. {apart}"
            )),
            Part::Judge => {
                let mut text = "## The candidates\n".to_owned();
                for n in fan::eligible(self.run?.0, &step.id) {
                    let candidate = Role { step, part: Part::Candidate(n) };
                    let (report, patch) =
                        (self.path(&candidate.artifact()), self.path(&candidate.patch()?));
                    let _ = write!(text, "\n- Candidate {n}: report {report}, changes {patch}");
                }
                Some(text)
            }
        }
    }

    fn fix_round(&self, state: &StepState) -> Option<String> {
        let feedback = state.feedback.as_ref()?;
        let mut text = format!("## Fix round {}", feedback.round);
        if !feedback.words.is_empty() {
            text += "\n\nThe user looked at this work and sent it back. Revise it as they ask:\n\n";
            text += &feedback.words.join("\n\n");
        }
        if feedback.reports.is_empty() {
            return Some(text);
        }
        text += "\n\nThe work is already in the tree, and did not pass. Read each of these reports in full:\n";
        for report in feedback.reports.iter().filter_map(|id| self.producer(id)) {
            let _ = write!(text, "\n- {}", self.named(report));
        }
        text += "\n\nFix the cause of every finding that made it fail, without starting over and without \
                 weakening a test or a check. In your report, say what you did about each finding; if one \
                 is wrong, show why.";
        Some(text)
    }

    /// What earlier attempts and the user have left for this one.
    fn history(&self, run: &State, state: &StepState, attempt: &Attempt) -> Vec<String> {
        let mut notes = Vec::new();
        let unit = state.unit(self.role.part);
        if let Some(unit) = unit.filter(|unit| !unit.conflicts.is_empty()) {
            notes.push(format!(
                "## Merge conflict\n\nThe item is done, but it collides with work that was merged meanwhile, in: {}. \
                 The current folder holds both: a text file has conflict markers, and beside any other file \
                 are its versions, as `.orca-flow-main` and `.orca-flow-side` copies. Resolve each so that \
                 both changes keep working, remove every marker and copy, and run the tests.",
                some_of(&unit.conflicts)
            ));
        }
        let last =
            unit.and_then(|unit| unit.tried.last()).and_then(|&id| run.attempt(id).ruling.as_ref());
        if let Some(last) = last.filter(|_| matches!(attempt.cause, Cause::Retry | Cause::Continue))
        {
            let why =
                Some(&last.note).filter(|note| !note.is_empty()).map(|note| format!(" ({note})"));
            notes.push(format!(
                "An earlier attempt at this step did not count{}. Look at the tree as it is now, and go on from there.",
                why.unwrap_or_default()
            ));
        }
        // An attempt that was cut short set the report aside and wrote none.
        let tried = unit.into_iter().flat_map(|unit| &unit.tried).map(|&id| run.attempt(id));
        let mut attempts = tried.chain([attempt]).rev().filter(|attempt| attempt.number > 1);
        if let Some(earlier) = attempts.find_map(|attempt| attempt.earlier.as_ref()) {
            notes.push(format!(
                "The previous version of your report was moved to {}.",
                earlier.display()
            ));
        }
        if let Some(note) = run.note.as_ref().filter(|_| !self.role.judges()) {
            notes.push(format!("## A note from the user\n\n{note}"));
        }
        notes
    }

    fn rules(&self) -> String {
        let step = self.role.step;
        let mut rules = vec![if step.interview {
            "The user is here: interview them before you write. Ask one question at a time, with choices where \
             you can, and repeat each answer back. Cover what matters of scope, quality needs, load, security, \
             growth, storage, technology and operations. Then have them confirm a numbered list of decisions."
                .to_owned()
        } else if self.plan.manual {
            "If a decision is the user's and you have a way to ask, ask. Otherwise decide, and list your \
             assumptions in your report."
                .to_owned()
        } else {
            "Nobody is watching, so ask nothing. Decide for yourself, and list your assumptions in your report."
                .to_owned()
        }];
        if self.role.read_only() {
            rules.push(
                "This step is read-only. If a file of the project is changed or deleted when you finish, your result \
                 is void. Installs, builds and tests can rewrite files, such as lock files, snapshots and coverage \
                 reports: use their frozen or check-only modes, put back what they rewrite, and remove what they \
                 add. The tree may hold uncommitted work, so never put a file back with git checkout, restore or \
                 stash; copy it beforehand."
                    .into(),
            );
        }
        rules.push(format!(
            "Write your whole report to the file {}. The step counts only if that file is there when you finish.",
            self.out()
        ));
        rules.extend(self.closing_line().map(|line| format!("End the file with {line}.")));
        format!("## Rules of this pipeline\n\n- {}", rules.join("\n- "))
    }

    fn closing_line(&self) -> Option<&'static str> {
        if self.role.part == Part::Judge {
            return Some("a line of its own, `PICK: ` and the number of the best candidate");
        }
        self.role.judges().then_some(
            "a line of its own, outside any code block: `VERDICT: PASS` or `VERDICT: FAIL`",
        )
    }

    /// One line that asks for what is lacking.
    pub fn nudge(&self, nudge_reason: NudgeReason) -> String {
        let out = self.out();
        let ask = match nudge_reason {
            NudgeReason::Artifact => {
                format!("{out} does not exist. Finish the step and write your whole report there.")
            }
            NudgeReason::Size(bytes) => {
                format!("{out} has only {bytes} bytes. Write your whole report there.")
            }
            NudgeReason::Verdict => format!("{out} gives no clear verdict."),
            NudgeReason::Pick => format!("{out} picks none of the candidates."),
        };
        let closing = self.closing_line().map(|line| format!(" End the file with {line}."));
        format!("[orca-flow] {ask}{}", closing.unwrap_or_default())
    }
}
