//! Writes a worker's prompt: the step's spec, and the rules by which the engine judges the result.

use std::fmt::Write as _;
use std::path::Path;

use super::judge::short_list;
use super::{Attempt, Role, State, StepState, fan};
use crate::journal::{Cause, NudgeReason};
use crate::model::UnitKind;
use crate::model::plan::{FanKind, Plan, Selection, Step, StepId, Work};

/// The data from which one worker's prompt is written.
pub(crate) struct PromptContext<'a> {
    plan: &'a Plan,
    role: Role<'a>,
    objective: &'a str,
    /// The path of the artifacts folder as seen from the worker's folder.
    artifacts: String,
    run: Option<(&'a State, &'a StepState, &'a Attempt)>,
}

impl<'a> PromptContext<'a> {
    /// Describes a step's first worker, for a preview outside any run.
    pub(crate) fn before_run(plan: &'a Plan, step: &'a Step, objective: &'a str) -> Self {
        let part = match step.fan_kind() {
            None => UnitKind::Whole,
            Some(FanKind::Candidates { .. }) => UnitKind::Candidate(1),
            Some(FanKind::ForEach(_)) => UnitKind::Item(1),
        };
        let role = Role { step, part };
        Self { plan, role, objective, artifacts: plan.artifacts_dir.clone(), run: None }
    }

    /// Describes the worker of an attempt. `artifacts` is the absolute path of the artifacts
    /// folder, which a worker needs in a worker worktree.
    pub(crate) fn of(run: &'a State, attempt: &'a Attempt, artifacts: &Path) -> Option<Self> {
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

    fn title_and_path(&self, step: &Step) -> String {
        format!("{} ({})", step.title, self.path(&step.writes))
    }

    fn reads(&self) -> Vec<String> {
        let inputs = self.run.and_then(|(_, state, _)| state.inputs.as_ref());
        let is_there = |step: &&Step| match inputs {
            Some(inputs) => !inputs.absent.contains(&step.id),
            None => step.selection != Selection::Disabled,
        };
        let producers = self.role.step.reads.iter().filter_map(|id| self.producer(id));
        producers.filter(is_there).map(|step| self.title_and_path(step)).collect()
    }

    pub(crate) fn item(&self) -> Option<&'a str> {
        let UnitKind::Item(n) = self.role.part else { return None };
        let Some((_, state, _)) = self.run else { return Some("<one checklist item>") };
        state.items().get(n as usize - 1).map(|item| item.text.as_str())
    }

