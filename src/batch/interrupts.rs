//! Listens for Ctrl-C while a batch is checked and driven.

use tokio_util::sync::CancellationToken;

use super::Result;
use crate::platform::Signals;
use crate::util::blocking::block_on;

#[derive(Clone, Default)]
pub(crate) struct Interrupts {
    /// The first Ctrl-C: stop the runs, and start no more.
    pub stop: CancellationToken,
    /// The second Ctrl-C: exit without waiting for the runs to stop.
    pub leave: CancellationToken,
}

impl Interrupts {
    /// Listens on a separate thread, so that no blocking work of the batch can delay a signal.
    pub(crate) fn listen() -> Result<Self> {
        let (interrupts, (ready, is_ready)) = (Self::default(), std::sync::mpsc::channel());
        let Self { stop, leave } = interrupts.clone();
        std::thread::spawn(move || {
            block_on(async {
                let mut signals = match Signals::interrupts() {
                    Ok(signals) => signals,
                    Err(error) => return drop(ready.send(error)),
                };
                drop(ready);
                signals.next().await;
                errln!(
                    "[orca-flow] Stopping the runs. Ctrl-C again leaves without waiting for them."
                );
                stop.cancel();
                signals.next().await;
                leave.cancel();
            })
        });
        match is_ready.recv() {
            Ok(error) => Err(error.into()),
            Err(_closed) => Ok(interrupts),
        }
    }
}
