//! The Orca runtime. Each launcher runs in its own tab, and its worker reports by mail.
//!
//! A tab closes when its launcher exits, and a launcher without a worker exits when its coordinator
//! does. So no crash or lost reply leaves a tab behind.

mod card;
mod screen_poller;
mod session;
mod tabs;

pub(crate) use card::show_on_card;
pub(crate) use screen_poller::{Observation, ScreenPoller};
pub(crate) use session::Session;
pub(crate) use tabs::{EmptyTab, TabLabel, TabStart, Tabs};
