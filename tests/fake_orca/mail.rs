//! Mailboxes and the `check` command, which delivers mail, acknowledges it and waits for it.

use serde_json::{Value, json};

use crate::state::{Answer, Call, Failure, State, new_id, uuid};

const BATCH: usize = 50;

#[derive(Clone, Default)]
pub struct Message {
    pub id: String,
    pub run: String,
    pub from: String,
    /// The receiver: `run:<id>` or `dispatch:<id>`.
    pub to: String,
    pub kind: String,
    pub subject: String,
    pub body: String,
    pub payload: Value,
    /// The id of the message that this message answers.
    pub thread: Option<String>,
    pub read: bool,
}

pub struct Delivery {
    id: String,
    run: String,
    generation: u32,
    /// Indexes into `State::messages`.
    messages: Vec<usize>,
    acknowledged: bool,
}

impl Message {
    /// Makes a message to the coordinator of `run`.
    pub fn new(run: &str, from: &str, kind: &str, subject: &str) -> Self {
        Self {
            id: new_id("msg"),
            run: run.into(),
            from: from.into(),
            to: format!("run:{run}"),
            kind: kind.into(),
            subject: subject.into(),
            ..Self::default()
        }
    }

    pub fn row(&self) -> Value {
        json!({
            "id": self.id,
            "run_id": self.run,
            "from_handle": self.from,
            "to_handle": self.to,
            "subject": self.subject,
            "body": self.body,
            "type": self.kind,
            "payload": (!self.payload.is_null()).then(|| self.payload.to_string()),
        })
    }
}

impl State {
    fn unread(&self, to: &str) -> Vec<usize> {
        let all = self.messages.iter().enumerate();
        all.filter(|(_, message)| message.to == to && !message.read).map(|(at, _)| at).collect()
    }

    fn batch(&self, indexes: &[usize]) -> Value {
        let rows: Vec<_> = indexes.iter().map(|at| self.messages[*at].row()).collect();
        json!({ "count": rows.len(), "messages": rows })
    }

    fn mark_read(&mut self, indexes: &[usize]) {
        indexes.iter().for_each(|at| self.messages[*at].read = true);
    }

    fn acknowledge(&mut self, run: &str, generation: u32, id: &str) -> Result<(), Failure> {
        let found = self.deliveries.iter_mut().find(|d| d.id == id && d.run == run);
        let delivery = found.ok_or_else(|| Failure::bare("stale_delivery"))?;
        if delivery.generation != generation {
            return Err(Failure::new("consumer_fenced", "This Delivery is of an earlier holder."));
        }
        delivery.acknowledged = true;
        let indexes = delivery.messages.clone();
        self.mark_read(&indexes);
        Ok(())
    }

    /// Returns the delivery that is not yet acknowledged. If there is none, makes a new delivery,
    /// provided that some unread message has a type that the call waits for.
    fn deliver(&mut self, call: &Call, run: &str, generation: u32) -> Option<Value> {
        let is_open = |d: &&Delivery| d.run == run && d.generation == generation && !d.acknowledged;
        let replayed = self.deliveries.iter().any(|delivery| is_open(&delivery));
        if !replayed {
            let mut messages = self.unread(&format!("run:{run}"));
            let types = call.args.list("types").filter(|_| call.args.has("wait"));
            let wakes = |kind: &str| types.as_ref().is_none_or(|types| types.contains(&kind));
            messages.iter().find(|at| wakes(&self.messages[**at].kind))?;
            messages.truncate(BATCH);
            let (id, run) = (new_id("delivery"), run.to_owned());
            self.deliveries.push(Delivery { id, run, generation, messages, acknowledged: false });
        }
        let delivery = self.deliveries.iter().find(is_open)?;
        let (id, mut result) = (delivery.id.clone(), self.batch(&delivery.messages));
        result["deliveryId"] = json!(id);
        result["replayed"] = json!(replayed);
        if call.orca.settings.later {
            self.acknowledge(run, generation, &id).ok()?;
        }
        Some(result)
    }
}

pub fn check(call: &Call) -> Answer {
    let (orca, ack) = (call.orca, call.args.get("ack"));
    if let Some(result) = orca.change(|state| without_a_run(state, call))? {
        return Ok(result);
    }
    let (run, generation) = orca.change(|state| {
        let run = state.held_run(call)?;
        let generation = state.run(&run)?.generation;
        if let Some(id) = ack.filter(|_| !orca.settings.later) {
            state.acknowledge(&run, generation, id)?;
        }
        Ok((run, generation))
    })?;
    let mut result = json!({ "runId": run, "acknowledged": ack });
    let found = if call.args.has("peek") {
        let state = orca.lock();
        state.batch(&state.unread(&format!("run:{run}")))
    } else {
        let nothing = json!({
            "deliveryId": null,
            "messages": [],
            "count": 0,
            "timedOut": false,
            "cancelled": false,
            "connectionLost": false,
        });
        merge(&mut result, nothing);
        match call.args.has("wait") {
            true => wait(call, &run, generation)?,
            false => orca.change(|state| state.deliver(call, &run, generation)).unwrap_or_default(),
        }
    };
    merge(&mut result, found);
    Ok(result)
}

/// Answers a caller that neither holds nor names a run. A worker gets its own mail, and any other
/// such caller gets an empty list.
fn without_a_run(state: &mut State, call: &Call) -> Result<Option<Value>, Failure> {
    let handle = call.sender()?;
    if call.args.has("run") || state.run_of(handle).is_some() {
        return Ok(None);
    }
    let dispatch = state.active(|dispatch| dispatch.assignee == handle);
    let unread = dispatch.map(|d| state.unread(&format!("dispatch:{}", d.id))).unwrap_or_default();
    state.mark_read(&unread);
    Ok(Some(state.batch(&unread)))
}

fn wait(call: &Call, run: &str, generation: u32) -> Answer {
    let me = Some((uuid(), call.boot));
    let exclusive = !call.orca.settings.later;
    let mut entered = false;
    let found = call.long_wait(|state| {
        let held = state.run(run).ok()?;
        if held.generation != generation {
            return Some(Err(Failure::new("consumer_fenced", "Another terminal took the run.")));
        }
        if exclusive && entered && held.waiter != me {
            return Some(Ok(json!({ "cancelled": true })));
        }
        if let Some(delivery) = state.deliver(call, run, generation) {
            return Some(Ok(delivery));
        }
        let waiter = &mut state.run(run).ok()?.waiter;
        if exclusive && !entered && waiter.as_ref().is_some_and(|(_, boot)| *boot == call.boot) {
            return Some(Err(Failure::bare("waiter_exists")));
        }
        (*waiter, entered) = (me.clone(), true);
        None
    });
    call.orca.change(|state| {
        state.run(run).map(|run| run.waiter.take_if(|w| Some(&*w) == me.as_ref()))
    })?;
    Ok(found?.unwrap_or_else(|| json!({ "timedOut": true })))
}

fn merge(result: &mut Value, more: Value) {
    if let (Some(fields), Value::Object(more)) = (result.as_object_mut(), more) {
        fields.extend(more);
    }
}
