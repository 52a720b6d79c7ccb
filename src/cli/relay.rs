//! Copies a worker's or git's text to stdout. A pipe gets the bytes unchanged, and a terminal gets
//! them without control characters.

use std::io::{self, IsTerminal, Stdout, Write};

use console::Style;

use crate::util::error::OkOrLog;
use crate::util::term;

/// A longer line is shown in pieces, so that memory use stays bounded.
const LONGEST_LINE: usize = 64 * 1024;

pub(crate) struct Relay {
    out: Stdout,
    /// The unfinished line. `None` if stdout is not a terminal.
    line: Option<Vec<u8>>,
    style: fn(&str) -> Style,
}

impl Relay {
    /// `style` chooses each line's look on a terminal.
    pub(crate) fn new(style: fn(&str) -> Style) -> Self {
        let out = io::stdout();
        Self { line: out.is_terminal().then(Vec::new), out, style }
    }

    fn show_line(&mut self) -> io::Result<()> {
        let Some(line) = self.line.as_mut().filter(|line| !line.is_empty()) else { return Ok(()) };
        let text = term::plain(&String::from_utf8_lossy(line));
        line.clear();
        writeln!(self.out, "{}", (self.style)(&text).apply_to(text.trim_end_matches('\n')))
    }
}

impl Write for Relay {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some(line) = &mut self.line else { return self.out.write(bytes) };
        let piece = bytes.split_inclusive(|byte| *byte == b'\n').next().unwrap_or_default();
        line.extend(piece);
        if line.ends_with(b"\n") || line.len() > LONGEST_LINE {
            self.show_line()?;
        }
        Ok(piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.show_line().ok_or_log();
    }
}
