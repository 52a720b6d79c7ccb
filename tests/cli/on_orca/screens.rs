//! How the coordinator reads an interactive agent's screen: dialogs, idleness, nudges and limits.

use super::{INTERACTIVE, OrcaProject};
use crate::support::in_parallel;

/// A script has enough time to answer before this limit, even on a busy machine.
const NUDGE_SOON: &str = "nudgeTimeoutMs: 3000,";
/// Use this limit only for an agent that must never get a nudge, or that never answers one.
const NUDGE_AT_ONCE: &str = "nudgeTimeoutMs: 200,";

const PERMISSION: &str = "show 'Do you want to proceed?' '❯ 1. Yes' '  2. No'";

#[test]
fn a_report_without_an_artifact_is_nudged_once_even_if_it_comes_twice() {
    let project = OrcaProject::one_step("", "tell succeeded; tell succeeded; listen; pass");
    project.run(&[]).exits(0).says("recovered via nudge (1 sent)");
    let [nudge] = &project.typed()[..] else { panic!("{:?}", project.typed()) };
    assert!(nudge.starts_with("[orca-flow] .orca/artifacts/WORK.md does not exist"));
}

#[test]
fn ignored_nudges_fail_the_step() {
    let project = OrcaProject::one_step(NUDGE_AT_ONCE, "tell succeeded");
    project.run(&[]).exits(1).says("WORK.md is missing after 2 nudges");
    assert_eq!(project.typed().len(), 2);
    project.wait_until_tabs_close();
}

#[test]
fn with_nudges_off_a_report_without_an_artifact_fails() {
    let project = OrcaProject::one_step("nudgeRetries: 0", "tell succeeded");
    project.run(&[]).exits(1).says("WORK.md is missing");
    assert_eq!(project.typed(), [""; 0]);
}

#[test]
fn an_agent_that_was_seen_at_work_and_stalls_is_nudged() {
    let spin = r#"until [ -e "$SCRATCH/go-spin" ]; do show $((n += 1)); sleep 0.1; done"#;
    let project = OrcaProject::one_step(
        &format!("{NUDGE_SOON} timeoutMs: 1500, hardTimeoutMs: 600000"),
        &format!("title ✳; {spin}; listen; finish"),
    );
    let running = project.start(&[]);
    project.tab("work");
    project.orca.wait_for_tab("its first work", |tab| {
        tab.title == "work" && tab.screen.trim().parse::<u32>().is_ok()
    });
    project.wait_for_screen_reads(4);
    project.release("spin");
    running.finish().exits(0).says("recovered via nudge (1 sent)");
}

