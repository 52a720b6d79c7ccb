//! Starts and controls a fake Orca for one test. The fake itself is in `tests/fake_orca`.

#[path = "../fake_orca/protocol.rs"]
mod protocol;

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use orca_flow::platform::command_line;
use serde_json::Value;

use super::{BIN, Project, Ran};
pub use protocol::{Call as OrcaCall, Fault, Settings as OrcaSettings, Snapshot, Tab};
use protocol::{Invocation, Printed, Request};

/// The longest wait for an event. It only turns a hang into a failure.
const WAIT_LIMIT: Duration = Duration::from_secs(120);

/// The script `orca-report`. Scripted agents call it with their prompt and `succeeded` or `failed`.
const REPORT: &str = r#"ids=$(printf %s "$1" | grep -o -e '--task-id [^ ]* --dispatch-id [^ ]*' | head -n 1)
exec orca orchestration send --type worker_done --subject Done --body="${3:-Done.}" --outcome "$2" $ids"#;

/// The path of the fake's binary. The first use builds it, because `cargo test --test` and
/// `cargo bench` do not build examples.
static FAKE: LazyLock<PathBuf> = LazyLock::new(|| {
    let profile = Path::new(BIN).parent().unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--quiet", "--offline", "--example", "fake-orca", "--target-dir"]);
    cargo.arg(profile.parent().unwrap()).current_dir(env!("CARGO_MANIFEST_DIR"));
    cargo.args(profile.ends_with("release").then_some("--release"));
    // Some build scripts watch the variables that cargo gives to a test, and would run again.
    for (name, _) in std::env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|p| name.to_string_lossy().starts_with(p)) {
            cargo.env_remove(name);
        }
    }
    Ran::from(cargo.output().unwrap()).exits(0);
    profile.join("examples/fake-orca")
});

/// A running fake Orca. It ends, with all its tabs, when it is dropped or the test's process dies.
pub struct FakeOrca {
    server: Child,
    socket: PathBuf,
    dir: PathBuf,
    /// The path of the `orca` command.
    pub program: PathBuf,
}

impl FakeOrca {
    /// Starts an Orca and puts `orca` and `orca-report PROMPT OUTCOME [BODY]` on the project's PATH.
    /// Its tabs get the environment that the project has at the time of this call.
    pub fn start(project: &mut Project, settings: OrcaSettings) -> Self {
        let socket = project.root.join("orca.sock");
        let cli = command_line([FAKE.to_str().unwrap(), "cli", socket.to_str().unwrap()]);
        project.program("orca", &format!("# Stands in for orca-ide.\nexec {cli} \"$@\""));
        project.program("orca-report", REPORT);
        let mut serve = project.command(&*FAKE);
        serve.arg("serve").arg(&socket).arg(serde_json::to_string(&settings).unwrap());
        let mut server = serve.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut ready = String::new();
        BufReader::new(server.stdout.take().unwrap()).read_line(&mut ready).unwrap();
        assert_eq!(ready, "ready\n");
        Self { server, socket, dir: project.dir.clone(), program: project.root.join("bin/orca") }
    }

    /// Returns orca-flow's client, connected to this Orca.
    pub fn client(&self) -> orca_flow::orca::Client {
        orca_flow::orca::Client::new(&self.program)
    }

    /// Runs `orca ARGS` from the project's folder, in the tab `from` or else outside Orca.
    pub fn cli(&self, from: Option<&str>, args: &[&str]) -> Ran {
        let invocation = Invocation {
            args: args.iter().map(|arg| arg.to_string()).collect(),
            dir: self.dir.clone(),
            terminal: from.map(str::to_owned),
            environment: None,
            remote: false,
        };
        let printed: Printed = protocol::ask(&self.socket, &Request::Cli(invocation)).unwrap();
        Ran { code: Some(printed.exit.into()), stdout: printed.stdout, stderr: printed.stderr }
    }

    /// Opens a tab in the worktree at `dir`, types `line` into it, and returns its handle.
    pub fn open_tab(&self, dir: &Path, line: &str) -> String {
        let flags = [format!("--worktree=path:{}", dir.display()), format!("--command={line}")];
        let ran = self.cli(None, &["terminal", "create", "--json", &flags[0], &flags[1]]).exits(0);
        ran.json()["result"]["terminal"]["handle"].as_str().unwrap().to_owned()
    }

    /// Starts orca-flow in a new tab that closes when orca-flow ends. Returns the tab's handle.
    pub fn start_flow(&self, dir: &Path, args: &[&str]) -> String {
        self.open_tab(dir, &format!("{}; exit $?", command_line([BIN].iter().chain(args))))
    }

    /// Waits for a tab's shell to end. The result's `stdout` is all the text that the tab showed.
    #[track_caller]
    pub fn finish(&self, handle: &str) -> Ran {
        let tab = self.wait_for_tab("the tab to end", |tab| tab.handle == handle && !tab.open);
        Ran {
            code: tab.exit_code.map(|code| code as i32),
            stdout: tab.screen,
            stderr: String::new(),
        }
    }

