//! The pipeline `shipcheck`, to each of its four verdicts.

use serde_json::json;

use super::assert_has;
use super::stand_ins::{WALKS, ci_run, deployment, serving, smoke_checklist};
use crate::support::Project;

const SECRETS: &str = "# Required secrets\n## CI\nTarget: github-actions\n- `TOKEN`: deploys\n";
const METHOD: &str = "Live commit: header x-commit";

/// A commit that is green, has its secret and is served. Gives the site too.
fn deployed(agent: &[(&str, &str)]) -> (Project, String) {
    let project = Project::greeter().on_github();
    let commit = project.head();
    let url = deployment(move |path| serving(&commit, path));
    project.write(".claude/required-secrets.md", SECRETS).smoke_checklist(&url, METHOD);
    project.gh_answers("run-list", &[ci_run("success", 1)]);
    project.gh_answers("secret-list", &[json!([{ "name": "TOKEN" }])]);
    project.agent_does(&[agent, &[("smoke", WALKS)]].concat());
    (project, url)
}

fn regressed(triage: &str) -> Project {
    deployed(&[("smoke", &format!("NARROW_DARK=fail\n{WALKS}")), ("triage", triage)]).0
}

#[test]
fn a_sound_release_is_shipped_and_pays_for_one_agent() {
    let (project, _) = deployed(&[]);
    project.built_in("shipcheck", &[]).exits(0).says(": SHIPPED: ");
    assert_eq!(project.log(), ["smoke 1"]);
    let rows =
        ["# SHIPPED\n", "CI | Passed", "Secrets | Passed", "Live | Passed", "Smoke | Passed"];
    assert_has(&project.artifact("SHIPCHECK.md"), &rows);
    project.flow(&["ship", "verdict"]).exits(2).never_says("NOT SHIPPED");
}

#[test]
fn walks_do_not_count_once_another_commit_is_served() {
    let (project, url) = deployed(&[("smoke", &format!("echo abcdef12 > ../served\n{WALKS}"))]);
    project
        .write("../served", project.head())
        .smoke_checklist(&url, "Live commit: command cat ../served");
    project.built_in("shipcheck", &[]).exits(3).says("BLOCKED: abcdef12 is served by now");
}

#[test]
fn a_token_in_the_sites_address_is_not_filed_with_a_regression() {
    let project = regressed("say '### Greet' 'Action: issue' 'Hypothesis: a cache'");
    let list = project.read(".claude/smoke-checklist.md").replace("\nLive", "/?bypass=hush\nLive");
    project.write(".claude/smoke-checklist.md", list).built_in("shipcheck", &[]).exits(1);
    assert!(!project.gh_body("issue-create").contains("hush"));
}

#[test]
fn a_missing_checklist_is_drafted_and_a_present_one_is_kept() {
    let (project, url) = deployed(&[("draft", r#"cp "$SCRATCH/draft" "$OUT""#)]);
    std::fs::remove_file(project.path(".claude/smoke-checklist.md")).unwrap();
    project.write("../draft", SECRETS.replace("TOKEN", "OTHER") + &smoke_checklist(&url, METHOD));
    project.built_in("shipcheck", &[]).exits(0);
    assert_eq!(project.read(".claude/smoke-checklist.md"), smoke_checklist(&url, METHOD));
    assert_eq!(project.read(".claude/required-secrets.md"), SECRETS);
}

#[test]
fn a_site_whose_address_is_not_known_asks_the_user() {
    let (project, _) = deployed(&[("draft", r#"cp "$SCRATCH/draft" "$OUT""#)]);
    std::fs::remove_file(project.path(".claude/smoke-checklist.md")).unwrap();
    project.write("../draft", SECRETS.to_owned() + &smoke_checklist("unknown", METHOD));
    project.built_in("shipcheck", &[]).exits(3).says("needs `URL: https://");
}

#[test]
fn ci_that_stays_red_is_not_shipped_after_two_tries() {
    let (project, _) = deployed(&[("ci-fix", "say 'Action: rerun' 'Cause: A lost runner.'")]);
    project.gh_answers("run-list", &[1, 2, 3].map(|attempt| ci_run("failure", attempt)));
    project.built_in("shipcheck", &[]).exits(1).says("NOT SHIPPED");
    assert_eq!(project.log(), ["ci-fix 1", "ci-fix 2"]);
    assert_has(&project.artifact("SHIPCHECK.md"), &["# NOT SHIPPED", "2 of 2", "A lost runner."]);
}

#[test]
fn a_logged_out_tool_blocks_and_the_run_resumes() {
    let (project, _) = deployed(&[]);
    project.write("../gh/logged-out", "").built_in("shipcheck", &[]).exits(3).says("gh auth login");
    assert_has(&project.artifact("SHIPCHECK.md"), &["# BLOCKED"]);
    std::fs::remove_file(project.root.join("gh/logged-out")).unwrap();
    project.flow(&["resume"]).exits(0);
    assert_has(&project.artifact("SHIPCHECK.md"), &["# SHIPPED\n"]);
}

#[test]
fn a_regression_becomes_an_issue_unless_one_is_open() {
    let project = regressed("say '### Greet' 'Action: issue' 'Hypothesis: a cache'");
    project.built_in("shipcheck", &[]).exits(1).says("SHIPPED WITH REGRESSIONS");
    let facts =
        [&project.head(), "Greet, 390, dark", "390-dark.png", "Hypothesis (not verified): a cache"];
    assert_has(&project.gh_body("issue-create"), &facts);

    let url = "https://github.com/acme/shop/issues/3";
    let open = json!([{ "title": "Smoke test fails: Greet", "state": "OPEN", "url": url }]);
    project.gh_answers("issue-list", &[open]).built_in("shipcheck", &["--new"]).exits(1);
    assert_eq!(project.gh_calls("issue create").len(), 1);
    assert_has(&project.artifact("SHIPCHECK.md"), &["# SHIPPED WITH REGRESSIONS", url]);
}

#[test]
fn a_regression_becomes_a_fix_branch_once_its_test_is_proven() {
    let project = regressed(
        r#"echo 'echo Hello $1' > greet.sh
        if [ $ATTEMPT = 1 ]; then echo true; else echo 'sh greet.sh Bo | grep Bo'; fi > bo.sh
        say '### Greet' 'Action: fix' 'Tests: `bo.sh`' 'Run: `sh bo.sh`'"#,
    );
    let main = project.head();
    project.built_in("shipcheck", &[]).exits(1).says("does not fail without the fix");
    assert_has(&project.artifact("SHIPCHECK.md"), &["# SHIPPED WITH REGRESSIONS", "pull/7"]);
    let branch = format!("fix/smoke-{}", &main[..12]);
    assert_eq!(project.origin(&["diff", "--name-only", "main", &branch]), "bo.sh\ngreet.sh");
    assert_eq!(project.origin(&["rev-parse", "main"]), main);
}
