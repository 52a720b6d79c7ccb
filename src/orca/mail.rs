//! A run's mailbox: what workers and Orca tell the coordinator, and its replies.

use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::call::{Call, Effect, embedded_json, or_default};
use super::ids::{DeliveryId, DispatchId, MessageId, RunId, TaskId, TerminalHandle};
use super::task::run_call;
use super::{Client, Code, Outcome, Result};

/// Messages of other types arrive with the next delivery.
const TYPES_THAT_END_A_WAIT: &str = "worker_done,escalation,question,decision_gate,merge_ready";

/// The messages that one wait returns. There are none if the wait timed out.
///
/// A message can come again in another delivery, so compare the ids of messages. Newer versions of
/// Orca forget a delivery as they return it, so after a crash, trust `task_list`.
#[derive(Clone, Debug, Deserialize)]
pub struct Delivery {
    /// Acknowledge this id once the messages are saved. Until then, Orca holds back newer mail.
    #[serde(rename = "deliveryId")]
    pub id: Option<DeliveryId>,
    #[serde(default, deserialize_with = "or_default")]
    pub messages: Vec<Message>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "RawMessage")]
pub struct Message {
    pub id: MessageId,
    pub kind: MessageKind,
    pub subject: String,
    pub body: String,
    pub task: Option<TaskId>,
    pub dispatch: Option<DispatchId>,
    /// A terminal's handle, or `dispatch:<id>`.
    pub from: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MessageKind {
    /// A report that Orca accepted, and that has settled the task.
    WorkerDone { outcome: Outcome },
    /// A report that settled nothing, whatever it claims.
    Refused { claimed: Option<Outcome>, reason: String },
    /// The worker waits for `Client::reply`.
    Question { question: String, options: Vec<String> },
    /// The worker waits for a decision.
    DecisionGate { question: String, options: Vec<String> },
    /// `exited` is true if Orca sent the message because the worker's terminal ended. Only newer
    /// versions give a `stop_reason`: `finished`, `errored` or `needs-input`.
    Escalation { exited: bool, stop_reason: Option<String> },
    /// The worker says that its work can be merged.
    MergeReady,
    /// The worker says only that it is alive.
    Heartbeat,
    /// Any other type, by name.
    Other(String),
}

#[derive(Deserialize)]
struct RawMessage {
    #[serde(alias = "messageId")]
    id: MessageId,
    #[serde(default, rename = "type", deserialize_with = "or_default")]
    kind: String,
    #[serde(default, deserialize_with = "or_default")]
    subject: String,
    #[serde(default, deserialize_with = "or_default")]
    body: String,
    #[serde(default, alias = "from", deserialize_with = "or_default")]
    from_handle: String,
    #[serde(default, deserialize_with = "embedded_json")]
    payload: Value,
}

impl RawMessage {
    /// Reads the payload. Workers can put anything there, so a field of the wrong type is `None`.
    fn field<T: DeserializeOwned>(&self, pointer: &str) -> Option<T> {
        T::deserialize(self.payload.pointer(pointer)?).ok()
    }

    fn kind(&self) -> MessageKind {
        let text = if self.body.is_empty() { &self.subject } else { &self.body };
        let question = self.field("/question").unwrap_or_else(|| text.clone());
        let options = self.field("/options").unwrap_or_default();
        match self.kind.as_str() {
            "worker_done" => self.report(),
            "question" => MessageKind::Question { question, options },
            "decision_gate" => MessageKind::DecisionGate { question, options },
            "escalation" => {
                let stop_reason: Option<String> = self.field("/stopReason");
                let exited = self.field::<i32>("/exitCode").is_some()
                    || self.payload["exitCause"].is_object()
                    || stop_reason.as_deref() == Some("exited");
                MessageKind::Escalation { exited, stop_reason }
            }
            "merge_ready" => MessageKind::MergeReady,
            "heartbeat" => MessageKind::Heartbeat,
            other => MessageKind::Other(other.to_owned()),
        }
    }

    fn report(&self) -> MessageKind {
        let refused = !self.payload["_orcaLifecycleRejection"].is_null();
        let claimed = self.field("/outcome");
        let default_reason = match claimed {
            _ if refused => "Orca gave no reason",
            Some(outcome) => return MessageKind::WorkerDone { outcome },
            None => "it names no outcome",
        };
        let reason = self.field("/_orcaLifecycleRejection/reason").unwrap_or(default_reason.into());
        MessageKind::Refused { claimed, reason }
    }
}

impl From<RawMessage> for Message {
    fn from(raw: RawMessage) -> Self {
        let sender = raw.from_handle.strip_prefix("dispatch:").map(DispatchId::from);
        Self {
            kind: raw.kind(),
            task: raw.field("/taskId"),
            dispatch: raw.field("/dispatchId").or(sender),
            id: raw.id,
            subject: raw.subject,
            body: raw.body,
            from: raw.from_handle,
        }
    }
}

impl Client {
    /// Acknowledges `ack`, then waits up to `timeout` for mail. A run can have one waiter.
    pub async fn check_wait(
        &self,
        control: &TerminalHandle,
        run: &RunId,
        ack: Option<&DeliveryId>,
        timeout: Duration,
    ) -> Result<Delivery> {
        let wait = |ack| {
            // Without `--run`, a terminal that has lost its run gets an empty answer and no error.
            let call = Call::new(Effect::Keyed, "orchestration check").flag("terminal", control);
            let call = call.flag("run", run).optional("ack", ack).switch("wait", true);
            self.call(call.flag("types", TYPES_THAT_END_A_WAIT).waiting(timeout))
        };
        let reply = match wait(ack).await {
            // The delivery was for an earlier control terminal. Its mail returns under a new id.
            Err(error) if ack.is_some() && is_outdated(&error) => wait(None).await,
            reply => reply,
        };
        reply?.at(&[""])
    }

    /// Answers a message. The same answer may be repeated; another fails with `AnswerConflict`.
    pub async fn reply(
        &self,
        control: &TerminalHandle,
        run: &RunId,
        message: &MessageId,
        body: &str,
    ) -> Result<()> {
        let call = run_call("orchestration reply", control, run).flag("id", message);
        self.call(call.flag("body", body)).await.map(drop)
    }
}

fn is_outdated(error: &super::Error) -> bool {
    error.code() == Some(Code::StaleDelivery)
        || error.code() == Some(Code::ConsumerFenced) && error.mentions("Delivery")
}
