//! The pure core: events fold into a [`State`], and a state gives the next decision and the
//! actions that should be under way. It does no I/O, reads no clock, and knows no agent by name.

mod actions;
mod agent_choice;
mod attempt;
mod budget;
pub mod checklist;
mod checkpoint_reuse;
mod conclude;
mod decide;
mod fan;
mod fix;
mod fold;
mod fold_attempt;
mod fold_rewind;
mod inputs;
mod judge;
pub mod mail;
pub mod prompt;
mod reopen;
mod role;
#[cfg(test)]
mod simulation;
mod state;
pub mod status;
mod timeline;
pub mod verdict;

pub use actions::{Action, actions};
pub use attempt::{Attempt, Turn};
pub use budget::time_left;
pub use checkpoint_reuse::ReusableCheckpoint;
pub use decide::decide;
pub use fan::eligible;
pub use fold::ApplyError;
pub use inputs::InputCheck;
pub use judge::PAUSE_STATUS;
pub use reopen::{last_good_tree, resume, undone_by};
pub use role::Role;
pub use state::{Feedback, Phase, Question, State, StepState, Unit, UnitPhase};
pub use timeline::Timeline;
