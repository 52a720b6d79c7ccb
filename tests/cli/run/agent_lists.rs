//! Fallbacks, limits, logins and conversations, with stand-ins that replay the real CLIs' output.

use crate::support::Project;

/// Installs `name`. Its script calls `replay SAMPLE` to print a recording of the real CLI.
fn replaying(project: &Project, name: &str, script: &str) {
    let samples = format!("{}/tests/fixtures/agents/{name}", env!("CARGO_MANIFEST_DIR"));
    let start =
        format!("PROMPT=$(cat); log {name} $STEP $ATTEMPT; echo \"$*\" >> $SCRATCH/args-$STEP");
    project.scripted(name, &format!("replay() {{ cat '{samples}'/$1.jsonl; }}\n{start}\n{script}"));
}

fn arguments(project: &Project, step: &str) -> Vec<String> {
    project.read(project.root.join(format!("args-{step}"))).lines().map(str::to_owned).collect()
}

const CODEX_THREAD: &str = "resume 01a2d785-d38e-7b63-9960-ba2120da1e87";

#[test]
fn the_first_installed_agent_runs_with_its_own_model() {
    let project = Project::new();
    project.pipeline("", &[("a", "agent: ['claude', 'codex'], model: 'opus'")]);
    replaying(&project, "codex", "replay success; report");
    project.run(&[]).exits(0);
    assert!(!arguments(&project, "a")[0].contains("opus"));
}

#[test]
fn a_usage_limit_hands_over_to_the_next_agent_for_later_steps_too() {
    let project = Project::new();
    let both = "agent: ['codex', 'claude']";
    project.pipeline("defaults: { startRetries: 0 }", &[("a", both), ("b", both)]);
    replaying(&project, "codex", "replay usage-limit; exit 1");
    replaying(&project, "claude", "replay success; report");
    project.run(&[]).exits(0).says("usage limit");
    assert_eq!(project.log(), ["codex a 1", "claude a 2", "claude b 1"]);
}

#[test]
fn with_no_other_agent_a_limit_is_waited_out_and_counts_against_nothing() {
    let project = Project::new();
    project.pipeline("defaults: { startRetries: 0 }, maxRetries: 0", &[("a", "agent: 'claude'")]);
    let limited = "replay usage-limit | sed s/1798920000/$(($(date +%s) + 3))/g; exit 1";
    replaying(
        &project,
        "claude",
        &format!("if [ $ATTEMPT = 1 ]; then {limited}; fi; replay success; report"),
    );
    project.run(&[]).exits(0).says("The run tries again by itself at");
    assert!(arguments(&project, "a")[1].contains("--resume"));
}

#[test]
fn a_login_failure_goes_to_the_next_agent_or_stops_at_once_with_the_fix() {
    let project = Project::new();
    project.pipeline("", &[("a", "agent: ['claude', 'codex']"), ("b", "agent: 'claude'")]);
    replaying(
        &project,
        "claude",
        "[ -e $SCRATCH/login ] || { replay not-logged-in; exit 1; }; replay success; report",
    );
    replaying(&project, "codex", "replay success; report");
    project.run(&[]).exits(3).says("log in with: claude");
    assert_eq!(project.log(), ["claude a 1", "codex a 2"]);
    project.write(project.root.join("login"), "").flow(&["resume"]).exits(0);
}

#[test]
fn the_next_agent_takes_over_after_the_crash_retries() {
    let project = Project::new();
    project
        .pipeline("defaults: { startRetries: 1 }", &[("a", "agent: ['codex', 'stub']")])
        .stub("report");
    replaying(&project, "codex", "exit 101");
    project.run(&[]).exits(0);
    assert_eq!(project.log(), ["codex a 1", "codex a 2", "a 3"]);
}

#[test]
fn a_nudge_and_a_fix_round_continue_the_conversation_and_a_reviewer_starts_fresh() {
    let project = Project::new();
    project.pipeline(
        "",
        &[("code", "agent: 'codex'"), ("review", "agent: 'codex', onFailGoto: 'code'")],
    );
    let script = r#"replay success; case "$STEP $ATTEMPT" in "code 1") nudged && report ;; "review 1") fail ;; *) pass ;; esac; true"#;
    replaying(&project, "codex", script);
    project.run(&[]).exits(0);
    let continued = |step| {
        arguments(&project, step).iter().map(|line| line.contains(CODEX_THREAD)).collect::<Vec<_>>()
    };
    assert_eq!(
        (continued("code"), continued("review")),
        (vec![false, true, true], vec![false, false])
    );
}

#[test]
fn a_conversation_that_cannot_be_continued_gives_way_to_a_new_one_at_no_cost() {
    let project = Project::new();
    let test = ("test", "run: 'test $ORCA_FLOW_ATTEMPT = 2', onFailGoto: 'code'");
    project.pipeline("defaults: { startRetries: 0 }", &[("code", "agent: 'codex'"), test]);
    replaying(
        &project,
        "codex",
        r#"case "$*" in *resume*) echo no rollout found >&2; exit 1 ;; esac; replay success; report"#,
    );
    project.run(&[]).exits(0);
    assert_eq!(project.log(), ["codex code 1", "codex code 2", "codex code 3"]);
}

#[test]
fn a_token_budget_pauses_before_the_next_step_and_can_be_raised() {
    let project = Project::new();
    project.pipeline(
        "budget: { tokens: 6000 }",
        &[("a", "agent: 'claude'"), ("b", "agent: 'claude'")],
    );
    replaying(&project, "claude", "report; replay success");
    project.run(&[]).exits(3).says("6600 used");
    project.flow(&["resume"]).exits(3);
    assert_eq!(project.log(), ["claude a 1"]);
    project.flow(&["resume", "--budget-tokens", "100000"]).exits(0);
}

#[test]
fn a_dollar_budget_uses_the_configs_prices_and_says_when_it_is_blind() {
    let project = Project::new();
    let steps = [("a", "agent: 'codex'"), ("b", "agent: 'codex'")];
    replaying(&project, "codex", "report; replay success");
    project
        .pipeline("budget: { usd: 0.01 }", &steps)
        .run(&[])
        .exits(0)
        .says("budget.usd cannot see what codex spends");
    project
        .pipeline("budget: { usd: 0.01 }, prices: { codex: { input: 10, output: 100 } }", &steps);
    project.run(&[]).exits(3).never_says("cannot see").says("--budget-usd");
}

#[test]
fn a_budget_from_a_resume_outlasts_a_reload_until_the_config_changes_it() {
    let project = Project::new();
    let steps = [("a", "agent: 'claude', gate: true"), ("b", "agent: 'claude'")];
    replaying(&project, "claude", "report; replay success");
    project.pipeline("autoRun: false", &steps).run(&[]).exits(3);
    project.flow(&["approve"]).exits(0);
    project.flow(&["resume", "--budget-tokens", "6000"]).exits(3);
    project.flow(&["resume", "--reload"]).exits(3).says("budget of 6000 tokens");
    project.pipeline("autoRun: false, budget: { tokens: 100000 }", &steps);
    project.flow(&["resume", "--reload"]).exits(0);
}
