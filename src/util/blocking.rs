//! Moving between blocking code and async code, and sharing data between threads.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Runs `future` to its end on this thread.
pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.expect("the system has no file descriptors left for an event loop");
    let result = runtime.block_on(future);
    // A thread that waits for the keyboard must not delay the exit.
    runtime.shutdown_background();
    result
}

/// Runs `work` on another thread, so that the async thread stays free for signals and sockets.
pub(crate) async fn unblock<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    join(tokio::task::spawn_blocking(work)).await
}

/// Waits for a task that is never aborted, and passes on its panic.
pub(crate) async fn join<T>(task: tokio::task::JoinHandle<T>) -> T {
    task.await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

/// Locks a mutex, even if a thread panicked while it held the lock.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
