//! The types that several modules share. Nothing here reads or writes anything.

mod ending;
pub mod graph;
mod ids;
pub mod plan;
mod usage;

pub use ending::Ending;
pub use ids::{AttemptId, QuestionId, UnitId, UnitKind};
pub use usage::Usage;
