//! Checks that a browser agent has walked through every flow, at both widths and in both themes.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::record::ShipRecord;
use super::smoke_checklist::{Flow, SmokeChecklist};
use super::{Shipcheck, served_commit};
use crate::checks::context::{modified, read_document};
use crate::checks::markdown::{self, Block, bullets, inline, inline_list, words};
use crate::checks::{Context, Faults, Result, cannot_run, failed, needs_person, paths};
use crate::git::CommitId;
use crate::util::term;

/// The width in pixels and the theme of each walk through a flow.
const VIEWS: [(u32, &str); 4] = [(390, "light"), (390, "dark"), (1440, "light"), (1440, "dark")];
/// The times that a file system keeps are less exact than the clock.
const CLOCK_TOLERANCE: Duration = Duration::from_secs(2);

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Regression {
    pub flow: String,
    /// What was seen in each view that shows the regression.
    pub sightings: Vec<String>,
    /// The URL of its pull request or issue.
    pub filed: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum WalkResult {
    Pass,
    Fail,
    Flaky,
    Blocked,
}

/// Returns the list of walks for the browser agent, with the headings that [`run`] requires.
pub(crate) fn instructions(check: &Shipcheck, checklist: &SmokeChecklist) -> String {
    let Some(url) = &checklist.url else { return "Nothing is to be smoke-tested.\n".into() };
    let walks = bullets(checklist.flows.iter().filter(|flow| flow.safe).flat_map(|flow| {
        let headings = VIEWS.map(|(width, theme)| inline(&heading(flow, width, theme)));
        headings.map(|heading| format!("{heading} (screenshots: {})", flow.steps))
    }));
    let folder = check.context.artifacts.join("smoke");
    format!("# Walks\n\nURL: {url}\nScreenshots go in: {}\n\n{walks}\n", folder.display())
}

fn heading(flow: &Flow, width: u32, theme: &str) -> String {
    format!("{}, {width}, {theme}", flow.name)
}

pub(super) fn run(check: &Shipcheck, record: &mut ShipRecord, results: &Path) -> Result<String> {
    let context = check.context;
    let not_served = cannot_run("this commit is not shown to be served");
    let live_since = record.live_since.ok_or(not_served.hint("Run: orca-flow ship live"))?;
    let checklist = check.smoke_checklist()?;
    if checklist.url.is_none() {
        return Ok("Skipped: the checklist says `URL: none`.".into());
    }
    // The walks take time, and a login wall may have delayed them for hours.
    if let Some(id) = served_commit(check, &checklist).ok().filter(|id| !record.is_about(id)) {
        let id = CommitId::new(id);
        let problem = format!("{} is served by now, so the walks may be of that", id.short());
        return Err(needs_person(problem).hint("Start a new shipcheck."));
    }
    let text = read_document(results)?;
    let blocks = markdown::sections(&text);
    if let Some(block) = blocks.iter().find(|it| result_of(it) == Some(WalkResult::Blocked)) {
        let written = modified(results);
        if std::mem::replace(&mut record.blocked_results, written) == written {
            return Err(failed("the wall may be open now").hint("walk the flows again"));
        }
        let seen = term::one_line(&block.field("Seen").unwrap_or_default(), 400);
        return Err(needs_person(format!("the browser was stopped: {seen}")));
    }

    let mut checker = WalkChecker { context, live_since, screenshots: BTreeSet::new() };
    let (mut faults, mut flaky, mut regressions) = (Faults::default(), vec![], vec![]);
    let (flows, skipped): (Vec<_>, Vec<_>) = checklist.flows.iter().partition(|flow| flow.safe);
    for flow in &flows {
        let mut sightings = Vec::new();
        for (width, theme) in VIEWS {
            let name = heading(flow, width, theme);
            let block = blocks.iter().find(|block| words(block.title) == words(&name));
            let block = block.ok_or(failed("it has no section"));
            match block.and_then(|block| checker.check(block, flow, width)) {
                Ok((WalkResult::Fail, seen)) => sightings.push(format!("{name}\n{seen}")),
                Ok((WalkResult::Flaky, _)) => flaky.push(name),
                Ok(_) => {}
                Err(error) => faults.add(format!("{} is untested: {error}", inline(&name))),
            }
        }
        if !sightings.is_empty() {
            regressions.push(Regression { flow: flow.name.clone(), sightings, filed: None });
        }
    }
    faults.fail_if_any("The smoke test is not complete")?;
    let (walks, screenshots) = (flows.len() * VIEWS.len(), checker.screenshots.len());
    let mut text = format!("{walks} walks with {screenshots} screenshots.");
    let lists = [
        ("Regressions", inline_list(regressions.iter().map(|regression| &regression.flow))),
        ("Flaky", inline_list(flaky)),
        ("Left out as unsafe here", inline_list(skipped.iter().map(|flow| &flow.name))),
    ];
    for (title, names) in lists.iter().filter(|(_, names)| !names.is_empty()) {
        text += &format!(" {title}: {names}.");
    }
    (record.regressions, record.smoke_tree) = (regressions, context.repo.present_tree()?);
    Ok(text)
}

fn result_of(block: &Block) -> Option<WalkResult> {
    use WalkResult::{Blocked, Fail, Flaky, Pass};
    block.pick("Result", &[("pass", Pass), ("fail", Fail), ("flaky", Flaky), ("blocked", Blocked)])
}

struct WalkChecker<'a> {
    context: &'a Context,
    live_since: SystemTime,
    /// The screenshots that have been accepted. Each counts for only one step.
    screenshots: BTreeSet<PathBuf>,
}

