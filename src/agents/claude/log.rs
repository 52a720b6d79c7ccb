//! Claude's transcripts: `projects/<folder>/<id>.jsonl`, and its subagents' below `<id>/`.

use std::fs;
use std::path::PathBuf;

use super::stream::activity;
use crate::agents::cli::text;
use crate::agents::draft::{LaunchDraft, path_text};
use crate::agents::logs::{LogReader, SessionLog, UsageByResponse, data_folder, files_below};
use crate::model::Usage;

/// Claude cuts a longer folder name to this length, and adds a hash.
const LONGEST_NAME: usize = 200;

#[derive(Default)]
struct Transcripts {
    projects: PathBuf,
    name: String,
    reader: LogReader,
    responses: UsageByResponse,
    usd: Option<f64>,
    latest: Option<String>,
}

pub(super) fn open(draft: &LaunchDraft) -> Box<dyn SessionLog> {
    let letter = |unit: u16| char::from_u32(unit.into()).filter(char::is_ascii_alphanumeric);
    Box::new(Transcripts {
        projects: data_folder(draft.env, ".claude", "CLAUDE_CONFIG_DIR", "").join("projects"),
        name: path_text(&draft.real_cwd())
            .encode_utf16()
            .map(|u| letter(u).unwrap_or('-'))
            .collect(),
        ..Transcripts::default()
    })
}

impl Transcripts {
    fn folder(&self, file: &str) -> Option<PathBuf> {
        if self.name.len() <= LONGEST_NAME {
            return Some(self.projects.join(&self.name));
        }
        let mut folders = fs::read_dir(&self.projects).ok()?.flatten();
        let found = folders.find(|folder| {
            folder.file_name().to_string_lossy().starts_with(&self.name[..LONGEST_NAME])
                && folder.path().join(file).exists()
        });
        found.map(|folder| folder.path())
    }
}

impl SessionLog for Transcripts {
    fn total(&mut self, session: &mut Option<String>) -> Option<Usage> {
        let id = session.as_deref()?;
        let file = format!("{id}.jsonl");
        let folder = self.folder(&file)?;
        let mut found = false;
        for path in files_below(&folder.join(id)).chain([folder.join(file)]) {
            found |= self.reader.read(&path, &["\"usage\"", "\"cost-state\""], |line| {
                match text(&line, "/type") {
                    "assistant" => {
                        let usage = super::usage(&line["message"]["usage"]);
                        self.responses.record(text(&line, "/message/id"), usage);
                        self.latest = activity(&line["message"]).or(self.latest.take());
                    }
                    "cost-state" => self.usd = line["totalCostUSD"].as_f64(),
                    _ => {}
                }
            });
        }
        found.then(|| Usage { usd: self.usd, ..self.responses.sum() })
    }

    fn latest(&self, _: &str) -> Option<String> {
        self.latest.clone()
    }
}
