//! Follows a CLI's session logs as they grow, and reads each byte once.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Env;
use super::request::variable;
use crate::model::Usage;

/// A longer line is a tool's output or an image, and never holds usage.
const MAX_LINE_BYTES: u64 = 16 << 20;

/// The logs of one conversation.
pub(super) trait SessionLog: Send {
    /// Returns what the whole conversation and its subagents have spent, or `None` until the
    /// conversation is found. Sets `session` if only the logs know the id.
    fn total(&mut self, session: &mut Option<String>) -> Option<Usage>;

    /// Returns what the model last said or did, as of the last call of [`Self::total`].
    fn latest(&self, session: &str) -> Option<String>;
}

/// Returns a CLI's data folder: `default` in the user's home, or `subfolder` in the folder that the
/// CLI's variable `own_name` names.
pub(super) fn data_folder(env: &Env, default: &str, own_name: &str, subfolder: &str) -> PathBuf {
    let from = |name, inside| variable(env, name).map(|place| Path::new(place).join(inside));
    let chosen = from("ORCA_FLOW_USAGE_HOME", default).or(from(own_name, subfolder));
    chosen.or(from("USERPROFILE", default)).or(from("HOME", default)).unwrap_or_default()
}

/// Returns the `.jsonl` files in a folder and its subfolders.
pub(super) fn files_below(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let paths = walkdir::WalkDir::new(folder).into_iter().flatten().map(|entry| entry.into_path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "jsonl"))
}

/// How far each file has been read.
#[derive(Default)]
pub(super) struct LogReader(BTreeMap<PathBuf, u64>);

impl LogReader {
    /// Calls `each` for every new complete line that contains one of `keys`. Returns false if
    /// the file cannot be read.
    pub(crate) fn read(&mut self, path: &Path, keys: &[&str], mut each: impl FnMut(Value)) -> bool {
        let Ok(mut file) = File::open(path) else { return false };
        let offset = self.0.entry(path.to_owned()).or_default();
        // A shorter file was rewritten. Its responses still count once, because they have ids.
        if file.metadata().is_ok_and(|metadata| metadata.len() < *offset) {
            *offset = 0;
        }
        if file.seek(SeekFrom::Start(*offset)).is_err() {
            return false;
        }
        let mut reader = BufReader::new(file);
        let mut line = Vec::new();
        while let Ok(length) = reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line) {
            if !line.ends_with(b"\n") && (length as u64) < MAX_LINE_BYTES {
                break;
            }
            *offset += length as u64;
            let text = str::from_utf8(&line).unwrap_or_default();
            if keys.iter().any(|key| text.contains(key))
                && let Ok(value) = serde_json::from_str(text)
            {
                each(value);
            }
            line.clear();
        }
        true
    }
}

/// Usage by the id of the model's response, because logs repeat a response, even across files.
#[derive(Default)]
pub(super) struct UsageByResponse(HashMap<String, Usage>);

impl UsageByResponse {
    /// Keeps the largest figure, because an early copy of a response may hold a placeholder.
    pub(crate) fn record(&mut self, id: &str, usage: Usage) {
        let known = self.0.entry(id.to_owned()).or_default();
        if usage.total() > known.total() {
            *known = usage;
        }
    }

    pub(crate) fn sum(&self) -> Usage {
        let mut sum = Usage::default();
        self.0.values().for_each(|usage| sum += *usage);
        sum
    }
}

/// One turn's share of a conversation's logs.
pub(super) struct UsageMeter {
    log: Box<dyn SessionLog>,
    before: Usage,
    last_activity: Option<String>,
}

impl UsageMeter {
    /// Call this before the agent starts, so that earlier turns of the conversation do not count.
    pub(crate) fn new(mut log: Box<dyn SessionLog>, resume: Option<&str>) -> Self {
        let before = resume.and_then(|id| log.total(&mut Some(id.to_owned())));
        let last_activity = resume.and_then(|id| log.latest(id));
        Self { log, before: before.unwrap_or_default(), last_activity }
    }

    /// Returns what the model last said or did, unless that was already returned.
    pub(crate) fn new_activity(&mut self, session: &str) -> Option<String> {
        let latest = Some(self.log.latest(session)?);
        let previous = std::mem::replace(&mut self.last_activity, latest.clone());
        if latest == previous { None } else { latest }
    }

    /// Returns `None` until the logs show a response. Logs may lag, and some versions log no usage.
    pub(crate) fn spent(&mut self, session: &mut Option<String>) -> Option<Usage> {
        let mut spent = self.log.total(session)?;
        spent.subtract(self.before);
        spent.usd = spent.usd.filter(|usd| *usd > 0.0);
        if spent.total() > 0 { Some(spent) } else { None }
    }
}
