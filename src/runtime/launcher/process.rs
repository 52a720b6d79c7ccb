//! The worker's process, from its start to the end of its last descendant.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use tokio::sync::{mpsc, watch};

use super::environment;
use super::output::Output;
use crate::agents::{self, Agent, Env, Mode, Stream, Turn};
use crate::model::Ending;
use crate::platform;
use crate::runtime::{Screen, Task, TurnDir, TurnResult, WorkerSpec};

/// How long output may trail the worker, from a process that has escaped us and holds its pipe.
const DRAIN_TIME: Duration = Duration::from_secs(5);

pub(super) struct Running {
    pub pid: u32,
    pub output: Output,
    /// The worker has the launcher's terminal, and with it the keyboard.
    pub has_terminal: bool,
    pub is_metered: bool,
    /// `Some` once it has exited: its status, unless a signal ended it.
    exited: watch::Receiver<Option<Option<i32>>>,
    /// Closes when every pipe is read to its end.
    drained: mpsc::Receiver<()>,
}

impl Running {
    /// An error says why nothing was started.
    pub fn start(job: &WorkerSpec, folder: &TurnDir) -> Result<Self, Ending> {
        let mut env = environment::of(job);
        let (mut turn, mut input, mut request) = (None, None, None);
        let mut command = match &job.task {
            Task::Agent(asked) => {
                std::fs::create_dir_all(&asked.scratch)
                    .map_err(|error| Ending::Crashed(error.to_string()))?;
                let (launch, begun) = Turn::begin(asked, &env).map_err(|error| match error {
                    agents::Error::Refused(why) => Ending::Refused(why),
                    error => Ending::Crashed(error.to_string()),
                })?;
                let mut command = Command::new(launch.program);
                command.args(launch.args);
                env.extend(launch.env);
                (turn, input, request) = (Some(begun), launch.stdin, Some(asked));
                command
            }
            Task::Argv(words) => {
                let mut command = locate(words, &env, &job.cwd)?;
                command.args(&words[1..]);
                command
            }
            Task::Shell(line) => {
                let words = platform::shell(line);
                let mut command = locate(&words, &env, &job.cwd)?;
                platform::shell_arguments(&mut command, &words[1..]);
                command
            }
        };
        command.current_dir(&job.cwd).env_clear().envs(env);
        let has_terminal = request.is_some_and(|request| request.mode == Mode::Interactive);
        let agent = request.map(|request| Agent::of(&request.choice));
        let has_events = !has_terminal && agent.as_ref().is_some_and(|agent| !agent.is_custom());
        let is_metered = agent.is_some_and(|agent| agent.reports_tokens());
        let program = command.get_program().to_string_lossy().into_owned();
        let spawn = move || {
            let output = Output::open(folder, turn, has_events, job.screen == Screen::Tab)?;
            let (pumping, drained) = mpsc::channel(1);
            if !has_terminal {
                command.stdin(if input.is_some() { Stdio::piped() } else { Stdio::null() });
                pipe_into(&output, &mut command, request.is_some(), &pumping)?;
            } else if job.screen == Screen::Tab {
                // Cleared, the screen tells whether the agent has drawn anything yet.
                let _ =
                    io::stdout().write_all(b"\x1b[H\x1b[2J").and_then(|()| io::stdout().flush());
            }
            if job.screen == Screen::None {
                platform::own_group(&mut command);
            }
            let mut child = command.spawn()?;
            let pid = child.id();
            if let Some((mut stdin, input)) = child.stdin.take().zip(input) {
                // A worker that does not read its prompt is judged by what it leaves.
                thread::spawn(move || stdin.write_all(input.as_bytes()));
            }
            let (exit, exited) = watch::channel(None);
            thread::spawn(move || exit.send(Some(platform::wait_reaping(child))));
            Ok(Self { pid, output, has_terminal, is_metered, exited, drained })
        };
        spawn()
            .map_err(|error: io::Error| Ending::Crashed(format!("cannot start {program}: {error}")))
    }

    /// Waits for the worker itself. It is safe to cancel.
    pub async fn exit(&mut self) {
        let _ = self.exited.wait_for(Option::is_some).await;
    }

    /// Ends whatever is left of the worker. `cut_short` is our reason, if it did not end by itself.
    pub async fn finish(mut self, cut_short: Option<Ending>) -> TurnResult {
        if cut_short.is_some() || platform::may_have_descendants() {
            platform::end_descendants();
        }
        let _ = tokio::time::timeout(DRAIN_TIME, self.drained.recv()).await;
        self.output.meter();
        let (progress, session) = (self.output.progress(), self.output.session());
        let own = self.output.ending(self.exited.borrow().flatten());
        TurnResult {
            ending: cut_short.unwrap_or(own),
            usage: progress.usage,
            session,
            last_line: progress.activity,
        }
    }
}

fn locate(words: &[String], env: &Env, cwd: &Path) -> Result<Command, Ending> {
    let program = words.first().map_or("", String::as_str);
    let found = which::which_in(program, env.get(std::ffi::OsStr::new("PATH")), cwd);
    found
        .map(Command::new)
        .map_err(|_| Ending::Crashed(format!("{program} was not found, or is not executable")))
}

/// Sends the command's output to `output`. A command's two streams keep their order in one pipe.
fn pipe_into(
    output: &Output,
    command: &mut Command,
    apart: bool,
    pumping: &mpsc::Sender<()>,
) -> io::Result<()> {
    let pump = |stream| {
        let (reader, writer) = io::pipe()?;
        let (output, pumping) = (output.clone(), pumping.clone());
        thread::spawn(move || {
            output.pump(stream, reader);
            drop(pumping);
        });
        io::Result::Ok(writer)
    };
    let stdout = pump(Stream::Stdout)?;
    command.stderr(if apart { pump(Stream::Stderr)? } else { stdout.try_clone()? }).stdout(stdout);
    Ok(())
}
