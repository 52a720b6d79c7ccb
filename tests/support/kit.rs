//! Files that the Node kit leaves in a worktree.

/// Returns the `status.js` of a run whose `plan` and `design` succeeded and whose `code` failed.
pub fn kit_status(objective: &str) -> String {
    let step =
        |id, writes, status| serde_json::json!({ "id": id, "writes": writes, "status": status });
    let status = serde_json::json!({
        "meta": { "objective": objective, "config": "flow.config.json", "startedAt": 1_735_689_600_000_i64 },
        "overall": "failed",
        "steps": [
            step("grill", "BRAINSTORM.md", "skipped"),
            step("plan", "PLAN.md", "succeeded"),
            step("design", "DESIGN.md", "succeeded"),
            step("code", "CODE.md", "failed"),
        ],
    });
    format!("window.__STATUS={status};window.__ON_STATUS&&window.__ON_STATUS();")
}
