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
pub(crate) mod checklist;
mod checkpoint_reuse;
mod decide;
mod fan;
mod fix;
mod fold;
mod fold_attempt;
mod fold_resume;
mod fold_rewind;
mod inputs;
mod judge;
pub(crate) mod mail;
pub(crate) mod prompt;
mod reopen;
mod role;
#[cfg(test)]
mod simulation;
mod state;
pub(crate) mod status;
mod timeline;
pub(crate) mod verdict;

pub(crate) use actions::Action;
pub use actions::actions;
pub(crate) use attempt::{Attempt, Turn};
pub(crate) use budget::time_left;
pub(crate) use checkpoint_reuse::ReusableCheckpoint;
pub use decide::decide;
pub(crate) use inputs::InputCheck;
pub(crate) use judge::PAUSE_STATUS;
pub(crate) use reopen::{last_good_tree, resume, undone_by};
pub(crate) use role::Role;
pub(crate) use state::{Feedback, Phase, StepState, Unit, UnitPhase};
pub use state::{Question, State};
pub(crate) use timeline::Timeline;
