//! Handles the reports and questions that workers send, and the end of a worker's terminal.

use serde_json::{Value, json};

use crate::mail::Message;
use crate::state::{Answer, Call, Failure, State};

pub fn send(state: &mut State, call: &Call) -> Answer {
    let (args, from) = (call.args, call.sender()?);
    let kind = args.get("type").unwrap_or("status");
    let mut payload: Value = serde_json::from_str(args.get("payload").unwrap_or("null"))
        .map_err(|_| Failure::invalid("--payload is not JSON"))?;
    let fields = [
        ("taskId", json!(args.get("task-id"))),
        ("dispatchId", json!(args.get("dispatch-id"))),
        ("outcome", json!(args.get("outcome"))),
        ("filesModified", json!(args.list("files-modified"))),
        ("reportPath", json!(args.get("report-path"))),
        ("phase", json!(args.get("phase"))),
    ];
    for (name, value) in fields.into_iter().filter(|(_, value)| !value.is_null()) {
        payload[name] = value;
    }
    if kind == "worker_done" && !matches!(payload["outcome"].as_str(), Some("succeeded" | "failed"))
    {
        return Err(Failure::invalid("worker_done requires outcome=succeeded|failed."));
    }
    let run = run_for(state, call, &payload)?;
    let mut message = Message::new(&run, from, kind, args.need("subject")?);
    message.to = args.get("to").filter(|to| to.contains(':')).map_or(message.to, str::to_owned);
    (message.body, message.payload) = (args.get("body").unwrap_or_default().into(), payload);

    let settled = (kind == "worker_done").then(|| settle(state, &message)).transpose();
    if let Err(Failure { code, message: reason, .. }) = &settled {
        // Orca also delivers a report that it refused, and does not change the reported outcome.
        message.payload["_orcaLifecycleRejection"] = json!({ "code": code, "reason": reason });
        message.subject = format!("Rejected worker_done: {}", message.subject);
    }
    let mut result = json!({ "message": message.row() });
    state.messages.push(message);
    if let Some(lifecycle) = settled? {
        result["lifecycle"] = lifecycle;
    }
    Ok(result)
}

fn run_for(state: &State, call: &Call, payload: &Value) -> Result<String, Failure> {
    let (from, to) = (call.sender()?, call.args.get("to").unwrap_or_default());
    let mut dispatches = state.dispatches.iter().rev();
    let named = dispatches.clone().find(|d| payload["dispatchId"] == d.id || to.ends_with(&d.id));
    let dispatch = named.or_else(|| dispatches.find(|dispatch| dispatch.assignee == from));
    let run = (to.strip_prefix("run:").or(call.args.get("run")))
        .or(dispatch.map(|dispatch| dispatch.run.as_str()))
        .or(state.run_of(from).map(|run| run.id.as_str()));
    run.map(str::to_owned).ok_or_else(|| Failure::new("run_required", "No Run is bound."))
}

fn settle(state: &mut State, report: &Message) -> Answer {
    let payload = &report.payload;
    let found = state.dispatches.iter().find(|dispatch| payload["dispatchId"] == dispatch.id);
    let dispatch = found.cloned().ok_or_else(|| Failure::bare("unknown_dispatch"))?;
    let status = if payload["outcome"] == "succeeded" { "completed" } else { "failed" };
    if payload["taskId"] != dispatch.task {
        return Err(Failure::bare("task_dispatch_mismatch"));
    }
    if dispatch.assignee != report.from {
        return Err(Failure::new("sender_not_assignee", "The dispatch is another terminal's."));
    }
    let task = state.task(&dispatch.task)?;
    let repeated = dispatch.status == status && task.status == status;
    if !repeated {
        if dispatch.status != "dispatched" || task.status != "dispatched" {
            return Err(Failure::new("inactive_dispatch", "The dispatch is already settled."));
        }
        let result = json!({
            "provenance": "worker_report",
            "outcome": payload["outcome"],
            "messageId": report.id,
            "subject": report.subject,
            "body": report.body,
        });
        (task.status, task.result) = (status.into(), Some(result.to_string()));
        state.end_dispatch(&dispatch.task, status);
    }
    Ok(json!({ "action": status, "taskId": dispatch.task, "dispatchId": dispatch.id }))
}

