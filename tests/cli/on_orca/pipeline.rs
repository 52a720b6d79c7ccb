//! Whole pipelines, and how they look in Orca.

use serde_json::Value;

use super::{INTERACTIVE, OrcaProject};
use crate::support::{BIN, FakeOrca, OrcaSettings, Project, in_parallel};

/// Codes, and fails the first code review while telling Orca that it has succeeded.
const ONE_BAD_REVIEW: &str = r#"
[ $STEP = coding ] && echo "round $ATTEMPT" > code.txt
if [ "$STEP $ATTEMPT" = "code-review 1" ]; then fail; tell succeeded; else finish; fi"#;

const SDLC_WITH_A_FIX: [&str; 12] = [
    "architecture 1",
    "code-review 1",
    "code-review 2",
    "coding 1",
    "coding 2",
    "detailed-design 1",
    "documentation 1",
    "planning 1",
    "security-review 1",
    "security-review 2",
    "testing 1",
    "uiux-design 1",
];

fn statuses(project: &OrcaProject) -> Vec<(String, String)> {
    let text = |task: &Value, field: &str| task[field].as_str().unwrap().to_owned();
    let tasks = project.orca.snapshot().tasks;
    tasks.iter().map(|task| (text(task, "task_title"), text(task, "status"))).collect()
}

#[test]
fn sdlc_runs_interactively_from_a_terminal_on_both_generations_of_orca() {
    in_parallel([false, true], |later| {
        let project =
            OrcaProject::with(OrcaSettings { later, ..OrcaSettings::default() }, ONE_BAD_REVIEW);
        project.agent("codex", ONE_BAD_REVIEW);
        let flow =
            project.orca.start_flow(&project.dir, &["--no-open-status", "Build a login page"]);
        project.orca.wait_for_text("[N/h]");
        project.orca.type_into(&flow, "h\r");
        project.orca.finish(&flow).exits(0).says("9 of 9 steps passed").never_says("warning");
        assert_eq!(project.sorted_log(), SDLC_WITH_A_FIX);
        assert!(project.prompt("coding", 2).contains("REVIEW.md"));
        assert!(project.read(project.root.join("arguments-coding")).contains("--no-daemon"));
        assert_eq!(project.typed(), [""; 0]);
        project.wait_until_tabs_close();
    });
}

#[test]
fn sdlc_runs_headless_from_ci_in_a_new_worktree_that_is_set_up_first() {
    let settings = OrcaSettings { registered: false, ..OrcaSettings::default() };
    let project =
        OrcaProject::with(settings, &format!("[ -e installed ] || exit 1\n{ONE_BAD_REVIEW}"));
    project.write("orca.yaml", "scripts:\n  setup: sleep 0.3; touch installed\n").commit("Set up");
    let ran = project.flow(&["--create-worktree", "Thêm trang đăng nhập"]).exits(0);
    ran.says("/flow-them-trang-dang-nhap-").says("orca worktree rm --worktree");
    assert_eq!(project.sorted_log(), SDLC_WITH_A_FIX);
    assert!(
        !project.path("code.txt").exists() && !project.prompt("coding", 1).contains("worker_done")
    );
    let failed: Vec<_> =
        statuses(&project).into_iter().filter(|(_, is)| is != "completed").collect();
    assert_eq!(failed, [("Code review".into(), "failed".into())]);
    project.wait_until_tabs_close();
}

#[test]
fn an_unattended_claude_gets_orcas_preamble_and_then_its_brief() {
    let project = OrcaProject::one_step(
        "",
        r#"log "afk $CLAUDE_AFK_TIMEOUT_MS in $ORCA_TERMINAL_HANDLE"; finish"#,
    );
    project.run(&[]).exits(0);
    let dispatch = &project.orca.calls_of("dispatch")[0].flags;
    assert_eq!(project.log(), ["work 1".into(), format!("afk 60000 in {}", dispatch["to"])]);
    let prompt = project.prompt("work", 1);
    let (preamble, brief) = prompt.split_once("=== TASK ===").unwrap();
    assert!(preamble.contains(&dispatch["task"]) && brief.contains("OVERALL OBJECTIVE: Build it"));
    assert!(!dispatch.contains_key("inject") && project.orca.calls_of("worker-start").is_empty());
    // Orca selects the user's Claude account only where the name stands as a word of its own.
    let command = project.orca.tab(&dispatch["to"]).command.unwrap();
    assert!(command.split([' ', ';']).any(|word| word == "claude"), "{command}");
    project.flow(&["logs", "work"]).says("At work on work.");
}

