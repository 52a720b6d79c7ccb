//! All that is still running for this tab, from every source that can tell.

use serde::{Deserialize, Serialize};

use super::conversation::Conversation;
use super::hook_status;
use super::processes::ProcessAncestry;
use crate::handover::Result;
use crate::workspace::Workspace;

#[derive(Serialize, Deserialize)]
pub struct Sources {
    pub tab_id: String,
    pub lineage: ProcessAncestry,
    pub conversation: Option<Conversation>,
}

impl Sources {
    /// Fails if a source cannot be read, since then nothing is known to have ended.
    pub fn running(&mut self, workspace: &Workspace) -> Result<Vec<String>> {
        let mut work = Vec::new();
        if let Some(conversation) = &mut self.conversation {
            let since = self.lineage.agent.map_or(0, |agent| agent.started as i64);
            work.extend(conversation.running(since, chrono::Utc::now().timestamp())?);
        }
        let runs = workspace.current_run().into_iter().chain(workspace.find_run(None));
        let alive =
            runs.filter(|run| workspace.coordinator_alive(run) || workspace.workers_alive(run));
        work.extend(alive.map(|run| format!("run {}", run.id)));
        work.extend(self.lineage.running()?);
        // Orca keeps the entry of an agent that has ended.
        if self.lineage.agent.is_some() {
            work.extend(hook_status::running(&self.tab_id)?);
        }
        work.sort();
        work.dedup();
        Ok(work)
    }
}
