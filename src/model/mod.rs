//! The types that several modules share. Nothing here reads or writes anything.

pub(crate) mod graph;
mod ids;
pub mod plan;
mod turn;

pub(crate) use ids::{AttemptId, QuestionId, UnitId, UnitKind};
pub(crate) use turn::Ending;
pub use turn::Usage;
