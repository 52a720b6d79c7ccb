//! A dialog and a worker's question, in each view of the run.

use serde_json::{Value, json};

use super::OrcaProject;
use crate::status::status_js;
use crate::support::{Ran, eventually};

/// What the status page is told that the run waits for.
fn needs(project: &OrcaProject) -> Value {
    match project.path(".orca/artifacts/status.js").exists() {
        true => status_js(project, ".orca/artifacts")["flow"]["needs"].take(),
        false => Value::Null,
    }
}

fn events_of_kind(ran: &Ran, kind: &str) -> usize {
    let events = ran.stdout.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    events.filter(|event| event["kind"] == kind).count()
}

#[test]
fn a_dialog_is_shown_until_it_is_answered() {
    let dialog = "show 'Do you want to proceed?' '❯ 1. Yes' '  2. No'";
    let script = format!("title ✳; {dialog}; read -r KEY; title ⠋; show Thanks; hold on; finish");
    let project = OrcaProject::one_step("", &script);
    let running = project.start(&["--json"]);
    eventually("the dialog on the page", || needs(&project)[0]["kind"] == "dialog");
    project.flow(&["status"]).says("work needs you: claude is parked on a permission prompt");

    project.orca.type_into(&project.tab("work").handle, "1\r");
    eventually("the dialog to leave the page", || needs(&project) == json!([]));
    project.release("on");
    assert_eq!(events_of_kind(&running.finish().exits(0), "dialog"), 1);
}

#[test]
fn a_question_is_shown_with_its_options_and_command_until_it_is_answered() {
    let ask = "orca orchestration ask --question 'Which colour?' --options red,blue";
    let project = OrcaProject::one_step("", &format!("{ask}; hold on; finish"));
    let running = project.start(&["--json", "--manual"]);
    eventually("the question on the page", || needs(&project)[0]["kind"] == "question");
    let need = &needs(&project)[0];
    assert_eq!(
        (&need["text"], &need["options"]),
        (&json!("Which colour?"), &json!(["red", "blue"]))
    );
    assert_eq!(need["commands"][0]["command"], "orca-flow answer 'your answer' --run 1");
    project.flow(&["status"]).says("work has a question: Which colour?").says("red | blue");

    project.flow(&["answer", "red", "--run", "1"]).exits(0);
    eventually("the question to leave the page", || needs(&project) == json!([]));
    project.release("on");
    assert_eq!(events_of_kind(&running.finish().exits(0), "question"), 1);
}

#[test]
fn an_agent_in_a_tab_shows_what_its_log_says_it_does() {
    let call = json!({ "type": "tool_use", "name": "Bash", "input": { "command": "npm test" } });
    let line = json!({ "type": "assistant", "message": { "content": [call], "usage": {} } });
    let script = format!(
        r#"logs=$HOME/.claude/projects/$(pwd -P | sed 's/[^A-Za-z0-9]/-/g'); mkdir -p "$logs"
id=$(grep -x -A 1 -e --session-id "$SCRATCH/arguments-work" | tail -n 1)
echo '{line}' > "$logs/$id.jsonl"; hold on; finish"#
    );
    let project = OrcaProject::one_step("", &script);
    let running = project.start(&[]);
    let pulse = || std::fs::read_to_string(project.path(".orca/artifacts/.view/pulse.js"));
    eventually("its activity", || pulse().is_ok_and(|pulse| pulse.contains("Bash npm test")));
    project.release("on");
    running.finish().exits(0);
}
