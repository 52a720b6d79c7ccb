//! Takes a call through these stages: log, latency, flag check, forwarding to a paired Orca,
//! injected faults, request ids, and at last the command.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::Duration;

use serde_json::json;

use crate::args::Args;
use crate::protocol::{self, Fault, Invocation, Printed, Request};
use crate::state::{Answer, Call, Failure, Orca, Receipt, State, uuid};
use crate::{envelope, mail, reports, runs, terminals, worktrees};

const FOR_EVER: Duration = Duration::from_secs(3600);

pub fn answer(orca: &'static Orca, caller: &Invocation, abandoned: &AtomicBool) -> Printed {
    let args = Args::parse(&caller.args);
    let entry = orca.change(|state| {
        let (command, flags) = (args.command.clone(), args.flags.clone());
        state.calls.push(protocol::Call { command, args: caller.args.clone(), flags, exit: None });
        state.calls.len() - 1
    });
    // The real CLI spends its time starting up, before it sends anything.
    if !caller.remote {
        sleep(orca.settings.latency);
    }
    let boot = orca.lock().boot;
    let call = Call { orca, args: &args, caller, abandoned, boot };
    let print = |answer| envelope::print(answer, &args, orca.settings.later);
    let paired = args.get("environment").or(args.get("pairing-code"));
    let printed = match (args.check(orca.settings.later), paired.or(caller.environment.as_deref()))
    {
        (Err(failure), _) => print(Err(failure)),
        (_, Some(name)) if !caller.remote => forward(&call, name).unwrap_or_else(|f| print(Err(f))),
        _ => print(perform(&call)),
    };
    orca.change(|state| state.calls[entry].exit = Some(printed.exit));
    printed
}

fn forward(call: &Call, name: &str) -> Result<Printed, Failure> {
    let socket = call.orca.lock().paired.get(name).cloned();
    let socket = socket.ok_or_else(|| Failure::invalid(format!("Unknown Orca server {name}.")))?;
    if call.args.command == "worktree current" {
        return Err(Failure::invalid("A remote runtime cannot resolve the current folder."));
    }
    let request = Request::Cli(Invocation { remote: true, ..call.caller.clone() });
    protocol::ask(&socket, &request).map_err(|_| unreachable_server())
}

fn unreachable_server() -> Failure {
    Failure::new("remote_runtime_unavailable", "Could not connect to the remote Orca runtime.")
}

fn perform(call: &Call) -> Answer {
    let (down, remote) = (call.orca.lock().down, call.caller.remote);
    match call.args.command.as_str() {
        _ if down && remote => return Err(unreachable_server()),
        "status" if down => return Ok(status_when_down()),
        _ if down || call.abandoned.load(Ordering::SeqCst) => return Err(Failure::down()),
        _ => {}
    }
    let uses_request_id = has_request_id(call.args);
    let request = call.args.get("retry-request").map_or_else(uuid, str::to_owned);
    let run = || if uses_request_id { run_once(call, &request) } else { command(call) };
    let answer = match call.orca.change(|state| take_fault(state, &call.args.command)) {
        None => run(),
        Some(Fault::Error(code)) => return Err(Failure::bare(&code)),
        Some(Fault::LostReply) => run().and(Err(Failure::dropped())),
        Some(Fault::Slow) => {
            let (orca, caller, boot) = (call.orca, call.caller.clone(), call.boot);
            std::thread::spawn(move || {
                sleep(Duration::from_secs(1));
                let (args, abandoned) = (&Args::parse(&caller.args), &AtomicBool::new(true));
                let _ = command(&Call { orca, args, caller: &caller, abandoned, boot });
            });
            Err(Failure::dropped())
        }
        Some(Fault::Hang) => {
            call.orca.until(FOR_EVER, |_| call.abandoned.load(Ordering::SeqCst).then_some(()));
            Err(Failure::dropped())
        }
    };
    answer.map_err(|failure| match failure.code.as_str() {
        "runtime_unavailable" if uses_request_id => {
            failure.with(json!({ "orchestrationRequestId": request }))
        }
        _ => failure,
    })
}

fn take_fault(state: &mut State, command: &str) -> Option<Fault> {
    let mut faults = state.faults.iter_mut();
    let (_, fault, times) = faults.find(|(name, _, times)| *times > 0 && command.contains(name))?;
    *times -= 1;
    Some(fault.clone())
}

