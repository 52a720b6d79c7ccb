//! `ship live` and `ship smoke`, against a deployment on loopback.

use serde_json::json;

use super::stand_ins::{WALKS, deployment, serving};
use crate::support::Project;

const OLD: &str = "0123456789abcdef0123456789abcdef01234567";

fn site_of(commit: String) -> String {
    deployment(move |path| serving(&commit, path))
}

/// The commit is shown to be served, and all four walks are reported.
fn walked() -> Project {
    let project = Project::new();
    project.smoke_checklist(&site_of(project.head()), "Live commit: header x-commit");
    project.flow(&["ship", "live"]).exits(0).says("`Greet, 1440, dark`").never_says("Pay");
    let mut walk = project.command("sh");
    walk.args(["-c", WALKS]).env("ORCA_FLOW_ARTIFACTS", ".orca/artifacts");
    assert!(walk.status().unwrap().success());
    project
}

#[test]
fn it_waits_through_the_old_commit_and_an_outage() {
    let project = Project::new();
    let (commit, mut requests) = (project.head(), 0);
    let url = deployment(move |path| {
        requests += 1;
        match requests {
            ..=2 => serving(OLD, path),
            3..=4 => ("503 Service Unavailable".into(), String::new()),
            _ => serving(&commit, path),
        }
    });
    project.smoke_checklist(&url, "Live commit: json /version build.sha");
    project.flow(&["ship", "live", "--interval", "0"]).exits(0).says("deployment serves");
}

#[test]
fn each_method_tells_this_commit_from_another() {
    let project = Project::new();
    let (new, old) = (site_of(project.head()), site_of(OLD.into()));
    for method in ["json /version build.sha", "text /version", "header X-Commit", "meta commit"] {
        let deploy = format!("Live commit: {method}\nTimeout: 0 s");
        project.smoke_checklist(&new, &deploy).flow(&["ship", "live"]).exits(0);
        project
            .smoke_checklist(&old, &deploy)
            .flow(&["ship", "live"])
            .exits(1)
            .says("last seen: 0123456");
    }
    project.flow(&["ship", "smoke"]).exits(1).says("not shown to be served");
    project.smoke_checklist("none", "Live commit: command `git rev-parse HEAD`");
    project.flow(&["ship", "live"]).exits(0).says("deployment serves");
}

#[test]
fn on_github_the_newest_successful_deployment_counts() {
    let project = Project::new().on_github();
    project.smoke_checklist(&site_of(OLD.into()), "Timeout: 0 s");
    project.flow(&["ship", "live"]).exits(3).says("Nothing shows which commit is served");
    let deployments = json!([{ "id": 2, "sha": project.head() }, { "id": 1, "sha": OLD }]);
    let (going, done) = (json!({ "state": "in_progress" }), json!({ "state": "success" }));
    project.gh_answers("deployments", &[deployments]).gh_answers("statuses-1", &[json!([done])]);
    project.gh_answers("statuses-2", &[json!([going]), json!([done, going])]);
    project.flow(&["ship", "live"]).exits(1).says("last seen: 0123456");
    project.flow(&["ship", "live"]).exits(0);
}

#[test]
fn a_login_wall_stops_at_once_and_says_what_to_do() {
    let project = Project::new();
    let provider = site_of(OLD.into());
    let redirect = format!("302 Found\r\nLocation: {provider}/sso?nonce=hush");
    for (head, seen) in
        [("401 Unauthorized".into(), "answers 401"), (redirect, "redirects to a login")]
    {
        let url = deployment(move |_| (head.clone(), String::new()));
        let ran =
            project.smoke_checklist(&url, "Live commit: text /version").flow(&["ship", "live"]);
        ran.exits(3).says("BLOCKED").says(seen).says("Let this machine through").never_says("hush");
    }
}

#[test]
fn every_flow_is_demanded_at_both_widths_in_both_themes() {
    let project = walked();
    project.flow(&["ship", "smoke"]).exits(0).says("4 walks").says("unsafe here: `Pay`");
    project.write_artifact(
        "SMOKE.md",
        project.artifact("SMOKE.md").replace("1440, dark", "1280, dark"),
    );
    project.flow(&["ship", "smoke"]).exits(1).says("`Greet, 1440, dark` is untested");
    project.flow(&["ship", "verdict"]).exits(1).says("NOT SHIPPED");
}

#[test]
fn a_screenshot_must_be_real_fresh_its_own_and_of_the_right_width() {
    let project = walked();
    let results = project.artifact("SMOKE.md");
    project.write_artifact("smoke/text.png", "a picture, honestly, of the page");
    let stale = project.path(".orca/artifacts/smoke/stale.png");
    std::fs::copy(stale.with_file_name("390-dark.png"), &stale).unwrap();
    std::fs::File::open(stale).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    for (file, fault) in [
        ("gone.png", "does not exist"),
        ("text.png", "is not a PNG"),
        ("1440-dark.png", "is 1440 px wide, not 390"),
        ("390-light.png", "is listed more than once"),
        ("stale.png", "was taken before"),
    ] {
        project.write_artifact("SMOKE.md", results.replace("390-dark.png", file));
        project.flow(&["ship", "smoke"]).exits(1).says(fault);
    }
}

#[test]
fn a_wall_in_the_browser_blocks_once_and_then_asks_for_new_walks() {
    let project = walked();
    project.write_artifact("SMOKE.md", "Result: blocked\nSeen: a login page; allow this machine");
    project.flow(&["ship", "smoke"]).exits(3).says("BLOCKED").says("allow this machine");
    project.flow(&["ship", "smoke"]).exits(1).says("walk the flows again");
}
