//! Calls recorded from the real Orca 1.4.178.

use std::path::Path;

use serde_json::Value;

/// Returns the recording `name`, which has the fields `argv`, `env`, `exit` and `stdout`.
#[track_caller]
pub fn orca_recording(name: &str) -> Value {
    let path =
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/orca/{name}.json"));
    serde_json::from_slice(&std::fs::read(path).expect(name)).unwrap()
}
