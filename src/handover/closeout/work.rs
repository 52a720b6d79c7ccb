//! Finds all the work that is still running for this tab.

use serde::{Deserialize, Serialize};

use super::conversation::Conversation;
use super::hook_status;
use super::processes::ProcessAncestry;
use crate::handover::Result;
use crate::workspace::Workspace;

/// The sources that know about running work.
#[derive(Serialize, Deserialize)]
pub(crate) struct WorkSources {
    pub tab_id: String,
    #[serde(rename = "lineage")]
    pub ancestry: ProcessAncestry,
    pub conversation: Option<Conversation>,
}

impl WorkSources {
    /// Describes each piece of running work. Fails if a source cannot be read, because any work
    /// could then be running.
    pub(crate) fn running(&mut self, workspace: &Workspace) -> Result<Vec<String>> {
        let mut work = Vec::new();
        if let Some(conversation) = &mut self.conversation {
            let since = self.ancestry.agent.map_or(0, |agent| agent.started as i64);
            work.extend(conversation.running(since, chrono::Utc::now().timestamp())?);
        }
        let is_alive = |run: &_| workspace.coordinator_alive(run) || workspace.workers_alive(run);
        let runs = workspace.current_run().into_iter().chain(workspace.find_run(None));
        work.extend(runs.filter(is_alive).map(|run| format!("run {}", run.id)));
        work.extend(self.ancestry.running()?);
        // Orca keeps the status of an agent that has ended, so it counts only under an agent.
        if self.ancestry.agent.is_some() {
            work.extend(hook_status::running(&self.tab_id)?);
        }
        work.sort();
        work.dedup();
        Ok(work)
    }
}
