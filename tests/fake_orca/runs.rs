//! Orca's runs, the terminals that hold them, their tasks and their dispatches.

use serde_json::{Value, json};

use crate::state::{Answer, Call, Failure, State, new_id};

pub struct Run {
    pub id: String,
    objective: String,
    pub holder: Option<String>,
    /// This number grows each time that another terminal takes the run.
    pub generation: u32,
    /// The token of the `check --wait` that is open, and the value of `State::boot` when it began.
    pub waiter: Option<(String, u32)>,
}

pub struct Task {
    pub id: String,
    run: String,
    title: String,
    spec: String,
    pub status: String,
    pub result: Option<String>,
}

#[derive(Clone)]
pub struct Dispatch {
    pub id: String,
    pub run: String,
    pub task: String,
    pub assignee: String,
    pub status: String,
}

impl Run {
    fn row(&self) -> Value {
        json!({
            "id": self.id,
            "objective": self.objective,
            "coordinator_handle": self.holder,
            "consumer_generation": self.generation,
        })
    }

    fn binding(&self) -> Value {
        json!({ "run": self.row(), "binding": { "consumerGeneration": self.generation } })
    }
}

impl Task {
    fn row(&self) -> Value {
        json!({
            "id": self.id,
            "run_id": self.run,
            "task_title": self.title,
            "spec": self.spec,
            "status": self.status,
            "result": self.result,
        })
    }

    /// Returns the task's row in `task-list`. The row names a dispatch only while the dispatch is active.
    pub fn listed(&self, state: &State) -> Value {
        let mut row = self.row();
        if let Some(dispatch) = state.active(|dispatch| dispatch.task == self.id) {
            row["assignee_handle"] = json!(dispatch.assignee);
            row["dispatch_id"] = json!(dispatch.id);
        }
        row
    }
}

impl State {
    pub fn active(&self, which: impl Fn(&Dispatch) -> bool) -> Option<Dispatch> {
        self.dispatches.iter().find(|d| d.status == "dispatched" && which(d)).cloned()
    }

    pub fn run(&mut self, id: &str) -> Result<&mut Run, Failure> {
        let found = self.runs.iter_mut().find(|run| run.id == id);
        found.ok_or_else(|| Failure::new("run_not_found", format!("Run {id} was not found.")))
    }

    pub fn task(&mut self, id: &str) -> Result<&mut Task, Failure> {
        let found = self.tasks.iter_mut().find(|task| task.id == id);
        found.ok_or_else(|| Failure::new("task_not_found", format!("Task {id} was not found.")))
    }

    pub fn run_of(&self, holder: &str) -> Option<&Run> {
        self.runs.iter().find(|run| run.holder.as_deref() == Some(holder))
    }

    /// Returns the id of the run that the caller holds. If the call names a run, it must be that run.
    pub fn held_run(&mut self, call: &Call) -> Result<String, Failure> {
        let held = self.run_of(&pane(self, call)?).map(|run| run.id.clone());
        match call.args.get("run") {
            Some(named) if held.as_deref() != Some(&self.run(named)?.id) => Err(Failure::new(
                "consumer_fenced",
                format!("This terminal does not hold {named}."),
            )),
            _ => held.ok_or_else(|| Failure::new("run_required", "No Run is bound.")),
        }
    }

    /// Ends a task's active dispatch with this status.
    pub fn end_dispatch(&mut self, task: &str, status: &str) {
        let active =
            self.dispatches.iter_mut().filter(|d| d.task == task && d.status == "dispatched");
        active.for_each(|dispatch| dispatch.status = status.into());
    }

    fn release(&mut self, holder: &str) {
        let held = self.runs.iter_mut().filter(|run| run.holder.as_deref() == Some(holder));
        held.for_each(|run| run.holder = None);
    }
}

/// Returns the caller's terminal handle, which Orca must have made. The handle of a closed tab is
/// accepted until Orca restarts.
fn pane(state: &State, call: &Call) -> Result<String, Failure> {
    let terminal = state.terminal(call.sender()?).ok().filter(|terminal| !terminal.forgotten);
    let unknown = || Failure::new("stable_pane_required", "The terminal has no stable identity.");
    terminal.map(|terminal| terminal.handle.clone()).ok_or_else(unknown)
}

