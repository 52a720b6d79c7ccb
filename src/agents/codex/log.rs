//! Codex's rollouts: `sessions/Y/M/D/rollout-<time>-<id>.jsonl`, one for each thread.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use chrono::{DateTime, Days, Utc};
use serde_json::Value;
use uuid::Uuid;

use super::usage;
use crate::agents::cli::text;
use crate::agents::draft::LaunchDraft;
use crate::agents::logs::{LogReader, SessionLog, UsageByResponse, data_folder, files_below};
use crate::model::Usage;

#[derive(Default)]
struct Rollouts {
    sessions: PathBuf,
    marker: Option<String>,
    began: DateTime<Utc>,
    reader: LogReader,
    /// The conversation that each file belongs to.
    session_of_file: BTreeMap<PathBuf, String>,
    /// Files of subagents, which repeat their parent's prompt.
    subagent_files: BTreeSet<PathBuf>,
    responses: BTreeMap<String, UsageByResponse>,
    latest: Option<String>,
}

pub(super) fn open(draft: &LaunchDraft) -> Box<dyn SessionLog> {
    Box::new(Rollouts {
        sessions: data_folder(draft.env, ".codex", "CODEX_HOME", "").join("sessions"),
        marker: draft.marker.clone(),
        began: Utc::now(),
        ..Rollouts::default()
    })
}

/// Returns when a thread began. Its id is a version 7 UUID, which holds the time.
fn start_time(id: &str) -> Option<DateTime<Utc>> {
    let (seconds, nanoseconds) = Uuid::parse_str(id).ok()?.get_timestamp()?.to_unix();
    DateTime::from_timestamp(seconds.try_into().ok()?, nanoseconds)
}

fn activity(item: &Value) -> Option<String> {
    let call = |input| format!("{} {}", text(item, "/name"), text(item, input));
    match text(item, "/type") {
        "message" if item["role"] == "assistant" => Some(text(item, "/content/0/text").to_owned()),
        "custom_tool_call" => Some(call("/input")),
        "function_call" => Some(call("/arguments")),
        _ => None,
    }
}

impl Rollouts {
    /// Returns the files of the threads that began at `since` or later. Older folders are not read.
    fn files_since(&self, since: DateTime<Utc>) -> Vec<PathBuf> {
        // The folders are named by the local date, which may differ from UTC by a day.
        let last = since.max(Utc::now()).date_naive() + Days::new(1);
        let days = (since.date_naive() - Days::new(1)).iter_days().take_while(|day| *day <= last);
        let folders = days.map(|day| self.sessions.join(day.format("%Y/%m/%d").to_string()));
        let is_new = |path: &PathBuf| {
            let name = path.file_stem().unwrap_or_default().to_string_lossy();
            let started = name.get(name.len().saturating_sub(36)..).and_then(start_time);
            started.is_some_and(|started| started.timestamp() >= since.timestamp())
        };
        folders.flat_map(|folder| files_below(&folder)).filter(is_new).collect()
    }

    fn read(&mut self, path: &Path, session: &mut Option<String>) {
        let marker = if session.is_none() { self.marker.as_deref() } else { None };
        let keys = ["\"session_meta\"", "\"token_usage_record\"", "\"assistant\"", "_call\""];
        let keys = keys.into_iter().chain(marker);
        // Only a prompt counts: another agent may have seen the marker in a process list.
        let is_marked = |message: &Value| {
            message["role"] == "user"
                && marker.is_some_and(|marker| message["content"].to_string().contains(marker))
        };
        self.reader.read(path, &keys.collect::<Vec<_>>(), |line| {
            let payload = &line["payload"];
            let owner = self.session_of_file.get(path);
            match text(&line, "/type") {
                "session_meta" if owner.is_none() => {
                    let owner = payload["session_id"].as_str().unwrap_or(text(payload, "/id"));
                    self.session_of_file.insert(path.to_owned(), owner.to_owned());
                    if payload["parent_thread_id"].is_string() {
                        self.subagent_files.insert(path.to_owned());
                    }
                }
                "token_usage_record" => {
                    let responses = self.responses.entry(text(payload, "/session_id").to_owned());
                    let response = text(payload, "/response_id");
                    responses.or_default().record(response, usage(&payload["usage"]));
                }
                "response_item" if is_marked(payload) && !self.subagent_files.contains(path) => {
                    *session = owner.cloned();
                }
                "response_item" if session.is_some() && owner == session.as_ref() => {
                    self.latest = activity(payload).or(self.latest.take());
                }
                _ => {}
            }
        });
    }
}

impl SessionLog for Rollouts {
    fn total(&mut self, session: &mut Option<String>) -> Option<Usage> {
        let since = match session {
            Some(id) => start_time(id)?,
            None if self.marker.is_some() => self.began,
            None => return None,
        };
        for path in self.files_since(since) {
            let owner = self.session_of_file.get(&path);
            if owner.is_none() || session.is_none() || owner == session.as_ref() {
                self.read(&path, session);
            }
        }
        self.responses.get(session.as_deref()?).map(UsageByResponse::sum)
    }

    fn latest(&self, _: &str) -> Option<String> {
        self.latest.clone()
    }
}
