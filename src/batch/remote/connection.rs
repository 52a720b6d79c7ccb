//! The connection to a remote server, which is the remote terminal that the server runs in.

use std::time::{Duration, Instant};

use super::encryption::PublicKey;
use super::frame::{FrameReader, TerminalFrame};
use super::{Error, PROTOCOL, RemoteRepo, Result, ServerReport, ServerRequest};
use crate::orca::{Selector, TerminalHandle};
use crate::platform;
use crate::util::error::UserError;
use crate::util::term::one_line;

/// Works in sh, fish and PowerShell. The quotes keep the echo of the command from matching
/// [`ENDED`]. The flag makes a version without this command fail, and not take `envoy` for an
/// objective.
const COMMAND: &str = r#"orca-flow envoy --serve; echo envoy-"ended""#;
const ENDED: &str = "envoy-ended";
/// Enough for the report on the largest pipeline.
const LINES_READ: usize = 400;
/// How long a shell may take to start, or a report to become visible.
const REPORT_TIMEOUT: Duration = Duration::from_secs(120);
/// How long the remote server may take to confirm a request that was typed completely.
const CONFIRMATION_TIMEOUT: Duration = Duration::from_secs(120);

pub(super) struct Connection<'a> {
    repo: &'a RemoteRepo,
    pub terminal: TerminalHandle,
    /// Since when no report has been visible.
    silent_since: Option<Instant>,
    /// The server's key, from its first report.
    key: Option<PublicKey>,
    /// When [`Self::send_once`] had typed its request.
    pub sent_at: Option<Instant>,
}

impl<'a> Connection<'a> {
    pub(super) async fn open(repo: &'a RemoteRepo, title: &str) -> Result<Self> {
        let terminal =
            repo.orca.terminal_create(&Selector::path(&repo.path), title, Some(COMMAND)).await?;
        Ok(Self { repo, terminal, silent_since: None, key: None, sent_at: None })
    }

    /// Types the request into the terminal. The call is safe to repeat.
    pub(super) async fn send(&self, request: &ServerRequest) -> Result {
        let encrypted = self.key.as_ref().ok_or(Error::Disconnected)?.encrypt(&request.packed())?;
        // Each call stays well below the limit for one argument.
        let lines_per_call = platform::MAX_ARGUMENT / 100;
        for lines in ServerRequest::in_lines(&encrypted).chunks(lines_per_call) {
            let text = format!("\r{}\r", lines.join("\r"));
            self.repo.orca.terminal_type(&self.terminal, &text).await?;
        }
        Ok(())
    }

    /// Sends the request unless it was sent. Fails if the server takes too long to confirm it.
    pub(super) async fn send_once(&mut self, request: &ServerRequest) -> Result {
        if self.sent_at.is_none() {
            self.send(request).await?;
        }
        if self.sent_at.get_or_insert_with(Instant::now).elapsed() > CONFIRMATION_TIMEOUT {
            return Err(Error::Disconnected);
        }
        Ok(())
    }

    /// Returns the latest report, if a report is visible.
    pub(super) async fn read(&mut self) -> Result<Option<ServerReport>> {
        let silent_since = self.silent_since.take().unwrap_or_else(Instant::now);
        let text = self.repo.orca.read_tail(&self.terminal, LINES_READ).await?;
        let text = text.ok_or(Error::Disconnected)?;
        let mut reader = FrameReader::default();
        let report = text.lines().filter_map(|line| reader.take(line, Some)).last();
        if let Some(ServerReport::Ready { key, .. }) = &report {
            self.key = Some(key.clone());
        }
        let has_ended = text.contains(ENDED);
        match report {
            Some(ServerReport::Checked(_) | ServerReport::Over(_)) => Ok(report),
            Some(ServerReport::Ready { protocol, version, .. }) if protocol != PROTOCOL => {
                let (theirs, ours) = (one_line(&version, 40), env!("CARGO_PKG_VERSION"));
                let problem =
                    format!("it has orca-flow {theirs}, which cannot work with this {ours}");
                Err(UserError::new(problem).hint("install the same version on both").into())
            }
            Some(_) if !has_ended => Ok(report),
            None if !has_ended && silent_since.elapsed() < REPORT_TIMEOUT => {
                self.silent_since = Some(silent_since);
                Ok(None)
            }
            _ if self.key.is_some() => Err(Error::Disconnected),
            _ => {
                let output = text.lines().filter(|line| !line.contains("envoy-"));
                let output: Vec<_> = output.filter(|line| line.trim().len() > 1).collect();
                let last_lines = one_line(&output[output.len().saturating_sub(6)..].join(" "), 400);
                let hint = format!(
                    "install it on the PATH of Orca's terminals. The terminal said: {last_lines}"
                );
                Err(UserError::new("orca-flow is missing there, or cannot start").hint(hint).into())
            }
        }
    }
}
