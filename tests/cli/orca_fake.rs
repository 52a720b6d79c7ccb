//! Holds the fake Orca to the real one. Each recorded call is made again, with the fake's own ids,
//! and must give the same exit status, error code, states and types, and no field that Orca lacks.

use std::collections::HashMap;
use std::thread;

use serde_json::Value;

use crate::support::{FakeOrca, OrcaSettings, Project, orca_recording};

/// Text fields whose value is part of the contract.
const STATES: [&str; 9] =
    ["code", "status", "state", "type", "kind", "source", "reason", "blockedReason", "action"];

/// Parts of a result that nothing of ours reads, and that the fake leaves out.
const LEFT_OUT: [&str; 6] =
    ["lineage", "workspaceLineage", "hostScope", "topologyRevisions", "legacyReadOnly", "question"];

struct Replay {
    orca: FakeOrca,
    project: Project,
    /// The terminal that makes the calls, and the one that they are about.
    me: String,
    target: String,
    /// The newest id of each kind, by its prefix.
    ids: HashMap<&'static str, String>,
}

impl Replay {
    fn new() -> Self {
        let mut project = Project::new();
        let orca = FakeOrca::start(&mut project, OrcaSettings::default());
        let me = orca.open_tab(&project.dir, "");
        Self { orca, project, target: me.clone(), me, ids: HashMap::new() }
    }

    /// With a run, and a task dispatched to `target`.
    fn dispatched() -> Self {
        let mut replay = Self::new();
        replay.open("");
        replay.same(&["run-create", "task-create", "dispatch-return-preamble"]);
        replay
    }

    fn open(&mut self, line: &str) {
        self.target = self.orca.open_tab(&self.project.dir, line);
    }

    fn as_worker(&mut self, names: &[&str]) {
        let coordinator = std::mem::replace(&mut self.me, self.target.clone());
        self.same(names);
        self.me = coordinator;
    }

    #[track_caller]
    fn same(&mut self, names: &[&str]) {
        for name in names {
            let reply = self.replay(name);
            self.learn(&reply);
        }
    }

    #[track_caller]
    fn replay(&self, name: &str) -> Value {
        let recording = orca_recording(name);
        let recorded: Vec<String> = serde_json::from_value(recording["argv"].clone()).unwrap();
        let args: Vec<_> =
            recorded.windows(2).map(|w| self.own(&recorded[1], &w[0], &w[1])).collect();
        let from = recording["env"].get("ORCA_TERMINAL_HANDLE").map(|_| self.me.as_str());
        let ran = self.orca.cli(from, &args.iter().map(String::as_str).collect::<Vec<_>>());
        let (real, fake) = (&recording["stdout"], ran.json());
        let mut differences = Vec::new();
        compare("", real, &fake, &mut differences);
        let parts = real["result"].as_object().into_iter().flat_map(|result| result.keys());
        let missing =
            parts.filter(|k| fake["result"].get(k).is_none() && !LEFT_OUT.contains(&&k[..]));
        differences.extend(missing.map(|key| format!("no result.{key}")));
        assert!(differences.is_empty(), "{name}: {differences:#?} in {fake:#}");
        assert_eq!(ran.code.map(i64::from), recording["exit"].as_i64(), "{name}");
        fake
    }

    /// A recorded argument, with the fake's ids and folders in place of Orca's.
    fn own(&self, group: &str, flag: &str, arg: &str) -> String {
        let newest = self.ids.iter().find_map(|(prefix, id)| Some((arg.find(prefix)?, id)));
        match newest {
            _ if arg.contains("nope") || arg.starts_with("--") => arg.to_owned(),
            _ if arg.starts_with("term_") && (group == "terminal" || flag == "--to") => {
                self.target.clone()
            }
            _ if arg.starts_with("term_") => self.me.clone(),
            Some((at, id)) => format!("{}{id}", &arg[..at]),
            None if arg.starts_with("id:") => format!("name:{}", arg.rsplit('/').next().unwrap()),
            None => ["demo", "second", "plain"].iter().fold(arg.to_owned(), |arg, name| {
                let own = if *name == "plain" { &self.project.root } else { &self.project.dir };
                arg.replace(&format!("/home/user/{name}"), own.to_str().unwrap())
            }),
        }
    }

    fn learn(&mut self, reply: &Value) {
        let places = [
            ("run_", "/run/id"),
            ("task_", "/task/id"),
            ("ctx_", "/dispatch/id"),
            ("delivery_", "/deliveryId"),
            ("msg_", "/messages/0/id"),
        ];
        for (prefix, place) in places {
            let id = reply["result"].pointer(place).and_then(Value::as_str);
            self.ids.extend(id.map(|id| (prefix, id.to_owned())));
        }
    }

