//! Saves a worker's output and reads its activity as the output arrives, without keeping it all.

use std::fs::File;
use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex};

use tokio::sync::Notify;

use crate::agents::{Stream, Turn};
use crate::model::Ending;
use crate::runtime::{Screen, TurnDir, TurnProgress};
use crate::util::blocking::lock;
use crate::util::error::OkOrLog;
use crate::util::term;

/// A longer line of an agent's stream is a tool's output, which orca-flow does not need.
const MAX_EVENT: usize = 4 << 20;
const MAX_ACTIVITY: usize = 400;

/// Shared by the threads that read the worker's pipes and the thread that reports progress.
#[derive(Clone)]
pub(super) struct Output {
    sink: Arc<Mutex<Sink>>,
    changed: Arc<Notify>,
}

struct Sink {
    turn: Option<Turn>,
    log: File,
    /// Only for an agent whose stdout is a stream of events.
    events: Option<File>,
    screen: Screen,
    progress: TurnProgress,
    /// Set after output could not be saved.
    failure: Option<Ending>,
}

impl Output {
    pub(crate) fn open(
        folder: &TurnDir,
        turn: Option<Turn>,
        events: Option<File>,
        screen: Screen,
    ) -> io::Result<Self> {
        let log = File::create(folder.output())?;
        let sink =
            Sink { turn, log, events, screen, progress: TurnProgress::default(), failure: None };
        Ok(Self { sink: Arc::new(Mutex::new(sink)), changed: Arc::default() })
    }

    /// Reads a pipe to its end.
    pub(crate) fn pump(&self, stream: Stream, mut pipe: impl Read) {
        let mut chunk = vec![0; 64 * 1024];
        let mut partial_line = Vec::new();
        let redactor =
            lock(&self.sink).turn.as_ref().map(Turn::redactor).cloned().unwrap_or_default();
        // These bytes may be the start of a secret.
        let mut held = Vec::new();
        loop {
            match pipe.read(&mut chunk) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Ok(0) | Err(_) => {
                    let mut sink = lock(&self.sink);
                    sink.take(stream, &held, &mut partial_line);
                    return sink.take_lines(stream, &partial_line);
                }
                Ok(length) => {
                    held.extend(&chunk[..length]);
                    let clear = redactor.hide_so_far(&mut held);
                    lock(&self.sink).take(stream, &held[..clear], &mut partial_line);
                    held.drain(..clear);
                    self.changed.notify_one();
                }
            }
        }
    }

    pub(crate) async fn changed(&self) {
        self.changed.notified().await;
    }

    pub(crate) fn progress(&self) -> TurnProgress {
        lock(&self.sink).progress.clone()
    }

    pub(crate) fn session(&self) -> Option<String> {
        lock(&self.sink).turn.as_ref()?.session().map(str::to_owned)
    }

    /// Returns a reason to end the worker now, if there is one.
    pub(crate) fn lasting_failure(&self) -> Option<Ending> {
        let sink = lock(&self.sink);
        sink.failure.clone().or_else(|| sink.turn.as_ref()?.lasting_failure())
    }

    /// Updates the usage, and the activity of an agent that has no stream.
    pub(crate) fn update_usage(&self) {
        let mut sink = lock(&self.sink);
        sink.progress.usage = sink.turn.as_mut().and_then(Turn::usage);
        if sink.events.is_none()
            && let Some(line) = sink.turn.as_mut().and_then(Turn::logged_activity)
        {
            sink.progress.output += line.len() as u64;
            sink.progress.activity = line;
        }
    }

    /// Returns how the worker ended, from its exit status and all that it printed.
    pub(crate) fn ending(&self, exit: Option<i32>) -> Ending {
        let mut sink = lock(&self.sink);
        if let Some(failure) = sink.failure.take() {
            return failure;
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
    fn take(&mut self, stream: Stream, chunk: &[u8], partial_line: &mut Vec<u8>) {
        self.progress.output += chunk.len() as u64;
        match &mut self.events {
            Some(events) if stream == Stream::Stdout => save(events, chunk, &mut self.failure),
            Some(_) => save(&mut self.log, chunk, &mut self.failure),
            None => self.save_and_show(chunk),
        }
        let whole = chunk.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        if whole > 0 {
            partial_line.extend(&chunk[..whole]);
            self.take_lines(stream, partial_line);
            partial_line.clear();
        }
        let room = if self.events.is_some() { MAX_EVENT } else { 4 * MAX_ACTIVITY };
        partial_line.extend(chunk[whole..].iter().take(room.saturating_sub(partial_line.len())));
    }

    fn take_lines(&mut self, stream: Stream, text: &[u8]) {
        let lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
        let mut lines = lines.filter(|line| !line.is_empty());
        if self.events.is_none() {
            // In plain output, only the latest line matters.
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
        self.save_and_show(readable.as_bytes());
    }

    fn save_and_show(&mut self, text: &[u8]) {
        save(&mut self.log, text, &mut self.failure);
        // A person may be watching the tab.
        if self.screen == Screen::Tab {
            let text = term::plain(&String::from_utf8_lossy(text)).to_string();
            io::stdout().write_all(text.as_bytes()).ok_or_log();
        }
    }
}

fn save(file: &mut File, bytes: &[u8], failure: &mut Option<Ending>) {
    if let Err(error) = file.write_all(bytes) {
        *failure = Some(Ending::Crashed(format!("its output cannot be saved: {error}")));
    }
}
