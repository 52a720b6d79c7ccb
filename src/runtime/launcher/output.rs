//! A worker's output as it streams past: kept on disk, read for activity, never held whole.

use std::fs::File;
use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::Notify;

use crate::agents::{Stream, Turn};
use crate::model::Ending;
use crate::runtime::{Progress, TurnDir};
use crate::util::term;

/// A longer line of an agent's stream is a tool's output, which says nothing that we need.
const MAX_EVENT: usize = 4 << 20;
const MAX_ACTIVITY: usize = 400;

/// Shared by the threads that read the worker's pipes and the one that reports.
#[derive(Clone)]
pub(super) struct Output(Arc<(Mutex<Sink>, Notify)>);

struct Sink {
    turn: Option<Turn>,
    log: File,
    /// For an agent whose stdout is a stream of events.
    events: Option<File>,
    /// The launcher is in a tab, where a person may be watching.
    shown: bool,
    progress: Progress,
    failure: Option<io::Error>,
}

impl Output {
    pub fn open(
        folder: &TurnDir,
        turn: Option<Turn>,
        has_events: bool,
        shown: bool,
    ) -> io::Result<Self> {
        let log = File::create(folder.output())?;
        let events = has_events.then(|| File::create(folder.stream())).transpose()?;
        let sink = Sink { turn, log, events, shown, progress: Progress::default(), failure: None };
        Ok(Self(Arc::new((Mutex::new(sink), Notify::new()))))
    }

    fn sink(&self) -> MutexGuard<'_, Sink> {
        self.0.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Reads a pipe to its end.
    pub fn pump(&self, stream: Stream, mut pipe: impl Read) {
        let mut chunk = vec![0; 64 * 1024];
        // The line that is not whole yet.
        let mut rest = Vec::new();
        let redactor = self.sink().turn.as_ref().map(Turn::redactor).cloned().unwrap_or_default();
        let mut held = Vec::new();
        loop {
            match pipe.read(&mut chunk) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Ok(0) | Err(_) => {
                    let mut sink = self.sink();
                    sink.take(stream, &held, &mut rest);
                    return sink.take_lines(stream, &rest);
                }
                Ok(length) => {
                    held.extend(&chunk[..length]);
                    let clear = redactor.hide_so_far(&mut held);
                    self.sink().take(stream, &held[..clear], &mut rest);
                    held.drain(..clear);
                    self.0.1.notify_one();
                }
            }
        }
    }

    pub async fn changed(&self) {
        self.0.1.notified().await;
    }

    pub fn progress(&self) -> Progress {
        self.sink().progress.clone()
    }

    pub fn session(&self) -> Option<String> {
        self.sink().turn.as_ref()?.session().map(str::to_owned)
    }

    /// A reason to end the worker now.
    pub fn trouble(&self) -> Option<Ending> {
        let sink = self.sink();
        let failure = sink
            .failure
            .as_ref()
            .map(|error| Ending::Crashed(format!("its output cannot be saved: {error}")));
        failure.or_else(|| sink.turn.as_ref()?.trouble())
    }

    /// Brings the usage up to date, and the activity of an agent that has no stream.
    pub fn meter(&self) {
        let mut sink = self.sink();
        sink.progress.usage = sink.turn.as_mut().and_then(Turn::usage);
        if sink.events.is_none()
            && let Some(line) = sink.turn.as_mut().and_then(Turn::logged_activity)
        {
            sink.progress.output += line.len() as u64;
            sink.progress.activity = line;
        }
    }

    /// How the worker ended, by its exit status and all that it printed.
    pub fn ending(&self, exit: Option<i32>) -> Ending {
        let mut sink = self.sink();
        if let Some(error) = &sink.failure {
            return Ending::Crashed(format!("its output cannot be saved: {error}"));
        }
        match (sink.turn.take(), exit) {
            (Some(turn), _) => turn.finish(exit),
            (None, Some(0)) => Ending::Finished,
            (None, Some(status)) => Ending::Exited(status),
            (None, None) => Ending::Crashed("the command was ended by a signal".into()),
        }
    }
}

impl Sink {
    fn take(&mut self, stream: Stream, chunk: &[u8], rest: &mut Vec<u8>) {
        self.progress.output += chunk.len() as u64;
        match &mut self.events {
            Some(events) if stream == Stream::Stdout => {
                self.failure = events.write_all(chunk).err().or(self.failure.take())
            }
            _ => self.log(chunk, self.events.is_none()),
        }
        let whole = chunk.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        if whole > 0 {
            rest.extend(&chunk[..whole]);
            self.take_lines(stream, rest);
            rest.clear();
        }
        let room = if self.events.is_some() { MAX_EVENT } else { 4 * MAX_ACTIVITY };
        rest.extend(chunk[whole..].iter().take(room.saturating_sub(rest.len())));
    }

    fn take_lines(&mut self, stream: Stream, text: &[u8]) {
        let mut lines = text
            .split(|&byte| byte == b'\n')
            .map(<[u8]>::trim_ascii)
            .filter(|line| !line.is_empty());
        if self.events.is_none() {
            // Of plain output, only the latest line is of interest.
            if let Some(last) = lines.next_back() {
                let last = String::from_utf8_lossy(&last[..last.len().min(4 * MAX_ACTIVITY)]);
                self.turn.as_mut().map(|turn| turn.feed(stream, &last));
                self.progress.activity = term::one_line(&last, MAX_ACTIVITY);
            }
            return;
        }
        let mut readable = String::new();
        for line in lines.map(String::from_utf8_lossy) {
            if let Some(activity) = self.turn.as_mut().and_then(|turn| turn.feed(stream, &line)) {
                readable.extend([&activity, "\n"]);
                self.progress.activity = activity;
            }
        }
        self.log(readable.as_bytes(), true);
    }

    fn log(&mut self, text: &[u8], worth_showing: bool) {
        self.failure = self.log.write_all(text).err().or(self.failure.take());
        if self.shown && worth_showing {
            let _ = io::stdout().write_all(term::plain(&String::from_utf8_lossy(text)).as_bytes());
        }
    }
}