pub fn create(state: &mut State, call: &Call) -> Answer {
    let (objective, holder) = (call.args.need("objective")?.to_owned(), pane(state, call)?);
    state.release(&holder);
    let run =
        Run { id: new_id("run"), objective, holder: Some(holder), generation: 1, waiter: None };
    let binding = run.binding();
    state.runs.push(run);
    Ok(binding)
}

pub fn take_over(state: &mut State, call: &Call) -> Answer {
    let (id, holder) = (call.args.need("id")?, pane(state, call)?);
    let changes_hands = state.run(id)?.holder.as_ref() != Some(&holder);
    state.release(&holder);
    let run = state.run(id)?;
    run.generation += u32::from(changes_hands);
    (run.holder, run.waiter) = (Some(holder), None);
    Ok(run.binding())
}

pub fn current(state: &mut State, call: &Call) -> Answer {
    Ok(json!({ "run": state.run_of(call.sender()?).map(Run::row) }))
}

pub fn list(state: &mut State, call: &Call) -> Answer {
    let newest = state.runs.iter().rev().take(call.args.number("limit").unwrap_or(100));
    Ok(json!({ "runs": newest.map(Run::row).collect::<Vec<_>>() }))
}

pub fn task_create(state: &mut State, call: &Call) -> Answer {
    let spec = call.args.need("spec")?;
    let task = Task {
        id: new_id("task"),
        run: state.held_run(call)?,
        title: call.args.get("task-title").unwrap_or(spec).to_owned(),
        spec: spec.to_owned(),
        status: "ready".into(),
        result: None,
    };
    let row = task.row();
    state.tasks.push(task);
    Ok(json!({ "task": row }))
}

pub fn task_update(state: &mut State, call: &Call) -> Answer {
    let (id, status) = (call.args.need("id")?, call.args.need("status")?);
    if !["pending", "ready", "dispatched", "completed", "failed", "blocked"].contains(&status) {
        return Err(Failure::invalid(format!("invalid status '{status}'")));
    }
    state.held_run(call)?;
    if matches!(status, "completed" | "failed") {
        state.end_dispatch(id, status);
    }
    let task = state.task(id)?;
    task.status = status.to_owned();
    task.result = call.args.get("result").map(str::to_owned).or(task.result.take());
    Ok(json!({ "task": task.row() }))
}

pub fn task_list(state: &mut State, call: &Call) -> Answer {
    let run = match call.args.get("run") {
        Some(id) => state.run(id)?.id.clone(),
        None => state.held_run(call)?,
    };
    let tasks = state.tasks.iter().filter(|task| task.run == run);
    let tasks: Vec<_> = tasks.map(|task| task.listed(state)).collect();
    Ok(json!({ "runId": run, "count": tasks.len(), "tasks": tasks }))
}

pub fn dispatch(state: &mut State, call: &Call) -> Answer {
    let (id, to, run) = (call.args.need("task")?, call.args.need("to")?, state.held_run(call)?);
    let busy = state.active(|dispatch| dispatch.assignee == to);
    let task = state.task(id)?;
    if task.status != "ready" {
        let status = &task.status;
        return Err(Failure::other(format!(
            "Task {id} is {status}; only ready tasks can be dispatched"
        )));
    }
    if let Some(Dispatch { id, .. }) = busy {
        return Err(Failure::other(format!("Terminal {to} already has an active dispatch ({id})")));
    }
    task.status = "dispatched".into();
    let status = task.status.clone();
    let dispatch =
        Dispatch { id: new_id("ctx"), run, task: id.into(), assignee: to.into(), status };
    let row = json!({
        "id": dispatch.id,
        "run_id": dispatch.run,
        "task_id": id,
        "assignee_handle": to,
        "status": dispatch.status,
    });
    let mut result = json!({ "dispatch": row, "injected": false });
    if call.args.has("return-preamble") {
        let preamble = include_str!("preamble.txt")
            .replace("{coordinator}", call.sender()?)
            .replace("{worker}", to)
            .replace("{task}", id)
            .replace("{dispatch}", &dispatch.id);
        result["preamble"] = json!(preamble + &task.spec);
    }
    state.dispatches.push(dispatch);
    Ok(result)
}
