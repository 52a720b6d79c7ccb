//! The view that follows a run record by record: the terminal, JSON events and notifications.

mod narrate;
mod screen;
mod summary;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use self::screen::{Line, Screen, Tone};
pub(crate) use self::summary::overview;
use super::hints::Hints;
use super::needs::Need;
use super::notify::{Notification, Notifier};
use super::reporter::Activity;
use super::{Options, events};
use crate::engine::State;
use crate::engine::status::RunStatus;
use crate::git::DiffStat;
use crate::journal::{Event, Record};
use crate::model::AttemptId;
use crate::util::error::OkOrLog;

/// How often the live lines are redrawn while no message arrives.
const REDRAW_INTERVAL: Duration = Duration::from_millis(500);

pub(crate) enum Message {
    Record(Arc<Record>),
    Activity(Activity),
    /// A problem of the publisher or of the notifier.
    Warning(String),
    /// Asks for the terminal. The console drops the sender when it has stopped printing.
    Pause(Sender<()>),
    Resume,
    /// The receiver gets what the run has changed in the code, once the final files are written.
    Finish(Receiver<Option<DiffStat>>),
}

struct Console<'a> {
    options: &'a Options,
    state: State,
    screen: Screen,
    activity: HashMap<AttemptId, String>,
    notifier: Option<Notifier>,
}

/// Shows the run until [`Message::Finish`] arrives.
pub(crate) fn run(
    options: &Options,
    state: State,
    inbox: &Receiver<Message>,
    warn: impl FnOnce(String) + Send + 'static,
) {
    let screen = Screen::new(options.output);
    let notifier = options.notify.as_ref().map(|config| Notifier::start(config, warn));
    let mut console = Console { options, state, screen, activity: HashMap::new(), notifier };
    console.begin();
    loop {
        console.screen.show(|| summary::live(&console.state, &console.activity));
        let timeout = if console.screen.is_live() { REDRAW_INTERVAL } else { Duration::MAX };
        let first = match inbox.recv_timeout(timeout) {
            Err(RecvTimeoutError::Disconnected) => return console.screen.close(),
            first => first.ok(),
        };
        for message in first.into_iter().chain(inbox.try_iter()) {
            match message {
                Message::Record(record) => console.record(&record),
                Message::Activity(activity) => console.activity(activity),
                Message::Warning(text) => console.screen.extend([Line::new(Tone::Warning, text)]),
                Message::Pause(_done) => console.screen.pause(),
                Message::Resume => console.screen.resume(),
                Message::Finish(changes) => return console.finish(&changes, inbox),
            }
        }
    }
}

fn show_need(screen: &mut Screen, state: &State, need: &Need) {
    screen.event(|| Some(events::attention(state, need)));
    screen.extend(narrate::need(need));
}

impl Console<'_> {
    fn begin(&mut self) {
        let Self { options, state, screen, .. } = self;
        screen.event(|| Some(events::run_started(state, options)));
        screen.extend(summary::opening(state, options));
        if state.resumes > 0 {
            for need in Need::all(state, &Hints::here(state, &options.run)) {
                show_need(screen, state, &need);
            }
        }
    }

    fn record(&mut self, record: &Record) {
        if self.state.apply(record).ok_or_log().is_none() {
            return;
        }
        let Self { options, state, screen, activity, .. } = self;
        if let Event::Settled { attempt, .. } = &record.event {
            activity.remove(attempt);
        }
        screen.event(|| events::of_record(state, &record.event));
        match Need::raised_by(state, &record.event, || Hints::here(state, &options.run)) {
            Some(need) => show_need(screen, state, &need),
            None => screen.extend(narrate::line(state, &record.event)),
        }
        self.notify(&record.event);
    }

    fn notify(&self, event: &Event) {
        let Self { options, state, notifier: Some(notifier), .. } = self else { return };
        let hints = || Hints::named(state, &options.run);
        if let Event::Settled { attempt, result, .. } = event {
            notifier.send(Notification::settled(state, state.attempt(*attempt), result));
        } else if let Some(need) = Need::raised_by(state, event, hints) {
            notifier.send(Notification::attention(state, need));
        }
    }

    fn activity(&mut self, Activity { attempt, line, .. }: Activity) {
        if self.state.open.contains(&attempt) {
            self.screen.event(|| Some(events::activity(&self.state, attempt, &line)));
            self.activity.insert(attempt, line);
        }
    }

    fn finish(self, changes: &Receiver<Option<DiffStat>>, inbox: &Receiver<Message>) {
        let Self { options, state, mut screen, notifier, .. } = self;
        // These two start git, so they run while the publisher is still writing.
        let next = Hints::here(&state, &options.run).next();
        let branch = options.workspace.branch();
        let changes = changes.recv().ok().flatten();
        if let Some(notifier) = &notifier {
            notifier.send(Notification::ended(&state, Hints::named(&state, &options.run).next()));
        }
        screen.event(|| Some(events::run_ended(&state, changes, &next)));
        screen.extend([summary::headline(&state, RunStatus::of(&state, false), state.now)]);
        screen.extend(summary::facts(&state, branch, changes));
        screen.extend(next.iter().map(Line::from));
        screen.close();
        let undelivered = notifier.and_then(Notifier::finish);
        let queued_warning = inbox.try_iter().find_map(|message| match message {
            Message::Warning(text) => Some(text),
            _ => None,
        });
        screen.extend(queued_warning.or(undelivered).map(|text| Line::new(Tone::Warning, text)));
        screen.close();
    }
}
