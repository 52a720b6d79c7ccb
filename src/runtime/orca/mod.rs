//! The Orca runtime: a launcher is typed into a tab of its own, and its worker reports by mail.
//!
//! Every tab that we open runs a launcher and ends with it, and a launcher with no worker ends with
//! its coordinator. So no crash or lost reply leaves a tab behind.

mod card;
mod control_terminal;
mod screen_poller;
mod session;
mod tabs;

pub use card::Card;
pub use screen_poller::{Look, ScreenPoller, sight_on};
pub use session::Session;
pub use tabs::{Opened, Sign, Tabs};
