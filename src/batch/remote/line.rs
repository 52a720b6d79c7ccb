//! A line to an envoy: the far terminal that it runs in.

use std::time::{Duration, Instant};

use super::frame::{Assembly, TerminalFrame};
use super::message::{PROTOCOL, Report, Request};
use super::seal::PublicKey;
use super::{Error, RemoteRepo, Result};
use crate::orca::{Selector, TerminalHandle};
use crate::platform;
use crate::util::term;

/// Means the same to sh, fish and PowerShell. The quotes keep its echo from looking like [`ENDED`],
/// and the flag makes a version without an envoy refuse, rather than take it for an objective.
const COMMAND: &str = r#"orca-flow envoy --serve; echo envoy-"ended""#;
const ENDED: &str = "envoy-ended";
/// Enough for the report on the largest pipeline.
const LINES_READ: usize = 400;
/// For a shell to start, or for a report to come into view.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Line<'a> {
    far: &'a RemoteRepo,
    pub terminal: TerminalHandle,
    /// Since when no report has been in view.
    silence: Option<Instant>,
    /// The envoy's, once it has greeted us.
    key: Option<PublicKey>,
}

impl<'a> Line<'a> {
    pub async fn open(far: &'a RemoteRepo, title: &str) -> Result<Self> {
        let terminal =
            far.orca.terminal_create(&Selector::path(&far.path), title, Some(COMMAND)).await?;
        Ok(Self { far, terminal, silence: None, key: None })
    }

    /// It is safe to repeat.
    pub async fn send(&self, request: &Request) -> Result {
        let sealed = self.key.as_ref().ok_or(Error::CutOff)?.seal(&request.packed())?;
        // Each call stays well within the longest argument.
        let lines_a_call = platform::MAX_ARGUMENT / 100;
        for lines in Request::in_lines(&sealed).chunks(lines_a_call) {
            let text = format!("\r{}\r", lines.join("\r"));
            self.far.orca.terminal_type(&self.terminal, &text).await?;
        }
        Ok(())
    }

    /// The latest report, if one is in view.
    pub async fn read(&mut self) -> Result<Option<Report>> {
        let silence = self.silence.take().unwrap_or_else(Instant::now);
        let text = self.far.orca.read_tail(&self.terminal, LINES_READ).await?;
        let text = text.ok_or(Error::CutOff)?;
        let mut assembly = Assembly::default();
        let report = text.lines().filter_map(|line| assembly.take::<Report>(line, Some)).last();
        if let Some(Report::Ready { key, .. }) = &report {
            self.key = Some(key.clone());
        }
        let has_ended = text.contains(ENDED);
        match report {
            Some(Report::Checked(_) | Report::Over(_)) => Ok(report),
            Some(Report::Ready { protocol, version, .. }) if protocol != PROTOCOL => {
                Err(Error::Refused(format!(
                    "it has orca-flow {}, which cannot work with this {}; install the same version on both",
                    term::one_line(&version, 40),
                    env!("CARGO_PKG_VERSION")
                )))
            }
            Some(_) if !has_ended => Ok(report),
            None if !has_ended && silence.elapsed() < PATIENCE => {
                self.silence = Some(silence);
                Ok(None)
            }
            _ if self.key.is_some() => Err(Error::CutOff),
            _ => {
                let said = text.lines().filter(|line| !line.contains("envoy-"));
                let said: Vec<_> = said.filter(|line| line.trim().len() > 1).collect();
                Err(Error::Refused(format!(
                    "orca-flow is missing there, or cannot start; install it on the PATH of Orca's \
                     terminals. The terminal said: {}",
                    term::one_line(&said[said.len().saturating_sub(6)..].join(" "), 400)
                )))
            }
        }
    }
}

/// Ends an envoy. Its run goes on.
pub async fn hang_up(far: &RemoteRepo, terminal: &TerminalHandle) -> Result {
    Ok(far.orca.close_tab(terminal).await?)
}
