//! One prompt to one agent, from its command line to how it ended.

use std::ffi::OsString;

use super::additions::Addition;
use super::draft::{Draft, word};
use super::logs::Meter;
use super::progress::Progress;
use super::request::variable;
use super::trouble::{Cause, Trouble};
use super::{Agent, Env, Error, Launch, Request, Result, Stream, mcp, skills};
use crate::model::{Ending, Usage};
use crate::util::error::UserError;
use crate::util::redact::Redactor;
use crate::util::term;

const ACTIVITY_CHARS: usize = 200;

pub struct Turn {
    agent: Agent,
    progress: Progress,
    meter: Option<Meter>,
    logged_tokens: u64,
    _addition: Option<Addition>,
    redactor: Redactor,
    /// The worktree's path and a separator, which activity lines leave out.
    prefix: String,
    /// What a crash is explained with: the last line of stderr, or else of plain stdout.
    last_words: Option<(Stream, String)>,
}

impl Turn {
    // REMOVE: use `Turn::prepare(request, env)?`, whose error converts into an `Ending`
    pub fn begin(request: &Request, env: &Env) -> Result<(Launch, Self)> {
        Self::prepare(request, env).map_err(|error| match error {
            Error::Rejected(error) => Error::Refused(error.to_string()),
            error => error,
        })
    }

    /// Prepares everything that the agent needs. `env` is the worker's whole environment.
    pub fn prepare(request: &Request, env: &Env) -> Result<(Launch, Self)> {
        let agent = Agent::of(&request.choice);
        let path = variable(env, "PATH").map(OsString::as_os_str);
        let Some(program) = agent.locate_in(path, &request.cwd) else {
            let message = format!("{} is not installed, or not on PATH", agent.name());
            return Err(Error::Failed(UserError::new(message).hint(agent.install_hint())));
        };
        let mut draft = Draft::new(request, env, agent.cli, program);
        // opencode believes PWD over its real folder, and would work in another checkout.
        draft.set_env("PWD", &request.cwd);
        if !agent.is_custom() {
            for (name, server) in &request.mcp {
                if let Some(refusal) = mcp::refusals(&agent, name, server, env).into_iter().next() {
                    return Err(refusal.into());
                }
            }
            skills::deliver(&mut draft, agent.cli.skill_folders)?;
        }
        (agent.cli.command)(&mut draft)?;
        let meter = agent.cli.log.map(|open| Meter::new(open(&draft), draft.resume));

        let mut progress = Progress::default();
        progress.resumed = draft.resume.is_some();
        progress.session = draft.session;
        let (redactor, mut prefix) =
            (crate::agents::redactor(request.mcp.values(), env), word(&request.cwd.join("")));
        redactor.hide(&mut prefix);
        Ok((
            draft.launch,
            Self {
                agent,
                progress,
                meter,
                logged_tokens: 0,
                _addition: draft.addition,
                redactor,
                prefix,
                last_words: None,
            },
        ))
    }

    /// Takes in a line of a headless agent's output, and gives the activity that it shows. The
    /// output has been through [`Self::redactor`].
    pub fn feed(&mut self, stream: Stream, line: &str) -> Option<String> {
        if stream == Stream::Stderr {
            (self.agent.cli.diagnostic)(line, &mut self.progress);
        } else if !self.agent.is_custom() && line.starts_with('{') {
            let mut event = serde_json::from_str(line).ok()?;
            // A value that JSON escapes shows only now.
            mcp::each_string(&mut event, &mut |text| self.redactor.hide(text));
            let activity = (self.agent.cli.event)(&event, &mut self.progress)?;
            return self.readable(&activity);
        }
        let line = self.readable(line)?;
        let outranked = stream == Stream::Stdout
            && self.last_words.as_ref().is_some_and(|(from, _)| *from == Stream::Stderr);
        if !outranked && line.contains(char::is_alphabetic) {
            self.last_words = Some((stream, line.clone()));
        }
        // A known CLI's stderr is start-up noise and stack traces.
        (stream == Stream::Stdout || self.agent.is_custom()).then_some(line)
    }

    pub fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    /// The conversation's id, once the stream or a call of [`Self::usage`] has found it.
    pub fn session(&self) -> Option<&str> {
        self.progress.session.as_deref()
    }

    /// A login failure or a limit that the CLI would retry or sleep on for minutes. Silence can
    /// make it one, so ask every few seconds.
    pub fn trouble(&self) -> Option<Ending> {
        self.progress.hopeless().cloned().map(|trouble| self.ending(trouble))
    }

    /// What this turn has spent so far; `None` if that is unknown.
    pub fn usage(&mut self) -> Option<Usage> {
        let logged = self.meter.as_mut().and_then(|meter| meter.spent(&mut self.progress.session));
        let total = logged.unwrap_or_default().total();
        if std::mem::replace(&mut self.logged_tokens, total) < total {
            self.progress.advanced();
        }
        // Each can miss something (a subagent, a failed turn, a late line), and neither counts twice.
        let sources = || [logged, self.progress.usage].into_iter().flatten();
        let usd = sources().filter_map(|usage| usage.usd).reduce(f64::max);
        sources().max_by_key(Usage::total).map(|usage| Usage { usd, ..usage })
    }

    /// News of an agent that has a screen instead of a stream, as of the last [`Self::usage`].
    pub fn logged_activity(&mut self) -> Option<String> {
        let mut news = self.meter.as_mut()?.news(self.progress.session.as_deref()?)?;
        self.redactor.hide(&mut news);
        self.readable(&news)
    }

    /// How it ended. What it added to the worktree goes, as on a drop. `exit` is `None` if a signal ended the process.
    pub fn finish(mut self, exit: Option<i32>) -> Ending {
        let failure = self.progress.failure.take();
        if exit == Some(0) && failure.is_none() {
            return Ending::Finished;
        }
        if let Some(trouble) = failure.or(self.progress.stuck.take()) {
            return self.ending(trouble);
        }
        let status = match exit {
            Some(code) => format!("{} exited with status {code}", self.agent.name()),
            None => format!("{} was ended by a signal", self.agent.name()),
        };
        let Some((stream, words)) = self.last_words.take() else { return Ending::Crashed(status) };
        let trouble = Trouble::new(0, &words);
        if trouble.cause != Cause::Other && stream == Stream::Stderr && !self.agent.is_custom() {
            return self.ending(trouble);
        }
        Ending::Crashed(format!("{status}: {words}"))
    }

    fn ending(&self, mut trouble: Trouble) -> Ending {
        trouble.until = self.progress.resets_at.or(trouble.until);
        trouble.ending(self.agent.cli.login_command)
    }

    fn readable(&self, text: &str) -> Option<String> {
        let text = text.trim_start();
        let start = text[..text.floor_char_boundary(4 * ACTIVITY_CHARS)].replace(&self.prefix, "");
        Some(term::one_line(&start, ACTIVITY_CHARS)).filter(|line| !line.is_empty())
    }
}
