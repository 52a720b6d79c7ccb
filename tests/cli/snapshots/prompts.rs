//! The complete prompts that agents receive.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::assert_snapshot;
use crate::support::{Keyboard, Project};

/// The start of a scripted `claude`. It keeps its prompt, which comes on stdin or, in an
/// interview, as the last argument.
const KEEP_PROMPT: &str = r#"
for PROMPT; do :; done
case " $* " in *" -p "*) PROMPT=$(cat) ;; esac
printf '%s\n' "$PROMPT" >> "$SCRATCH/prompt-$STEP-$ATTEMPT"
"#;

/// The prompts of these attempts, each under a heading. An attempt is a step and a number.
#[track_caller]
fn prompts_of<'a>(project: &Project, attempts: impl IntoIterator<Item = (&'a str, u32)>) -> String {
    let section = |(step, attempt)| {
        format!("======== {step}, attempt {attempt} ========\n{}\n", project.prompt(step, attempt))
    };
    attempts.into_iter().map(section).collect()
}

/// Reads a built-in config, and replaces each command with a command that passes. A command that
/// sends work to a standby step fails once, because a standby step runs only after a failure.
fn with_stand_in_commands(file: &Path) -> Value {
    let text = fs::read_to_string(file).unwrap();
    let json: String = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let mut config: Value = serde_json::from_str(&json).unwrap();
    let steps = config["pipeline"].as_array_mut().unwrap();
    let standby_steps = steps.iter().filter(|step| step["standby"] == true);
    let standby_ids: Vec<Value> = standby_steps.map(|step| step["id"].clone()).collect();
    for step in steps.iter_mut().filter(|step| step.get("run").is_some()) {
        let first_pass = if standby_ids.contains(&step["onFailGoto"]) { 2 } else { 1 };
        step["run"] = json!(format!("seq 100; test $ORCA_FLOW_ATTEMPT -ge {first_pass}"));
    }
    config
}

/// A new file in `configs/`, or a new agent step in one, fails this test until it has a snapshot.
#[test]
fn every_agent_step_of_every_built_in_pipeline() {
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/configs")).unwrap() {
        let file = entry.unwrap().path();
        let config = with_stand_in_commands(&file);
        let steps = config["pipeline"].as_array().unwrap().iter();
        let agent_steps = steps.filter(|step| step.get("run").is_none());
        let ids: Vec<&str> = agent_steps.map(|step| step["id"].as_str().unwrap()).collect();

        let project = Project::new();
        project.config(&config.to_string());
        let work = "report '- [ ] Add the page' 'VERDICT: PASS'";
        project.scripted("claude", &format!("{KEEP_PROMPT}{work}"));
        project.run(&["--agent", "*=claude"]).exits(0);
        if ids.contains(&"grill") {
            let flags = [
                "--agent",
                "*=claude",
                "--new",
                "--grill-me",
                "--only",
                "grill",
                "--no-open-status",
            ];
            Keyboard::run(project.run_command(&flags)).finish().exits(0);
        }

        let name = format!("prompts_of_{}", file.file_stem().unwrap().display());
        assert_snapshot(&name, &project, &prompts_of(&project, ids.iter().map(|id| (*id, 1))));
    }
}

#[test]
fn a_fix_round_after_two_failed_reviews() {
    let project = Project::new();
    let review = ("review", "reads: ['code'], onFailGoto: 'code', readOnly: true");
    let audit = ("audit", "onFailGoto: 'code', parallelWith: 'review'");
    project.pipeline("", &[("code", ""), review, audit]);
    project.stub(
        "case $STEP$ATTEMPT in code*) echo $ATTEMPT > app.txt; report ;; *1) fail ;; *) pass ;; esac",
    );
    project.run(&[]).exits(0);
    let prompts = prompts_of(&project, [("code", 2), ("review", 2)]);
    assert_snapshot("prompts_in_a_fix_round", &project, &prompts);
}

#[test]
fn a_step_that_the_user_sends_back() {
    let project = Project::new();
    project.pipeline("autoRun: false", &[("plan", "gate: true")]).stub("report");
    project.run(&[]).exits(3);
    project.flow(&["reject", "plan", "Use Postgres"]).exits(0);
    project.flow(&["resume"]).exits(3);
    assert_snapshot("prompt_after_a_rejection", &project, &prompts_of(&project, [("plan", 2)]));
}

#[test]
fn nudges_for_a_missing_artifact_a_short_artifact_and_a_missing_verdict() {
    let project = Project::new();
    project.pipeline("", &[("plan", ""), ("review", "verdict: true")]).stub(
        r#"case $(grep -c nudged "$SCRATCH/log") in
          1) echo Short > "$OUT" ;;
          2) report ;;
          3) pass ;;
        esac"#,
    );
    project.run(&[]).exits(0);
    let prompts = prompts_of(&project, [("plan", 1), ("review", 1)]);
    assert_snapshot("prompts_with_nudges", &project, &prompts);
}
