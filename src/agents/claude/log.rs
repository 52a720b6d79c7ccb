//! Claude's transcripts: `projects/<folder>/<id>.jsonl`, and its subagents' below `<id>/`.

use std::fs;
use std::path::PathBuf;

use super::stream::activity;
use crate::agents::cli::text;
use crate::agents::draft::{Draft, word};
use crate::agents::logs::{Log, Responses, Tails, data_folder, files_below};
use crate::model::Usage;

/// A longer folder name is cut here and gets a hash.
const LONGEST_NAME: usize = 200;

struct Transcripts {
    projects: PathBuf,
    name: String,
    tails: Tails,
    responses: Responses,
    usd: Option<f64>,
    latest: Option<String>,
}

pub(super) fn open(draft: &Draft) -> Box<dyn Log> {
    let letter = |unit: u16| char::from_u32(unit.into()).filter(char::is_ascii_alphanumeric);
    Box::new(Transcripts {
        projects: data_folder(draft.env, ("CLAUDE_CONFIG_DIR", ""), ".claude").join("projects"),
        name: word(&draft.real_cwd()).encode_utf16().map(|u| letter(u).unwrap_or('-')).collect(),
        tails: Tails::default(),
        responses: Responses::default(),
        usd: None,
        latest: None,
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

impl Log for Transcripts {
    fn total(&mut self, session: &mut Option<String>) -> Option<Usage> {
        let id = session.as_deref()?;
        let file = format!("{id}.jsonl");
        let folder = self.folder(&file)?;
        let mut found = false;
        for path in files_below(&folder.join(id)).chain([folder.join(file)]) {
            found |= self.tails.read(&path, &["\"usage\"", "\"cost-state\""], |line| {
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
