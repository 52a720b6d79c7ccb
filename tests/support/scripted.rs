//! Shell scripts that act as agents, and helpers that run pipelines on the local runtime.

use std::fs::{self, File};
use std::io::Write;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::{BIN, Project, Ran};

/// The start of every script. It sets `$STEP`, `$ATTEMPT` and `$OUT`, the path of the artifact, and
/// adds these shell functions:
///
/// - `log WORDS` adds a line to [`Project::log`].
/// - `report LINES` writes an artifact that is long enough and ends with these lines.
/// - `pass` and `fail` write an artifact with a verdict.
/// - `hold NAME` waits until the test calls [`Project::release`].
/// - `await FILE` waits until that file exists in `$SCRATCH`.
/// - `nudged` succeeds if `$PROMPT` is a nudge.
const PRELUDE: &str = r#"
STEP=$ORCA_FLOW_STEP ATTEMPT=$ORCA_FLOW_ATTEMPT OUT=$ORCA_FLOW_OUT
log() { echo "$*" >> "$SCRATCH/log"; }
report() { { printf '# %s, attempt %s\n%0220d\n' "$STEP" "$ATTEMPT" 0; printf '%s\n' "$@"; } > "$OUT"; }
pass() { report "VERDICT: PASS"; }
fail() { report "VERDICT: FAIL"; }
hold() { : > "$SCRATCH/at-$1"; await "go-$1"; }
await() { until [ -e "$SCRATCH/$1" ]; do [ -d "$SCRATCH" ] || exit 9; sleep 0.02; done; }
nudged() { case $PROMPT in "[orca-flow]"*) true ;; *) false ;; esac; }
"#;

impl Project {
    /// Installs the custom agent `stub`. It logs each turn, and keeps each prompt in a file and
    /// in `$PROMPT`.
    pub fn stub(&self, script: &str) -> &Self {
        let start = r#"PROMPT=$(cat); printf '%s\n' "$PROMPT" >> "$SCRATCH/prompt-$STEP-$ATTEMPT""#;
        let note = r#"if nudged; then log "$STEP $ATTEMPT nudged"; else log "$STEP $ATTEMPT"; fi"#;
        self.scripted("stub", &format!("{start}\n{note}\n{script}"))
    }

    /// Installs a script that can use the shell functions of [`PRELUDE`].
    pub fn scripted(&self, name: &str, script: &str) -> &Self {
        self.program(name, &format!("{PRELUDE}{script}"))
    }

    /// Writes a config with the top-level keys in `top`. Each step is an id and further fields, and
    /// its artifact is `<ID>.md`. Its agent is `stub`, unless the fields start with `run` or `agent`.
    pub fn pipeline(&self, top: &str, steps: &[(&str, &str)]) -> &Self {
        let steps = steps.iter().map(|(id, fields)| {
            let work = match (fields.starts_with("run:"), fields.starts_with("agent:")) {
                (true, _) => "",
                (_, true) => "spec: 'Use {reads}.',",
                _ => "agent: 'stub', spec: 'Use {reads}.',",
            };
            format!("{{ id: '{id}', writes: '{}.md', {work} {fields} }},\n", id.to_uppercase())
        });
        self.config(&format!("{{ pipeline: [\n{}], {top} }}", steps.collect::<String>()))
    }

    /// Returns the command that runs the pipeline in the project's folder, on the local runtime.
    pub fn run_command(&self, flags: &[&str]) -> Command {
        let mut command = self.command(BIN);
        command.args(["--runtime", "local", "--worktree", ".", "Build it"]).args(flags);
        command
    }

    pub fn run(&self, flags: &[&str]) -> Ran {
        self.run_command(flags).output().unwrap().into()
    }

    /// Works like [`Project::run`], and writes `answers` to stdin.
    pub fn run_answering(&self, flags: &[&str], answers: &str) -> Ran {
        let mut running = self.spawn(self.run_command(flags).stdin(Stdio::piped()));
        let _ = running.child.stdin.take().unwrap().write_all(answers.as_bytes());
        running.finish()
    }

    /// Works like [`Project::run`], but does not wait for the end.
    pub fn start(&self, flags: &[&str]) -> Running {
        self.spawn(&mut self.run_command(flags))
    }