/// Marks the terminal's dispatch as failed. Unless the close was deliberate, the run gets a message.
pub fn terminal_ended(state: &mut State, handle: &str, cause: &Value) {
    let Some(dispatch) = state.active(|dispatch| dispatch.assignee == handle) else { return };
    state.end_dispatch(&dispatch.task, "failed");
    let failures = state.dispatches.iter().filter(|d| d.task == dispatch.task).count();
    if let Ok(task) = state.task(&dispatch.task) {
        task.status = if failures < 3 { "ready" } else { "failed" }.into();
    }
    if cause["kind"] != "operator_close" {
        let payload = json!({
            "taskId": dispatch.task,
            "dispatchId": dispatch.id,
            "exitCode": cause["exitCode"].as_u64().unwrap_or(0),
            "exitCause": cause,
            "handle": handle,
        });
        let message =
            Message::new(&dispatch.run, handle, "escalation", "Agent exited unexpectedly");
        state.messages.push(Message { payload, body: format!("Its end: {cause}"), ..message });
    }
}

pub fn ask(call: &Call) -> Answer {
    let id = match call.args.get("resume") {
        Some(id) => id.to_owned(),
        None => call.orca.change(|state| put_question(state, call))?,
    };
    let answer =
        call.long_wait(|state| state.answer_to(&id).map(|answer| Ok(answer.body.clone())))?;
    Ok(json!({
        "timedOut": answer.is_none(),
        "answer": answer,
        "messageId": id,
        "cancelled": false,
        "connectionLost": false,
    }))
}

fn put_question(state: &mut State, call: &Call) -> Result<String, Failure> {
    let (from, question) = (call.sender()?, call.args.need("question")?);
    let dispatch = state.active(|dispatch| dispatch.assignee == from);
    let dispatch = dispatch.ok_or_else(|| Failure::bare("dispatch_inactive"))?;
    let payload = json!({
        "taskId": dispatch.task,
        "dispatchId": dispatch.id,
        "question": question,
        "options": call.args.list("options").unwrap_or_default(),
    });
    let from = format!("dispatch:{}", dispatch.id);
    let message = Message::new(&dispatch.run, &from, "question", "Question");
    let id = message.id.clone();
    state.messages.push(Message { payload, body: question.into(), ..message });
    Ok(id)
}

pub fn reply(state: &mut State, call: &Call) -> Answer {
    let (id, body) = (call.args.need("id")?, call.args.need("body")?);
    let asked = state.messages.iter().find(|message| message.id == id).cloned();
    let asked = asked.ok_or_else(|| Failure::other(format!("Message not found: {id}")))?;
    let is_question = asked.kind == "question";
    if is_question {
        state.held_run(call)?;
    }
    match state.answer_to(id).filter(|_| is_question) {
        Some(first) if first.body != body => return Err(Failure::bare("answer_conflict")),
        Some(first) => return Ok(json!({ "message": first.row(), "duplicate": true })),
        None => {}
    }
    let answer = Message {
        to: asked.payload["dispatchId"].as_str().map_or(asked.from, |id| format!("dispatch:{id}")),
        body: body.into(),
        thread: Some(id.into()),
        read: is_question,
        ..Message::new(&asked.run, &asked.to, "status", &format!("Re: {}", asked.subject))
    };
    let result = json!({ "message": answer.row(), "duplicate": false });
    state.messages.push(answer);
    Ok(result)
}

impl State {
    fn answer_to(&self, id: &str) -> Option<&Message> {
        self.messages.iter().find(|message| message.thread.as_deref() == Some(id))
    }
}
