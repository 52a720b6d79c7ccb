//! Reads an interactive agent's screen as rarely as possible, because each call to Orca costs a
//! seventh of a second of CPU time.

use std::mem::discriminant;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::Session;
use crate::agents::screen::{self, Obstacle};
use crate::orca::{self, Idle, TerminalHandle};
use crate::util::error::OkOrLog;

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE_BEFORE_CHANGE: Duration = Duration::from_secs(20);
/// Orca needs up to this long to call a quiet terminal idle.
const SHORTEST_WAIT: Duration = Duration::from_secs(6);

pub(crate) struct Observation {
    pub screen: String,
    pub unchanged_for: Duration,
    pub obstacle: Option<Obstacle>,
    /// How long that kind of obstacle has been seen. The screen may change, for example in a countdown.
    pub obstacle_for: Duration,
    /// Orca thinks that the agent is working.
    pub busy: bool,
    /// The screen is unchanged, and neither orca-flow nor Orca sees a dialog that a key could answer.
    pub is_safe_to_type: bool,
    /// The screen has changed in a way that no dialog or start-up screen does.
    pub has_worked: bool,
}

pub(crate) struct ScreenPoller<'a> {
    session: &'a Session,
    terminal: TerminalHandle,
    began: Instant,
    pause: Duration,
    /// The latest screen and obstacle, and when each was first seen.
    screen: Option<(String, Instant)>,
    obstacle: Option<(Obstacle, Instant)>,
    was_unchanged: bool,
    expects_change: bool,
    /// Changes of the screen between two reads that showed no dialog.
    changes: u32,
}

impl<'a> ScreenPoller<'a> {
    pub(crate) fn new(session: &'a Session, terminal: TerminalHandle) -> Self {
        Self {
            session,
            terminal,
            began: Instant::now(),
            pause: FIRST_PAUSE,
            screen: None,
            obstacle: None,
            was_unchanged: false,
            expects_change: false,
            changes: 0,
        }
    }

    /// Limits the pauses before the next observation.
    pub(crate) fn expect_change(&mut self) {
        self.expects_change = true;
    }

    pub(crate) fn poll_soon(&mut self) {
        self.pause = FIRST_PAUSE;
    }

    /// Reads the screen as soon as something may have happened, and within twice `longest`. It is
    /// safe to cancel.
    pub(crate) async fn observe(&mut self, longest: Duration) -> Observation {
        let expects_change = std::mem::take(&mut self.expects_change);
        loop {
            if expects_change {
                let soon = (self.began.elapsed() / 8).max(FIRST_PAUSE * 2);
                self.pause = self.pause.min(soon).min(LONGEST_PAUSE_BEFORE_CHANGE);
            }
            sleep(self.pause.min(longest)).await;
            self.pause = (self.pause * 3).min(longest).max(FIRST_PAUSE);
            // Orca's idle state only says when to read the screen. Most dialogs come at the start,
            // and Orca misses some of them, so the early waits are short.
            let limit = (self.began.elapsed() * 2).max(SHORTEST_WAIT).min(longest);
            let asked = Instant::now();
            let idle = self.session.wait_idle(&self.terminal, limit).await;
            let busy = idle == Some(Idle::TimedOut);
            if busy || idle.is_some() && asked.elapsed() >= SHORTEST_WAIT {
                self.poll_soon();
            }
            match self.session.read_screen(&self.terminal).await.ok_or_log() {
                Some(screen) => return self.interpret(screen, busy).await,
                // What happened while Orca was unavailable is unknown.
                None => self.screen = None,
            }
        }
    }

    async fn interpret(&mut self, screen: String, busy: bool) -> Observation {
        let now = Instant::now();
        let since = self.screen.as_ref().filter(|(last, _)| *last == screen).map(|(_, at)| *at);
        let (mut obstacle, mut is_safe_to_type) = (screen::read(&screen), false);
        if obstacle.is_none()
            && since.is_some()
            && let Ok(Some(shown)) = self.session.quick_client.terminal_show(&self.terminal).await
        {
            obstacle = shown.agent_wait.map(|_| Obstacle::Dialog("a dialog".into()));
            is_safe_to_type = shown.connected && obstacle.is_none();
        }
        // An agent's first drawing on an empty screen does not count as work.
        let was_drawn = self.screen.as_ref().is_some_and(|(last, _)| !last.trim().is_empty());
        let was_clear = was_drawn && self.obstacle.is_none();
        self.changes += u32::from(since.is_none() && was_clear && obstacle.is_none());
        // If an unchanged screen changes again, more changes are likely.
        if std::mem::replace(&mut self.was_unchanged, since.is_some()) && since.is_none() {
            self.poll_soon();
        }
        let last_kind = self.obstacle.as_ref().map(|(last, _)| discriminant(last));
        if last_kind != obstacle.as_ref().map(discriminant) {
            self.poll_soon();
            self.obstacle = obstacle.clone().map(|obstacle| (obstacle, now));
        }
        let obstacle_for = self.obstacle.as_ref().map_or(Duration::ZERO, |(_, at)| now - *at);
        let since = self.screen.insert((screen.clone(), since.unwrap_or(now))).1;
        Observation {
            screen,
            unchanged_for: now - since,
            obstacle,
            obstacle_for,
            busy,
            is_safe_to_type,
            has_worked: self.changes > 1,
        }
    }

    /// Types a line into the agent, and forgets the last screen.
    pub(crate) async fn type_line(&mut self, line: &str) -> orca::Result<()> {
        // A retry would type into a screen that has not been checked for a dialog.
        let once = self.session.client.with_retry_time(Duration::ZERO);
        let sent = once.terminal_send(&self.terminal, line).await;
        (self.screen, self.pause) = (None, FIRST_PAUSE);
        sent
    }
}
