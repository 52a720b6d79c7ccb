//! Gemini's chats: `tmp/<project>/chats/session-<time>-<8 of id>.jsonl`, and subagents' in `<id>/`.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use super::stream::usage;
use crate::agents::cli::{count, text, tool_call};
use crate::agents::draft::{LaunchDraft, path_text};
use crate::agents::logs::{LogReader, SessionLog, UsageByResponse, data_folder, files_below};
use crate::model::Usage;

#[derive(Default)]
struct Chats {
    home: PathBuf,
    cwd: String,
    folder: Option<PathBuf>,
    reader: LogReader,
    responses: UsageByResponse,
    latest: Option<String>,
}

pub(super) fn open(draft: &LaunchDraft) -> Box<dyn SessionLog> {
    Box::new(Chats {
        home: data_folder(draft.env, ".gemini", "GEMINI_CLI_HOME", ".gemini"),
        cwd: path_text(&draft.real_cwd()),
        ..Chats::default()
    })
}

impl Chats {
    fn find_folder(&self) -> Option<PathBuf> {
        let index = fs::read(self.home.join("projects.json")).ok()?;
        let index: Value = serde_json::from_slice(&index).ok()?;
        // On Windows, Gemini stores paths in lower case.
        let spellings = [self.cwd.clone(), self.cwd.to_lowercase()];
        let name = spellings.iter().find_map(|cwd| index["projects"][cwd].as_str())?;
        Some(self.home.join("tmp").join(name).join("chats"))
    }
}

fn activity(response: &Value) -> Option<String> {
    match response["toolCalls"].as_array().and_then(|calls| calls.last()) {
        Some(call) => Some(tool_call(text(call, "/name"), &call["args"])),
        None => Some(text(response, "/content").to_owned()).filter(|content| !content.is_empty()),
    }
}

impl SessionLog for Chats {
    fn total(&mut self, session: &mut Option<String>) -> Option<Usage> {
        let id = session.as_deref()?;
        self.folder = self.folder.take().or_else(|| self.find_folder());
        let folder = self.folder.as_ref()?;
        let suffix = format!("-{}.jsonl", id.get(..8)?);
        let chats = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path());
        let own = chats.filter(|path| path_text(path).ends_with(&suffix));
        let mut found = false;
        for path in own.chain(files_below(&folder.join(id))) {
            found |= self.reader.read(&path, &["\"tokens\""], |line| {
                let [input, cached, total] =
                    ["/tokens/input", "/tokens/cached", "/tokens/total"].map(|at| count(&line, at));
                self.responses.record(text(&line, "/id"), usage(input, cached, total));
                self.latest = activity(&line).or(self.latest.take());
            });
        }
        found.then(|| self.responses.sum())
    }

    fn latest(&self, _: &str) -> Option<String> {
        self.latest.clone()
    }
}
