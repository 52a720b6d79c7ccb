//! Helpers that all suites share. A test makes a scratch project and runs the binary in it with a
//! clean environment.

// No suite uses every helper.
#![allow(dead_code, unused_imports)]

mod crash;
mod designer;
mod keyboard;
mod kit;
mod limits;
mod orca;
mod orca_project;
mod parallel;
mod project;
mod ran;
mod recording;
mod scripted;

pub use crash::*;
pub use designer::*;
pub use keyboard::*;
pub use kit::*;
pub use limits::*;
pub use orca::*;
pub use orca_project::*;
pub use parallel::*;
pub use project::*;
pub use ran::*;
pub use recording::*;
pub use scripted::*;
