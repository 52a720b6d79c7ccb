//! The Markdown that a run leaves: `USAGE.md`, `DECISIONS.md` and GitHub's job summary.

pub mod decisions;
mod job_summary;
pub mod markup;
mod usage;

pub use job_summary::append_job_summary;
pub use usage::UsageFile;
