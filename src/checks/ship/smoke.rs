//! Holding a browser agent's results against the matrix: every flow, both widths, both themes.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::shipment::Stage;
use super::smoke_checklist::{self, Checklist, Flow};
use super::{Shipcheck, live};
use crate::checks::context::read_document;
use crate::checks::markdown::{self, Block, bullets, inline, inline_list, pick, words};
use crate::checks::repo::short;
use crate::checks::stop::Faults;
use crate::checks::{Result, Stop, paths};
use crate::util::term;

const VIEWS: [(u32, &str); 4] = [(390, "light"), (390, "dark"), (1440, "light"), (1440, "dark")];
/// File systems keep coarser times than the clock.
const CLOCK_SLACK: Duration = Duration::from_secs(2);

#[derive(Debug, Serialize, Deserialize)]
pub struct Regression {
    pub flow: String,
    /// One for each width and theme in which it showed.
    pub sightings: Vec<String>,
    /// Its pull request or issue.
    pub filed: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Walk {
    Pass,
    Fail,
    Flaky,
    Blocked,
}

/// What the browser agent is to do, in the form that [`smoke`] demands.
pub fn plan(check: &Shipcheck, list: &Checklist) -> String {
    let Some(url) = &list.url else { return "Nothing is to be smoke-tested.\n".into() };
    let walks = list.flows.iter().filter(|flow| flow.safe).flat_map(|flow| {
        VIEWS.map(|view| format!("{} (screenshots: {})", inline(&heading(flow, view)), flow.steps))
    });
    let folder = check.context.artifacts.join("smoke");
    format!(
        "# Walks\n\nURL: {url}\nScreenshots go in: {}\n\n{}\n",
        folder.display(),
        bullets(walks)
    )
}

fn heading(flow: &Flow, (width, theme): (u32, &str)) -> String {
    format!("{}, {width}, {theme}", flow.name)
}

pub fn smoke(check: &Shipcheck, results: &Path) -> Result<String> {
    check.stage(Stage::Smoke, |shipment| {
        let since = shipment.live_since.ok_or_else(|| {
            Stop::Refused("this commit is not shown to be served. Run: orca-flow ship live".into())
        })?;
        let list = check.checklist(smoke_checklist::FILE, smoke_checklist::parse)?;
        if list.url.is_none() {
            return Ok("Skipped: the checklist says `URL: none`.".into());
        }
        // The walks take a while, and a wall may have held them up for hours.
        let served = live::served(check, &list).ok().and_then(live::Sight::commit);
        if let Some(other) = served.filter(|id| !shipment.commit.starts_with(id)) {
            return Err(Stop::NeedsPerson(format!(
                "{} is served by now, so the walks may be of that. Start a new shipcheck.",
                short(&other)
            )));
        }
        let text = read_document(results)?;
        let blocks = markdown::sections(&text);
        if let Some(block) = blocks.iter().find(|block| walk_of(block) == Some(Walk::Blocked)) {
            let written = results.metadata().and_then(|file| file.modified()).ok();
            if std::mem::replace(&mut shipment.walled, written) == written {
                return Err(Stop::Failed("the wall may be open now; walk the flows again".into()));
            }
            let why = term::one_line(&block.field("Seen").unwrap_or_default(), 400);
            return Err(Stop::NeedsPerson(format!("the browser was stopped: {why}")));
        }

        let mut shots = Screenshots { check, since, used: BTreeSet::new() };
        let (mut faults, mut flaky, mut regressions) = (Faults::default(), vec![], vec![]);
        let (flows, skipped): (Vec<_>, Vec<_>) = list.flows.iter().partition(|flow| flow.safe);
        for flow in &flows {
            let mut sightings = Vec::new();
            for view in VIEWS {
                let name = heading(flow, view);
                let block = blocks.iter().find(|block| words(block.title) == words(&name));
                let block = block.ok_or_else(|| "it has no section".to_owned());
                match block.and_then(|block| judge(block, flow, view.0, &mut shots)) {
                    Ok((Walk::Fail, seen)) => sightings.push(format!("{name}\n{seen}")),
                    Ok((Walk::Flaky, _)) => flaky.push(name),
                    Ok(_) => {}
                    Err(why) => faults.add(format!("{} is untested: {why}", inline(&name))),
                }
            }
            if !sightings.is_empty() {
                regressions.push(Regression { flow: flow.name.clone(), sightings, filed: None });
            }
        }
        faults.settle("The smoke test is not complete")?;
        let (walks, pictures) = (flows.len() * VIEWS.len(), shots.used.len());
        let mut text = format!("{walks} walks with {pictures} screenshots.");
        for (what, names) in [
            ("Regressions", inline_list(regressions.iter().map(|regression| &regression.flow))),
            ("Flaky", inline_list(flaky)),
            ("Left out as unsafe here", inline_list(skipped.iter().map(|flow| &flow.name))),
        ] {
            text.extend((!names.is_empty()).then(|| format!(" {what}: {names}.")));
        }
        (shipment.regressions, shipment.smoked) = (regressions, check.context.repo.tree()?);
        Ok(text)
    })
}

fn walk_of(block: &Block) -> Option<Walk> {
    use Walk::{Blocked, Fail, Flaky, Pass};
    let results = [("pass", Pass), ("fail", Fail), ("flaky", Flaky), ("blocked", Blocked)];
    pick(&block.choice("Result")?, &results)
}

/// A walk's result, and what was seen.
fn judge(
    block: &Block,
    flow: &Flow,
    width: u32,
    shots: &mut Screenshots,
) -> std::result::Result<(Walk, String), String> {
    let walk = walk_of(block).ok_or("`Result:` is not pass, fail or flaky")?;
    let files = block.field("Screenshots").unwrap_or_else(|| "none".into());
    let files = paths::listed(&files);
    // A walk that fails may not reach its last step.
    let needed = if walk == Walk::Fail { 1 } else { flow.steps };
    if files.len() < needed {
        return Err(format!("it lists {} of {needed} screenshots", files.len()));
    }
    for file in &files {
        shots.check(file, width).map_err(|why| format!("{} {why}", inline(file)))?;
    }
    let seen = block.field("Seen").or((walk == Walk::Pass).then(String::new));
    let seen =
        seen.ok_or("it has no `Seen:` line with the step, what was expected and what came")?;
    Ok((walk, format!("Seen: {seen}\nScreenshots: {}", inline_list(files))))
}

struct Screenshots<'a> {
    check: &'a Shipcheck<'a>,
    since: SystemTime,
    used: BTreeSet<PathBuf>,
}

impl Screenshots<'_> {
    fn check(&mut self, typed: &str, width: u32) -> std::result::Result<(), String> {
        let context = self.check.context;
        let folders = [&context.artifacts.join("smoke"), &context.artifacts, &context.repo.root];
        let path = folders.iter().find_map(|folder| dunce::canonicalize(folder.join(typed)).ok());
        let path = path.ok_or("does not exist")?;
        let mut head = [0; 24];
        let read = File::open(&path).and_then(|mut file| file.read_exact(&mut head));
        if read.is_err() || !head.starts_with(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR") {
            return Err("is not a PNG image".into());
        }
        let pixels = u32::from_be_bytes([head[16], head[17], head[18], head[19]]);
        let taken = path.metadata().and_then(|file| file.modified());
        if ![width, 2 * width, 3 * width].contains(&pixels) {
            Err(format!("is {pixels} px wide, not {width}"))
        } else if taken.is_ok_and(|taken| taken + CLOCK_SLACK < self.since) {
            Err("was taken before this commit was shown to be served".into())
        } else if !self.used.insert(path) {
            Err("is listed more than once".into())
        } else {
            Ok(())
        }
    }
}
