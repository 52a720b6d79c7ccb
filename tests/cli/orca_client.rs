//! Tests the client against the fake Orca, with the output of old and new versions and with faults.

use std::time::Duration;

use orca_flow::orca::{
    Client, Code, Delivery, Dispatch, MessageKind, NewWorktree, Outcome, RunId, Selector, Setup,
    SetupEnd, TaskId, TerminalHandle,
};
use rustix::process::{Pid, getpgid};

use crate::support::{BIN, FakeOrca, Fault, OrcaSettings, Project, eventually};

const LONG_TIMEOUT: Duration = Duration::from_secs(120);

struct Coordinator {
    orca: FakeOrca,
    project: Project,
    client: Client,
    control_terminal: TerminalHandle,
    run: RunId,
}

impl Coordinator {
    async fn new(later: bool) -> Self {
        let mut project = Project::new();
        let orca = FakeOrca::start(&mut project, OrcaSettings { later, ..OrcaSettings::default() });
        let client = orca.client();
        assert!(client.status().await.unwrap().supports_orchestration());
        let control_terminal =
            client.terminal_create(&Selector::path(&project.dir), "anchor", None).await.unwrap();
        let run = client.run_create(&control_terminal, "--an objective").await.unwrap();
        Self { orca, project, client, control_terminal, run }
    }

    async fn task(&self, spec: &str) -> TaskId {
        self.client.task_create(&self.control_terminal, &self.run, "A step", spec).await.unwrap()
    }

