//! Runs the cases of one test at the same time.

/// Calls `test` for each case on a thread of its own, and fails if any call fails. Use it for cases
/// that mostly wait for timers of the product, such as the pause between two reads of a screen.
pub fn in_parallel<T: Send>(cases: impl IntoIterator<Item = T>, test: impl Fn(T) + Sync) {
    let test = &test;
    std::thread::scope(|scope| {
        for case in cases {
            scope.spawn(move || test(case));
        }
    });
}
