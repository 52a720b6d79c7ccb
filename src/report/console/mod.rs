//! The view that follows a run record by record: the terminal, JSON events and notifications.

mod live;
mod narrate;
mod overview;
mod screen;
mod summary;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

pub use self::overview::overview;
use self::screen::{Line, Screen, Tone};
use super::Options;
use super::events;
use super::hints::Hints;
use super::needs::Need;
use super::notify::{self, Courier};
use crate::engine::State;
use crate::journal::{Event, Record};
use crate::model::AttemptId;
use crate::workspace::DiffStat;

/// How often live lines are drawn while nothing happens.
const TICK: Duration = Duration::from_millis(500);

pub enum Message {
    Record(Arc<Record>),
    Activity(AttemptId, String),
    /// Another view's trouble.
    Warning(String),
    /// The terminal is wanted; dropping the sender says that it is free.
    Lend(Sender<()>),
    GiveBack,
    /// With what the run has changed in the code.
    Finish(Option<DiffStat>),
}

struct Console<'a> {
    options: &'a Options,
    state: State,
    screen: Screen,
    activity: HashMap<AttemptId, String>,
    courier: Option<Courier>,
}

/// Shows the run until it is told to finish.
pub fn run(
    options: &Options,
    state: State,
    inbox: &Receiver<Message>,
    warn: impl FnOnce(String) + Send + 'static,
) {
    let screen = Screen::new(options.json);
    let courier = options.notify.as_ref().map(|config| Courier::start(config, warn));
    let mut console = Console { options, state, screen, activity: HashMap::new(), courier };
    console.begin();
    loop {
        console.screen.show(|| live::lines(&console.state, &console.activity));
        let patience = if console.screen.is_live() { TICK } else { Duration::MAX };
        let first = match inbox.recv_timeout(patience) {
            Err(RecvTimeoutError::Disconnected) => return console.screen.close(),
            first => first.ok(),
        };
        for message in first.into_iter().chain(inbox.try_iter()) {
            match message {
                Message::Record(record) => console.record(&record),
                Message::Activity(attempt, line) => console.activity(attempt, line),
                Message::Warning(text) => console.screen.push(Line::new(Tone::Warning, text)),
                Message::Lend(_free) => console.screen.lend(),
                Message::GiveBack => console.screen.give_back(),
                Message::Finish(changes) => return console.finish(changes, inbox),
            }
        }
    }
}

impl Console<'_> {
    fn begin(&mut self) {
        let Self { options, state, screen, .. } = self;
        screen.event(|| Some(events::began(state, options)));
        screen.extend(summary::opening(state, options));
        if state.resumes > 0 {
            for need in Need::all(state, &Hints::here(state, &options.run)) {
                screen.event(|| Some(events::needed(state, &need)));
                screen.extend(narrate::need(&need));
            }
        }
    }

    fn record(&mut self, record: &Record) {
        if self.state.apply(record).is_err() {
            return;
        }
        let Self { options, state, screen, activity, .. } = self;
        if let Event::Settled { attempt, .. } = &record.event {
            activity.remove(attempt);
        }
        screen.event(|| events::of(state, &record.event));
        match Need::raised(state, &record.event, || Hints::here(state, &options.run)) {
            Some(need) => {
                screen.event(|| Some(events::needed(state, &need)));
                screen.extend(narrate::need(&need));
            }
            None => screen.extend(narrate::line(state, &record.event)),
        }
        self.notify(&record.event);
    }

    fn notify(&self, event: &Event) {
        let Self { options, state, courier: Some(courier), .. } = self else { return };
        if let Event::Settled { attempt, ruling, .. } = event {
            courier.send(notify::Message::settled(state, state.attempt(*attempt), ruling));
        } else if let Some(need) = Need::raised(state, event, || Hints::named(state, &options.run))
        {
            courier.send(notify::Message::needed(state, &need));
        }
    }

    fn activity(&mut self, attempt: AttemptId, line: String) {
        if self.state.open.contains(&attempt) {
            self.screen.event(|| Some(events::activity(&self.state, attempt, &line)));
            self.activity.insert(attempt, line);
        }
    }

    fn finish(self, changes: Option<DiffStat>, inbox: &Receiver<Message>) {
        let Self { options, state, mut screen, courier, .. } = self;
        if let Some(courier) = &courier {
            courier.send(notify::Message::ended(&state, Hints::named(&state, &options.run).next()));
        }
        let next = Hints::here(&state, &options.run).next();
        screen.event(|| Some(events::ended(&state, changes, &next)));
        screen.extend(summary::closing(&state, options, changes, &next));
        screen.close();
        let late = courier.and_then(Courier::finish);
        let warned = inbox.try_iter().find_map(|message| match message {
            Message::Warning(text) => Some(text),
            _ => None,
        });
        screen.extend(warned.or(late).map(|text| Line::new(Tone::Warning, text)));
        screen.close();
    }
}
