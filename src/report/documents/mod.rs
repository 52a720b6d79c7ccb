//! The Markdown that a run leaves: `USAGE.md`, `DECISIONS.md` and GitHub's job summary.

pub(crate) mod decisions;
mod job_summary;
pub(crate) mod markup;
mod usage;

pub(crate) use job_summary::append_job_summary;
pub(crate) use usage::UsageFile;
