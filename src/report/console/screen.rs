//! Owns the two output streams: lines that stay, live lines under them, and lending the terminal.

use console::{Style, Term};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde_json::Value;

use crate::util::term;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    /// A start, which a live line shows on a terminal.
    Start,
    Good,
    Bad,
    Again,
    Attention,
    Warning,
    /// It belongs to the line above.
    Detail,
}

pub struct Line {
    tone: Tone,
    text: String,
}

impl Line {
    pub fn new(tone: Tone, text: impl AsRef<str>) -> Self {
        Self { tone, text: term::plain(text.as_ref()) }
    }

    /// A labelled value under the line above.
    pub fn detail(label: &str, value: impl std::fmt::Display) -> Self {
        Self::new(Tone::Detail, format!("{:<11}{value}", format!("{label}:")))
    }

    /// Every row has the prefix, so that an agent's text cannot pass for a CI system's command.
    fn plain(&self) -> String {
        let lead = match self.tone {
            Tone::Warning => "[orca-flow] warning: ",
            Tone::Detail => "[orca-flow]   ",
            _ => "[orca-flow] ",
        };
        format!("{lead}{}", self.text.trim_end().replace('\n', "\n[orca-flow]   "))
    }

    pub fn styled(&self, style: Style) -> String {
        let (sign, style) = match self.tone {
            Tone::Plain | Tone::Start => ("•", style.dim()),
            Tone::Good => ("✓", style.green()),
            Tone::Bad => ("✗", style.red()),
            Tone::Again => ("↺", style.magenta()),
            Tone::Attention => ("?", style.yellow().bold()),
            Tone::Warning => ("warning:", style.yellow().bold()),
            Tone::Detail => (" ", style),
        };
        format!("{} {}", style.apply_to(sign), self.text.trim_end().replace('\n', "\n  "))
    }
}

pub struct Screen {
    json: bool,
    /// Where lines go, if that is a terminal that can redraw.
    terminal: Option<Term>,
    live: Option<ProgressBar>,
    due: Vec<Line>,
    loans: u32,
}

impl Screen {
    pub fn new(json: bool) -> Self {
        let stream = if json { Term::buffered_stderr() } else { Term::buffered_stdout() };
        let terminal = Some(stream).filter(|stream| stream.is_term() && !console::is_dumb());
        Self { json, terminal, live: None, due: Vec::new(), loans: 0 }
    }

    /// Whether live lines are up, whose times move.
    pub fn is_live(&self) -> bool {
        self.live.is_some()
    }

    pub fn push(&mut self, line: Line) {
        self.due.push(line);
    }

    pub fn extend(&mut self, lines: impl IntoIterator<Item = Line>) {
        self.due.extend(lines);
    }

    /// Prints an event if events are wanted. A script does not wait for the terminal.
    pub fn event(&mut self, event: impl FnOnce() -> Option<Value>) {
        if let Some(event) = self.json.then(event).flatten() {
            self.above_live(|| outln!("{event}"));
        }
    }

    /// Prints what is due, and under it the live lines.
    pub fn show(&mut self, live: impl FnOnce() -> Vec<String>) {
        if self.loans > 0 {
            return;
        }
        self.print_due();
        let Some(terminal) = &self.terminal else { return };
        let mut rows = live();
        if rows.is_empty() {
            return self.clear_live();
        }
        let (height, width) = terminal.size();
        let room = usize::from(height).saturating_sub(3).max(1);
        if rows.len() > room {
            let hidden = rows.drain(room - 1..).count();
            rows.push(format!("  and {hidden} more"));
        }
        let width = usize::from(width).saturating_sub(1);
        let rows: Vec<_> = rows.iter().map(|row| console::truncate_str(row, width, "…")).collect();
        let bar = self.live.get_or_insert_with(|| {
            ProgressBar::with_draw_target(None, ProgressDrawTarget::term(terminal.clone(), 20))
                .with_style(ProgressStyle::with_template("{msg}").expect("a valid template"))
        });
        bar.set_message(rows.join("\n"));
    }

    pub fn lend(&mut self) {
        if self.loans == 0 {
            self.close();
        }
        self.loans += 1;
    }

    pub fn give_back(&mut self) {
        self.loans = self.loans.saturating_sub(1);
    }

    /// Leaves only the lines that stay.
    pub fn close(&mut self) {
        self.clear_live();
        self.print_due();
    }

    fn clear_live(&mut self) {
        if let Some(bar) = self.live.take() {
            bar.finish_and_clear();
        }
    }

    fn above_live(&self, print: impl FnOnce()) {
        match &self.live {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }

    fn print_due(&mut self) {
        let due = std::mem::take(&mut self.due);
        if !due.is_empty() {
            self.above_live(|| due.iter().for_each(|line| self.print(line)));
        }
    }

    fn print(&self, line: &Line) {
        let on_stderr = self.json || line.tone == Tone::Warning;
        let text = match self.terminal {
            None => line.plain(),
            Some(_) if line.tone == Tone::Start => return,
            Some(_) if on_stderr => line.styled(Style::new().for_stderr()),
            Some(_) => line.styled(Style::new()),
        };
        if on_stderr { errln!("{text}") } else { outln!("{text}") }
    }
}
