//! The Claude Code conversation that this command runs in: its name, and its background work.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use chrono::DateTime;
use fs_err::{self as fs, File, OpenOptions};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::variable;
use crate::handover::{Result, fail};

#[derive(Serialize, Deserialize)]
pub(crate) struct Conversation {
    pub id: String,
    transcript: PathBuf,
    /// The folder that the conversation began in. It can be resumed only from there.
    pub dir: Option<PathBuf>,
    /// How many prompts a person has typed.
    pub prompts: u32,
    /// The work that the conversation has started and has not seen end, by id.
    #[serde(rename = "launches")]
    work: BTreeMap<String, BackgroundWork>,
    /// How many bytes of the transcript have been read.
    offset: u64,
}

/// The times are in seconds since 1970.
#[derive(Serialize, Deserialize)]
struct BackgroundWork {
    what: String,
    began: i64,
    due: Option<i64>,
}

impl Conversation {
    pub(crate) fn current() -> Result<Option<Self>> {
        let Some(id) = variable("CLAUDE_CODE_SESSION_ID") else { return Ok(None) };
        let home = || std::env::home_dir().unwrap_or_default().join(".claude");
        let projects = variable("CLAUDE_CONFIG_DIR").map_or_else(home, Into::into).join("projects");
        let folders = fs::read_dir(&projects).into_iter().flatten().flatten();
        let files = folders.map(|folder| folder.path().join(format!("{id}.jsonl")));
        let found: Vec<_> = files.filter(|file| file.is_file()).collect();
        let [transcript] = &found[..] else {
            let problem = format!("{} holds {} transcripts", projects.display(), found.len());
            return fail(format!("{problem} of conversation {id}, not one"));
        };
        Ok(Some(Self::new(id, transcript.clone())))
    }

    fn new(id: String, transcript: PathBuf) -> Self {
        Self { id, transcript, dir: None, prompts: 0, work: BTreeMap::new(), offset: 0 }
    }

    /// Sets the name as `/rename` does, by appending two lines to the transcript in one write.
    pub(crate) fn rename(&self, name: &str) -> Result<()> {
        let title = json!({ "type": "custom-title", "customTitle": name, "sessionId": self.id });
        let agent = json!({ "type": "agent-name", "agentName": name, "sessionId": self.id });
        let mut file = OpenOptions::new().read(true).append(true).open(&self.transcript)?;
        let mut last_byte = [b'\n'];
        if file.seek(SeekFrom::End(-1)).is_ok() {
            file.read_exact(&mut last_byte)?;
        }
        let line_break = if last_byte == [b'\n'] { "" } else { "\n" };
        Ok(file.write_all(format!("{line_break}{title}\n{agent}\n").as_bytes())?)
    }

