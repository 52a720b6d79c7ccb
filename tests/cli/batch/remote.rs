//! Runs and batches on remote machines.

use std::io::Read;

use base64::Engine;

use super::project;
use crate::support::{BIN, FakeOrca, Fault, OrcaSettings, Project, Ran, Running};

/// A second machine with a clone of the project, an agent and orca-flow.
struct Remote {
    orca: FakeOrca,
    machine: Project,
}

fn remote_machine(local: &Project, script: &str) -> Remote {
    let mut machine = Project::without_git();
    machine.git(&["clone", "-q", local.dir.to_str().unwrap(), "."]);
    machine.worker(script);
    std::os::unix::fs::symlink(BIN, machine.root.join("bin/orca-flow")).unwrap();
    let orca = FakeOrca::start(&mut machine, OrcaSettings::default());
    orca.cli(None, &["repo", "add", "--path", "."]).exits(0);
    Remote { orca, machine }
}

/// This machine, which has no agent, paired with `box`.
fn paired(script: &str) -> (Project, FakeOrca, Remote) {
    let mut local = project("");
    std::fs::remove_file(local.root.join("bin/stub")).unwrap();
    let (orca, remote) =
        (FakeOrca::start(&mut local, OrcaSettings::default()), remote_machine(&local, script));
    orca.pair("box", &remote.orca);
    (local, orca, remote)
}

impl Project {
    fn start_on_box(&self, args: &[&str]) -> Running {
        self.spawn(self.command(BIN).args(["--environment", "box"]).args(args))
    }

    /// Types the summary's command with this label, in `folder`.
    #[track_caller]
    fn types(&self, ran: &Ran, label: &str, folder: &str) {
        let line = ran.stdout.lines().find_map(|line| line.trim().strip_prefix(label)).unwrap();
        let typed = self.command("sh").args(["-c", line]).current_dir(self.path(folder)).output();
        Ran::from(typed.unwrap()).exits(0);
    }
}

impl Remote {
    #[track_caller]
    fn is_as_it_was(&self) {
        assert_eq!(self.machine.worktree_count(), 0);
        assert!(!self.machine.path(".git/orca-flow").exists());
        self.orca.wait_for("its tabs to close", |now| {
            now.tabs.iter().all(|tab| !tab.open).then_some(())
        });
    }
}

