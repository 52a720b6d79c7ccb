//! Messages about a run, sent to a chat or any other webhook.

mod config;
mod delivery;
mod notification;
mod payload;

pub(crate) use config::{Config, load};
pub(super) use delivery::Notifier;
pub(super) use notification::Notification;
