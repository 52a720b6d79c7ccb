//! Follows one prompt to one agent, from building the command line to the end of the process.

use super::additions::AddedServers;
use super::draft::{LaunchDraft, path_text};
use super::failure::{Cause, Failure};
use super::logs::UsageMeter;
use super::request::variable;
use super::stream_state::StreamState;
use super::{Agent, Env, Error, Launch, Request, Result, Stream, mcp, skills};
use crate::model::{Ending, Usage};
use crate::util::error::UserError;
use crate::util::redact::Redactor;
use crate::util::term;

const MAX_ACTIVITY_CHARS: usize = 200;

pub(crate) struct Turn {
    agent: Agent,
    state: StreamState,
    meter: Option<UsageMeter>,
    logged_tokens: u64,
    _added_servers: Option<AddedServers>,
    redactor: Redactor,
    /// The worktree's path and a separator, which activity lines leave out.
    worktree_prefix: String,
    /// The line that explains a crash: the last line of stderr, or else of plain stdout.
    last_line: Option<(Stream, String)>,
}

impl Turn {
    /// Prepares everything that the agent needs. `env` is the worker's whole environment.
    pub(crate) fn prepare(request: &Request, env: &Env) -> Result<(Launch, Self)> {
        let agent = Agent::of(&request.choice);
        let path = variable(env, "PATH");
        let Ok(program) = which::which_in(&agent.program, path, &request.cwd) else {
            let message = format!("{} is not installed, or not on PATH", agent.name());
            return Err(Error::Failed(UserError::new(message).hint(agent.install_hint())));
        };
        let mut draft = LaunchDraft::new(request, env, agent.cli, program);
        // OpenCode trusts PWD more than its real folder, and would work in another checkout.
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
        let meter = agent.cli.log.map(|open| UsageMeter::new(open(&draft), draft.resume));

        let mut state = StreamState::default();
        state.resumed = draft.resume.is_some();
        state.session = draft.session;
        let redactor = mcp::redactor(request.mcp.values(), env);
        let mut worktree_prefix = path_text(&request.cwd.join(""));
        redactor.hide(&mut worktree_prefix);
        let turn = Self {
            agent,
            state,
            meter,
            logged_tokens: 0,
            _added_servers: draft.added_servers,
            redactor,
            worktree_prefix,
            last_line: None,
        };
        Ok((draft.launch, turn))
    }

    /// Reads a line of a headless agent's output, and returns the activity that the line shows. The
    /// line must already be redacted with [`Self::redactor`].
    pub(crate) fn feed(&mut self, stream: Stream, line: &str) -> Option<String> {
        if stream == Stream::Stderr {
            (self.agent.cli.diagnostic)(line, &mut self.state);
        } else if !self.agent.is_custom() && line.starts_with('{') {
            let mut event = serde_json::from_str(line).ok()?;
            // A secret that JSON escapes can be found only after parsing.
            mcp::each_string(&mut event, &mut |text| self.redactor.hide(text));
            let activity = (self.agent.cli.event)(&event, &mut self.state)?;
            return self.shorten(&activity);
        }
        let line = self.shorten(line)?;
        let has_stderr_line = matches!(self.last_line, Some((Stream::Stderr, _)));
        if (stream == Stream::Stderr || !has_stderr_line) && line.contains(char::is_alphabetic) {
            self.last_line = Some((stream, line.clone()));
        }
        // A known CLI's stderr holds only start-up messages and stack traces.
        if stream == Stream::Stdout || self.agent.is_custom() { Some(line) } else { None }
    }

    pub(crate) fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    /// Returns the conversation's id, once the stream or [`Self::usage`] has found the id.
    pub(crate) fn session(&self) -> Option<&str> {
        self.state.session.as_deref()
    }

    /// Returns a login failure or a limit that the CLI would retry or wait on for minutes. The
    /// answer can change without any output, so call this every few seconds.
    pub(crate) fn lasting_failure(&self) -> Option<Ending> {
        self.state.lasting_failure().cloned().map(|failure| self.ending(failure))
    }

    /// Returns what this turn has spent so far, if that is known.
    pub(crate) fn usage(&mut self) -> Option<Usage> {
        let logged = self.meter.as_mut().and_then(|meter| meter.spent(&mut self.state.session));
        let total = logged.unwrap_or_default().total();
        if total > self.logged_tokens {
            self.state.tokens_were_spent();
        }
        self.logged_tokens = total;
        // The logs and the stream can each miss something (a subagent, a failed turn, a late line),
        // and neither counts anything twice. So the larger figure is used.
        let sources = || [logged, self.state.usage].into_iter().flatten();
        let usd = sources().filter_map(|usage| usage.usd).reduce(f64::max);
        sources().max_by_key(Usage::total).map(|usage| Usage { usd, ..usage })
    }

    /// Returns an interactive agent's new activity, as of the last call of [`Self::usage`].
    pub(crate) fn logged_activity(&mut self) -> Option<String> {
        let mut activity = self.meter.as_mut()?.new_activity(self.state.session.as_deref()?)?;
        self.redactor.hide(&mut activity);
        self.shorten(&activity)
    }

    /// Returns how the turn ended, and removes what the turn added to the worktree, as a drop does.
    /// `exit` is `None` if a signal ended the process.
    pub(crate) fn finish(mut self, exit: Option<i32>) -> Ending {
        if exit == Some(0) && self.state.failure.is_none() {
            return Ending::Finished;
        }
        if let Some(failure) = self.state.failure.take().or(self.state.retried_failure.take()) {
            return self.ending(failure);
        }
        let status = match exit {
            Some(code) => format!("{} exited with status {code}", self.agent.name()),
            None => format!("{} was ended by a signal", self.agent.name()),
        };
        let Some((stream, line)) = self.last_line.take() else { return Ending::Crashed(status) };
        let failure = Failure::new(0, &line);
        if failure.cause != Cause::Other && stream == Stream::Stderr && !self.agent.is_custom() {
            return self.ending(failure);
        }
        Ending::Crashed(format!("{status}: {line}"))
    }

    fn ending(&self, mut failure: Failure) -> Ending {
        failure.until = self.state.resets_at.or(failure.until);
        failure.ending(self.agent.cli.login_command)
    }

    fn shorten(&self, text: &str) -> Option<String> {
        let text = text.trim_start();
        let start = &text[..text.floor_char_boundary(4 * MAX_ACTIVITY_CHARS)];
        let line = term::one_line(&start.replace(&self.worktree_prefix, ""), MAX_ACTIVITY_CHARS);
        if line.is_empty() { None } else { Some(line) }
    }
}
