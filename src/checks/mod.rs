//! Proof instead of claims: the checks behind `check`, `ship` and `issue`.
//!
//! Each is a plain command that a pipeline calls as a step, and gives a Markdown report or a
//! [`Stop`]. The engine knows nothing of them.

pub mod contract;
pub mod issue;
pub mod report;
pub mod review;
pub mod ship;

mod context;
mod gh;
pub mod markdown;
mod paths;
mod previous_run;
mod proof;
mod repo;
mod stop;
mod tool;

pub use context::{Context, Setting};
pub use stop::{Result, Stop};