    fn wait_for_waiters(&self, count: usize) {
        self.orca.wait_for("waiters", |now| (now.waits == count).then_some(()));
    }
}

fn compare(path: &str, real: &Value, fake: &Value, differences: &mut Vec<String>) {
    let field = path.rsplit('.').next().unwrap();
    match (real, fake) {
        (Value::Object(real), Value::Object(fake)) => {
            for (key, fake) in fake {
                match real.get(key) {
                    Some(real) => compare(&format!("{path}.{key}"), real, fake, differences),
                    None => differences.push(format!("{path}.{key} is invented")),
                }
            }
        }
        (Value::Array(real), Value::Array(fake)) if real.is_empty() == fake.is_empty() => {
            real.iter().zip(fake).for_each(|(real, fake)| compare(path, real, fake, differences));
        }
        (Value::String(real), Value::String(fake)) if field == "payload" => {
            let [real, fake] = [real, fake].map(|text| serde_json::from_str(text).unwrap());
            compare(path, &real, &fake, differences);
        }
        (Value::String(_), Value::String(_)) if !STATES.contains(&field) => {}
        (Value::Number(_), Value::Number(_))
            if !["exitCode", "consumer_generation"].contains(&field) => {}
        // The recorded tabs and the fake's differ in these, and the runtime's id is the client's business.
        _ if real == fake || ["title", "lastOutputAt", "runtimeId"].contains(&field) => {}
        _ => differences.push(format!("{path} is {fake}, not {real}")),
    }
}

#[test]
fn status_and_bad_calls() {
    let mut r = Replay::new();
    r.same(&["status-running", "unknown-command", "unknown-flag", "unknown-flag-full"]);
    r.same(&["environment-unknown", "task-create-missing-spec"]);
    r.orca.go_down();
    r.same(&["status-after-runtime-killed", "repo-list-not-running", "task-list-runtime-killed"]);
}

#[test]
fn a_paired_orca() {
    let (mut r, remote) = (Replay::new(), Replay::new());
    r.orca.pair("box", &remote.orca);
    r.same(&["remote-status", "remote-worktree-current"]);
    remote.orca.go_down();
    r.same(&["remote-unreachable"]);
}

#[test]
fn repositories_and_worktrees() {
    let mut r = Replay::new();
    r.same(&["repo-add", "repo-add-not-git", "repo-list", "worktree-current", "worktree-create"]);
    let second = r.replay("worktree-create-same-name");
    assert_eq!(second["result"]["worktree"]["branch"], "refs/heads/feat-a-2");
    r.same(&["worktree-create-bad-base", "worktree-create-with-agent", "worktree-list-truncated"]);
    r.same(&["worktree-set", "worktree-set-not-found", "worktree-show-not-found", "worktree-rm"]);
    r.project.write("../home/orca/workspaces/repo/feat-a/dirty", "");
    r.same(&["worktree-rm-dirty", "worktree-rm-force", "worktree-rm-not-found"]);
}

#[test]
fn a_shell_in_a_terminal() {
    let mut r = Replay::new();
    r.same(&["terminal-create", "terminal-create-bad-worktree", "terminal-show-unknown"]);
    r.target = r.orca.wait_for_text("\nhello").handle;
    r.same(&["terminal-show", "terminal-send", "terminal-read", "terminal-read-screen"]);
    r.same(&["terminal-rename", "terminal-list", "terminal-wait-exit-timeout"]);
    r.orca.type_into(&r.target, "exit 7\r");
    r.same(&["terminal-wait-exit", "terminal-show-exited", "terminal-read-exited"]);
    r.same(&["terminal-send-exited", "terminal-close-unknown"]);
    r.open("");
    r.same(&[
        "terminal-close-headless-tab-not-found",
        "terminal-close-again",
        "terminal-show-closed",
    ]);
    r.open("");
    r.same(&["terminal-close-tab"]);
}

#[test]
fn agents_that_idle_crash_or_ask() {
    let mut r = Replay::new();
    r.project.program("idle", r"printf '\033]0;✳ Claude Code\007ready\n'; read line");
    r.project.program(
        "asks",
        "echo 'Do you trust the files in this folder?'; read line; echo answered; read line",
    );
    r.open("idle");
    r.orca.wait_for_text("ready");
    r.same(&["terminal-wait-idle", "terminal-send-bare-enter", "terminal-wait-idle-agent-crashed"]);
    r.open("asks");
    r.orca.wait_for_text("this folder?");
    r.same(&["terminal-show-blocked", "terminal-wait-blocked", "terminal-send-blocked"]);
    r.orca.type_into(&r.target, "1\r");
    r.orca.wait_for_text("answered");
    r.same(&["terminal-wait-after-dialog-answered"]);
}

