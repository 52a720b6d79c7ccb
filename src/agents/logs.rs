//! Following a CLI's session logs as they grow, reading each byte once.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Env;
use super::request::variable;
use crate::model::Usage;

/// A longer line is a tool's output or an image, never a count.
const LONGEST_LINE: u64 = 16 << 20;

/// The logs of one conversation.
pub(super) trait Log: Send {
    /// What the whole conversation has spent, its subagents included; `None` until it is found.
    /// Fills in a `session` that only the logs know.
    fn total(&mut self, session: &mut Option<String>) -> Option<Usage>;

    /// The last thing that the model said or did, as of the last [`Log::total`].
    fn latest(&self, session: &str) -> Option<String>;
}

/// A CLI's data folder: `usual` below the user's home, unless the variable `moved` names another
/// place (with `below` inside it).
pub(super) fn data_folder(env: &Env, (moved, below): (&str, &str), usual: &str) -> PathBuf {
    let from = |name, inside| variable(env, name).map(|place| Path::new(place).join(inside));
    let places = [
        from("ORCA_FLOW_USAGE_HOME", usual),
        from(moved, below),
        from("USERPROFILE", usual),
        from("HOME", usual),
    ];
    places.into_iter().flatten().next().unwrap_or_default()
}

/// The `.jsonl` files in a folder and below it.
pub(super) fn files_below(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let paths = walkdir::WalkDir::new(folder).into_iter().flatten().map(|entry| entry.into_path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "jsonl"))
}

/// How far each file has been read.
#[derive(Default)]
pub(super) struct Tails(BTreeMap<PathBuf, u64>);

impl Tails {
    /// Hands over each new whole line that holds one of `needles`. False if there is no such file.
    pub fn read(&mut self, path: &Path, needles: &[&str], mut each: impl FnMut(Value)) -> bool {
        let Ok(mut file) = File::open(path) else { return false };
        let offset = self.0.entry(path.to_owned()).or_default();
        // A file that shrank was written anew; its responses are still counted once, by their ids.
        if file.metadata().is_ok_and(|metadata| metadata.len() < *offset) {
            *offset = 0;
        }
        if file.seek(SeekFrom::Start(*offset)).is_err() {
            return false;
        }
        let mut reader = BufReader::new(file);
        let mut line = Vec::new();
        while let Ok(length) = reader.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line) {
            if !line.ends_with(b"\n") && (length as u64) < LONGEST_LINE {
                break;
            }
            *offset += length as u64;
            let text = str::from_utf8(&line).unwrap_or_default();
            if needles.iter().any(|needle| text.contains(needle))
                && let Ok(value) = serde_json::from_str(text)
            {
                each(value);
            }
            line.clear();
        }
        true
    }
}

/// Usage by the id of the model's response: logs write one response several times, in several files.
#[derive(Default)]
pub(super) struct Responses(HashMap<String, Usage>);

impl Responses {
    /// An early copy may hold a placeholder, so the largest counts.
    pub fn record(&mut self, id: &str, usage: Usage) {
        let known = self.0.entry(id.to_owned()).or_default();
        if usage.total() > known.total() {
            *known = usage;
        }
    }

    pub fn sum(&self) -> Usage {
        let mut sum = Usage::default();
        self.0.values().for_each(|usage| sum += *usage);
        sum
    }
}

/// One turn's share of a conversation's logs.
pub(super) struct Meter {
    log: Box<dyn Log>,
    before: Usage,
    told: Option<String>,
}

impl Meter {
    /// Call it before the agent starts: what a resumed conversation holds by then is not this turn's.
    pub fn new(mut log: Box<dyn Log>, resume: Option<&str>) -> Self {
        let before = resume.and_then(|id| log.total(&mut Some(id.to_owned())));
        let told = resume.and_then(|id| log.latest(id));
        Self { log, before: before.unwrap_or_default(), told }
    }

    /// What the model has last said or done, if that is new.
    pub fn news(&mut self, session: &str) -> Option<String> {
        let latest = self.log.latest(session).filter(|new| Some(new) != self.told.as_ref())?;
        self.told = Some(latest.clone());
        Some(latest)
    }

    /// `None` until the logs show a response: they may lag, or be of a version without counts.
    pub fn spent(&mut self, session: &mut Option<String>) -> Option<Usage> {
        let (now, before) = (self.log.total(session)?, self.before);
        Some(Usage {
            input: now.input.saturating_sub(before.input),
            output: now.output.saturating_sub(before.output),
            cache_read: now.cache_read.saturating_sub(before.cache_read),
            cache_write: now.cache_write.saturating_sub(before.cache_write),
            usd: now.usd.map(|usd| usd - before.usd.unwrap_or(0.0)).filter(|usd| *usd > 0.0),
        })
        .filter(|spent| spent.total() > 0)
    }
}
