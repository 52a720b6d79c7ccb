//! Small jobs that many modules need. Nothing here knows about pipelines.

#[macro_use]
pub(crate) mod term;
#[macro_use]
mod text_id;

pub(crate) mod blocking;
pub(crate) mod error;
pub mod files;
pub(crate) mod http;
pub(crate) mod json;
pub(crate) mod markdown;
pub(crate) mod paths;
pub(crate) mod redact;
pub(crate) mod words;