#[test]
fn identity_and_tasks() {
    let mut r = Replay::new();
    r.same(&["outside-run-create-no-terminals", "outside-run-create-made-up-handle"]);
    r.same(&["run-current-none", "task-create-no-run", "check-no-run", "run-use-not-found"]);
    r.same(&[
        "run-create",
        "run-current",
        "outside-check-run-only",
        "outside-check-unknown-handle",
    ]);
    r.same(&["outside-check-unknown-handle-with-run", "task-create-spec-starting-with-dashes"]);
    r.same(&["task-create-retry-request-first", "task-create-retry-request-replay"]);
    r.same(&[
        "task-create-retry-request-mismatch",
        "task-update-bad-status",
        "task-update-not-found",
    ]);
    r.same(&["task-update-reopen", "dispatch-unknown-terminal", "task-update"]);
}

#[test]
fn dispatches_and_reports() {
    let mut r = Replay::dispatched();
    r.same(&["dispatch-not-ready", "send-worker-done-no-outcome"]);
    r.as_worker(&["send-worker-done-plain-dispatch", "send-worker-done-plain-dispatch-duplicate"]);
    r.same(&["task-list-after-completion", "task-create", "dispatch-plain"]);
    r.same(&["send-worker-done-wrong-terminal", "task-create", "dispatch-terminal-busy"]);
}

#[test]
fn mail_repeats_until_it_is_acknowledged() {
    let mut r = Replay::dispatched();
    r.same(&["check-empty"]);
    r.as_worker(&["send-heartbeat"]);
    r.same(&["check-wait-heartbeat-does-not-wake", "check-peek"]);
    r.as_worker(&["send-escalation"]);
    r.same(&["check-wait-batch-with-heartbeat", "check-replay-unacked", "check-ack-unknown"]);
    let ask = ["orchestration", "ask", "--question=Which?", "--options=a,b", "--timeout-ms=1"];
    r.orca.cli(Some(&r.target), &ask).exits(1);
    r.same(&["check-ack-and-wait-question", "reply", "reply-again-same", "reply-again-different"]);
    r.as_worker(&["ask-resume"]);
    r.same(&["reply-unknown", "ask-without-dispatch", "check-ack", "check-ack-again"]);
    r.orca.type_into(&r.target, "exit 3\r");
    r.orca.finish(&r.target);
    r.same(&["check-wait-terminal-exited"]);
    r.open("");
    r.same(&["dispatch-plain"]);
    r.as_worker(&["ask-timeout"]);
}

#[test]
fn one_waiter_and_one_holder() {
    let mut r = Replay::dispatched();
    thread::scope(|scope| {
        scope.spawn(|| r.replay("rebind-orphan-waiter-cancelled"));
        r.wait_for_waiters(1);
        r.replay("check-wait-second-waiter");
        r.replay("rebind-run-use-same-terminal");
    });
    thread::scope(|scope| {
        scope.spawn(|| r.replay("rebind-waiter-fenced"));
        r.wait_for_waiters(1);
        let id = format!("--id={}", r.ids["run_"]);
        r.orca.cli(Some(&r.target), &["orchestration", "run-use", &id]).exits(0);
    });
    r.same(&["rebind-old-terminal-check", "rebind-old-terminal-check-with-run"]);
    r.same(&["rebind-old-terminal-task-create"]);
}

#[test]
fn waits_are_limited_to_sixteen_and_end_with_the_runtime() {
    let r = Replay::dispatched();
    thread::scope(|scope| {
        scope.spawn(|| r.replay("check-wait-runtime-killed"));
        r.wait_for_waiters(1);
        for _ in 1..16 {
            scope.spawn(|| {
                r.orca.cli(None, &["terminal", "wait", "--for=exit", "--terminal", &r.me])
            });
        }
        r.wait_for_waiters(16);
        r.replay("check-wait-long-poll-capacity");
        r.orca.go_down();
    });
}

#[test]
fn a_terminal_answers_the_queries_of_a_tui_and_hangs_up_when_closed() {
    let mut r = Replay::new();
    let script = r#"trap 'echo hup > "$SCRATCH/got"; exit' HUP
stty raw -echo; printf '\033[3;5H\033[6n'; dd bs=1 count=6 2>/dev/null | tr -d '\033' ; read line"#;
    r.project.program("tui", script);
    r.open("tui");
    r.orca.wait_for_text("[3;5R");
    r.orca.close_tab(&r.target);
    r.orca.wait_for("the hang-up", |_| r.project.root.join("got").exists().then_some(()));
}
