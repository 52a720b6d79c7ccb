//! What an agent's report to Orca counts for.

use super::{INTERACTIVE, OrcaProject};
use crate::support::{Fault, in_parallel};

#[test]
fn a_reported_success_over_a_fail_does_not_pass() {
    OrcaProject::one_step("verdict: true", "fail; tell succeeded")
        .run(&[])
        .exits(1)
        .says("says FAIL");
}

#[test]
fn a_reported_failure_over_a_pass_does_not_pass() {
    let project = OrcaProject::one_step("verdict: true", "pass; tell failed");
    project.run(&[]).exits(1).says("reported failure");
}

#[test]
fn a_report_counts_though_its_mail_never_comes_and_its_agent_exits_at_once() {
    in_parallel(
        [("tell failed; exit 0", 1), ("tell failed; exit 1", 1), ("tell succeeded; exit 1", 0)],
        |(script, status)| {
            let project = OrcaProject::one_step("", &format!("pass; {script}"));
            project.orca.inject("check", Fault::Hang, 1);
            project.run(&[]).exits(status).never_says("crashed");
            assert_eq!(project.log(), ["work 1"]);
        },
    );
}

#[test]
fn a_failure_reported_after_a_relaunch_outweighs_the_first_success() {
    let script = r#"if [ -e "$SCRATCH/once" ]; then pass; tell failed; else : > "$SCRATCH/once"; tell succeeded; fi; exit"#;
    let project = OrcaProject::one_step("", script);
    project.orca.inject("check", Fault::Hang, 1);
    project.run(&[]).exits(1).says("reported failure");
}

#[test]
fn a_reported_outcome_is_a_verdict_and_an_exit_without_either_is_none() {
    OrcaProject::one_step("verdict: true", "report; tell succeeded").run(&[]).exits(0);
    let project = OrcaProject::one_step("verdict: true, nudgeRetries: 0", "report; exit");
    project.run(&[]).exits(1).says("no VERDICT line after 1 nudge");
    project.wait_until_tabs_close();
}

#[test]
fn a_reported_success_does_not_pass_a_report_whose_own_verdict_is_unclear() {
    in_parallel(["'Verdict: changes requested'", "'```' 'VERDICT: FAIL' '```'"], |ending| {
        let script = format!("report {ending}; tell succeeded; listen; fail");
        OrcaProject::one_step("verdict: true", &script).run(&[]).exits(1).says("says FAIL");
    });
}

#[test]
fn a_refused_success_is_shown_and_settles_nothing() {
    let script =
        r#"pass; (IDS="$IDS --task-id task_other"; tell succeeded); hold refused; tell failed"#;
    let project = OrcaProject::one_step("", script);
    let running = project.start(&[]);
    running.says("Orca refused a report");
    project.release("refused");
    running.finish().exits(1).says("reported failure");
}

#[test]
fn a_refused_failure_still_fails_the_step() {
    let project =
        OrcaProject::one_step("", r#"pass; IDS="$IDS --task-id task_other"; tell failed"#);
    project.run(&[]).exits(1).says("reported failure");
}

#[test]
fn an_agent_that_crashes_is_tried_again_and_its_last_words_are_kept() {
    let project = OrcaProject::one_step("", "echo 'unknown option --frob'; exit 2");
    project.run(&[]).exits(1).says("crashed 3 times").says("unknown option --frob");
    project.wait_until_tabs_close();
}

#[test]
fn a_secret_on_an_agents_last_screen_is_not_kept() {
    let mut project = OrcaProject::new("echo \"no answer from /$MY_TOKEN\"; exit 2");
    project.project.set_env("MY_TOKEN", "TOPSECRET");
    let servers = "mcpServers: { a: { command: 'serve', env: { KEY: '${env:MY_TOKEN}' } } }";
    project.pipeline(servers, &[("work", &format!("{INTERACTIVE} mcp: ['a'], startRetries: 0"))]);
    project.run(&[]).exits(1).says("from /${env:MY_TOKEN}").never_says("TOPSECRET");
    project.flow(&["logs", "work"]).says("from /${env:MY_TOKEN}");
}