#[test]
fn a_long_objective_and_an_uncommitted_config_arrive_intact() {
    let (local, _orca, remote) = paired(r#"cp "$ORCA_FLOW_OBJECTIVE_FILE" "$SCRATCH/objective""#);
    let noise: String = (0..30_000u64).map(|n| format!("{:x}", n.pow(4) % 1_000_003)).collect();
    let objective =
        format!("fix 'é' \"$(touch x)\" `y` {{out}} \\ !!\n\t\u{3}\u{4} 日本語\n{noise}");
    local.write("../objective", &objective);
    let ran = local.start_on_box(&["--objective-file", "../objective"]).finish();
    let ran = ran.exits(0).says("On box:");
    assert!(remote.machine.read("../objective").trim_end() == objective);
    assert_eq!((remote.machine.worktree_count(), local.worktree_count()), (1, 0));
    remote.machine.types(&ran, "Apply", "/");
    assert_eq!(remote.machine.read("fix.txt"), "fix\n");
}

#[test]
fn the_summarys_commands_bring_the_result_here_by_the_shared_remote() {
    let (local, _orca, remote) = paired("");
    let hub = local.root.join("hub.git").display().to_string();
    local.git(&["clone", "-q", "--bare", ".", &hub]);
    local.git(&["remote", "add", "hub", &hub]);
    remote.machine.git(&["remote", "set-url", "origin", &hub]);
    let ran = local.start_on_box(&["fix it"]).finish().exits(0);
    remote.machine.types(&ran, "Send", "/");
    local.write("mine.txt", "").commit("Meanwhile").types(&ran, "Merge", ".");
    assert_eq!(local.read("fix.txt"), "fix\n");
}

#[test]
fn without_a_shared_remote_the_result_comes_as_a_bundle() {
    let (local, _orca, remote) = paired("");
    let ran = local.start_on_box(&["fix it"]).finish().exits(0);
    remote.machine.types(&ran, "Pack", "/");
    let copy = remote
        .machine
        .command("sh")
        .args(["-c", r#"cp ../*.bundle "$0""#])
        .arg(&local.root)
        .status();
    assert!(copy.unwrap().success());
    local.types(&ran, "Merge", ".");
    assert_eq!(local.read("fix.txt"), "fix\n");
}

#[test]
fn the_remote_runs_failure_is_the_exit_status_and_the_same_command_resumes_it() {
    let (local, _orca, remote) = paired("[ $ATTEMPT != 1 ] || exit 1");
    local.start_on_box(&["fix it"]).finish().exits(1).says("failed");
    local.start_on_box(&["fix it"]).finish().exits(0).says("Picking up run 0001");
    assert_eq!(remote.machine.run_count(), 1);
}

#[test]
fn a_missing_orca_flow_is_named_and_leaves_nothing() {
    let (local, _orca, remote) = paired("");
    std::fs::remove_file(remote.machine.root.join("bin/orca-flow")).unwrap();
    local
        .start_on_box(&["fix it"])
        .finish()
        .exits(2)
        .says("on box: orca-flow is missing")
        .says("not found");
    remote.is_as_it_was();
}

#[test]
fn a_missing_commit_and_agent_are_named_and_a_pushed_commit_is_fetched() {
    let (local, _orca, remote) = paired("");
    local.git(&["checkout", "-q", "--detach"]);
    local.commit("Unpushed");
    let ran = local.start_on_box(&["fix it", "--agent", "*=absent"]).finish().exits(2);
    ran.says("is missing in").says("push it first").says("on box: no agent for code");
    remote.is_as_it_was();
    local.git(&["branch", "pushed"]);
    local.start_on_box(&["fix it"]).finish().exits(0);
}

#[test]
fn a_missing_repository_or_machine_is_named() {
    let (mut local, _orca, remote) = paired("");
    local
        .flow(&["--environment", "nope", "fix it"])
        .exits(2)
        .says("on nope: ")
        .says("Unknown Orca server");
    std::fs::rename(&local.dir, local.root.join("shop")).unwrap();
    local.dir = local.root.join("shop");
    local.start_on_box(&["fix it"]).finish().exits(2).says("no clone of shop");
    remote.is_as_it_was();
    local.git(&["remote", "add", "up", local.root.join("repo").to_str().unwrap()]);
    local.start_on_box(&["fix it"]).finish().exits(0);
}

#[test]
fn a_killed_follower_a_closed_tab_and_a_dropped_link_lose_nothing() {
    let (local, _orca, remote) = paired("hold $IT");
    let first = local.start_on_box(&["fix it"]);
    remote.machine.held_at("fix");
    first.says("running").says("code");
    first.end_with("KILL");
    let server = |count: usize| {
        remote.orca.wait_for("a remote server", |now| {
            now.tabs.iter().filter(|tab| tab.screen.contains("is followed")).nth(count).cloned()
        })
    };
    let second = local.start_on_box(&["fix it"]);
    remote.orca.close_tab(&server(1).handle);
    server(2);
    remote.orca.go_down();
    second.says("the link is down");
    remote.orca.come_back();
    remote.machine.release("fix");
    second.finish().exits(0);
    assert_eq!((remote.machine.log().len(), remote.machine.run_count()), (1, 1));
    remote.orca.wait_for("the remote servers to be closed", |now| {
        now.tabs.iter().all(|tab| !tab.open || tab.dir != remote.machine.dir).then_some(())
    });
}

#[test]
fn lost_replies_do_not_start_a_second_run() {
    let (local, _orca, remote) = paired("");
    remote.orca.inject("terminal send", Fault::LostReply, 3);
    local.start_on_box(&["fix it"]).finish().exits(0);
    assert_eq!(remote.machine.run_count(), 1);
}

#[test]
fn ctrl_c_stops_the_remote_run() {
    let (local, _orca, remote) = paired(r#"echo $$ > "$SCRATCH/pid"; hold $IT"#);
    let run = local.start_on_box(&["fix it"]);
    remote.machine.held_at("fix");
    run.end_with("INT").exits(130).says("interrupted");
    assert!(!remote.machine.is_alive("pid"));
}

#[test]
fn a_pairing_code_is_in_no_argument_list_file_or_message() {
    const CODE: &str = "orca://pair?code=TOPSECRET";
    let (mut local, orca, remote) = paired("env");
    orca.pair(CODE, &remote.orca);
    local.worker("env");
    local
        .flow(&["--environment", CODE, "fix it"])
        .exits(2)
        .says("ORCA_PAIRING_CODE")
        .never_says("TOPSECRET");
    let bare = "TOPSECRET".repeat(20);
    let spinoff = ["spinoff", "remove", "--name", "x", "--environment", &bare];
    local.flow(&spinoff).exits(2).says("ORCA_PAIRING_CODE").never_says("TOPSECRET");
    local.set_env("ORCA_PAIRING_CODE", "");
    local.flow(&["--environment", "paired", "fix it"]).exits(2).says("in ORCA_PAIRING_CODE");
    local.set_env("ORCA_PAIRING_CODE", CODE).set_env("ORCA_FLOW_LOG", "debug");
    let both = ["--environment", "paired", "--environment", "local"];
    local.list("a\nb\n").batch(&both).exits(0).never_says("TOPSECRET");
    assert_eq!((local.log().len(), remote.machine.log().len()), (1, 1));
    assert!(orca.calls().iter().all(|call| !call.args.concat().contains("TOPSECRET")));
    let mut grep = local.command("grep");
    grep.args(["-rq", "TOPSECRET"]).args([&local.root, &remote.machine.root]);
    assert_eq!(grep.status().unwrap().code(), Some(1));
}

#[test]
fn a_batch_fills_the_free_places_of_each_machine_and_keeps_dependent_entries_on_one() {
    let script = "[ $IT != c ] || [ -e a.txt ] || exit 1";
    let (local, orca, first) = paired(script);
    let second = remote_machine(&local, script);
    orca.pair("lab", &second.orca);
    local.worker("").list(
        "[{ name: 'a', objective: 'a' }, 'b', { objective: 'c', after: 'a' }, { objective: 'd', environment: 'local' }]",
    );
    local.batch(&["--environment", "box", "--environment", "lab", "--max-parallel", "1"]).exits(0);
    let logs = [&first.machine, &second.machine, &local].map(|machine| machine.log().join(" "));
    assert_eq!(logs, ["a c", "b", "d"]);
}

/// What anybody can make of parcels: their lines joined, decoded and, if that works, unpacked.
fn legible(typed: &str) -> String {
    let data: String = typed.split('\r').filter_map(|line| line.splitn(4, ':').nth(3)).collect();
    let mut bytes = base64::engine::general_purpose::STANDARD.decode(data).unwrap();
    let _ = flate2::read::GzDecoder::new(&bytes.clone()[..]).read_to_end(&mut bytes);
    format!("{typed}{}", String::from_utf8_lossy(&bytes))
}

#[test]
fn a_secret_in_the_config_arrives_and_cannot_be_read_from_a_command_line() {
    let (local, _orca, remote) = paired("");
    local.pipeline("", &[("code", r#"run: 'echo TOPSECRET > "$SCRATCH/got"'"#)]);
    local.start_on_box(&["fix it"]).finish().exits(0).never_says("TOPSECRET");
    assert_eq!(remote.machine.read("../got"), "TOPSECRET\n");
    let sent = remote.orca.calls_of("terminal send");
    let typed = sent.iter().flat_map(|call| &call.args).filter_map(|it| it.strip_prefix("--text="));
    let typed: Vec<String> = typed.map(legible).collect();
    assert!(typed.len() >= 2 && typed.iter().all(|text| !text.contains("TOPSECRET")));
}