    /// Presses keys in a tab, as a person would. Enter is `\r`.
    #[track_caller]
    pub fn type_into(&self, handle: &str, keys: &str) {
        self.control(Request::Type { terminal: handle.into(), keys: keys.into() });
    }

    /// Closes a tab, as a person would.
    #[track_caller]
    pub fn close_tab(&self, handle: &str) {
        self.control(Request::CloseTab(handle.into()));
    }

    /// Breaks off every open call and refuses new calls. Tabs, runs and mail are kept.
    pub fn go_down(&self) {
        self.control(Request::SetDown(true));
    }

    pub fn come_back(&self) {
        self.control(Request::SetDown(false));
    }

    /// Applies `fault` to the next `times` calls whose command contains `command`, such as `check`.
    pub fn inject(&self, command: &str, fault: Fault, times: usize) {
        self.control(Request::Inject { command: command.into(), fault, times });
    }

    /// Makes `remote` reachable under `name`, which is an environment's name or a pairing code.
    pub fn pair(&self, name: &str, remote: &FakeOrca) {
        self.control(Request::Pair { name: name.into(), socket: remote.socket.clone() });
    }

    pub fn snapshot(&self) -> Snapshot {
        protocol::ask(&self.socket, &Request::Watch(None)).unwrap()
    }

    pub fn calls(&self) -> Vec<OrcaCall> {
        self.snapshot().calls
    }

    /// Returns the calls whose command contains `command`.
    pub fn calls_of(&self, command: &str) -> Vec<OrcaCall> {
        self.calls().into_iter().filter(|call| call.command.contains(command)).collect()
    }

    /// Returns every tab, open or closed, oldest first.
    pub fn tabs(&self) -> Vec<Tab> {
        self.snapshot().tabs
    }

    pub fn open_tabs(&self) -> Vec<Tab> {
        self.tabs().into_iter().filter(|tab| tab.open).collect()
    }

    #[track_caller]
    pub fn tab(&self, handle: &str) -> Tab {
        self.tabs().into_iter().find(|tab| tab.handle == handle).expect("a tab with this handle")
    }

    /// Returns Orca's record of the worktree at `dir`.
    #[track_caller]
    pub fn worktree(&self, dir: &Path) -> Value {
        let selector = format!("--worktree=path:{}", dir.display());
        let ran = self.cli(None, &["worktree", "show", &selector, "--json"]).exits(0);
        ran.json()["result"]["worktree"].take()
    }

    /// Waits until `found` returns a value. If it never does, the failure shows every tab's screen.
    #[track_caller]
    pub fn wait_for<T>(&self, what: &str, found: impl Fn(&Snapshot) -> Option<T>) -> T {
        let (start, mut seen) = (Instant::now(), None);
        loop {
            let now: Snapshot = protocol::ask(&self.socket, &Request::Watch(seen)).unwrap();
            if let Some(found) = found(&now) {
                return found;
            }
            if start.elapsed() > WAIT_LIMIT {
                let screens = now.tabs.iter().map(|t| format!("--- {}\n{}\n", t.title, t.screen));
                panic!("timed out while waiting for {what}:\n{}", screens.collect::<String>());
            }
            seen = Some(now.version);
            // An agent that redraws its screen changes the state very often, and each copy costs time.
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    #[track_caller]
    pub fn wait_for_tab(&self, what: &str, which: impl Fn(&Tab) -> bool) -> Tab {
        self.wait_for(what, |now| now.tabs.iter().find(|tab| which(tab)).cloned())
    }

    /// Waits until some tab has shown `text`. The command typed into a tab is shown too.
    #[track_caller]
    pub fn wait_for_text(&self, text: &str) -> Tab {
        self.wait_for_tab(text, |tab| tab.screen.contains(text))
    }

    /// Waits until `count` calls whose command contains `command` have arrived.
    #[track_caller]
    pub fn wait_for_calls(&self, command: &str, count: usize) {
        let arrived =
            |now: &Snapshot| now.calls.iter().filter(|c| c.command.contains(command)).count();
        self.wait_for(command, |now| (arrived(now) >= count).then_some(()));
    }

    /// Waits until no tab that runs a launcher is open.
    #[track_caller]
    pub fn wait_until_launcher_tabs_close(&self) {
        let runs_a_launcher =
            |tab: &Tab| tab.open && tab.command.iter().any(|line| line.contains(" launcher "));
        self.wait_for("the tabs of the launchers to close", |now| {
            (!now.tabs.iter().any(runs_a_launcher)).then_some(())
        });
    }

    #[track_caller]
    fn control(&self, request: Request) {
        protocol::ask::<Result<(), String>>(&self.socket, &request).unwrap().unwrap();
    }
}

impl Drop for FakeOrca {
    fn drop(&mut self) {
        // `wait` first closes the server's stdin, and that tells the server to end.
        let _ = self.server.wait();
    }
}