fn has_request_id(args: &Args) -> bool {
    let reads = ["run-current", "run-list", "task-list"];
    let name = args.command.strip_prefix("orchestration ");
    name.is_some_and(|name| !reads.contains(&name)) && !args.has("peek")
}

/// Runs a command that changes state, unless a call with the same request id has already run it.
fn run_once(call: &Call, request: &str) -> Answer {
    let mut flags = call.args.flags.clone();
    flags.retain(|flag, _| !["json", "full", "retry-request"].contains(&flag.as_str()));
    let input = format!("{} {flags:?}", call.args.command);
    let earlier = call.orca.until(FOR_EVER, |state| match state.receipts.get(request) {
        None => {
            let receipt = (input.clone(), Receipt::Running { boot: call.boot });
            state.receipts.insert(request.to_owned(), receipt);
            Some(Ok(None))
        }
        Some((first, _)) if *first != input => Some(Err(Failure::bare("request_mismatch"))),
        Some((_, Receipt::Done(result))) => Some(Ok(Some(result.clone()))),
        Some((_, Receipt::Running { boot })) => {
            (*boot != state.boot).then(|| Err(Failure::bare("operation_unknown")))
        }
    });
    let earlier = earlier.unwrap_or(Err(Failure::dropped()))?;
    let replayed = earlier.is_some();
    let answer = earlier.map_or_else(|| command(call), Ok);
    call.orca.change(|state| match &answer {
        Ok(result) => state.receipts.insert(request.into(), (input, Receipt::Done(result.clone()))),
        Err(_) if state.boot == call.boot => state.receipts.remove(request),
        // After a restart, Orca does not know whether the request took effect.
        Err(_) => None,
    });
    let mut result = answer?;
    result["mutation"] = json!({ "requestId": request, "replayed": replayed });
    Ok(result)
}

fn command(call: &Call) -> Answer {
    let at_once: fn(&mut State, &Call) -> Answer = match call.args.command.as_str() {
        "terminal send" => return terminals::send(call),
        "terminal wait" => return terminals::wait(call),
        "orchestration check" => return mail::check(call),
        "orchestration ask" => return reports::ask(call),
        "status" => status,
        "agent hooks prepare-codex" => |_, _| Ok(json!({})),
        "repo add" => worktrees::repo_add,
        "repo list" => worktrees::repo_list,
        "worktree current" | "worktree show" => worktrees::show,
        "worktree list" => worktrees::list,
        "worktree create" => worktrees::create,
        "worktree set" => worktrees::set,
        "worktree rm" => worktrees::remove,
        "terminal create" => terminals::create,
        "terminal list" => terminals::list,
        "terminal show" => terminals::show,
        "terminal read" => terminals::read,
        "terminal rename" => terminals::rename,
        "terminal close" => terminals::close,
        "orchestration run-create" => runs::create,
        "orchestration run-use" => runs::take_over,
        "orchestration run-current" => runs::current,
        "orchestration run-list" => runs::list,
        "orchestration task-create" => runs::task_create,
        "orchestration task-update" => runs::task_update,
        "orchestration task-list" => runs::task_list,
        "orchestration dispatch" => runs::dispatch,
        "orchestration send" => reports::send,
        "orchestration reply" => reports::reply,
        other => unreachable!("{other} passed the check of commands"),
    };
    call.orca.change(|state| at_once(state, call))
}

fn status(_: &mut State, call: &Call) -> Answer {
    let remote = call.caller.remote;
    Ok(json!({
        "target": { "kind": if remote { "environment" } else { "local" } },
        "app": { "running": !remote },
        "runtime": {
            "state": "ready",
            "reachable": true,
            "appVersion": if call.orca.settings.later { "1.4.265" } else { "1.4.178-rc.2" },
            "capabilities": ["runtime.status.compat.v1", "orchestration.contract.v1"],
        },
        "graph": { "state": "ready" },
    }))
}

fn status_when_down() -> serde_json::Value {
    json!({
        "target": { "kind": "local" },
        "app": { "running": false, "pid": null },
        "runtime": { "state": "stale_bootstrap", "reachable": false, "runtimeId": null },
        "graph": { "state": "not_running" },
    })
}
