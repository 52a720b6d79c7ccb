//! Writes to stdout and stderr: permanent lines, and below them the live lines, which are redrawn.

use console::{Style, Term};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde_json::Value;

use crate::report::Output;
use crate::util::term;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tone {
    Plain,
    /// The start of an attempt. A terminal shows a live line in its place.
    Start,
    Good,
    Bad,
    Again,
    Attention,
    Warning,
    /// A line that belongs to the line above.
    Detail,
}

pub(crate) struct Line {
    tone: Tone,
    text: String,
}

impl Line {
    pub(crate) fn new(tone: Tone, text: impl AsRef<str>) -> Self {
        Self { tone, text: term::plain(text.as_ref()) }
    }

    /// Returns a labelled value for printing below another line.
    pub(crate) fn detail(label: &str, value: impl std::fmt::Display) -> Self {
        Self::new(Tone::Detail, format!("{:<11}{value}", format!("{label}:")))
    }

    /// Every row has a prefix, so that a CI system cannot take an agent's text for a command.
    fn plain(&self) -> String {
        let lead = match self.tone {
            Tone::Warning => "[orca-flow] warning: ",
            Tone::Detail => "[orca-flow]   ",
            _ => "[orca-flow] ",
        };
        format!("{lead}{}", self.text.trim_end().replace('\n', "\n[orca-flow]   "))
    }

    pub(crate) fn styled(&self, style: Style) -> String {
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

pub(crate) struct Screen {
    json: bool,
    /// Whether all lines go to stderr, and not only warnings.
    on_stderr: bool,
    /// The stream for the lines, if it is a terminal that can redraw.
    terminal: Option<Term>,
    live: Option<ProgressBar>,
    queued: Vec<Line>,
    pauses: u32,
}

impl Screen {
    pub(crate) fn new(output: Output) -> Self {
        let (json, on_stderr) = (output.json, output.json || output.keeps_stdout_free);
        let stream = if on_stderr { Term::buffered_stderr() } else { Term::buffered_stdout() };
        let terminal = Some(stream).filter(|stream| stream.is_term() && !console::is_dumb());
        Self { json, on_stderr, terminal, live: None, queued: Vec::new(), pauses: 0 }
    }

    /// Live lines show times, so they need redrawing.
    pub(crate) fn is_live(&self) -> bool {
        self.live.is_some()
    }

    pub(crate) fn extend(&mut self, lines: impl IntoIterator<Item = Line>) {
        self.queued.extend(lines);
    }

    /// Prints a JSON event under `--json`, even during a pause, because a script is reading.
    pub(crate) fn event(&mut self, event: impl FnOnce() -> Option<Value>) {
        if self.json
            && let Some(event) = event()
        {
            self.above_live(|| outln!("{event}"));
        }
    }

    /// Prints the queued lines, and below them the live lines.
    pub(crate) fn show(&mut self, live: impl FnOnce() -> Vec<String>) {
        if self.pauses > 0 {
            return;
        }
        self.print_queued();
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

    pub(crate) fn pause(&mut self) {
        if self.pauses == 0 {
            self.close();
        }
        self.pauses += 1;
    }

    pub(crate) fn resume(&mut self) {
        self.pauses = self.pauses.saturating_sub(1);
    }

    pub(crate) fn close(&mut self) {
        self.clear_live();
        self.print_queued();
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

    fn print_queued(&mut self) {
        let queued = std::mem::take(&mut self.queued);
        if !queued.is_empty() {
            self.above_live(|| queued.iter().for_each(|line| self.print(line)));
        }
    }

    fn print(&self, line: &Line) {
        let on_stderr = self.on_stderr || line.tone == Tone::Warning;
        let text = match self.terminal {
            None => line.plain(),
            Some(_) if line.tone == Tone::Start => return,
            Some(_) if on_stderr => line.styled(Style::new().for_stderr()),
            Some(_) => line.styled(Style::new()),
        };
        if on_stderr { errln!("{text}") } else { outln!("{text}") }
    }
}
