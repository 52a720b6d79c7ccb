//! The agent CLIs: their command lines, streams, session logs, skills and MCP servers.
//!
//! Each CLI has its own file or folder, which defines a [`cli::Cli`]. Nothing here knows a runtime.

mod additions;
mod claude;
mod cli;
mod codex;
mod cursor;
mod draft;
mod failure;
mod gemini;
mod grok;
mod kiro;
mod logs;
mod mcp;
mod opencode;
mod preflight;
mod request;
pub(crate) mod screen;
mod skills;
mod stream_state;
mod turn;

pub(crate) use additions::{added_files, remove_leftovers};
pub(crate) use cli::Agent;
pub(crate) use mcp::redactor;
pub(crate) use preflight::{Findings, preflight};
pub(crate) use request::{Env, Error, Launch, Mode, Request, Result, Stream};
pub(crate) use skills::skills_section;
pub(crate) use turn::Turn;

#[cfg(all(test, unix))]
mod tests;
