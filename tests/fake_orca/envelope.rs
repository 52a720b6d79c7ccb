//! Prints answers as Orca does. Older versions use the full format, and later versions use the
//! concise format.

use serde_json::{Value, json};

use crate::args::Args;
use crate::protocol::Printed;
use crate::state::{Answer, uuid};

pub fn print(answer: Answer, args: &Args, later: bool) -> Printed {
    match answer {
        Err(failure) if !args.has("json") => {
            Printed { exit: 1, stdout: String::new(), stderr: failure.message + "\n" }
        }
        Ok(result) if args.command == "orchestration ask" => {
            let exit = u8::from(result["timedOut"] == true);
            match result["answer"].as_str() {
                Some(answer) if !args.has("json") => {
                    Printed { exit, stdout: format!("{answer}\n"), stderr: String::new() }
                }
                _ => printed(exit, &result),
            }
        }
        answer if later && !args.has("full") => {
            let (exit, mut envelope) = wrap(answer.map(concise));
            envelope.as_object_mut().unwrap().retain(|key, _| key != "id" && key != "_meta");
            envelope["ok"] = json!(exit == 0);
            printed(exit, &envelope)
        }
        answer => plain(answer),
    }
}

/// Prints an answer in the full format.
pub fn plain(answer: Answer) -> Printed {
    let (exit, envelope) = wrap(answer);
    printed(exit, &envelope)
}

fn printed(exit: u8, document: &Value) -> Printed {
    Printed { exit, stdout: format!("{document:#}\n"), stderr: String::new() }
}

fn wrap(answer: Answer) -> (u8, Value) {
    let meta = json!({ "runtimeId": "fake" });
    match answer {
        Ok(result) => {
            let exit = u8::from(result["wait"]["satisfied"] == false);
            (exit, json!({ "id": uuid(), "ok": true, "result": result, "_meta": meta }))
        }
        Err(failure) => {
            let mut error = json!({ "code": failure.code, "message": failure.message });
            if let Some(data) = failure.data {
                error["data"] = data;
            }
            (1, json!({ "id": uuid(), "ok": false, "error": error, "_meta": meta }))
        }
    }
}

/// Replaces records with their ids, and removes fields from rows. No recording shows which fields
/// the real Orca removes, so the fake removes the fields that a coordinator needs most.
fn concise(mut result: Value) -> Value {
    let Some(fields) = result.as_object_mut() else { return result };
    for record in ["run", "task", "dispatch"] {
        if let Some(value) = fields.remove(record) {
            fields.insert(format!("{record}Id"), value["id"].clone());
        }
    }
    let rows = fields.values_mut().flat_map(|value| match value {
        Value::Array(rows) => rows.iter_mut().collect(),
        row => vec![row],
    });
    for row in rows.filter_map(Value::as_object_mut) {
        row.retain(|key, _| !["payload", "result", "comment", "agentWait"].contains(&key.as_str()));
    }
    result
}