#[test]
fn an_agent_that_never_reports_is_judged_by_its_artifact() {
    let project =
        OrcaProject::one_step(NUDGE_AT_ONCE, r#"(OUT=$OUT.draft; pass); mv "$OUT.draft" "$OUT""#);
    project.run(&[]).exits(0);
    assert_eq!(project.orca.snapshot().tasks[0]["status"], "completed");
    assert_eq!(project.typed(), [""; 0]);
}

#[test]
fn a_false_idle_at_the_start_is_left_alone() {
    let project = OrcaProject::one_step(NUDGE_AT_ONCE, "title ✳; hold starting; finish");
    let running = project.start(&[]);
    project.wait_for_screen_reads(6);
    project.release("starting");
    running.finish().exits(0).never_says("nudged");
}

#[test]
fn a_nudge_that_cannot_be_typed_gives_no_success() {
    let project =
        OrcaProject::one_step(&format!("{NUDGE_AT_ONCE} nudgeRetries: 1"), "tell succeeded");
    project.orca.inject(
        "terminal send",
        crate::support::Fault::Error("terminal_not_writable".into()),
        9,
    );
    project.run(&[]).exits(1).says("nothing could be typed").says("WORK.md is missing");
}

#[test]
fn a_nudge_that_orca_calls_stalled_is_not_typed_twice() {
    let project = OrcaProject::one_step("", "tell succeeded; title ✳; read -r LINE; pass");
    project.run(&[]).exits(0);
    assert_eq!(project.typed().len(), 1);
}

#[test]
fn a_dialog_is_reported_and_left_to_a_person() {
    let dialogs = [
        (PERMISSION, "a permission prompt"),
        // Orca misses this one, and calls the terminal idle.
        (
            "show 'Trust this folder?' '› 1. Trust and continue' '  2. Quit'",
            "a folder trust dialog",
        ),
        // Only Orca sees this one.
        ("show 'Something new'; title ✋", "a dialog"),
    ];
    in_parallel(dialogs, |(dialog, name)| {
        let project = OrcaProject::one_step(
            NUDGE_AT_ONCE,
            &format!("title ✳; {dialog}; read -r KEY; log \"key $KEY\"; finish"),
        );
        let running = project.start(&[]);
        running.says(&format!("claude is parked on {name};"));
        project.wait_for_screen_reads(3);
        project.orca.type_into(&project.tab("work").handle, "1\r");
        running.finish().exits(0);
        assert_eq!(project.log(), ["work 1", "key 1"]);
    });
}

#[test]
fn a_nudge_is_withheld_from_a_dialog_and_the_cap_names_it() {
    let project = OrcaProject::one_step(
        &format!("{NUDGE_AT_ONCE} hardTimeoutMs: 2000"),
        &format!("{PERMISSION}; tell succeeded"),
    );
    let resumes = (0..10).map(|_| project.resume().finish());
    // On a busy machine the cap may come before the first look.
    let mut endings =
        std::iter::once(project.run(&[])).chain(resumes).map(|ran| ran.exits(3).output());
    assert!(endings.any(|said| said.contains("still running, parked on a permission prompt")));
    assert_eq!(project.typed(), [""; 0]);
}

#[test]
fn a_dialog_between_nudges_holds_back_the_second() {
    let script = format!(
        "tell succeeded; listen; {PERMISSION}; tell succeeded; title ✳; hold parked; show Thanks; listen; pass"
    );
    let project = OrcaProject::one_step(NUDGE_SOON, &script);
    let running = project.start(&[]);
    running.says("parked on a permission prompt");
    project.wait_for_screen_reads(2);
    assert_eq!(project.typed().len(), 1);
    project.release("parked");
    running.finish().exits(0);
}

#[test]
fn silence_warns_once_and_ends_nothing() {
    let project =
        OrcaProject::one_step("timeoutMs: 300, hardTimeoutMs: 600000", "hold quiet; finish");
    let running = project.start(&[]);
    running.says("has been silent");
    project.wait_for_screen_reads(5);
    project.release("quiet");
    assert_eq!(running.finish().exits(0).output().matches("has been silent").count(), 1);
}

#[test]
fn an_unknown_agent_is_typed_its_prompt_once_it_has_drawn_its_screen() {
    let project = OrcaProject::new("");
    let script = r#"printf '\033]0;✳\007'; hold booting; echo '> '; read -r LINE; printf '\033]0;⠋\007'
        FILE=${LINE#*Read }; pass; orca-report "$(cat "${FILE% and do*}")" succeeded"#;
    project
        .scripted("helper", script)
        .pipeline("", &[("work", "agent: 'helper', headless: false")]);
    let running = project.start(&[]);
    project.held_at("booting");
    project.wait_for_screen_reads(3);
    assert_eq!(project.typed(), [""; 0]);
    project.release("booting");
    running.finish().exits(0).never_says("nudged");
}

#[test]
fn an_interview_waits_for_the_person_in_its_tab() {
    // The artifact appears in one step, so that the short limit cannot find half of it.
    let project = OrcaProject::new(
        r#"for n in 1 2; do show "Reading file $n"; hold $n; done; show 'Who is it for?'; listen
        (OUT=$OUT.draft; pass); mv "$OUT.draft" "$OUT"; tell succeeded"#,
    );
    project
        .pipeline("", &[("ask", &format!("agent: 'claude', interactive: true, {NUDGE_AT_ONCE}"))]);
    let running = project.start(&["--manual"]);
    // The coordinator reads three different screens, so it knows that the agent has begun its
    // work. Any agent but an interviewer would get a nudge when its screen then stops changing.
    for n in ["1", "2"] {
        project.orca.wait_for_text(&format!("Reading file {n}"));
        project.wait_for_screen_reads(2);
        project.release(n);
    }
    let tab = project.orca.wait_for_text("Who is it for?");
    project.wait_for_screen_reads(5);
    assert_eq!(project.typed(), [""; 0]);
    project.orca.type_into(&tab.handle, "Nurses\r");
    running.finish().exits(0);
    assert_eq!(project.log(), ["ask 1", "ask heard Nurses"]);
}

#[test]
fn a_limit_on_the_screen_passes_the_step_to_the_next_agent_before_any_nudge() {
    let project = OrcaProject::new(
        r#"show "⎿  You've hit your limit · resets 3pm (UTC)"; echo draft > "$OUT""#,
    );
    project.agent("codex", "log codex; finish");
    project.pipeline(
        "",
        &[("work", &format!("agent: ['claude', 'codex'], headless: false, {NUDGE_SOON}"))],
    );
    project.run(&[]).exits(0).says("hit your limit").never_says("nudged");
    assert_eq!(project.log(), ["work 1", "work 2", "codex"]);
    project.wait_until_tabs_close();
}

#[test]
fn a_login_screen_pauses_the_run_with_the_command_that_fixes_it() {
    let project = OrcaProject::new(
        "show 'Select login method:' '❯ 1. Claude account' '  2. Console account'",
    );
    project.pipeline("", &[("work", INTERACTIVE), ("next", INTERACTIVE)]);
    project.run(&[]).exits(3).says("log in with: claude");
    assert_eq!(project.log(), ["work 1"]);
    project.wait_until_tabs_close();
}
