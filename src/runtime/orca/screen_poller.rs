//! Looks at an interactive agent's screen, as seldom as will do: each call to Orca costs a seventh
//! of a second of CPU.

use std::mem::discriminant;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::Session;
use crate::agents::screen::{self, Sight};
use crate::orca::{self, Idle, TerminalHandle};

const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// The longest pause while something is due.
const LONGEST_WHEN_DUE: Duration = Duration::from_secs(20);
/// Orca needs up to this long to call a quiet terminal idle.
const SHORTEST_WAIT: Duration = Duration::from_secs(6);

/// What a screen showed.
pub struct Look {
    pub screen: String,
    /// For how long it has been seen unchanged.
    pub still: Duration,
    pub sight: Option<Sight>,
    /// For how long a sight of that kind has been seen, on a screen that may count down.
    pub lasted: Duration,
    /// Orca takes the agent to be working.
    pub busy: bool,
    /// It stands still, and neither we nor Orca see anything that a keystroke could answer.
    pub is_clear: bool,
    /// The agent has been seen at work, which no dialog or start-up screen imitates.
    pub seen_working: bool,
}

pub struct ScreenPoller<'a> {
    session: &'a Session,
    terminal: TerminalHandle,
    began: Instant,
    pause: Duration,
    /// The latest screen and sight, and when each was first seen.
    screen: Option<(String, Instant)>,
    sight: Option<(Sight, Instant)>,
    was_still: bool,
    /// Changes of the screen between two looks that showed no dialog.
    changes: u32,
}

impl<'a> ScreenPoller<'a> {
    pub fn new(session: &'a Session, terminal: TerminalHandle) -> Self {
        let (began, pause) = (Instant::now(), FIRST_PAUSE);
        Self {
            session,
            terminal,
            began,
            pause,
            screen: None,
            sight: None,
            was_still: false,
            changes: 0,
        }
    }

    /// Makes the next looks come soon.
    pub fn hurry(&mut self) {
        self.pause = FIRST_PAUSE;
    }

    /// Looks again as soon as something may have happened, and within twice `longest`; sooner if a
    /// change `is_due`. It is safe to cancel.
    pub async fn look(&mut self, longest: Duration, is_due: bool) -> Look {
        loop {
            if is_due {
                let soon = (self.began.elapsed() / 8).clamp(FIRST_PAUSE * 2, LONGEST_WHEN_DUE);
                self.pause = self.pause.min(soon);
            }
            sleep(self.pause.min(longest)).await;
            self.pause = (self.pause * 3).min(longest).max(FIRST_PAUSE);
            // Idle is only a hint. It says when to look; the screen says what is so. Dialogs come
            // mostly at the start, and Orca misses some, so early waits are short.
            let limit = (self.began.elapsed() * 2).max(SHORTEST_WAIT).min(longest);
            let asked = Instant::now();
            let idle = self.session.wait_idle(&self.terminal, limit).await;
            let busy = idle == Some(Idle::TimedOut);
            if busy || idle.is_some() && asked.elapsed() >= SHORTEST_WAIT {
                self.hurry();
            }
            match self.session.read_screen(&self.terminal).await {
                Ok(screen) => return self.weigh(screen, busy).await,
                // What happened while Orca was away is unknown.
                Err(_) => self.screen = None,
            }
        }
    }

    async fn weigh(&mut self, screen: String, busy: bool) -> Look {
        let now = Instant::now();
        let since = self.screen.as_ref().filter(|(last, _)| *last == screen).map(|(_, at)| *at);
        let (mut sight, mut is_clear) = (sight_on(&screen), false);
        if sight.is_none()
            && since.is_some()
            && let Ok(Some(shown)) = self.session.brisk.terminal_show(&self.terminal).await
        {
            sight = shown.agent_wait.map(|_| Sight::Dialog("a dialog".into()));
            is_clear = shown.connected && sight.is_none();
        }
        // An agent's first drawing on an empty screen is no work.
        let was_drawn = self.screen.as_ref().is_some_and(|(last, _)| !last.trim().is_empty());
        let was_clear = was_drawn && self.sight.is_none();
        self.changes += u32::from(since.is_none() && was_clear && sight.is_none());
        // A screen that stood still and moves again has news.
        if std::mem::replace(&mut self.was_still, since.is_some()) && since.is_none() {
            self.hurry();
        }
        let last = self.sight.take();
        if last.as_ref().map(|(last, _)| discriminant(last)) != sight.as_ref().map(discriminant) {
            self.hurry();
            self.sight = sight.clone().map(|sight| (sight, now));
        } else {
            self.sight = last;
        }
        let lasted = self.sight.as_ref().map_or(Duration::ZERO, |(_, at)| now - *at);
        let since = self.screen.insert((screen.clone(), since.unwrap_or(now))).1;
        let (still, seen_working) = (now - since, self.changes > 1);
        Look { screen, still, sight, lasted, busy, is_clear, seen_working }
    }

    /// Types a line into the agent, and starts the watch afresh.
    pub async fn type_line(&mut self, line: &str) -> orca::Result<()> {
        // A later try would type into a screen that nobody has looked at.
        let once = self.session.client.with_patience(Duration::ZERO);
        let sent = once.terminal_send(&self.terminal, line).await;
        (self.screen, self.pause) = (None, FIRST_PAUSE);
        sent
    }
}

/// What keeps the agent on this screen from working.
pub fn sight_on(screen: &str) -> Option<Sight> {
    screen::read(&screen.lines().map(str::to_owned).collect::<Vec<_>>())
}