    pub fn spawn(&self, command: &mut Command) -> Running {
        let output = tempfile::NamedTempFile::new_in(&self.root).unwrap();
        let file = || File::options().append(true).open(output.path()).unwrap();
        Running { child: command.stdout(file()).stderr(file()).spawn().unwrap(), output }
    }

    /// Returns the lines that scripts have logged, in order.
    pub fn log(&self) -> Vec<String> {
        let log = fs::read_to_string(self.root.join("log")).unwrap_or_default();
        log.lines().map(str::to_owned).collect()
    }

    /// Returns the log in alphabetical order. Use it when workers run at the same time.
    pub fn sorted_log(&self) -> Vec<String> {
        let mut log = self.log();
        log.sort();
        log
    }

    /// Returns the prompt and the nudges that an attempt of `stub` received.
    #[track_caller]
    pub fn prompt(&self, step: &str, attempt: u32) -> String {
        self.read(self.root.join(format!("prompt-{step}-{attempt}")))
    }

    /// Waits until a script has reached `hold NAME`.
    #[track_caller]
    pub fn held_at(&self, name: &str) {
        eventually(&format!("a script holds at {name}"), || {
            self.root.join(format!("at-{name}")).exists()
        });
    }

    /// Lets scripts continue after `hold NAME`.
    pub fn release(&self, name: &str) {
        self.write(self.root.join(format!("go-{name}")), "");
    }

    /// Returns what `status --json` prints for the latest run.
    #[track_caller]
    pub fn status(&self) -> Value {
        self.flow(&["status", "--json"]).json()
    }

    /// Tells whether the process whose id a script wrote to `$SCRATCH/NAME` is running.
    #[track_caller]
    pub fn is_alive(&self, name: &str) -> bool {
        let pid = sysinfo::Pid::from_u32(self.read(self.root.join(name)).trim().parse().unwrap());
        let mut system = sysinfo::System::new().unwrap();
        system.refresh_processes(sysinfo::ProcessesToUpdate::Some(&[pid]), true);
        system
            .process(pid)
            .is_some_and(|process| process.status() != sysinfo::ProcessStatus::Zombie)
    }

    /// Sends a signal to the process whose id a script wrote to `$SCRATCH/NAME`.
    #[track_caller]
    pub fn signal(&self, name: &str, signal: &str) {
        send_signal(self.read(self.root.join(name)).trim(), signal);
    }
}

/// A command that is running. Its stdout and stderr go to one file.
pub struct Running {
    pub child: Child,
    output: tempfile::NamedTempFile,
}

impl Running {
    fn output(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.output.path()).unwrap()).into_owned()
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(comes_true(|| self.output().contains(text)), "no {text:?} in:\n{}", self.output());
        self
    }

    /// Sends a signal such as `STOP`.
    #[track_caller]
    pub fn signal(&self, signal: &str) {
        send_signal(&self.child.id().to_string(), signal);
    }

    /// Sends a signal such as `INT`, and waits for the command to end.
    #[track_caller]
    pub fn end_with(self, signal: &str) -> Ran {
        self.signal(signal);
        self.finish()
    }

    #[track_caller]
    pub fn finish(mut self) -> Ran {
        assert!(
            comes_true(|| self.child.try_wait().unwrap().is_some()),
            "it never ended:\n{}",
            self.output()
        );
        Ran {
            code: self.child.wait().unwrap().code(),
            stdout: self.output(),
            stderr: String::new(),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[track_caller]
fn send_signal(pid: &str, signal: &str) {
    assert!(
        Command::new("/bin/sh")
            .args(["-c", r#"kill -s "$0" "$1""#, signal, pid])
            .status()
            .unwrap()
            .success()
    );
}

/// Waits until `holds` returns true, and fails if that never happens.
#[track_caller]
pub fn eventually(what: &str, holds: impl FnMut() -> bool) {
    assert!(comes_true(holds), "it never came true that {what}");
}

/// Waits until `holds` returns true. Returns false after 90 seconds, so that a hang ends the test.
pub fn comes_true(mut holds: impl FnMut() -> bool) -> bool {
    let began = Instant::now();
    while !holds() {
        if began.elapsed() > Duration::from_secs(90) {
            return false;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    true
}
