//! The handoff: what is done, what is open, what comes next, and how to resume.

use std::collections::BTreeMap;
use std::path::Path;

use super::conversation::Conversation;
use crate::agents::Agent;
use crate::engine::Phase;
use crate::engine::status::RunStatus;
use crate::handover::{Result, list_changes, unsaved_commits};
use crate::platform::{command_line, in_folder};
use crate::report::Hints;
use crate::report::words::outcome;
use crate::runs::RunHistory;
use crate::util::term::one_line;
use crate::util::words::noted;
use crate::workspace::Workspace;

const MAX_NOTE_LENGTH: usize = 2000;

#[derive(Default)]
pub(crate) struct Notes {
    pub done: Vec<String>,
    pub open: Vec<String>,
    pub next: Vec<String>,
    /// Commands, by the name of what they resume.
    pub resume: BTreeMap<String, String>,
}

impl Notes {
    /// Adds what the journal, git and the conversation show to what the caller wrote.
    pub(super) fn add(
        &mut self,
        workspace: &Workspace,
        run: Option<&RunHistory>,
        conversation: Option<&Conversation>,
        running: &[String],
    ) -> Result<()> {
        if let Some(run) = run {
            self.add_run(run, run.status(workspace));
        }
        if let Some(Conversation { id, dir, .. }) = conversation {
            let dir = dir.as_deref().unwrap_or(workspace.root());
            self.add_conversation("this conversation".into(), dir, &Agent::named("claude"), id);
        }
        self.open.extend(running.iter().map(|work| format!("Still running: {work}")));
        if workspace.is_git() {
            self.add_git_state(workspace)?;
        }
        for note in [&mut self.done, &mut self.open, &mut self.next].into_iter().flatten() {
            *note = one_line(note, MAX_NOTE_LENGTH);
        }
        Ok(())
    }

    fn add_run(&mut self, RunHistory { run, state, .. }: &RunHistory, status: RunStatus) {
        let Self { done, open, .. } = self;
        let objective = one_line(&state.objective, 200);
        let section = if status == RunStatus::Succeeded { &mut *done } else { &mut *open };
        section.push(format!("Run {} ({objective}): {}", run.id, status.name()));
        for (step, progress) in state.each_step() {
            let (id, artifacts) = (&step.id, &state.plan.artifacts_dir);
            match &progress.phase {
                Phase::Skipped => {}
                Phase::Passed => done.push(format!("{id} passed: {artifacts}/{}", step.writes)),
                Phase::Pending => open.push(format!("{id} has not run")),
                Phase::Running => open.push(format!("{id} has not finished")),
                Phase::Failed(end) => {
                    open.push(noted(format!("{id}: {}", outcome(end.outcome)), &end.note));
                }
            }
        }
        open.extend(state.open_questions().map(|asked| format!("Unanswered: {}", asked.text)));

        let (hints, root) = (Hints::named(state, run), &state.invocation.worktree);
        let next = if status == RunStatus::Running { Vec::new() } else { hints.next() };
        self.next.extend(next.iter().map(|hint| format!("{}: {}", hint.label, hint.command)));
        if status != RunStatus::Succeeded {
            self.resume.insert("the run".into(), in_folder(root, &hints.resume().command));
        }
        // A later attempt of a unit replaces an earlier attempt.
        for attempt in &state.attempts {
            // Agents store a conversation by its folder, so it is lost with a removed worktree.
            let folder = attempt.worker_worktree.as_ref().map_or(root, |worktree| &worktree.path);
            if let (Some(agent), Some(session)) = (&attempt.agent, &attempt.session)
                && folder.is_dir()
            {
                self.add_conversation(attempt.unit.to_string(), folder, &Agent::of(agent), session);
            }
        }
    }

    fn add_conversation(&mut self, name: String, dir: &Path, agent: &Agent, id: &str) {
        if let Some(command) = agent.resume_command(id) {
            self.resume.insert(name, in_folder(dir, &command_line(command)));
        }
    }

    fn add_git_state(&mut self, workspace: &Workspace) -> Result<()> {
        let (git, branch) = (workspace.git(), workspace.branch().unwrap_or_default());
        let changes = git.uncommitted_changes()?;
        if !changes.is_empty() {
            self.open.push(format!("Uncommitted changes: {}", list_changes(&changes)));
        }
        // Counting fails only before the first commit.
        let count = git.count_commits_only_on(&branch, None).unwrap_or(0);
        if count > 0 && (workspace.is_linked() || !git.remotes()?.is_empty()) {
            self.open.push(unsaved_commits(count));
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
            let list: String = notes.iter().map(|note| format!("- {note}\n")).collect();
            page += &format!("\n## {title}\n\n");
            page += if notes.is_empty() { "Nothing recorded.\n" } else { &list };
        }
        page += "\n## Resume\n";
        page.extend(self.resume.iter().map(|(name, line)| format!("\n{name}:\n\n    {line}\n")));
        if self.resume.is_empty() {
            page += "\nThere is nothing to resume.\n";
        }
        page
    }

    pub(super) fn summary(&self, name: &str) -> String {
        let mut summary = name.to_owned();
        for (title, notes) in self.sections() {
            summary += &match notes {
                [] => continue,
                [only] => format!("\n  {title}: {only}"),
                [first, rest @ ..] => format!("\n  {title}: {first} (and {} more)", rest.len()),
            };
        }
        let commands = ["this conversation", "the run"].map(|name| self.resume.get(name));
        summary.extend(commands.iter().flatten().map(|command| format!("\n  Resume: {command}")));
        summary
    }
}
