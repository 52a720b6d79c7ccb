//! Small jobs that many modules need. Nothing here knows about pipelines.

#[macro_use]
pub mod term;

pub mod blocking;
pub mod error;
pub mod files;
pub mod http;
pub mod input;
pub mod markdown;
pub mod paths;
pub mod redact;
pub mod words;
