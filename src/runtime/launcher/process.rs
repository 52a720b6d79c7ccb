//! The worker's process, from its start to the end of its last descendant.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use tokio::sync::{mpsc, watch};

use super::environment;
use super::output::Output;
use crate::agents::{Agent, Env, Mode, Stream, Turn};
use crate::model::Ending;
use crate::platform;
use crate::runtime::{Screen, Task, TurnDir, TurnResult, WorkerSpec};
use crate::util::blocking::unblock;
use crate::util::error::OkOrLog;

/// How long to wait for output after the worker's end. A process that escaped may hold the pipe.
const DRAIN_TIME: Duration = Duration::from_secs(5);

pub(super) struct WorkerProcess {
    pub pid: u32,
    pub output: Output,
    /// The worker has the launcher's terminal, and with it the keyboard.
    pub has_terminal: bool,
    pub reports_usage: bool,
    /// `Some` once the worker has exited. It holds the exit status, unless a signal ended the worker.
    exited: watch::Receiver<Option<Option<i32>>>,
    /// Closes when every pipe is read to its end.
    drained: mpsc::Receiver<()>,
}

impl WorkerProcess {
    /// Starts the worker, or returns the ending of a turn in which nothing was started.
    pub(crate) fn start(spec: &WorkerSpec, folder: &TurnDir) -> Result<Self, Ending> {
        let mut env = environment::of(spec);
        let (mut turn, mut input, mut request) = (None, None, None);
        let mut command = match &spec.task {
            Task::Agent(agent_request) => {
                let (launch, new_turn) = Turn::prepare(agent_request, &env)?;
                let mut command = Command::new(launch.program);
                command.args(launch.args);
                env.extend(launch.env);
                (turn, input, request) = (Some(new_turn), launch.stdin, Some(agent_request));
                command
            }
            Task::Argv(words) => {
                let mut command = locate(words, &env, &spec.cwd)?;
                command.args(&words[1..]);
                command
            }
            Task::Shell(line) => {
                let words = platform::shell(line);
                let mut command = locate(&words, &env, &spec.cwd)?;
                platform::shell_arguments(&mut command, &words[1..]);
                command
            }
        };
        command.current_dir(&spec.cwd).env_clear().envs(env);
        let has_terminal = request.is_some_and(|request| request.mode == Mode::Interactive);
        let agent = request.map(|request| Agent::of(&request.choice));
        let has_events = !has_terminal && agent.as_ref().is_some_and(|agent| !agent.is_custom());
        let reports_usage = agent.is_some_and(|agent| agent.reports_tokens());
        let program = command.get_program().to_string_lossy().into_owned();
        let spawn = move || {
            let events = if has_events { Some(File::create(folder.stream())?) } else { None };
            let output = Output::open(folder, turn, events, spec.screen)?;
            let mut pipes = Vec::new();
            if !has_terminal {
                command.stdin(if input.is_some() { Stdio::piped() } else { Stdio::null() });
                let stdout = add_pipe(&mut pipes, Stream::Stdout)?;
                // A command's two streams share one pipe, which keeps their order.
                let stderr = match request {
                    Some(_) => add_pipe(&mut pipes, Stream::Stderr)?,
                    None => stdout.try_clone()?,
                };
                command.stdout(stdout).stderr(stderr);
            } else if spec.screen == Screen::Tab {
                // A cleared screen shows whether the agent has drawn anything yet.
                let mut tab = io::stdout();
                tab.write_all(b"\x1b[H\x1b[2J").and_then(|()| tab.flush()).ok_or_log();
            }
            if spec.screen == Screen::None {
                platform::own_group(&mut command);
            }
            let mut child = command.spawn()?;
            let pid = child.id();
            if let (Some(mut stdin), Some(input)) = (child.stdin.take(), input) {
                // It is no error if the worker does not read its prompt. Its artifact decides.
                thread::spawn(move || stdin.write_all(input.as_bytes()));
            }
            let (still_reading, drained) = mpsc::channel(1);
            for (stream, pipe) in pipes {
                let (output, still_reading) = (output.clone(), still_reading.clone());
                thread::spawn(move || {
                    output.pump(stream, pipe);
                    drop(still_reading);
                });
            }
            let (exit, exited) = watch::channel(None);
            thread::spawn(move || exit.send(Some(platform::wait_reaping(child))));
            Ok(Self { pid, output, has_terminal, reports_usage, exited, drained })
        };
        spawn()
            .map_err(|error: io::Error| Ending::Crashed(format!("cannot start {program}: {error}")))
    }

    /// Waits until the worker's own process has exited. It is safe to cancel.
    pub(crate) async fn exited(&mut self) {
        self.exited.wait_for(Option::is_some).await.ok_or_log();
    }

    /// Ends the worker's remaining processes. `reason_to_end` is `None` if the worker exited itself.
    pub(crate) async fn finish(mut self, reason_to_end: Option<Ending>) -> TurnResult {
        if reason_to_end.is_some() || platform::may_have_descendants() {
            unblock(platform::end_descendants).await;
        }
        tokio::time::timeout(DRAIN_TIME, self.drained.recv()).await.ok_or_log();
        self.output.update_usage();
        let (progress, session) = (self.output.progress(), self.output.session());
        let own = self.output.ending(self.exited.borrow().flatten());
        let ending = reason_to_end.unwrap_or(own);
        TurnResult { ending, usage: progress.usage, session, last_line: progress.activity }
    }
}

fn locate(words: &[String], env: &Env, cwd: &Path) -> Result<Command, Ending> {
    let program = words.first().map_or("", String::as_str);
    let found = which::which_in(program, env.get(std::ffi::OsStr::new("PATH")), cwd);
    let missing = |_| Ending::Crashed(format!("{program} was not found, or is not executable"));
    found.map(Command::new).map_err(missing)
}

/// Adds the reading end of a new pipe to `pipes`, and returns the writing end.
fn add_pipe(pipes: &mut Vec<(Stream, PipeReader)>, stream: Stream) -> io::Result<PipeWriter> {
    let (reader, writer) = io::pipe()?;
    pipes.push((stream, reader));
    Ok(writer)
}
