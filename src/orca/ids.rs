//! The ids that Orca gives to terminals, runs, tasks and mail.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident),* $(,)?) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<String> for $name {
            fn from(id: String) -> Self {
                Self(id)
            }
        }

        impl From<&str> for $name {
            fn from(id: &str) -> Self {
                Self(id.to_owned())
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    )*};
}

ids! {
    /// A terminal pane. Orca also identifies a coordinator by this id.
    TerminalHandle,
    /// An orchestration run: one mailbox and its tasks.
    RunId,
    TaskId,
    /// One assignment of a task to a terminal.
    DispatchId,
    MessageId,
    /// A group of messages, which Orca repeats until the group is acknowledged.
    DeliveryId,
}