#[test]
fn a_parallel_pair_shares_one_waiter_and_the_next_tab_opens_ahead() {
    let project = OrcaProject::new("[ $STEP = join ] || hold $STEP; finish");
    let beside = format!("{INTERACTIVE} parallelWith: 'left'");
    project.pipeline("", &[("left", INTERACTIVE), ("right", &beside), ("join", INTERACTIVE)]);
    let running = project.start(&[]);
    ["left", "right"].iter().for_each(|step| project.held_at(step));
    let ahead = project.tab("join");
    project.release("left");
    running.says("left passed");
    project.orca.wait_for_calls("check", 2);
    assert_eq!(project.sorted_log(), ["left 1", "right 1"]);
    project.release("right");
    running.finish().exits(0);
    assert_eq!(project.orca.calls_of("dispatch")[2].flags["to"], ahead.handle);
    let checks = project.orca.calls_of("check");
    assert!(checks[1..].iter().all(|check| check.flags.contains_key("ack")), "{checks:?}");
    assert!(checks.len() <= 4, "one for each report, and one that was cut short: {checks:?}");
}

#[test]
fn tabs_bear_their_steps_names_and_the_card_keeps_the_users_comment() {
    let project = OrcaProject::new("hold $STEP; finish");
    project.pipeline("", &[("plan", &format!("{INTERACTIVE} title: 'Plan it'"))]);
    let worktree = format!("--worktree=path:{}", project.dir.display());
    project.orca.cli(None, &["worktree", "set", &worktree, "--comment=ask ops first"]).exits(0);
    let running = project.start(&[]);
    let comment = || project.orca.worktree(&project.dir)["comment"].take();
    crate::support::eventually("the card moves", || {
        comment() == "[orca-flow: 0/1 Plan it] ask ops first"
    });
    project.release("plan");
    running.finish().exits(0);
    assert_eq!(comment(), "[orca-flow: 1/1 done] ask ops first");
    let mut titles = project.titles();
    titles.sort();
    assert_eq!(titles, ["Plan it", "orca-flow"]);
}

#[test]
fn the_users_terminal_keeps_its_orca_run_also_when_it_must_be_borrowed() {
    in_parallel([false, true], |attested| {
        let project =
            OrcaProject::with(OrcaSettings { attested, ..OrcaSettings::default() }, "finish");
        project.pipeline("", &[("work", INTERACTIVE)]);
        let (bin, orca) = (crate::support::BIN, &project.orca);
        let script = format!(
            "orca orchestration run-create --objective Mine; '{bin}' --worktree . --no-open-status Go; exit"
        );
        let tab = orca.open_tab(&project.dir, &script);
        orca.finish(&tab).exits(0);
        let held = orca.cli(Some(&tab), &["orchestration", "run-current", "--json"]).json();
        assert_eq!(held["result"]["run"]["objective"], "Mine");
        assert_eq!(orca.calls_of("dispatch")[0].flags["from"] == tab, attested);
        project.wait_until_tabs_close();
    });
}

#[test]
fn codex_has_orcas_hooks_prepared_as_in_orcas_own_shell() {
    let mut project = crate::support::Project::new();
    project.set_env("ORCA_CODEX_LAUNCH_PREFLIGHT", project.root.join("bin/orca"));
    let orca = crate::support::FakeOrca::start(&mut project, OrcaSettings::default());
    let project = OrcaProject { orca, project };
    project.agent("codex", "finish");
    project.pipeline("", &[("work", "agent: 'codex', headless: false")]);
    project.run(&[]).exits(0);
    assert_eq!(project.orca.calls_of("prepare-codex").len(), 1);
}

#[test]
fn odd_paths_and_an_odd_objective_reach_agents_in_tabs_as_they_are() {
    let mut project = Project::new();
    let odd = project.root.join("l'été \"$HOME\" !x");
    std::fs::rename(&project.dir, &odd).unwrap();
    project.dir = odd;
    let bin = project.root.join("my \"bin's\" é");
    let copy = r#"mkdir "$0" && cp "$1" "$0""#;
    assert!(
        project.command("sh").args(["-c", copy]).arg(&bin).arg(BIN).status().unwrap().success()
    );
    let project = OrcaProject { orca: FakeOrca::start(&mut project, Default::default()), project };
    project.agent("claude", "[ $STEP = plan ] && report '- a' '- b' || { : > made-$ORCA_FLOW_ITEM; report; }; tell succeeded");
    project.pipeline(
        "",
        &[("plan", INTERACTIVE), ("code", &format!("{INTERACTIVE} forEach: 'plan'"))],
    );
    let objective = "--fix \"it's\" $(touch spoilt) {out}\nĐường `id`";
    let mut run = project.command(bin.join("orca-flow"));
    project.spawn(run.args(["--create-worktree", objective])).finish().exits(0);
    assert!(project.prompt("plan", 1).contains(&format!("OBJECTIVE: {objective}\n")));
    project.flow(&["apply"]).exits(0).says("2 files changed");
    project.wait_until_tabs_close();
}
