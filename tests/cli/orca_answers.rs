//! Tests the client against answers recorded from the real Orca.

use std::path::Path;
use std::time::Duration;

use orca_flow::orca::{
    Client, Code, Idle, MessageKind, NewWorktree, Outcome, RunId, Selector, TaskStatus,
    TerminalHandle,
};

use crate::support::{Project, orca_recording};

const SECOND: Duration = Duration::from_secs(1);

/// An `orca` that gives one recorded answer to everything but the probe.
struct Recorded {
    project: Project,
    terminal: TerminalHandle,
    run: RunId,
}

impl Recorded {
    fn new() -> Self {
        let project = Project::without_git();
        let dir = project.dir.display();
        let script = format!("case $* in *--full*) f=probe;; *) f=answer;; esac; cat '{dir}'/$f");
        project.program("orca", &format!("{script}; exit $(cat '{dir}/exit')"));
        project.write("probe", orca_recording("unknown-flag-full")["stdout"].to_string());
        Self { project, terminal: "term_1".into(), run: "run_1".into() }
    }

    fn answering(&self, name: &str) -> Client {
        let recording = orca_recording(name);
        let answer = &recording["stdout"];
        self.project.write("answer", answer.as_str().map_or(format!("{answer:#}"), str::to_owned));
        self.project.write("exit", recording["exit"].to_string());
        Client::new(self.project.root.join("bin/orca")).with_retry_time(Duration::ZERO)
    }

    async fn mail(&self, name: &str) -> Vec<MessageKind> {
        let delivery =
            self.answering(name).check_wait(&self.terminal, &self.run, None, SECOND).await;
        let delivery = delivery.unwrap();
        assert_eq!(delivery.id.is_some(), !delivery.messages.is_empty());
        assert!(delivery.messages.iter().all(|m| m.task.is_some() && m.dispatch.is_some()));
        delivery.messages.into_iter().map(|message| message.kind).collect()
    }
}

#[tokio::test]
async fn status_answers_are_read() {
    let orca = Recorded::new();
    for name in ["status-running", "remote-status"] {
        let status = orca.answering(name).status().await.unwrap();
        assert!(status.reachable && status.supports_orchestration());
        assert_eq!(status.version.as_deref(), Some("1.4.178-rc.2"));
    }
    for name in ["status-not-running", "status-unreachable-pid-exists"] {
        assert!(!orca.answering(name).status().await.unwrap().reachable);
    }
    let help = orca.answering("version-flag-json").status().await.unwrap_err();
    assert!(help.to_string().starts_with("cannot read the answer of `orca status`: orca Usage"));
}

#[tokio::test]
async fn worktree_answers_are_read() {
    let (orca, any) = (Recorded::new(), Selector::raw("active"));
    let repo = orca.answering("repo-add").repo_add(Path::new("/")).await.unwrap();
    assert_eq!(repo.path, Path::new("/home/user/second"));
    assert_eq!(orca.answering("repo-list").repo_list().await.unwrap().len(), 2);

    let main = orca.answering("worktree-current").worktree_show(&any).await.unwrap().unwrap();
    assert_eq!((main.is_main, main.branch_name(), main.name()), (true, "main", "demo"));
    let noted = orca.answering("worktree-set").worktree_show(&any).await.unwrap().unwrap();
    assert_eq!(noted.comment, "step 2/5");
    assert!(orca.answering("worktree-show-not-found").worktree_show(&any).await.unwrap().is_none());
    assert!(orca.answering("worktree-list").worktree_list(None).await.unwrap().len() > 1);
    assert!(orca.answering("worktree-list-truncated").worktree_list(None).await.is_err());

    let new = NewWorktree { name: "feat-a", ..NewWorktree::default() };
    let create = async |name| orca.answering(name).worktree_create(&any, &new).await.unwrap();
    assert!(!create("worktree-create").await.renamed);
    assert!(create("worktree-create-same-name").await.renamed);
    assert!(create("worktree-create-with-agent").await.agent_terminal.is_some());
    assert!(orca.answering("worktree-rm-not-found").worktree_rm(&any, false).await.is_ok());
    assert!(orca.answering("worktree-rm-dirty").worktree_rm(&any, false).await.is_err());
}

