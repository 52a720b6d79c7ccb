//! `closeout`: the name, the handoff, and closing the tab.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use orca_flow::platform::command_line;
use serde_json::{Value, json};

use crate::support::{BIN, FakeOrca, OrcaSettings, Project, eventually};

const TRANSCRIPT: &str = "../home/.claude/projects/-repo/abc.jsonl";

struct Setup {
    orca: FakeOrca,
    p: Project,
}

impl Setup {
    /// With `close`, a script that runs `closeout --close` and keeps its result.
    fn new() -> Self {
        let mut p = Project::new();
        let closeout = command_line([
            BIN,
            "closeout",
            "--name",
            "Login fixed",
            "--close",
            "--min-wait",
            "0.2",
        ]);
        p.program("close", &format!(r#"exec {closeout} "$@" > "$SCRATCH/result""#));
        p.scripted("job", "hold job");
        Self { orca: FakeOrca::start(&mut p, OrcaSettings::default()), p }
    }

    /// Opens a Claude Code that runs `close` in its turn, does `then`, and idles.
    fn claude(&self, before: &str, then: &str) -> String {
        self.p.write(TRANSCRIPT, format!("{}\n", json!({ "type": "user", "cwd": "/work dir" })));
        let title = |mark| format!(r"printf '\033]0;{mark} Claude Code\007'");
        let (working, idle) = (title('⠋'), title('✳'));
        let script = format!(
            "export CLAUDE_CODE_SESSION_ID=abc; {working}\n{before}\nclose\n{then}\n{idle}; read never"
        );
        self.p.scripted("claude", &script);
        self.orca.open_tab(&self.p.dir, "claude")
    }

    fn result(&self) -> Value {
        let read = || std::fs::read(self.p.root.join("result")).unwrap_or_default();
        eventually("closeout ended", || read().ends_with(b"\n"));
        serde_json::from_slice(&read()).unwrap()
    }

    /// Waits for the watcher to say `text`.
    #[track_caller]
    fn watcher_says(&self, text: &str) {
        let log = PathBuf::from(self.result()["log"].as_str().unwrap());
        eventually(text, || self.p.read(&log).contains(text));
    }

    /// Waits until the watcher has marked the tab, and looked twice more without closing it.
    #[track_caller]
    fn stays_open(&self, tab: &str) {
        self.orca
            .wait_for_tab("the marker", |t| t.handle == tab && t.title == "[running] Login fixed");
        self.orca.wait_for_calls("terminal show", self.orca.calls_of("terminal show").len() + 2);
        assert!(self.orca.tab(tab).open);
    }

    fn append(&self, row: Value) {
        let mut file = File::options().append(true).open(self.p.path(TRANSCRIPT)).unwrap();
        file.write_all(format!("{row}\n").as_bytes()).unwrap();
    }
}

#[test]
fn the_handoff_tells_what_the_run_did_what_is_open_and_how_to_resume_it_and_its_agents() {
    let p = Project::new();
    let result = r#"{"type":"result","subtype":"success","is_error":false,"session_id":"s-1"}"#;
    p.scripted("claude", &format!("cat > /dev/null; report; echo new > login.js; echo '{result}'"));
    let steps = [("code", "agent: 'claude',"), ("review", "verdict: true"), ("docs", "")];
    p.stub("fail").pipeline("", &steps).commit("A pipeline");
    p.run(&[]).exits(1);

    let closed =
        p.flow(&["closeout", "--done", "- asked the team", "--next", "Read the review"]).exits(0);
    assert!(closed.stderr.lines().count() <= 10);
    let closed = closed.json();
    assert_eq!(closed["name"], "Build it");
    let page = p.read(closed["handoff"].as_str().unwrap());
    let section = |title| page.split("\n## ").find(|part| part.starts_with(title)).unwrap();
    for (title, texts) in [
        ("Done", &["- asked the team", "code passed: .orca/artifacts/CODE.md"][..]),
        ("Open", &["(Build it): failed", "review: ", "docs has not run", "changes: login.js"]),
        ("Next", &["- Read the review\n- Resume: orca-flow resume 1"]),
        ("Resume", &["/repo && orca-flow resume 1", "code:\n\n    cd ", "&& claude --resume "]),
    ] {
        assert!(texts.iter().all(|text| section(title).contains(text)), "{title} in:\n{page}");
    }
    assert_eq!(p.git(&["status", "--porcelain"]), "?? login.js");
}

#[test]
fn a_name_is_needed_and_must_fit() {
    let p = Project::new();
    p.flow(&["closeout"]).exits(2).says("--name");
    p.flow(&["closeout", "--name", " \x07\n"]).exits(2).says("--name");
    p.flow(&["closeout", "--name", &"🚀".repeat(49)]).exits(2).says("98 UTF-16 units");
    let named = p.flow(&["closeout", "--name", "a\x1b[31m\n  b", "--out", "notes/h.md"]).exits(0);
    assert_eq!(named.json()["name"], "a b");
    assert!(p.read("notes/h.md").starts_with("# a b\n"));
}

#[test]
fn a_claude_conversation_is_renamed_even_outside_orca_and_after_a_torn_line() {
    let mut p = Project::new();
    let before = "{\"cwd\":\"/first dir\"}\n{\"cwd\":\"/second\"}\n{\"type\":\"assi";
    p.set_env("CLAUDE_CODE_SESSION_ID", "abc").write(TRANSCRIPT, before);
    p.flow(&["closeout", "--name", "Say \"hi\"", "--dry-run"]).exits(0);
    assert_eq!(p.read(TRANSCRIPT), before);
    assert!(!p.path(".git/orca-flow").exists());

    p.flow(&["closeout", "--name", "Say \"hi\""])
        .exits(0)
        .says("cd '/first dir' && claude --resume abc");
    let added: Vec<Value> =
        p.read(TRANSCRIPT).lines().skip(3).map(|line| line.parse().unwrap()).collect();
    let title = json!({ "type": "custom-title", "customTitle": "Say \"hi\"", "sessionId": "abc" });
    assert_eq!(
        added,
        [title, json!({ "type": "agent-name", "agentName": "Say \"hi\"", "sessionId": "abc" })]
    );
}

#[test]
fn the_tab_and_its_worktree_are_named_and_stay_open() {
    let d = Setup::new();
    let linked = d.p.root.join("linked");
    d.p.git(&["worktree", "add", "-q", linked.to_str().unwrap()]);
    let tab =
        d.orca.start_flow(&linked, &["closeout", "--name", "Login fixed", "--label", "login"]);
    d.orca.finish(&tab).exits(0);
    assert_eq!(d.orca.tab(&tab).title, "login");
    assert_eq!(d.orca.worktree(&linked)["displayName"], "Login fixed");
    assert!(d.orca.calls_of("terminal close").is_empty());
}

#[test]
fn only_its_own_tab_is_closed() {
    let d = Setup::new();
    let other = d.orca.open_tab(&d.p.dir, "");
    let own = d.orca.open_tab(&d.p.dir, "close");
    d.orca.finish(&own);
    d.watcher_says(r#""close":"done""#);
    assert!(d.orca.tab(&other).open);
}

#[test]
fn a_tab_that_orca_does_not_confirm_is_neither_closed_nor_labelled() {
    let mut d = Setup::new();
    let close = ["closeout", "--name", "N", "--close"];
    d.p.flow(&close).exits(2).says("not an Orca terminal");
    let other = d.orca.open_tab(&d.p.dir, "");
    d.p.set_env("ORCA_TERMINAL_HANDLE", &other).set_env("ORCA_TAB_ID", "another-tab");
    d.p.flow(&close).exits(2).says("does not confirm");
    assert!(!d.p.path(".git/orca-flow").exists());
    d.p.flow(&close[..3]).exits(0).says("warning: Orca does not confirm");
    assert!(d.orca.calls_of("terminal rename").is_empty() && d.orca.tab(&other).open);
}

#[test]
fn a_background_job_defers_the_close() {
    let d = Setup::new();
    let tab = d.orca.open_tab(&d.p.dir, "job & close");
    d.stays_open(&tab);
    d.p.release("job");
    d.orca.finish(&tab);
}

#[test]
fn the_script_that_ran_closeout_gets_to_finish() {
    let d = Setup::new();
    d.p.scripted("finish", "close; hold job; log finished");
    let tab = d.orca.open_tab(&d.p.dir, "finish");
    d.stays_open(&tab);
    d.p.release("job");
    d.orca.finish(&tab);
    assert_eq!(d.p.log(), ["finished"]);
}

#[test]
fn a_run_that_is_working_in_the_worktree_defers_the_close() {
    let d = Setup::new();
    d.p.stub("hold work; report").pipeline("", &[("work", "")]);
    let run = d.p.start(&[]);
    d.p.held_at("work");
    let tab = d.orca.open_tab(&d.p.dir, "close");
    assert!(d.result()["running"][0].as_str().unwrap().starts_with("run 0001"));
    d.stays_open(&tab);
    d.p.release("work");
    run.finish().exits(0);
    d.orca.finish(&tab);
}

#[test]
fn when_the_time_runs_out_the_tab_stays_and_loses_its_marker() {
    let d = Setup::new();
    let tab = d.orca.open_tab(&d.p.dir, "job & close --settle-timeout 1");
    d.watcher_says("the time ran out while waiting for: job");
    let tab = d.orca.tab(&tab);
    assert_eq!((tab.open, &*tab.title), (true, "Login fixed"));
}

#[test]
fn a_later_closeout_without_close_cancels_the_close() {
    let d = Setup::new();
    let tab = d.orca.open_tab(&d.p.dir, "job & close");
    d.stays_open(&tab);
    d.orca.type_into(&tab, &format!("{}\r", command_line([BIN, "closeout", "--name", "Not yet"])));
    d.watcher_says("a later closeout has taken over");
    d.orca.wait_for_tab("the new label", |tab| tab.open && tab.title == "Not yet");
}

#[test]
fn an_agents_tab_closes_only_after_its_turn() {
    let d = Setup::new();
    let tab = d.claude("", "hold turn");
    d.orca.wait_for("the wait for idle", |now| (now.waits == 1).then_some(()));
    assert!(d.orca.tab(&tab).open);
    d.p.release("turn");
    d.orca.finish(&tab);
    assert!(d.p.read(TRANSCRIPT).contains("Login fixed"));
}

#[test]
fn an_idle_agent_keeps_its_tab_until_each_source_says_that_its_work_has_ended() {
    let d = Setup::new();
    let status = "../home/.config/orca/agent-hooks/last-status.json";
    d.p.write(status, "{}");
    let tab = d.claude("job shell-snapshots/bash.sh & hold start", "");
    let set_hooks = |payload: Value| {
        let entry = json!({ "tabId": d.orca.tab(&tab).tab_id, "payload": payload });
        let text = json!({ "entries": { "pane": entry } }).to_string();
        orca_flow::util::files::write_atomic(&d.p.path(status), text).unwrap();
    };
    d.p.held_at("job");
    d.p.release("start");
    d.stays_open(&tab);

    d.append(json!({ "toolUseResult": { "backgroundTaskId": "b7" } }));
    d.p.release("job");
    d.stays_open(&tab);

    set_hooks(json!({ "subagents": [{ "id": "a9", "state": "working" }] }));
    d.append(json!({ "type": "user", "message": { "content": "<task-id>b7</task-id>" } }));
    d.stays_open(&tab);

    set_hooks(json!({ "state": "working", "turnCompletedAt": 1 }));
    d.stays_open(&tab);

    let idle = json!([{ "id": "a9", "state": "idle" }]);
    set_hooks(json!({ "state": "done", "turnCompletedAt": 1, "subagents": idle }));
    d.orca.finish(&tab);
}

#[test]
fn a_new_prompt_cancels_the_close() {
    let d = Setup::new();
    let tab = d.claude("", "hold turn");
    d.p.held_at("turn");
    d.append(json!({ "type": "user", "message": { "content": "One more thing" } }));
    d.p.release("turn");
    d.watcher_says("a new prompt was typed");
    assert!(d.orca.tab(&tab).open);
}

#[test]
fn a_source_that_cannot_be_read_refuses_the_close() {
    let d = Setup::new();
    d.p.write("../home/.config/orca/agent-hooks/last-status.json", "{");
    let tab = d.claude("", "");
    assert!(d.result()["error"].as_str().unwrap().contains("last-status.json is not JSON"));
    assert!(d.orca.tab(&tab).open && !d.p.read(TRANSCRIPT).contains("Login fixed"));
}
