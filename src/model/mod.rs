//! The types that several modules share. Nothing here reads or writes anything.

mod ending;
pub(crate) mod graph;
mod ids;
pub mod plan;
mod usage;

pub(crate) use ending::Ending;
pub(crate) use ids::{AttemptId, QuestionId, UnitId, UnitKind};
pub use usage::Usage;
