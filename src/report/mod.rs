//! Views of the journal: the console, the status page, files, notifications and JSON events.
//! Nothing here changes a run or makes it wait.

mod console;
mod documents;
mod events;
pub mod hints;
pub mod needs;
pub mod notify;
mod options;
pub mod page;
mod publisher;
mod reporter;
mod status;
pub mod tally;
pub mod tasks;
pub mod words;

pub use console::overview;
pub use hints::Hints;
pub use options::Options;
pub use page::preview;
pub use publisher::refresh;
pub use reporter::{Loan, Reporter};
pub use status::status;