impl WalkChecker<'_> {
    /// Returns the result of a walk and what was seen, if the walk has its screenshots.
    fn check(&mut self, block: &Block, flow: &Flow, width: u32) -> Result<(WalkResult, String)> {
        let result = result_of(block).ok_or(failed("`Result:` is not pass, fail or flaky"))?;
        let files = block.field("Screenshots").unwrap_or_else(|| "none".into());
        let files = paths::listed(&files);
        // A walk that fails may not reach its last step.
        let needed = if result == WalkResult::Fail { 1 } else { flow.steps };
        if files.len() < needed {
            return Err(failed(format!("it lists {} of {needed} screenshots", files.len())));
        }
        for file in &files {
            self.check_screenshot(file, width)?;
        }
        let seen = block.field("Seen");
        if seen.is_none() && result != WalkResult::Pass {
            let fault = "it has no `Seen:` line with the step, what was expected and what came";
            return Err(failed(fault));
        }
        let seen = seen.unwrap_or_default();
        Ok((result, format!("Seen: {seen}\nScreenshots: {}", inline_list(files))))
    }

    fn check_screenshot(&mut self, typed: &str, width: u32) -> Result<()> {
        let fault = |what: &str| Err(failed(format!("{} {what}", inline(typed))));
        let Context { artifacts, repo, .. } = self.context;
        let folders = [&artifacts.join("smoke"), artifacts, &repo.root];
        let path = folders.iter().find_map(|folder| dunce::canonicalize(folder.join(typed)).ok());
        let Some(path) = path else { return fault("does not exist") };
        let mut header = [0; 24];
        let read = fs_err::File::open(&path).and_then(|mut file| file.read_exact(&mut header));
        if read.is_err() || !header.starts_with(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR") {
            return fault("is not a PNG image");
        }
        let pixels = u32::from_be_bytes([header[16], header[17], header[18], header[19]]);
        if ![width, 2 * width, 3 * width].contains(&pixels) {
            fault(&format!("is {pixels} px wide, not {width}"))
        } else if modified(&path).is_some_and(|taken| taken + CLOCK_TOLERANCE < self.live_since) {
            fault("was taken before this commit was shown to be served")
        } else if !self.screenshots.insert(path) {
            fault("is listed more than once")
        } else {
            Ok(())
        }
    }
}
