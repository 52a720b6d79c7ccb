//! The rules of a run. The engine does no I/O, reads no clock, and knows no agent by name.
//!
//! The runner repeats three calls. [`State::apply`] adds a journal record to the [`State`]
//! (`fold*.rs`). [`decide`] returns the next event that follows from the state alone, such as
//! starting a step. [`actions`] lists the work that needs the outside world, such as running a
//! worker; each action ends in an event. A resume replays the journal and then does the same.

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
mod fold_resume;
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
