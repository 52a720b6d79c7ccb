//! Orca's runs, tasks and dispatches. In each change, `control` is the run's control terminal.

use serde::{Deserialize, Deserializer, Serialize};

use super::call::{Call, Effect, embedded_json};
use super::{Client, DispatchId, MessageId, Result, RunId, TaskId, TerminalHandle};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskStatus {
    Pending,
    Ready,
    Dispatched,
    Completed,
    Failed,
    Blocked,
    #[serde(other)]
    Other,
}

/// What a worker says of its own work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Succeeded,
    Failed,
}

/// A worker's report that Orca accepted.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Report {
    pub outcome: Outcome,
    /// The message that carried the report.
    #[serde(rename = "messageId")]
    pub message: Option<MessageId>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Task {
    #[serde(alias = "taskId")]
    pub id: TaskId,
    pub status: TaskStatus,
    #[serde(default, rename = "result", deserialize_with = "report")]
    pub report: Option<Report>,
}

/// Reads a task's result, which can be any text. Only a worker's report has an outcome.
fn report<'de, D: Deserializer<'de>>(field: D) -> Result<Option<Report>, D::Error> {
    Ok(Report::deserialize(embedded_json(field)?).ok())
}

#[derive(Clone, Debug)]
pub struct Dispatch {
    pub id: DispatchId,
    /// Orca's instructions to the worker, ending with the task's spec.
    pub preamble: String,
}

impl Client {
    /// Starts a run that `control` holds. The terminal releases any run that it held.
    pub async fn run_create(&self, control: &TerminalHandle, objective: &str) -> Result<RunId> {
        let call = Call::new(Effect::Keyed, "orchestration run-create").flag("from", control);
        self.call(call.flag("objective", objective)).await?.at(&["/run/id", "/runId"])
    }

    /// Returns the run that `terminal` holds.
    pub(crate) async fn run_current(&self, terminal: &TerminalHandle) -> Result<Option<RunId>> {
        let call = Call::new(Effect::Read, "orchestration run-current").flag("from", terminal);
        self.call(call).await?.at(&["/run/id", "/runId"])
    }

    /// Makes `control` the holder of `run`, and ends any other wait for the run's mail.
    pub async fn run_use(&self, control: &TerminalHandle, run: &RunId) -> Result<()> {
        let call = Call::new(Effect::Keyed, "orchestration run-use");
        self.call(call.flag("from", control).flag("id", run)).await.map(drop)
    }

    pub async fn task_create(
        &self,
        control: &TerminalHandle,
        run: &RunId,
        title: &str,
        spec: &str,
    ) -> Result<TaskId> {
        let call = run_call("orchestration task-create", control, run).flag("task-title", title);
        self.call(call.flag("spec", spec)).await?.at(&["/task/id", "/taskId"])
    }

    /// Sets a task's status. Completing or failing a task also settles its dispatch.
    pub(crate) async fn task_update(
        &self,
        control: &TerminalHandle,
        run: &RunId,
        task: &TaskId,
        status: TaskStatus,
    ) -> Result<()> {
        let call = run_call("orchestration task-update", control, run).flag("id", task);
        self.call(call.flag("status", format!("{status:?}").to_lowercase())).await.map(drop)
    }

    pub async fn task_list(&self, run: &RunId) -> Result<Vec<Task>> {
        let call = Call::new(Effect::Read, "orchestration task-list").flag("run", run);
        self.call(call).await?.at(&["/tasks"])
    }

    /// Assigns a ready task to a terminal. Nothing is typed into the terminal.
    pub async fn dispatch(
        &self,
        control: &TerminalHandle,
        run: &RunId,
        task: &TaskId,
        to: &TerminalHandle,
    ) -> Result<Dispatch> {
        let call = run_call("orchestration dispatch", control, run).flag("task", task);
        let reply = self.call(call.flag("to", to).switch("return-preamble", true)).await?;
        let id = reply.at(&["/dispatch/id", "/dispatchId"])?;
        Ok(Dispatch { id, preamble: reply.at(&["/preamble"])? })
    }
}

/// Returns a call that changes `run` in the name of its control terminal.
pub(super) fn run_call(command: &'static str, control: &TerminalHandle, run: &RunId) -> Call {
    Call::new(Effect::Keyed, command).flag("from", control).flag("run", run)
}
