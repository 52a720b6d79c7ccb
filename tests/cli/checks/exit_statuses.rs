//! A check that cannot finish exits 2 only if it has changed nothing.

use serde_json::json;

use super::{CONTRACT, FIXED};
use crate::support::Project;

const DELIVER: [&str; 6] = ["ship", "deliver", "--title", "Greet", "--branch", "topic"];

#[test]
fn a_delivery_that_breaks_after_creating_its_branch_exits_1() {
    for hook in ["exit 1", ": > .git/index.lock"] {
        let project = Project::greeter().on_github();
        project.write("greet.sh", FIXED).git(&["config", "core.hooksPath", "../bin"]);
        let ran = project.program("post-checkout", hook).flow(&DELIVER).exits(1);
        assert!(ran.stderr.starts_with("error: `git "), "{}", ran.stderr);
        assert_eq!(project.git(&["branch", "--show-current"]), "topic");
    }
}

#[test]
fn a_delivery_that_cannot_create_its_branch_exits_2() {
    let project = Project::greeter().on_github();
    project.write("greet.sh", FIXED).git(&["branch", "topic"]);
    project.flow(&DELIVER).exits(2).says("already exists");
    assert_eq!(project.git(&["status", "-sb"]), "## main...origin/main\n M greet.sh");
}

#[test]
fn a_stage_that_is_recorded_as_blocked_exits_1() {
    let project = Project::greeter();
    project.flow(&["ship", "verdict"]).exits(2);
    project.flow(&["ship", "regressions"]).exits(1).says("error: BLOCKED: no smoke test");
    project.flow(&["ship", "verdict"]).exits(3).says("| Regressions | Blocked |");
}

#[test]
fn a_review_that_breaks_after_removing_the_last_review_exits_1() {
    let project = Project::greeter();
    project.write_artifact("REVIEW.md", "No findings.").flow(&["check", "findings"]).exits(0);
    let check = ["check", "findings", "--base", "missing"];
    project.flow(&check).exits(1).says("`missing` is no commit");
    project.flow(&check).exits(2).says("`missing` is no commit");
}

#[test]
fn a_check_that_saves_its_record_unchanged_exits_2() {
    let project = Project::greeter();
    project.write_artifact("CONTRACT.md", CONTRACT).flow(&["check", "contract"]).exits(0);
    project.flow(&["check", "green"]).exits(2).says("Run: orca-flow check red");
}

#[test]
fn picking_an_issue_exits_1_if_it_breaks_after_an_agent_has_run() {
    let project = Project::greeter().on_github();
    let issue = json!({
        "number": 1, "title": "Wave", "body": "", "createdAt": "2020-01-01T00:00:00Z",
        "labels": [], "assignees": [], "milestone": null,
    });
    project.gh_answers("issue-list", &[json!([issue])]).gh_answers("issue-view-1", &[json!("?")]);
    project.agent_does(&[("screen", "say '### Issue 1' 'Fixed: no'")]);
    let next = ["issue", "next", "--agent", "stub"];
    project.flow(&next).exits(2).says("did not print the JSON");
    project.write("greet.sh", FIXED).commit("See #1");
    project.flow(&next).exits(1).says("Picked #1").says("did not print the JSON");
}
