//! Emulates a terminal's screen, answers its queries, and finds the states that Orca sees there.

use std::num::NonZeroU16;

pub const ROWS: u16 = 40;
pub const COLUMNS: u16 = 120;
const SCROLLBACK: usize = 2000;

/// The state that an agent shows in the window title.
#[derive(Clone, Copy, PartialEq)]
pub enum Activity {
    Idle,
    Working,
    Permission,
}

#[derive(Default)]
struct Signals {
    title: Option<String>,
    /// How many titles have said "working".
    turns: u32,
    was_agent: bool,
    answers: String,
}

impl vt100::Callbacks for Signals {
    fn set_window_title(&mut self, _: &mut vt100::Screen, title: &[u8]) {
        let title = String::from_utf8_lossy(title).into_owned();
        self.was_agent |= activity(&title).is_some();
        self.turns += u32::from(activity(&title) == Some(Activity::Working));
        self.title = Some(title);
    }

    fn unhandled_csi(
        &mut self,
        screen: &mut vt100::Screen,
        prefix: Option<u8>,
        _: Option<u8>,
        parameters: &[&[u16]],
        command: char,
    ) {
        let (row, column) = screen.cursor_position();
        let first = parameters.first().and_then(|values| values.first()).copied().unwrap_or(0);
        self.answers += &match (prefix, first, command) {
            (None, 6, 'n') => format!("\x1b[{};{}R", row + 1, column + 1),
            (None, 5, 'n') => "\x1b[0n".into(),
            (None, 0, 'c') => "\x1b[?1;2c".into(),
            (Some(b'>'), 0, 'c') => "\x1b[>0;276;0c".into(),
            (None, 18, 't') => format!("\x1b[8;{ROWS};{COLUMNS}t"),
            _ => return,
        };
    }

    fn unhandled_osc(&mut self, _: &mut vt100::Screen, parameters: &[&[u8]]) {
        self.answers += match parameters {
            [b"10", b"?"] => "\x1b]10;rgb:ffff/ffff/ffff\x1b\\",
            [b"11", b"?"] => "\x1b]11;rgb:0000/0000/0000\x1b\\",
            _ => "",
        };
    }
}

pub struct Screen(vt100::Parser<Signals>);

impl Screen {
    pub fn new() -> Self {
        let [rows, columns] = [ROWS, COLUMNS].map(|size| NonZeroU16::new(size).unwrap());
        Self(vt100::Parser::new_with_callbacks(rows, columns, SCROLLBACK, Signals::default()))
    }

    /// Draws output, and returns the answers to any queries in it.
    pub fn draw(&mut self, output: &[u8]) -> String {
        self.0.process(output);
        std::mem::take(&mut self.0.callbacks_mut().answers)
    }

    /// Returns the visible rows. A long line takes several rows.
    pub fn rows(&self) -> Vec<String> {
        let rows: Vec<_> = self.0.screen().rows(0, COLUMNS).collect();
        rows.join("\n").trim_end().lines().map(|row| row.trim_end().to_owned()).collect()
    }

    /// Returns all the text, including lines that have scrolled away. Wrapped rows are joined.
    pub fn text(&self) -> String {
        let mut text = String::new();
        let scrolled = self.0.screen().scrollback_len();
        if scrolled > 0 {
            let mut view = self.0.screen().clone();
            for back in (1..=scrolled).rev() {
                view.set_scrollback(back);
                text.extend(view.rows(0, COLUMNS).next());
                text.extend((!view.row_wrapped(0)).then_some('\n'));
            }
        }
        text + self.0.screen().contents().trim_end()
    }

    pub fn title(&self) -> Option<&str> {
        self.0.callbacks().title.as_deref()
    }

    pub fn activity(&self) -> Option<Activity> {
        activity(self.title()?)
    }

    pub fn turns(&self) -> u32 {
        self.0.callbacks().turns
    }

    pub fn was_agent(&self) -> bool {
        self.0.callbacks().was_agent
    }

    pub fn takes_pastes(&self) -> bool {
        self.0.screen().bracketed_paste()
    }

    /// Returns the dialog that Orca would see. Orca only looks for words, so it also sees a dialog
    /// that was answered and is still visible.
    pub fn dialog(&self) -> Option<&'static str> {
        let text = self.0.screen().contents().to_lowercase();
        let then = |opening: &str, words: &[&str]| {
            text.rfind(opening).is_some_and(|at| words.iter().any(|word| text[at..].contains(word)))
        };
        let places = ["workspace", "folder", "directory", "repo"];
        if text.contains(CODEX_TRUST) {
            // Orca misses codex's dialog, and calls the terminal idle.
            None
        } else if then("do you trust", &places) || then("trust this", &places) {
            Some("trust-workspace")
        } else if then("update available", &["press enter to continue"]) {
            Some("update-prompt")
        } else if then("permission", &["press enter to confirm", "allow once"]) {
            Some("interactive-prompt")
        } else {
            None
        }
    }

    /// Tells whether claude's permission prompt is visible. The real Orca learns of this prompt
    /// through a hook, while the title says that claude is idle.
    pub fn asks_permission(&self) -> bool {
        self.0.screen().contents().contains("Do you want to proceed?")
    }
}

const CODEX_TRUST: &str = "trust and continue";

fn activity(title: &str) -> Option<Activity> {
    let spins = title.chars().any(|c| matches!(c, '\u{2800}'..='\u{28ff}' | '◐'..='◓' | '✦' | '⏲'));
    let named = ["claude", "codex", "gemini", "opencode"].map(|n| title.to_lowercase().contains(n));
    if title.contains('✋') {
        Some(Activity::Permission)
    } else if spins {
        Some(Activity::Working)
    } else {
        // A title with only the agent's name also counts as idle. So an agent that is still
        // starting looks idle, as it does in the real Orca.
        let idle = title.contains(['✳', '◇']) || title.contains("OC | ") || named.contains(&true);
        idle.then_some(Activity::Idle)
    }
}
