//! Drives a board, until it is done or Ctrl-C stops it.

use std::fs::File;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use crate::batch::{self, BatchStore, Board};
use crate::platform::Signals;
use crate::workspace::Workspace;

/// A commission that has passed its checks, and holds its ledger.
pub struct BatchRun {
    pub(super) here: Workspace,
    pub store: BatchStore,
    pub board: Board,
    /// Whether something is to be done, by pipelines that like a page to be opened.
    pub opens_page: bool,
    /// The first Ctrl-C, and the second.
    pub(super) interrupts: [CancellationToken; 2],
    pub(super) _lock: File,
}

pub fn interrupts() -> Result<[CancellationToken; 2]> {
    let tokens = [CancellationToken::new(), CancellationToken::new()];
    let (mut signals, [stop, leave]) = (Signals::interrupts()?, tokens.clone());
    tokio::spawn(async move {
        signals.next().await;
        errln!("[orca-flow] Stopping the runs. Ctrl-C again leaves without waiting for them.");
        stop.cancel();
        signals.next().await;
        leave.cancel();
    });
    Ok(tokens)
}

impl BatchRun {
    /// Runs what can be run, and says whether it was interrupted.
    pub async fn drive(&mut self, show: impl FnMut(&Board)) -> bool {
        let Self { here, store, board, interrupts, .. } = self;
        if let Err(error) = batch::drive(here, store, board, interrupts, show).await {
            errln!("error: {error}. The runs that have begun go on; the same command rejoins them");
        }
        interrupts[0].is_cancelled()
    }
}