#[tokio::test]
async fn terminal_answers_are_read() {
    let orca = Recorded::new();
    let terminal = &orca.terminal;
    let created =
        orca.answering("terminal-create").terminal_create(&Selector::raw("active"), "", None).await;
    assert!(created.unwrap().as_str().starts_with("term_"));

    let show = async |name| orca.answering(name).terminal_show(terminal).await.unwrap();
    assert!(show("terminal-show").await.unwrap().agent_wait.is_none());
    assert!(show("terminal-show-blocked").await.unwrap().agent_wait.is_some());
    assert!(!show("terminal-show-exited").await.unwrap().connected);
    assert!(show("terminal-show-unknown").await.is_none());
    let screen = orca.answering("terminal-read-screen").read_screen(terminal).await.unwrap();
    assert_eq!(screen, "$ echo hello\nhello\n$ echo second\nsecond\n$");

    let wait = async |name| orca.answering(name).wait_idle(terminal, SECOND).await.unwrap();
    assert_eq!(wait("terminal-wait-idle").await, Idle::Idle);
    assert_eq!(wait("terminal-wait-blocked").await, Idle::Blocked("codex-trust-workspace".into()));
    assert_eq!(wait("terminal-wait-idle-shell-timeout").await, Idle::TimedOut);
    for name in
        ["terminal-close-tab", "terminal-close-unknown", "terminal-close-headless-tab-not-found"]
    {
        orca.answering(name).close_tab(terminal).await.unwrap();
    }
}

#[tokio::test]
async fn run_and_task_answers_are_read() {
    let orca = Recorded::new();
    let (terminal, run) = (&orca.terminal, &orca.run);
    let created = orca.answering("run-create").run_create(terminal, "x").await.unwrap();
    assert_eq!(created.as_str(), "run_b0fe29ac7bb7");
    let task = orca.answering("task-create").task_create(terminal, run, "x", "x").await.unwrap();
    assert_eq!(task.as_str(), "task_6c6c1fedb1a2");
    let dispatch =
        orca.answering("dispatch-return-preamble").dispatch(terminal, run, &task, terminal).await;
    assert_eq!(dispatch.unwrap().id.as_str(), "ctx_bd4f0cf920ea");

    let running = &orca.answering("task-list").task_list(run).await.unwrap()[0];
    assert_eq!(running.status, TaskStatus::Dispatched);
    let tasks = orca.answering("task-list-after-completion").task_list(run).await.unwrap();
    assert_eq!(tasks[0].report.as_ref().unwrap().outcome, Outcome::Succeeded);
    assert_eq!((tasks[1].status, &tasks[1].report), (TaskStatus::Ready, &None));
}

#[tokio::test]
async fn mail_is_read() {
    use MessageKind::{Escalation, Heartbeat, Question, Refused, WorkerDone};
    let orca = Recorded::new();
    assert_eq!(orca.mail("check-wait-timeout").await, []);
    assert_eq!(orca.mail("rebind-orphan-waiter-cancelled").await, []);
    assert_eq!(
        orca.mail("check-wait-worker-done").await,
        [WorkerDone { outcome: Outcome::Succeeded }]
    );
    assert_eq!(
        orca.mail("check-wait-worker-failed").await,
        [WorkerDone { outcome: Outcome::Failed }]
    );
    let (claimed, reason) =
        (Some(Outcome::Succeeded), "The Dispatch capability is missing.".into());
    assert_eq!(orca.mail("check-wait-rejected-worker-done").await, [Refused { claimed, reason }]);
    let question =
        Question { question: "Which one?".into(), options: vec!["a".into(), "b".into()] };
    assert_eq!(orca.mail("check-ack-and-wait-question").await, [question]);
    let crash = Escalation { exited: true, stop_reason: None };
    assert_eq!(orca.mail("check-wait-terminal-exited").await, [crash]);
    let stuck = Escalation { exited: false, stop_reason: None };
    assert_eq!(orca.mail("check-wait-batch-with-heartbeat").await, [Heartbeat, stuck]);
}

#[tokio::test]
async fn errors_are_classified() {
    let orca = Recorded::new();
    // The recording, its code, whether it is transient, and whether the call may have taken effect.
    for (name, code, transient, applied) in [
        ("repo-list-not-running", Code::RuntimeUnavailable, true, false),
        ("task-list-runtime-killed", Code::RuntimeUnavailable, true, false),
        ("check-wait-runtime-killed", Code::RuntimeUnavailable, true, true),
        ("remote-unreachable", Code::RemoteRuntimeUnavailable, true, false),
        ("check-wait-long-poll-capacity", Code::RuntimeBusy, true, false),
        ("rebind-waiter-fenced", Code::ConsumerFenced, false, false),
        ("terminal-send-blocked", Code::AgentPromptBlocked, false, false),
        ("terminal-send-preamble-stalled", Code::AgentPromptStalled, false, true),
        ("reply-again-different", Code::AnswerConflict, false, false),
        ("send-worker-done-wrong-terminal", Code::Other, false, false),
    ] {
        let error = orca.answering(name).terminal_send(&orca.terminal, "x").await.unwrap_err();
        let read = (error.code(), error.is_transient(), error.may_have_applied());
        assert_eq!(read, (Some(code), transient, applied), "{name}");
    }
}
