//! A fake Orca that keeps state and has real terminals and real git worktrees. It follows the
//! recordings in `tests/fixtures/orca`. Tests use it through `tests/support/orca.rs`.
//!
//! `fake-orca serve SOCKET SETTINGS` is the app. `fake-orca cli SOCKET ARGS…` is the `orca` command.

#[cfg(unix)]
mod args;
#[cfg(unix)]
mod control;
#[cfg(unix)]
mod entry;
#[cfg(unix)]
mod envelope;
#[cfg(unix)]
mod mail;
#[cfg(unix)]
mod protocol;
#[cfg(unix)]
mod pty;
#[cfg(unix)]
mod reports;
#[cfg(unix)]
mod route;
#[cfg(unix)]
mod runs;
#[cfg(unix)]
mod screen;
#[cfg(unix)]
mod server;
#[cfg(unix)]
mod state;
#[cfg(unix)]
mod terminals;
#[cfg(unix)]
mod worktrees;

#[cfg(unix)]
use entry::main;

#[cfg(not(unix))]
fn main() {
    panic!("the fake Orca needs a Unix terminal");
}