    /// Describes the unfinished work. Work from before `since` ended with an earlier process.
    pub(crate) fn running(&mut self, since: i64, now: i64) -> Result<Vec<String>> {
        let mut reader = BufReader::new(File::open(&self.transcript)?);
        reader.seek(SeekFrom::Start(self.offset))?;
        let mut line = Vec::new();
        // A line without a line break is still being written.
        while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            self.offset += line.len() as u64;
            self.read_line(&String::from_utf8_lossy(&line));
            line.clear();
        }
        let recent = self.work.values().filter(|work| work.began >= since);
        let running = recent.filter(|work| work.due.is_none_or(|due| due > now));
        Ok(running.map(|work| work.what.clone()).collect())
    }

    fn read_line(&mut self, line: &str) {
        let Ok(row) = serde_json::from_str::<Value>(line) else { return };
        if self.dir.is_none() {
            self.dir = row["cwd"].as_str().map(PathBuf::from);
        }
        let time = DateTime::parse_from_rfc3339(row["timestamp"].as_str().unwrap_or_default());
        let began = time.map_or(i64::MAX, |time| time.timestamp());
        let blocks = row["message"]["content"].as_array().map_or(&[][..], Vec::as_slice);
        let is_result = blocks.iter().any(|block| block["type"] == "tool_result");
        let automatic_flags = ["isMeta", "isSidechain", "isCompactSummary"];
        // A notification says that a task has ended. A tool or the agent may only be quoting one.
        if !is_result && row["type"] != "assistant" && line.contains("<task-id>") {
            for ended in line.split("<task-id>").skip(1).filter_map(|rest| rest.split('<').next()) {
                self.work.remove(ended);
            }
        } else if row["type"] == "user" && !is_result {
            self.prompts += u32::from(automatic_flags.iter().all(|flag| row[flag] != true));
        }
        self.read_tool_result(&row["toolUseResult"], began);
        for call in blocks.iter().filter(|block| block["type"] == "tool_use") {
            self.read_tool_call(call["name"].as_str().unwrap_or_default(), &call["input"], began);
        }
    }

    fn read_tool_result(&mut self, result: &Value, began: i64) {
        let mut add = |kind: &str, id: &Value| {
            if let Some(id) = id.as_str() {
                let what = format!("{kind} {id}");
                self.work.insert(id.into(), BackgroundWork { what, began, due: None });
            }
        };
        add("background command", &result["backgroundTaskId"]);
        if result["isAsync"] == true {
            add("subagent", &result["agentId"]);
        }
        if result["humanSchedule"].is_string() && result["durable"] != true {
            add("scheduled job", &result["id"]);
        }
    }

    fn read_tool_call(&mut self, tool: &str, input: &Value, began: i64) {
        if matches!(tool, "TaskStop" | "KillShell" | "CronDelete") {
            for id in ["task_id", "shell_id", "id"].iter().filter_map(|key| input[key].as_str()) {
                self.work.remove(id);
            }
        } else if tool == "ScheduleWakeup" {
            let due = Some(began.saturating_add(input["delaySeconds"].as_i64().unwrap_or(0)));
            let what = "a scheduled wake-up".into();
            self.work.insert("wake-up".into(), BackgroundWork { what, began, due });
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn after(rows: &[Value], since: i64, now: i64) -> (Vec<String>, u32) {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        for row in rows {
            let mut row = row.clone();
            row["timestamp"] = json!("1970-01-01T00:01:40Z");
            writeln!(file, "{row}").unwrap();
        }
        let mut conversation = Conversation::new("id".into(), file.path().into());
        (conversation.running(since, now).unwrap(), conversation.prompts)
    }

    fn result(of_tool: Value, text: &str) -> Value {
        let content = json!([{ "type": "tool_result", "content": text }]);
        json!({ "type": "user", "message": { "content": content }, "toolUseResult": of_tool })
    }

    fn call(name: &str, input: Value) -> Value {
        let content = json!([{ "type": "tool_use", "name": name, "input": input }]);
        json!({ "type": "assistant", "message": { "content": content } })
    }

    fn user_message(text: &str) -> Value {
        json!({ "type": "user", "message": { "content": text } })
    }

    #[test]
    fn work_runs_until_it_is_reported_stopped_or_due() {
        let mut rows = vec![
            user_message("Build it"),
            result(json!({ "backgroundTaskId": "b1" }), ""),
            result(json!({ "agentId": "a1", "isAsync": true }), ""),
            result(json!({ "agentId": "a2", "status": "completed" }), "<task-id>b1</task-id>"),
            call("ScheduleWakeup", json!({ "delaySeconds": 60 })),
        ];
        let all = ["subagent a1", "background command b1", "a scheduled wake-up"];
        assert_eq!(after(&rows, 0, 159), (all.map(String::from).into(), 1));
        assert_eq!(after(&rows, 101, 159), (vec![], 1), "they ended with an earlier process");

        rows.push(user_message("<task-notification><task-id>a1</task-id></task-notification>"));
        rows.push(call("TaskStop", json!({ "task_id": "b1" })));
        assert_eq!(after(&rows, 0, 160), (vec![], 1));
    }

    proptest! {
        #![proptest_config(crate::seeded(128))]

        #[test]
        fn no_output_of_a_tool_ends_work_or_counts_as_a_prompt(text in ".*(<task-id>b1<)?.*") {
            let rows = [result(json!({ "backgroundTaskId": "b1" }), ""), result(json!(text), &text)];
            prop_assert_eq!(after(&rows, 0, 0), (vec!["background command b1".to_owned()], 0));
        }
    }
}