    /// Dispatches a task to a new tab, and runs `script` there with the preamble as `$1`.
    async fn worker(&self, script: &str) -> (TerminalHandle, Dispatch) {
        let (task, here) = (self.task("--- a\n'b' $(c)").await, Selector::path(&self.project.dir));
        let tab = self.client.terminal_create(&here, "worker", None).await.unwrap();
        let dispatch =
            self.client.dispatch(&self.control_terminal, &self.run, &task, &tab).await.unwrap();
        self.project.write("prompt", &dispatch.preamble).program("worker", script);
        self.client.terminal_send(&tab, r#"worker "$(cat prompt)""#).await.unwrap();
        (tab, dispatch)
    }

    async fn mail(&self, after: Option<&Delivery>) -> Delivery {
        let ack = after.and_then(|delivery| delivery.id.as_ref());
        self.client.check_wait(&self.control_terminal, &self.run, ack, LONG_TIMEOUT).await.unwrap()
    }

    async fn set_up(&self, name: &str, script: &str) -> SetupEnd {
        self.project
            .write("orca.yaml", format!("scripts:\n  setup: |\n    {script}\n"))
            .commit(name);
        let new = NewWorktree { name, setup: Setup::Run, ..NewWorktree::default() };
        let created = self.client.worktree_create(&Selector::path(&self.project.dir), &new).await;
        self.client.wait_for_setup(&created.unwrap().worktree, LONG_TIMEOUT).await.unwrap()
    }
}

#[tokio::test]
async fn a_worker_asks_and_reports_on_both_generations() {
    for later in [false, true] {
        let coordinator = Coordinator::new(later).await;
        let script = r#"orca-report "$1" failed "$(orca orchestration ask --question Which?)""#;
        let (tab, dispatch) = coordinator.worker(script).await;
        assert!(dispatch.preamble.ends_with("=== TASK ===\n--- a\n'b' $(c)"));

        let asked = coordinator.mail(None).await;
        coordinator
            .client
            .reply(
                &coordinator.control_terminal,
                &coordinator.run,
                &asked.messages[0].id,
                "--the first",
            )
            .await
            .unwrap();
        let done = coordinator.mail(Some(&asked)).await.messages.remove(0);
        assert_eq!(done.kind, MessageKind::WorkerDone { outcome: Outcome::Failed });
        assert_eq!((done.dispatch, &*done.body), (Some(dispatch.id), "--the first"));
        let report = coordinator.client.task_list(&coordinator.run).await.unwrap().remove(0).report;
        assert_eq!(report.unwrap().outcome, Outcome::Failed);
        for _ in 0..2 {
            coordinator.client.close_tab(&tab).await.unwrap();
        }
        assert_eq!(coordinator.orca.calls_of("run-list").len(), 1, "one probe");
    }
}

#[tokio::test]
async fn a_mutation_whose_reply_is_lost_happens_once() {
    let coordinator = Coordinator::new(false).await;
    coordinator.orca.inject("task-create", Fault::LostReply, 2);
    let task = coordinator.task("once").await;
    let tasks = coordinator.client.task_list(&coordinator.run).await.unwrap();
    assert_eq!(tasks.into_iter().map(|task| task.id).collect::<Vec<_>>(), [task]);
    assert_eq!(coordinator.orca.calls_of("task-create").len(), 3);
}

#[tokio::test]
async fn a_tab_is_asked_for_again_only_if_orca_surely_opened_none() {
    let coordinator = Coordinator::new(false).await;
    coordinator.orca.inject("terminal create", Fault::Error("runtime_busy".into()), 1);
    coordinator.orca.inject("terminal create", Fault::LostReply, 1);
    let error = coordinator
        .client
        .terminal_create(&Selector::path(&coordinator.project.dir), "x", None)
        .await
        .unwrap_err();
    assert!(error.is_transient() && error.may_have_applied());
    assert_eq!(coordinator.orca.tabs().iter().filter(|tab| tab.title == "x").count(), 1);
}

#[tokio::test]
async fn retries_end_with_the_callers_time_limit() {
    let coordinator = Coordinator::new(false).await;
    coordinator.orca.go_down();
    let error = coordinator
        .client
        .with_retry_time(Duration::from_millis(150))
        .task_list(&coordinator.run)
        .await
        .unwrap_err();
    assert_eq!(error.code(), Some(Code::RuntimeUnavailable));
    assert!((2..=4).contains(&coordinator.orca.calls_of("task-list").len()));
}

#[tokio::test]
async fn a_wait_lives_through_a_restart_of_orca() {
    let coordinator = Coordinator::new(false).await;
    let (tab, _) = coordinator.worker(r#"read go; orca-report "$1" succeeded"#).await;
    let mail = std::thread::scope(|scope| {
        let mail = scope.spawn(|| {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.unwrap().block_on(coordinator.mail(None))
        });
        coordinator.orca.wait_for("the waiter", |now| (now.waits == 1).then_some(()));
        coordinator.orca.go_down();
        coordinator.orca.wait_for_calls("check", 2);
        coordinator.orca.come_back();
        coordinator.orca.type_into(tab.as_str(), "\r");
        mail.join().unwrap()
    });
    assert_eq!(mail.messages[0].kind, MessageKind::WorkerDone { outcome: Outcome::Succeeded });
}

#[tokio::test]
async fn a_dropped_wait_frees_its_slot() {
    let coordinator = Coordinator::new(false).await;
    let waiting = async {
        while coordinator.orca.snapshot().waits == 0 {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::select! {
        _ = coordinator.mail(None) => panic!("no mail was sent"),
        () = waiting => {}
    }
    coordinator.orca.wait_for("the slot", |now| (now.waits == 0).then_some(()));
}

/// Installs an `orca` whose `status` starts a child and hangs. `$SCRATCH/child` gets the child's id.
fn project_with_hanging_orca() -> Project {
    let mut project = Project::new();
    let start = format!("cd '{}'; sleep 600 & echo $! > new; mv new child", project.root.display());
    project.program("orca", &format!(r#"[ "$1" = status ] && {{ {start}; wait; }}"#));
    let orca = project.root.join("bin/orca");
    project.set_env("ORCA_CLI_COMMAND", orca);
    project
}

#[test]
fn a_call_is_outside_the_group_that_ctrl_c_reaches_and_still_ends_with_its_caller() {
    let project = project_with_hanging_orca();
    let doctor = project.spawn(project.command(BIN).arg("doctor"));
    eventually("Orca is called", || project.root.join("child").exists());
    let child = project.read(project.root.join("child")).trim().parse().unwrap();

    let group = |pid| getpgid(Pid::from_raw(pid)).unwrap();
    assert_ne!(group(child), group(doctor.child.id().cast_signed()));
    doctor.end_with("KILL");

    eventually("the call has ended", || !project.is_alive("child"));
}

#[tokio::test]
async fn a_dropped_call_ends_with_its_children() {
    let project = project_with_hanging_orca();
    let client = Client::new(project.root.join("bin/orca"));
    let called = async {
        while !project.root.join("child").exists() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::select! {
        _ = client.status() => panic!("this Orca never answers"),
        () = called => {}
    }
    eventually("the call has ended", || !project.is_alive("child"));
}

#[tokio::test]
async fn mail_unacknowledged_by_an_earlier_control_terminal_comes_again() {
    let mut coordinator = Coordinator::new(false).await;
    let (tab, _) = coordinator.worker("read never").await;
    coordinator.orca.close_tab(tab.as_str());
    let first = coordinator.mail(None).await;
    assert!(matches!(first.messages[0].kind, MessageKind::Escalation { exited: true, .. }));

    coordinator.control_terminal = coordinator.orca.open_tab(&coordinator.project.dir, "").into();
    coordinator.client.run_use(&coordinator.control_terminal, &coordinator.run).await.unwrap();
    let again = coordinator.mail(Some(&first)).await;
    assert_eq!(again.messages, first.messages);
    assert_ne!(again.id, first.id);
}

#[tokio::test]
async fn the_end_of_a_setup_script_is_awaited_and_judged() {
    let coordinator = Coordinator::new(false).await;
    let slow = r#"sleep 0.4; touch "$ORCA_ROOT_PATH/set-up""#;
    assert_eq!(coordinator.set_up("good", slow).await, SetupEnd::Succeeded);
    assert!(coordinator.project.path("set-up").exists());
    let failed = coordinator.set_up("bad", "echo no such package; exit 4").await;
    assert!(
        matches!(&failed, SetupEnd::Failed(text) if text.contains("no such package")),
        "{failed:?}"
    );
}

#[tokio::test]
async fn a_setup_tab_is_found_after_its_title_and_its_first_lines_have_gone() {
    let coordinator = Coordinator::new(false).await;
    let script = r"printf '\033]0;me@host\007'; seq 50; echo no such package; exit 4";
    coordinator
        .project
        .write("orca.yaml", format!("scripts:\n  setup: {script}\n"))
        .commit("Set up");
    let new = NewWorktree { name: "late", ..NewWorktree::default() };
    let created = coordinator
        .client
        .worktree_create(&Selector::path(&coordinator.project.dir), &new)
        .await
        .unwrap();
    coordinator.orca.wait_for_text("no such package");
    let end = coordinator.client.wait_for_setup(&created.worktree, LONG_TIMEOUT).await.unwrap();
    assert!(matches!(end, SetupEnd::Failed(_)), "{end:?}");
}

#[tokio::test]
async fn keys_that_orca_drops_are_an_error() {
    let project = Project::new();
    project.write(
        "orca",
        r#"#!/bin/sh
echo '{"ok":true,"result":{"send":{"accepted":false,"bytesWritten":0}}}'"#,
    );
    assert!(project.command("chmod").args(["+x", "orca"]).status().unwrap().success());
    let typed = Client::new(project.path("orca")).terminal_type(&"term_1".into(), "keys").await;
    let error = typed.unwrap_err();
    assert!(error.to_string().contains("not accepted") && !error.may_have_applied());
}

#[tokio::test]
async fn a_pairing_code_is_in_no_argument_and_no_error() {
    let (local, remote) = (Coordinator::new(false).await, Coordinator::new(false).await);
    local.orca.pair("orca://pair?code=s3cret", &remote.orca);
    let repos = local.client.on("orca://pair?code=s3cret").repo_list().await.unwrap();
    assert_eq!(repos[0].path, remote.project.dir);
    let error = local.client.on("orca://pair?code=s3cret-old").repo_list().await.unwrap_err();
    assert!(!format!("{error} {error:?} {:?}", local.orca.calls()).contains("s3cret"));
}
