//! The handoff: what is done, what is open, what comes next, and how to resume.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use super::conversation::Conversation;
use crate::agents::Agent;
use crate::engine::{Phase, State};
use crate::handover::{Result, agent, changes, lone_commits};
use crate::platform::{command_line, in_folder};
use crate::report::Hints;
use crate::report::words::{list, noted, outcome, plural};
use crate::util::term::one_line;
use crate::workspace::{RunDir, Workspace};

const LONGEST_NOTE: usize = 2000;

/// The run that is closed out.
pub struct Run {
    pub dir: RunDir,
    pub state: State,
    /// How it stands, in a word.
    pub verdict: String,
}

#[derive(Default)]
pub struct Notes {
    pub done: Vec<String>,
    pub open: Vec<String>,
    pub next: Vec<String>,
    /// Commands, by what they resume.
    pub resume: BTreeMap<String, String>,
}

impl Notes {
    /// Adds what the journal, git and the conversation can show to what the caller wrote.
    pub(super) fn add(
        &mut self,
        workspace: &Workspace,
        run: Option<&Run>,
        conversation: Option<&Conversation>,
        running: &[String],
    ) -> Result<()> {
        if let Some(run) = run {
            self.add_steps(run);
            self.add_commands(run);
        }
        if let Some(conversation) = conversation {
            let dir = conversation.dir.as_deref().unwrap_or(workspace.root());
            self.resumable(
                "this conversation".into(),
                dir,
                &agent::named("claude"),
                &conversation.id,
            );
        }
        self.open.extend(running.iter().map(|work| format!("Still running: {work}")));
        if workspace.is_git() {
            self.add_git(workspace)?;
        }
        for note in [&mut self.done, &mut self.open, &mut self.next].into_iter().flatten() {
            *note = one_line(note, LONGEST_NOTE);
        }
        Ok(())
    }

    fn add_steps(&mut self, Run { dir, state, verdict }: &Run) {
        let standing = format!("Run {} ({}): {verdict}", dir.id, one_line(&state.objective, 200));
        if verdict == "succeeded" { &mut self.done } else { &mut self.open }.push(standing);
        for (step, at) in state.each_step() {
            let id = &step.id;
            match &at.phase {
                Phase::Skipped => {}
                Phase::Passed => self
                    .done
                    .push(format!("{id} passed: {}/{}", state.plan.artifacts_dir, step.writes)),
                Phase::Pending => self.open.push(format!("{id} has not run")),
                Phase::Running => self.open.push(format!("{id} has not finished")),
                Phase::Failed(ruling) => {
                    self.open
                        .push(noted(format!("{id}: {}", outcome(ruling.outcome)), &ruling.note));
                }
            }
        }
        self.open.extend(
            state.open_questions().map(|question| format!("Unanswered: {}", question.text)),
        );
    }

    fn add_commands(&mut self, Run { dir, state, verdict }: &Run) {
        let (hints, root) = (Hints::named(state, dir), &state.invocation.worktree);
        let next = if verdict == "running" { Vec::new() } else { hints.next() };
        self.next.extend(next.iter().map(|hint| format!("{}: {}", hint.label, hint.command)));
        if verdict != "succeeded" {
            self.resume.insert("the run".into(), in_folder(root, &hints.resume().command));
        }
        // A later attempt replaces an earlier one.
        for attempt in &state.attempts {
            // Agents file a conversation under its folder, so it is lost with a removed worktree.
            let folder = attempt.worker_worktree.as_ref().map_or(root, |side| &side.path);
            if let Some((choice, session)) = attempt.agent.as_ref().zip(attempt.session.as_ref())
                && folder.is_dir()
            {
                self.resumable(attempt.unit.to_string(), folder, &Agent::of(choice), session);
            }
        }
    }

    fn resumable(&mut self, what: String, dir: &Path, agent: &Agent, conversation: &str) {
        let words = agent::resuming(agent, conversation);
        self.resume.extend(words.map(|words| (what, in_folder(dir, &command_line(words)))));
    }

    fn add_git(&mut self, workspace: &Workspace) -> Result<()> {
        let git = workspace.git();
        let changed = changes(&git)?;
        if !changed.is_empty() {
            let files = one_line(&list(changed.iter().map(|(_, file)| file)), 200);
            self.open.push(format!("Uncommitted changes: {files}"));
        }
        // It fails only before the first commit.
        let lone = lone_commits(&git, &workspace.branch().unwrap_or_default(), None).unwrap_or(0);
        if lone > 0 && (workspace.is_linked() || !git.run(&["remote"])?.is_empty()) {
            self.open
                .push(format!("{} neither pushed nor merged", plural(lone as usize, "commit")));
        }
        Ok(())
    }

    fn sections(&self) -> [(&str, &[String]); 3] {
        [("Done", &self.done), ("Open", &self.open), ("Next", &self.next)]
    }

    pub(super) fn page(&self, name: &str, workspace: &Workspace) -> String {
        let mut page = format!("# {name}\n\n- Folder: {}\n", workspace.root().display());
        page.extend(workspace.branch().map(|branch| format!("- Branch: {branch}\n")));
        for (title, notes) in self.sections() {
            let _ = writeln!(page, "\n## {title}\n");
            page.extend(notes.iter().map(|note| format!("- {note}\n")));
            page.extend(notes.is_empty().then_some("Nothing recorded.\n"));
        }
        page.push_str("\n## Resume\n");
        for (what, command) in &self.resume {
            let _ = write!(page, "\n{what}:\n\n    {command}\n");
        }
        page.extend(self.resume.is_empty().then_some("\nThere is nothing to resume.\n"));
        page
    }

    pub(super) fn summary(&self, name: &str) -> String {
        let mut lines = vec![name.to_owned()];
        for (title, notes) in self.sections() {
            let more = if notes.len() > 1 {
                format!(" (and {} more)", notes.len() - 1)
            } else {
                String::new()
            };
            lines.extend(notes.first().map(|first| format!("  {title}: {first}{more}")));
        }
        let resume =
            ["this conversation", "the run"].iter().filter_map(|what| self.resume.get(*what));
        lines.extend(resume.map(|command| format!("  Resume: {command}")));
        lines.join("\n")
    }
}