    /// Fills the placeholders of `template` in one pass, so that no value is read as a placeholder.
    /// `{objective}` is filled only if `objective` is given.
    fn fill(&self, template: &str, objective: Option<&str>) -> String {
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
                "objective" => objective.map(String::from),
                _ => None,
            };
            filled.extend(value.as_deref().map_or(["{", piece], |value| [value, rest]));
        }
        filled
    }

    /// Returns a command's arguments with their placeholders filled.
    pub(crate) fn arguments(&self, words: &[String]) -> Vec<String> {
        words.iter().map(|word| self.fill(word, Some(self.objective))).collect()
    }

    /// Returns the whole prompt, which is complete even if the attempt continues a conversation.
    pub(crate) fn prompt(&self) -> String {
        let step = self.role.step;
        let Work::Agent { spec, .. } = self.role.work() else { return String::new() };
        let mut sections = vec![
            format!("# {}", step.title),
            format!("OVERALL OBJECTIVE: {}", self.objective),
            self.fill(spec.trim(), None),
        ];
        if !spec.contains("{reads}") && !self.reads().is_empty() {
            sections.push(format!("Inputs from earlier steps: {}.", self.reads().join(", ")));
        }
        sections.extend(self.unit_section(spec));
        if let Some((run, state, attempt)) = self.run {
            sections.extend(self.fix_round(state));
            sections.extend(self.history(run, state, attempt));
        }
        sections.push(self.rules());
        sections.join("\n\n") + "\n"
    }

    /// Describes this worker's part in a step that has several units.
    fn unit_section(&self, spec: &str) -> Option<String> {
        let step = self.role.step;
        let apart = "Work only in the current folder, which is a worktree of your own.";
        match self.role.part {
            UnitKind::Whole | UnitKind::Check(_) => None,
            UnitKind::Item(_) => {
                let item = match self.item() {
                    Some(item) if !spec.contains("{item}") => format!("{item}\n\n"),
                    _ => String::new(),
                };
                let others = "Other workers have the other items, so do this one and no more.";
                Some(format!("## Your item\n\n{item}{others} {apart}"))
            }
            UnitKind::Candidate(_) => Some(format!(
                "Several workers do this task apart, and the best result is kept. {apart}"
            )),
            UnitKind::Judge => {
                let mut text = "## The candidates\n".to_owned();
                for n in fan::passing_candidates(self.run?.1) {
                    let candidate = Role { step, part: UnitKind::Candidate(n) };
                    let report = self.path(&candidate.artifact());
                    let patch = self.path(&candidate.patch()?);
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
            let _ = write!(text, "\n- {}", self.title_and_path(report));
        }
        text += "\n\nFix the cause of every finding that made it fail, without starting over and without \
                 weakening a test or a check. In your report, say what you did about each finding; if one \
                 is wrong, show why.";
        Some(text)
    }

    /// Returns the notes about earlier attempts, and the user's note.
    fn history(&self, run: &State, state: &StepState, attempt: &Attempt) -> Vec<String> {
        let mut notes = Vec::new();
        let unit = state.unit(self.role.part);
        if let Some(unit) = unit.filter(|unit| !unit.conflicts.is_empty()) {
            notes.push(format!(
                "## Merge conflict\n\nThe item is done, but it collides with work that was merged meanwhile, in: {}. \
                 The current folder holds both: a text file has conflict markers, and beside any other file \
                 are its versions, as `.orca-flow-main` and `.orca-flow-side` copies. Resolve each so that \
                 both changes keep working, remove every marker and copy, and run the tests.",
                short_list(&unit.conflicts)
            ));
        }
        let settled = || unit.into_iter().flat_map(|unit| run.settled(unit));
        let last_note = settled().next_back().and_then(|last| Some(&last.result.as_ref()?.note));
        if let (Some(note), Cause::Retry | Cause::Continue) = (last_note, attempt.cause) {
            let why = if note.is_empty() { String::new() } else { format!(" ({note})") };
            notes.push(format!(
                "An earlier attempt at this step did not count{why}. Look at the tree as it is now, and go on from there."
            ));
        }
        // An interrupted attempt moved the old report away and wrote none, so search all attempts.
        let mut attempts = settled().chain([attempt]).rev().filter(|attempt| attempt.number > 1);
        if let Some(earlier) = attempts.find_map(|attempt| attempt.earlier.as_ref()) {
            let path = earlier.display();
            notes.push(format!("The previous version of your report was moved to {path}."));
        }
        if let Some(note) = &run.note
            && !self.role.judges()
        {
            notes.push(format!("## A note from the user\n\n{note}"));
        }
        notes
    }

    fn rules(&self) -> String {
        let mut rules = vec![if self.role.step.interview {
            "The user is here: interview them before you write. Ask one question at a time, with choices where \
             you can, and repeat each answer back. Cover what matters of scope, quality needs, load, security, \
             growth, storage, technology and operations. Then have them confirm a numbered list of decisions."
        } else if self.plan.manual {
            "If a decision is the user's and you have a way to ask, ask. Otherwise decide, and list your \
             assumptions in your report."
        } else {
            "Nobody is watching, so ask nothing. Decide for yourself, and list your assumptions in your report."
        }];
        if self.role.read_only() {
            rules.push(
                "This step is read-only. If a file of the project is changed or deleted when you finish, your result \
                 is void. Installs, builds and tests can rewrite files, such as lock files, snapshots and coverage \
                 reports: use their frozen or check-only modes, put back what they rewrite, and remove what they \
                 add. The tree may hold uncommitted work, so never put a file back with git checkout, restore or \
                 stash; copy it beforehand.",
            );
        }
        let out = self.out();
        let report = format!(
            "Write your whole report to the file {out}. The step counts only if that file is there when you finish."
        );
        let closing = self.closing_line();
        rules.push(&report);
        rules.extend(closing.as_deref());
        format!("## Rules of this pipeline\n\n- {}", rules.join("\n- "))
    }

    /// Returns the rule for the last line of the report, if this worker has such a rule.
    fn closing_line(&self) -> Option<String> {
        let line = match self.role.part {
            UnitKind::Judge => "`PICK: ` and the number of the best candidate",
            _ if self.role.judges() => "outside any code block: `VERDICT: PASS` or `VERDICT: FAIL`",
            _ => return None,
        };
        Some(format!("End the file with a line of its own, {line}."))
    }

    /// Returns the line that asks the worker for what is missing.
    pub(crate) fn nudge(&self, nudge_reason: NudgeReason) -> String {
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
        let closing = self.closing_line().map(|line| format!(" {line}"));
        format!("[orca-flow] {ask}{}", closing.unwrap_or_default())
    }
}
